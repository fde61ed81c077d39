"""The keys of study files that describe EEG."""

from typing import Annotated, Any, Self

from pydantic import Field, PlainValidator, ValidationInfo, model_validator

from ..brain.eeg.bids import recordings_in
from ..brain.eeg.gaps import as_gaps
from ..brain.eeg.settings import Preprocessing, Reference, Whitening
from ..brain.options import Amount, Names
from ..core.file_patterns import FilePattern
from .fields import AS_PATTERN, Files, Labels, Section, file_pattern, named_folder

POSTERIOR = ["Iz", "I1", "I2", "Oz", "O1", "O2", "POz", "PO3", "PO4", "PO7", "PO8", "Pz"]
POSTERIOR += [f"P{number}" for number in range(1, 11)]


def _files_or_bids(value: Any, info: ValidationInfo) -> FilePattern:
    if folder := named_folder(value, info):
        value = f"{value.rstrip('/')}/{recordings_in(folder)[0]}"
    return file_pattern(value, info)


RawFiles = Annotated[FilePattern, PlainValidator(_files_or_bids), AS_PATTERN]
"""As `Files`, or a BIDS folder."""
Gaps = Annotated[list[str], PlainValidator(as_gaps)]


class EEG(Section, Preprocessing):
    """The steps, and what went wrong for whom: by participant, or by `participant/session/run`."""

    bad: dict[str, Labels] = Field(default={})
    lost: dict[str, Gaps] = Field(default={})
    extra: dict[str, Gaps] = Field(default={})

    def steps(self) -> Preprocessing:
        """What is the same for everyone, so that a note on one participant leaves the others' cache alone."""
        values = {name: getattr(self, name) for name in Preprocessing.model_fields}
        return Preprocessing.model_construct(self.model_fields_set & set(values), **values)


class MaskingEEG(EEG):
    """With its files, and with the steps of Loke et al. (2022) as defaults.

    Their renaming of F5 and F6 is no default: on another cap it would pass frontal leads off as occipital.
    """

    raw: RawFiles | None = None
    epochs: Files | None = None
    trials: Files | None = None
    columns: Labels | None = None

    reference: Reference = "mastoids"
    lowpass: Amount = 30.0
    ica: bool = True
    rate: Amount = 256.0
    csd: bool = True
    whiten: Whitening = "epoch"
    channels: Names = Field(POSTERIOR)

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.exactly_one("raw", "epochs") == "epochs":
            self.for_epochs()
        if self.given("columns"):
            self.check_keys("columns", ("trials",), ())
        return self

    def patterns(self) -> dict[str, FilePattern]:
        """By key, the data's first."""
        return {key: getattr(self, key) for key in self.given("raw", "epochs", "trials")}
