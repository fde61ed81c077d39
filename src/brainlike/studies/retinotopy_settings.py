"""The keys of study files that say how regions of the visual cortex are found."""

from typing import Annotated, Any, Self

from pydantic import (
    BeforeValidator,
    Field,
    PlainValidator,
    PositiveFloat,
    ValidationInfo,
    model_validator,
)

from ..brain.fmri.region_rules import RegionRules
from ..core.errors import InputError
from ..core.file_patterns import FilePattern
from ..core.image_files import image_paths
from .fields import (
    AS_PATTERN,
    Files,
    Label,
    Labels,
    Section,
    as_list,
    base_folder,
    file_pattern,
    named_folder,
)
from .fmri_settings import BoldFiles, Masks


def _files_or_pictures(value: Any, info: ValidationInfo) -> FilePattern:
    if folder := named_folder(value, info):
        image_paths(folder)
        return FilePattern(base_folder(info), value)
    return file_pattern(value, info)


Apertures = Annotated[FilePattern, PlainValidator(_files_or_pictures), AS_PATTERN]
"""As `Files`, or one folder of pictures."""
AreaLabels = Annotated[list[int | str], BeforeValidator(as_list), Field(min_length=1)]


class Runs(Section):
    task: Label | None = None
    space: Label | None = None
    bold: BoldFiles
    confound_files: Files | None = None
    tr: PositiveFloat | None = None
    """In place of the main runs' stated one."""

    def patterns(self) -> dict[str, FilePattern]:
        """By key, the data's first."""
        return {key: getattr(self, key) for key in self.given("bold", "events", "confound_files")}


class MappingRuns(Runs):
    apertures: Apertures
    wedge: bool = False

    def patterns(self) -> dict[str, FilePattern]:
        return super().patterns() | ({"apertures": self.apertures} if self.apertures.fields else {})


class Localiser(Runs):
    """The names are those of its events."""

    events: Files | None = None
    columns: Labels | None = None
    target: Label = "target"
    surround: Label = "surround"
    visible: Label = "visible"
    """Unless it is written, a localiser may do without this one."""

    @model_validator(mode="after")
    def _columns_have_a_use(self) -> Self:
        if self.columns:
            self.check_keys("columns", ("events",), ())
        return self


class Retinotopy(Section, RegionRules):
    """Area labels with mapping runs, or ready masks by area and part."""

    areas: Files | None = None
    labels: Annotated[dict[str, AreaLabels], Field(min_length=1)] = Field({"V1": [1], "V2": [2]})
    mapping: Annotated[list[MappingRuns], BeforeValidator(as_list), Field(min_length=1)] | None = None
    size: Annotated[list[PositiveFloat], Field(min_length=2, max_length=2)] | None = None
    """The apertures' width and height in degrees, if they are not those of the scenes."""
    conditions: Annotated[int, Field(ge=2)] = 8
    delay: Annotated[float, Field(ge=-10, le=10)] | None = None
    """Seconds by which the mapping runs' HRF is shifted. By default it is fitted to each participant."""
    smooth: PositiveFloat | None = None
    """The mapping runs' smoothing: a full width at half maximum, in millimetres."""
    localiser: Localiser | None = None

    masks: Annotated[dict[str, Masks], Field(min_length=1)] | None = None

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.exactly_one("areas", "masks") == "masks":
            self.check_keys("masks", (), tuple(key for key in type(self).model_fields if key != "masks"))
            return self
        self.check_keys("areas", ("mapping",), ())
        if self.given("min_t"):
            self.check_keys("min_t", ("localiser",), ())
        if (polar := self.given("min_r", "conditions")) and not any(one.wedge for one in self.mapping or ()):
            raise InputError(f"{polar[0]!r} needs a mapping entry with wedge = true.")
        return self

    @property
    def area_names(self) -> list[str]:
        return list(self.masks or self.labels)

    def rules(self) -> RegionRules:
        return self.narrowed(RegionRules)
