"""The keys of study files that describe fMRI."""

from typing import Annotated, Any, Self

from pydantic import Field, PlainValidator, ValidationInfo, model_validator

from ..brain.fmri.bids import runs_in
from ..brain.fmri.settings import Processing
from ..core.errors import InputError
from ..core.file_patterns import FilePattern
from .fields import (
    AS_PATTERN,
    File,
    Files,
    Label,
    Labels,
    Section,
    file_pattern,
    named_folder,
    table_of,
)


def _files_or_folder(value: Any, info: ValidationInfo) -> FilePattern:
    task, space = (info.data.get(key) for key in ("task", "space"))
    if folder := named_folder(value, info):
        value = f"{value.rstrip('/')}/{runs_in(folder, task, space)}"
    elif task or space:
        raise InputError("task and space choose among the runs of a folder, and this is none.")
    return file_pattern(value, info)


BoldFiles = Annotated[FilePattern, PlainValidator(_files_or_folder), AS_PATTERN]
"""As `Files`, or a BIDS or fMRIPrep folder. A section declares its `task` and `space` before this."""
Dof = Annotated[int, Field(ge=2)]


class MaskFile(Section):
    file: Files
    label: int | str | None = None
    """A number in an atlas, or a name in a VOI file."""


Masks = Annotated[dict[str, Annotated[MaskFile, table_of("file")]], Field(min_length=1)]


class FMRISteps(Section, Processing):
    template: File | None = None
    anatomy: Files | None = None

    @model_validator(mode="after")
    def _anatomy_has_a_use(self) -> Self:
        if self.anatomy:
            self.check_keys("anatomy", ("template",), ())
        return self

    def steps(self) -> Processing:
        """What names no file, and so is the same for everyone."""
        return self.narrowed(Processing)


class FMRI(FMRISteps):
    """With the runs, or with ready betas."""

    task: Label | None = None
    space: Label | None = None
    bold: BoldFiles | None = None
    events: Files | None = None
    confound_files: Files | None = None

    betas: Files | None = None
    trials: Files | None = None
    run: str | None = None
    residuals: Files | None = None
    dof: Dof | None = None

    columns: Labels | None = None
    """Of `events` or `trials` that have no usable header."""
    stimulus: str = "trial_type"
    ignore: Labels = Field([])

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.exactly_one("bold", "betas") == "bold":
            self.check_keys("bold", (), ("trials", "run", "residuals", "dof"))
        else:  # The other steps stay, since they serve any mapping runs too.
            self.check_keys("betas", ("trials",), ("task", "space", "events", "confound_files", "template"))
            if self.motion:
                raise InputError("ready betas have no volume to correct motion towards; turn motion off.")
        if self.columns:
            self.check_keys("columns", ("events" if self.bold else "trials",), ())
        if self.dof:
            self.check_keys("dof", ("residuals",), ())
        return self

    def patterns(self) -> dict[str, FilePattern]:
        """By key, the data's first."""
        keys = "bold", "betas", "events", "confound_files", "trials", "residuals", "anatomy"
        return {key: getattr(self, key) for key in self.given(*keys)}
