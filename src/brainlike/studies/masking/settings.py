"""The keys of a `masking` study file. Their defaults are the design of Loke et al. (2022)."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, PositiveFloat, PositiveInt, model_validator

from ...core.errors import InputError, StudyError, suggestion
from ...core.labels import as_labels, check_unique
from ...core.limits import MOST_REPEATS
from ..eeg_settings import MaskingEEG
from ..fields import Files, ImageFolder, Label, Labels, Section, table_of
from ..stimulus_settings import StimulusTable
from ..study_file import Study
from .network_settings import NetworkEntries

_OF_HUMANS = ("logs", "columns", "image", "state", "states", "correct", "response", "responses")
_LONGEST = 8
"""Seconds. A longer part of a trial was meant in milliseconds."""
_Off = BeforeValidator(lambda value: None if value is False else value)


def _rising(window: list[float]) -> list[float]:
    if len(window) != 2 or window[0] >= window[1]:
        raise InputError(f"must be a start and a later end, in seconds; got {window}.")
    return window


def _coded(states: Any) -> Any:
    """A list of names stands for a table in which each is its own code."""
    if isinstance(states, list):
        check_unique(names := as_labels(states, "states"), "states")
        return dict(zip(names, names, strict=True))
    return states


def _several(states: dict[str, str]) -> dict[str, str]:
    check_unique(states.values(), "The states' codes")
    if len(states) < 2:
        raise InputError("needs at least two states; for one, use a compare study.")
    return states


def _range(value: Any) -> Any:
    return value if isinstance(value, list) else [value, value]


Seconds = Annotated[float, Field(gt=0, lt=_LONGEST)]
Window = Annotated[list[float], AfterValidator(_rising)]
States = Annotated[dict[str, Label], BeforeValidator(_coded), AfterValidator(_several)]
Amount = PositiveInt | Annotated[float, Field(gt=0, lt=1)]
"""A count, or a share."""


class Stimuli(StimulusTable):
    object: Annotated[str | None, _Off] = "object"
    category: str = "category"
    background: Annotated[Labels | None, _Off] = Field(["background"])
    masks: ImageFolder | None = None


class Timing(Section):
    """In seconds. It only describes the trials in the report."""

    stimulus: Seconds
    mask: Seconds
    """Of each frame."""
    frames: PositiveInt = 1
    gaps: dict[str, Annotated[float, Field(ge=0, lt=_LONGEST)]]
    """For each state that has a mask, from the stimulus's end to its first frame."""
    fixation: Annotated[list[Seconds], BeforeValidator(_range), Field(min_length=2, max_length=2)] | None = (
        None
    )
    blank: Seconds | None = None
    """What follows the stimulus in the other states."""


class Trials(Section):
    """The columns of the trial logs."""

    image: str = "image"
    state: str = "mask"
    states: States = Field(default={"unmasked": "unmasked", "masked": "masked"})
    """Each one's code in the logs. The first is the baseline."""
    ignore: Labels = Field(default=[])
    timing: Timing | None = None

    @model_validator(mode="after")
    def _known_states(self) -> Self:
        for state in self.timing.gaps if self.timing else ():
            if state not in self.states:
                raise InputError(
                    f"timing.gaps: there is no state {state!r}. {suggestion(state, self.states)}"
                )
        return self


class Behaviour(Section):
    """What is left unset is as for the EEG's logs."""

    humans: bool | None = None
    networks: bool | None = None
    """Unset, each is analysed where that is possible."""
    logs: Files | None = None
    columns: Labels | None = None
    image: str | None = None
    state: str | None = None
    states: States | None = None
    correct: Annotated[str | None, _Off] = "correct"
    response: str = "response"
    responses: dict[str, Label] | None = None

    @model_validator(mode="after")
    def _fitting_keys(self) -> Self:
        if self.humans is False:
            self.check_keys("humans = false", (), _OF_HUMANS)
        if self.given("correct"):
            self.check_keys("correct", (), ("response", "responses"))
        if self.given("columns"):
            self.check_keys("columns", ("logs",), ())
        return self

    @property
    def needs_humans(self) -> bool:
        return bool(self.humans or self.model_fields_set.intersection(_OF_HUMANS))


class Published(Section):
    resamples: Annotated[PositiveInt, Field(le=MOST_REPEATS)] = 50
    test_subjects: Amount = 15 / 59
    test_stimuli: Amount = 0.5
    split_by: Literal["object", "image"] = "object"
    test_cells: Amount | None = None
    intercept: bool = True
    standardize: bool = False
    window: Window = Field(default=[0.09, 0.25])
    alpha: Annotated[PositiveFloat, Field(lt=1)] = 0.01


class Headline(Section):
    window: Window | None = None
    splits: Annotated[PositiveInt, Field(le=MOST_REPEATS)] = 4
    alpha: Annotated[float, Field(ge=0.001, le=0.5)] = 0.05
    controls: bool = True
    untrained: bool | None = None
    """Unset, it is a control where `controls` is on and every family has such networks."""


class Settings(Study):
    images: ImageFolder
    stimuli: Annotated[Stimuli, table_of("table")]
    design: Trials = Trials()
    eeg: MaskingEEG
    networks: NetworkEntries
    reference: ImageFolder | None = None
    components: Annotated[int, Field(ge=2)] = 100
    behaviour: Behaviour = Behaviour()
    published: Published = Published()
    headline: Headline = Headline()

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        start, end = self.eeg.epoch
        problems = [
            f"{key}.window: {window} s reaches outside the epoch, {start:g} to {end:g} s."
            for key, window in (("published", self.published.window), ("headline", self.headline.window))
            if window and not start <= window[0] < window[1] <= end
        ]
        if self.behaviour.needs_humans and not (self.behaviour.logs or self.eeg.trials):
            problems.append("behaviour: needs 'logs', since [eeg] has no 'trials'.")
        if problems:
            raise StudyError(problems)
        return self

    def image_folders(self) -> list[Path]:
        references = [self.reference, *(network.reference for network in self.networks)]
        return list(filter(None, [self.images, self.stimuli.masks, *references]))

    def record(self) -> dict[str, Any]:
        used = self.model_copy(update={"eeg": self.eeg.for_epochs()}) if self.eeg.epochs else self
        return Study.record(used)
