"""Networks with a family, a depth and a seed, named one by one or many at once."""

import glob
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, PositiveInt, ValidationInfo, model_validator

from ...core.errors import InputError
from ...core.labels import natural_sorted
from ...core.paths import on_disk
from ..fields import Label, Labels, as_list, base_folder
from ..network_settings import NetworkSettings, network_table


def _at_wildcard(pattern: str, folder: Path) -> tuple[Path, str]:
    """The folder before the first wildcard, and the rest. Brackets in a folder's own name are none."""
    *parts, last = Path(pattern).expanduser().parts or ("",)
    while parts and (not glob.has_magic(parts[0]) or on_disk(folder / parts[0]).is_dir()):
        folder = on_disk(folder / parts.pop(0))
    return folder, str(Path(*parts, last))


def _matches(pattern: str, folder: Path) -> list[Path]:
    root, rest = _at_wildcard(pattern, folder)
    names = glob.glob(rest, root_dir=root, recursive=True)  # noqa: PTH207
    return [root / name for name in natural_sorted(names) if (root / name).is_file()]


def _matching(pattern: str, info: ValidationInfo) -> str:
    if not _matches(pattern, base_folder(info)):
        raise InputError(f"no file matches {base_folder(info) / pattern}.")
    return pattern


class NetworkEntry(NetworkSettings):
    checkpoints: Annotated[str, AfterValidator(_matching)] | None = None
    """A pattern with `*`, for as many networks as it matches."""
    family: Label | None = None
    depth: PositiveInt | None = None
    seed: Label | None = None
    untrained: bool = False
    """It is a control for its family, in place of fresh copies of the family's networks."""
    categories: dict[str, Labels] | None = None
    classes: Labels | None = None

    @model_validator(mode="after")
    def _fitting_keys(self) -> Self:
        if self.checkpoints:
            alone = ("name", "checkpoint", "features", "factory", "names", "arguments", "weights", "seed")
            self.check_keys("checkpoints", (), alone)
            return self
        if self.features:
            self.check_keys("features", ("depth",), ("categories", "classes"))
        return super()._fitting_keys()  # type: ignore[operator]

    def each(self, folder: Path, components: int, reference: Path | None) -> Iterator[NetworkSettings]:
        """The one network that it names, or those that its pattern matches."""
        own = self.source(reference, components=self.components or components)
        if not self.checkpoints:
            yield own
            return
        # A name starts at the first wildcard, so `*/model.pth` tells its files apart.
        root, _ = _at_wildcard(self.checkpoints, folder)
        for path in _matches(self.checkpoints, folder):
            name = path.relative_to(root).with_suffix("").as_posix()
            yield own.model_copy(update={"checkpoint": path, "name": name})


def _entry(value: Any) -> Any:
    if isinstance(value, str) and "*" in value:
        return {"checkpoints": value}
    return value if isinstance(value, dict) and "checkpoints" in value else network_table(value)


NetworkEntries = Annotated[
    list[Annotated[NetworkEntry, BeforeValidator(_entry)]], BeforeValidator(as_list), Field(min_length=1)
]
