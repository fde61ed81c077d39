"""The keys of an `occlusion` study file. Their defaults are the design of Svanera et al. (2020)."""

from dataclasses import astuple
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PlainSerializer,
    PlainValidator,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from ...core.errors import InputError, StudyError, listing
from ...core.limits import MOST_DRAWS
from ...stimuli.boxes import Box, Occluder, quadrant
from ..fields import AnyPath, ImageFolder, Section, as_list
from ..fmri_settings import FMRI
from ..retinotopy_settings import Retinotopy
from ..study_file import Study
from .network_settings import NetworkEntries

Control = Literal["untrained", "whole image", "pixels"]


def _box(value: Any) -> Box:
    if isinstance(value, str):
        return quadrant(value)
    if not (isinstance(value, list) and len(value) == 4 and all(type(one) in (int, float) for one in value)):
        raise InputError(f"must be a quadrant's name, or [left, top, right, bottom]; got {value!r}.")
    return Box(*value)


def _counts(counts: list[int]) -> list[int]:
    return sorted(set(counts))


def _folder(path: Path) -> Path:
    if not path.is_dir():
        raise InputError(f"{path}: No such folder.")
    return path


def _controls(value: Any) -> Any:
    return list(get_args(Control)) if value is True else [] if value is False else as_list(value)


Area = Annotated[Box, PlainValidator(_box), PlainSerializer(lambda box: list(astuple(box)))]


class VisualField(Section):
    size: Annotated[list[PositiveFloat], Field(min_length=2, max_length=2)] = Field(default=[19.5, 14.7])
    """The scenes' width and height, in degrees."""
    occluder: Area = quadrant("lower-right")
    grey: Annotated[int, Field(ge=0, le=255)] = 128
    """As the networks see it."""
    parts: Annotated[dict[str, Area], Field(min_length=1)] | None = None
    margin: Annotated[float, Field(ge=0, lt=1)] = 0.25

    @model_validator(mode="after")
    def _apart(self) -> Self:
        if mixed := [name for name, box in self.boxes.items() if 0 < box.share_in(self.occluder) < 1]:
            raise InputError(
                f"parts: {listing(mixed)} must lie wholly behind the occluder, or wholly beside it."
            )
        if not self.parts and len(set(self.boxes.values())) == 1:
            raise InputError("parts: must be stated, since the occluder is its own mirror image.")
        try:
            self.unit_boxes  # noqa: B018
        except InputError:
            raise InputError(
                f"margin: {self.margin:g} at every inner edge leaves nothing of a part."
            ) from None
        return self

    @property
    def boxes(self) -> dict[str, Box]:
        left, top, right, bottom = astuple(self.occluder)
        return self.parts or {"occluded": self.occluder, "visible": Box(1 - right, top, 1 - left, bottom)}

    @property
    def unit_boxes(self) -> dict[str, Box]:
        """Where the networks' units are read."""
        return {name: box.inset(self.margin) for name, box in self.boxes.items()}

    @property
    def occluding(self) -> Occluder:
        return Occluder(self.occluder, self.grey)


class Published(Section):
    cuts: Literal["ordered", "all"] = "ordered"
    max_splits: PositiveInt = 70


class Headline(Section):
    method: Literal["spearman", "pearson", "rho-a", "cosine"] = "spearman"
    n_boot: Annotated[int, Field(ge=100, le=MOST_DRAWS)] = 1000
    controls: Annotated[list[Control], BeforeValidator(_controls)] = Field(default=_controls(True))


class Figures(Section):
    patches: bool = True
    patch_images: PositiveInt = 1000


class Settings(Study):
    images: ImageFolder
    reference: ImageFolder | None = None
    components: Annotated[
        list[PositiveInt], BeforeValidator(as_list), Field(min_length=1), AfterValidator(_counts)
    ] = Field([2**power for power in range(3, 11)])
    runs: Annotated[int, Field(ge=4)] = 8
    scratch: Annotated[AnyPath, AfterValidator(_folder)] | None = None
    field: VisualField = VisualField()
    fmri: FMRI
    regions: Retinotopy
    networks: NetworkEntries
    published: Published = Published()
    headline: Headline = Headline()
    figures: Figures = Figures()

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        problems = [
            f"networks[{number}].features: needs one file for each of {listing(self.field.boxes)}."
            for number, entry in enumerate(self.networks, 1)
            if entry.features_by_part and set(entry.features_by_part) != set(self.field.boxes)
        ]
        if all(entry.control for entry in self.networks):
            problems.append("networks: at least one must be no control.")
        if self.fmri.smooth:
            problems.append(
                "fmri.smooth: would carry the visible scene into occluded voxels; "
                "regions.smooth is for the mapping runs alone."
            )
        if problems:
            raise StudyError(problems)
        return self

    @property
    def most_components(self) -> int:
        return self.components[-1]

    @property
    def region_parts(self) -> dict[str, tuple[str, str]]:
        """Each region's area and part of the field."""
        return {
            f"{area} {part}": (area, part) for area in self.regions.area_names for part in self.field.boxes
        }

    def image_folders(self) -> list[Path]:
        return list(filter(None, [self.images, self.reference, *(one.reference for one in self.networks)]))

    def record(self) -> dict[str, Any]:
        used = self.model_copy(update={"field": self.field.model_copy(update={"parts": self.field.boxes})})
        return {key: value for key, value in Study.record(used).items() if key != "scratch"}
