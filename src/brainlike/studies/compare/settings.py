"""The keys of a `compare` study file."""

from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from ...core.errors import InputError
from ...core.file_patterns import FilePattern
from ...core.limits import MOST_DRAWS
from ..eeg_settings import EEG, RawFiles
from ..fields import File, Files, ImageFolder, Label, Labels, Section, as_list, table_of
from ..fmri_settings import FMRI, BoldFiles, Dof, FMRISteps, Masks
from ..network_settings import Networks
from ..stimulus_settings import StimulusTable
from ..study_file import Study

Method = Literal["pearson", "spearman", "rho-a", "tau-a", "cosine", "whitened-cosine", "whitened-pearson"]
BrainMetric = Literal["correlation", "cosine", "sqeuclidean", "mahalanobis", "crossnobis"]

_WHITENED = ("mahalanobis", "crossnobis")
_OF_TRIALS = ("trials", "columns", "stimulus", "run", "metric", "ignore")
_OF_RUNS = ("task", "space", "events", "confound_files", "columns")
_KEYS = {
    "rdms": ((), ("key", "dims")),
    "epochs": ((), (*_OF_TRIALS, "channels")),
    "raw": ((), (*_OF_TRIALS, "channels", "eeg")),
    "betas": (("trials", "masks"), (*_OF_TRIALS, "masks", "residuals", "dof", "searchlight")),
    "bold": (("masks",), (*_OF_RUNS, "stimulus", "metric", "ignore", "masks", "fmri", "searchlight")),
    "arrays": (("trials",), (*_OF_TRIALS, "key", "times")),
}
"""By source: the keys that it needs, and those that it takes."""


class Stimuli(StimulusTable):
    condition: str | None = None
    """The column within which images are averaged."""
    categories: Labels = Field([])
    controls: Labels = Field([])


class Searchlight(Section):
    mask: Files
    label: int | str | None = None
    radius_mm: Annotated[float, Field(gt=0)]

    @model_validator(mode="after")
    def _one_mask_each(self) -> Self:
        if set(self.mask.fields) - {"subject"}:
            raise InputError("a participant has one mask, so its name can hold {subject} only.")
        return self


class TrialOptions(Section):
    """How one participant's trials become RDMs. It names no file, so it is the same for everyone."""

    key: str | None = None
    columns: Labels | None = None
    stimulus: str = "stimulus"
    run: str | None = None
    metric: BrainMetric | None = None
    dof: Dof | None = None
    ignore: Labels = Field([])
    channels: dict[str, Labels] | None = None
    times: Annotated[list[float], Field(min_length=2, max_length=2)] | None = None

    def labelling(self) -> dict[str, Any]:
        return {"stimulus": self.stimulus, "run": self.run, "ignore": self.ignore}

    def metric_for(self, fields: Collection[str]) -> str:
        """`fields` are the places in the files' names."""
        return self.metric or ("crossnobis" if self.run or "run" in fields else "correlation")


class Brain(TrialOptions):
    name: str | None = None
    rdms: Files | None = None
    dims: Labels | None = None
    epochs: Files | None = None
    raw: RawFiles | None = None
    eeg: EEG | None = None
    task: Label | None = None
    space: Label | None = None
    bold: BoldFiles | None = None
    events: Files | None = None
    confound_files: Files | None = None
    fmri: FMRISteps | None = None
    betas: Files | None = None
    arrays: Files | None = None
    trials: Files | None = None
    masks: Masks | None = None
    residuals: Files | None = None
    searchlight: Searchlight | None = None

    @model_validator(mode="before")
    @classmethod
    def _searchlight_mask_as_region(cls, table: Any) -> Any:
        """Without regions, the report's scores are those of the searchlight's whole mask."""
        sphere = table.get("searchlight") if isinstance(table, dict) and "masks" not in table else None
        if not isinstance(sphere, dict) or "mask" not in sphere or not table.keys() & {"betas", "bold"}:
            return table
        return table | {"masks": {"whole mask": {"file": sphere["mask"], "label": sphere.get("label")}}}

    @model_validator(mode="after")
    def _fitting_keys(self) -> Self:
        needs, takes = _KEYS[source := self.exactly_one(*_KEYS)]
        optional = dict.fromkeys(key for _, keys in _KEYS.values() for key in keys)
        self.check_keys(source, needs, tuple(key for key in optional if key not in takes))
        if self.columns:
            self.check_keys("columns", ("events" if source == "bold" else "trials",), ())
        if self.dof:
            self.check_keys("dof", ("residuals",), ())
        if self.times and self.times[0] >= self.times[1]:
            raise InputError(f"times are the first and the last, in seconds; got {self.times}.")
        if (
            self.raw
            and self.eeg
            and self.eeg.whiten
            and (metric := self.metric_for(self.raw.fields)) in _WHITENED
        ):
            raise InputError(f"{metric} normalises the noise by itself, without bias; turn eeg.whiten off.")
        return self

    @property
    def source(self) -> str:
        return self.exactly_one(*_KEYS)

    @property
    def data(self) -> FilePattern:
        return getattr(self, self.source)

    def patterns(self) -> dict[str, FilePattern]:
        """By key, the data's first."""
        own = {key: getattr(self, key) for key in self.given(self.source, "trials", "residuals")}
        return own | {f"masks.{name}": mask.file for name, mask in (self.masks or {}).items()}

    def scanned(self) -> FMRI:
        """The keys of `bold`, as any study's fMRI steps take them."""
        steps = dict(self.fmri or FMRISteps())
        own = {key: getattr(self, key) for key in self.given("bold", "stimulus", "ignore", *_OF_RUNS)}
        return FMRI.model_construct(**steps, **own)

    def options(self) -> TrialOptions:
        return self.narrowed(TrialOptions)


class Settings(Study):
    images: ImageFolder
    brain: Annotated[list[Annotated[Brain, table_of("rdms")]], BeforeValidator(as_list), Field(min_length=1)]
    networks: Networks
    stimuli: Annotated[Stimuli, table_of("table")] | None = None
    order: File | None = None
    """States the order of unlabelled rows, one name per line."""
    by: str | None = None
    method: Method = "spearman"
    metric: Literal["correlation", "cosine", "sqeuclidean"] = "correlation"
    n_boot: Annotated[int, Field(ge=20, le=MOST_DRAWS)] = 1000

    def image_folders(self) -> list[Path]:
        return [self.images, *(network.reference for network in self.networks if network.reference)]
