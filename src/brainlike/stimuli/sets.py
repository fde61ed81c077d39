"""A finished set of stimuli, and its files."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from ..core.atomic import PathLike, replacing_in
from ..core.errors import InputError, listing
from ..core.paths import WINDOWS_DEVICE
from ..core.tables import write_csv
from ..core.threads import spread
from .trials import BLANK

_OUTPUTS = (
    *("images", "masks", "backgrounds", "trials"),
    *("stimuli.csv", "backgrounds.csv", "overview.png", "settings.json"),
)
_TILE, _GAP, _OBJECTS_ACROSS = 96, 4, 4


@dataclass(frozen=True, eq=False, repr=False)
class StimulusSet:
    """Pictures are (y, x) bytes, by name."""

    table: pd.DataFrame
    images: dict[str, np.ndarray]
    masks: dict[str, np.ndarray]
    backgrounds: dict[str, np.ndarray]
    complexity: pd.DataFrame
    """A row for each background."""
    grey: int

    def save(
        self,
        out: PathLike,
        trials: Mapping[str, pd.DataFrame] | None = None,
        settings: Mapping[str, object] | None = None,
    ) -> None:
        """Write everything, with trial lists by participant, into a folder that holds no stimuli yet."""
        check_free(out)
        check_file_names(trials or (), "Participants")
        masks = self.masks | {BLANK: np.full_like(next(iter(self.images.values())), self.grey)}
        folders = {"images": self.images, "masks": masks, "backgrounds": self.backgrounds}
        with replacing_in(out) as draft:
            for folder, pictures in folders.items():
                write_pictures(draft / folder, pictures)
            for name, frame in (trials or {}).items():
                write_csv(frame, draft / "trials" / f"{name}.csv")
            write_csv(self.table, draft / "stimuli.csv")
            write_csv(self.complexity, draft / "backgrounds.csv")
            self.overview().save(draft / "overview.png")
            write_settings(draft, settings)

    def overview(self) -> Image.Image:
        """Every stimulus in small, each object's side by side, for a check by eye."""
        groups = [list(names) for _, names in self.table.groupby("object", sort=False)["image"]]
        width, height = len(groups[0]) * _TILE + _GAP, _TILE + _GAP
        across = min(_OBJECTS_ACROSS, len(groups))
        sheet = Image.new("L", (across * width - _GAP, -(-len(groups) // across) * height - _GAP), 255)
        for place, names in enumerate(groups):
            for step, name in enumerate(names):
                tile = Image.fromarray(self.images[name]).resize((_TILE, _TILE))
                sheet.paste(tile, (place % across * width + step * _TILE, place // across * height))
        return sheet


def check_free(out: PathLike, outputs: Iterable[str] = _OUTPUTS) -> None:
    """Stimuli that participants may have seen are never replaced, nor mixed with new ones."""
    folder = Path(out).expanduser()
    if folder.is_file():
        raise InputError(f"{folder}: is a file; give a folder.")
    if taken := [name for name in outputs if (folder / name).exists()]:
        raise InputError(f"{folder}: already holds {listing(taken)}; give another folder.")


def check_file_names(names: Iterable[str], what: str) -> None:
    """Names must make files of their own on any system."""
    seen: dict[str, str] = {}
    for name in names:
        if not name or name[0] == "." or set(name) & set('/\\:*?"<>|') or min(name) < " ":
            raise InputError(f"{what} give their names to files, which {name!r} cannot do.")
        if re.match(WINDOWS_DEVICE, name):
            raise InputError(f"{what} give their names to files, and Windows keeps {name!r} for a device.")
        if name.casefold() in seen:
            raise InputError(f"{what} need names of their own; got {seen[name.casefold()]!r} and {name!r}.")
        seen[name.casefold()] = name


def write_pictures(folder: Path, pictures: dict[str, np.ndarray]) -> None:
    folder.mkdir(parents=True)
    names = list(pictures)

    def write(part: slice) -> None:
        for name in names[part]:
            Image.fromarray(pictures[name]).save(folder / f"{name}.png", compress_level=1)

    spread(write, len(names), max((picture.nbytes for picture in pictures.values()), default=0))


def write_settings(folder: Path, settings: Mapping[str, object] | None) -> None:
    if settings:
        (folder / "settings.json").write_text(json.dumps(settings, indent=2, default=str) + "\n")
