"""A network as a study file names it."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, JsonValue, PositiveInt, model_validator

from ..core.errors import InputError
from ..core.limits import MOST_SIDE
from ..networks.sources import is_checkpoint, is_features
from .fields import File, ImageFolder, Labels, Section, as_list

_SOURCES = ("checkpoint", "features", "factory")
CodeName = Annotated[str, Field(pattern=r"^[\w.]+:[\w.]+$")]
Triple = Annotated[list[float], Field(min_length=3, max_length=3)]


class Preprocess(Section):
    """A function of the user's, or else a resizing and a normalisation, by default ImageNet's."""

    function: CodeName | None = None
    size: Annotated[PositiveInt, Field(le=MOST_SIDE)] = 224
    interpolation: Literal["nearest", "box", "bilinear", "bicubic", "lanczos"] = "bilinear"
    mean: Triple = Field([0.485, 0.456, 0.406])
    sd: Triple = Field([0.229, 0.224, 0.225])

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if self.function:
            self.check_keys("function", (), ("size", "interpolation", "mean", "sd"))
        if min(self.sd) <= 0:
            raise InputError(f"sd must be above zero; got {self.sd}.")
        return self


def _preprocess_table(value: Any) -> Any:
    return {} if value == "imagenet" else {"function": value} if isinstance(value, str) else value


class NetworkSettings(Section):
    name: str | None = None
    """A timm name; or, with another source, what to call it."""
    checkpoint: File | None = None
    features: File | None = None
    names: File | None = None
    """The images of the features' rows, one to a line."""
    factory: CodeName | None = None
    arguments: dict[str, JsonValue] | None = None
    weights: File | None = None
    preprocess: Annotated[Preprocess, BeforeValidator(_preprocess_table)] | None = None
    layers: Annotated[Labels, Field(min_length=1)] | None = None
    tokens: Literal["all", "cls", "mean"] = "all"
    components: PositiveInt | None = None
    reference: ImageFolder | None = None

    @model_validator(mode="after")
    def _fitting_keys(self) -> Self:
        self.at_most_one(*_SOURCES)
        source = (self.given(*_SOURCES) or [self.exactly_one("name", *_SOURCES)])[0]
        own_code = () if source == "factory" else ("arguments", "weights")
        others = ("preprocess", "tokens", "reference") if source == "features" else ("names",)
        self.check_keys(source, (), (*own_code, *others))
        return self

    @property
    def runs_own_code(self) -> bool:
        return bool(self.factory or (self.preprocess and self.preprocess.function))

    @property
    def is_timm(self) -> bool:
        return not self.given(*_SOURCES)

    @property
    def label(self) -> str:
        file = self.checkpoint or self.features
        return self.name or (file.stem if file else str(self.factory).rpartition(":")[2])

    def source(self, reference: Path | None, **changes: Any) -> "NetworkSettings":
        """The network without its place in a study. `reference` is the study's, for one that has none."""
        own = None if self.features else self.reference or reference
        return self.narrowed(NetworkSettings, reference=own, **changes)

    def side_files(self) -> list[Path]:
        """What is read beside the files that it names."""
        listed = self.features and self.features.with_name("file_names.txt")
        return [listed] if listed and listed.is_file() else []


def network_table(value: Any) -> Any:
    """A bare name, or a lone `name`, may be any kind of source."""
    table = {"name": value} if isinstance(value, str) else value
    if not isinstance(table, dict) or any(key in table for key in _SOURCES):
        return table
    name = table.get("name")
    if isinstance(name, str) and (is_features(name) or is_checkpoint(name)):
        rest = {key: one for key, one in table.items() if key != "name"}
        return {"features" if is_features(name) else "checkpoint": name, **rest}
    return table


Networks = Annotated[
    list[Annotated[NetworkSettings, BeforeValidator(network_table)]],
    BeforeValidator(as_list),
    Field(min_length=1),
]
