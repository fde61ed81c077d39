"""The steps of preprocessing, as the library and study files both state them."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    PlainValidator,
    PositiveInt,
    model_validator,
)

from ...core.errors import InputError
from ...core.labels import as_label
from ..options import Amount, Names, Options, listed_names, off

WIDEST_BAND = 0.4
"""Of the sampling rate: a low-pass filter with this edge has closed at the Nyquist frequency."""


def _reference(value: Any) -> str | list[str] | None:
    return value if isinstance(value, str) and value in ("average", "mastoids") else listed_names(value)


def _leads(value: Any) -> list[list[str]] | None:
    if value is None:
        return None
    listed = value if isinstance(value, list | tuple) else [] if value is False else [value]
    leads = [listed_names(lead) or [] for lead in listed]
    if any(len(lead) not in (1, 2) for lead in leads):
        raise InputError(f"each entry is a channel, or a pair to subtract; got {value!r}.")
    return leads


def _window(value: Any) -> list[float]:
    numbers = isinstance(value, list | tuple) and [isinstance(one, int | float) for one in value]
    if numbers != [True, True] or not -60 <= value[0] < value[1] <= 60:
        raise InputError(f"must be a start and a later end, in seconds; got {value!r}.")
    return [float(one) for one in value]


def _baseline(value: Any) -> bool | list[float]:
    return bool(value) if value is None or isinstance(value, bool) else _window(value)


Reference = Annotated[str | list[str] | None, PlainValidator(_reference)]
Whitening = Annotated[
    Literal["pooled", "epoch"] | None,
    BeforeValidator(lambda value: "pooled" if value is True else off(value)),
]


class Preprocessing(Options):
    """`False` or `None` turns a step off. Times are in seconds, frequencies in hertz."""

    trigger: Annotated[str | None, BeforeValidator(off)] = "trigger"
    """The log's column of codes."""
    triggers: Names = None
    """The events that are trials, if not those whose code is in the log."""
    onset: str | None = None
    """The log's column of times, whose intervals the triggers must have too."""
    trigger_channel: str | None = None
    trigger_mask: PositiveInt | None = None
    delay: Annotated[float, Field(ge=-1, le=1)] = 0.0
    """From a trigger to its stimulus."""
    cap: Literal["biosemi16", "biosemi32", "biosemi64"] | None = None
    """Gives leads that the file calls A1, A2, ... the names of their places on this cap."""
    rename: dict[Annotated[str, BeforeValidator(as_label)], str] = Field(default={})
    drop: Names = None
    eog: Annotated[list[list[str]] | None, PlainValidator(_leads)] = None
    montage: str | None = None
    online_reference: str | None = None
    reference: Reference = "average"
    highpass: Amount = 0.1
    lowpass: Amount = 40.0
    notch: Annotated[Annotated[float, Field(ge=10)] | None, BeforeValidator(off)] = None
    """The frequency of the mains, which is removed with its harmonics."""
    ica: bool = False
    ica_components: Annotated[int, Field(ge=2)] = 20
    epoch: Annotated[list[float], PlainValidator(_window)] = Field(default=[-0.1, 0.6])
    rate: Amount = None
    baseline: Annotated[bool | list[float], PlainValidator(_baseline)] = True
    reject: Amount = None
    """Peak to peak, in microvolts."""
    csd: bool = False
    whiten: Whitening = None
    channels: Names = None

    @model_validator(mode="after")
    def _possible(self) -> Self:
        if self.highpass and self.lowpass and self.highpass >= self.lowpass:
            raise InputError(f"highpass ({self.highpass:g} Hz) must be below lowpass ({self.lowpass:g} Hz).")
        if self.rate and self.lowpass and self.lowpass > WIDEST_BAND * self.rate:
            raise InputError(
                f"lowpass = {self.lowpass:g} would alias at rate = {self.rate:g}; "
                f"it can be {WIDEST_BAND * self.rate:g} at most."
            )
        if "ica_components" in self.model_fields_set and not self.ica:
            raise InputError("ica_components has no effect while ica is off.")
        return self

    def for_epochs(self) -> Self:
        """Ready epochs have been preprocessed, so a step that could be a repeat must be asked for."""
        for name in _OF_RAW:
            if name in self.model_fields_set and getattr(self, name):
                raise InputError(f"{name!r} needs a continuous recording; these are ready epochs.")
        unasked = {
            "reference": None,
            "highpass": None,
            "lowpass": None,
            "rate": None,
            "ica": False,
            "csd": False,
        }
        return self.model_copy(update={k: v for k, v in unasked.items() if k not in self.model_fields_set})


_OF_RAW = ("highpass", "notch", "ica", "triggers", "onset", "trigger_channel", "trigger_mask", "delay")
