"""How runs are read, corrected and modelled, as the library and study files both state it."""

from typing import Annotated, Any, Literal, get_args

from pydantic import Field, NonNegativeInt, PlainValidator, PositiveFloat, TypeAdapter

from ..options import Amount, Names, Options

HIGHPASS = 1 / 128
Hrf = Literal["spm", "glover"]
NoiseModel = Literal["ar1", "ols"]
HRFS, NOISE_MODELS = get_args(Hrf), get_args(NoiseModel)


def _columns(value: Any) -> bool | list[str]:
    return value is True or TypeAdapter(Names).validate_python(value) or False


class Processing(Options):
    """`false` turns a step off."""

    tr: PositiveFloat | None = None
    drop: NonNegativeInt = 0
    """First volumes to leave out. Onsets still count from the file's first volume."""
    slice_timing: bool = False
    slice_reference: Annotated[float, Field(ge=0, le=1)] | None = None
    """The share of a TR to which other software has moved the slices, where no sidecar says so."""
    motion: bool = False
    smooth: Amount = None
    """The full width at half maximum, in millimetres."""
    scale: bool = True
    highpass: Amount = HIGHPASS
    confounds: Annotated[bool | list[str], PlainValidator(_columns)] = True
    """Columns of the confounds table, with `*` for any text. By default, those of head motion."""
    baseline: Names = Field(default=["baseline", "fixation", "rest"])
    hrf: Hrf = "spm"
    noise: NoiseModel = "ar1"
