"""Reading and checking the images of any study."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from ..core.errors import InputError, listing
from ..core.image_files import find_images, image_paths
from ..core.labels import check_unique
from ..core.tables import Table, match_images, read_table
from ..stimuli.images import check_apart, check_images
from .engine.digests import joint_sha256
from .stimulus_settings import StimulusTable


def read_stimuli(folder: Path, stimuli: StimulusTable) -> tuple[Table, dict[str, Path], list[str]]:
    """The table, its rows' image files by label, and a note on any images that it leaves out."""
    table = read_table(stimuli.table, columns=stimuli.columns, sheet=stimuli.sheet, decimal=stimuli.decimal)
    if stimuli.image not in table:
        raise InputError(
            f"{table.source}: has no column {stimuli.image!r}. Set stimuli.image to the one that names "
            f"the images, among {listing(table.columns)}."
        )
    files = find_images(folder)
    labels = list(files)
    images = [labels[index] for index in match_images(table, stimuli.image, files.values())]
    check_unique(images, f"{table.source}: its images")
    shown = {name: files[name] for name in images}
    unused = [name for name in files if name not in shown]
    note = f"The images {listing(unused)} are not in the stimulus table, and were left out."
    return table, shown, [note] if unused else []


def check_pixels(files: Mapping[str, Path], noun: str = "images") -> tuple[str, list[str]]:
    """The digest of the images' names and pixels, and a note on each group of identical ones."""
    pixels = dict(zip(files, check_images(files.values()), strict=True))
    alike: dict[str, list[str]] = {}
    for name, digest in pixels.items():
        alike.setdefault(digest, []).append(name)
    notes = [f"The {noun} {listing(names)} are identical." for names in alike.values() if len(names) > 1]
    return joint_sha256(pixels), notes


def stimulus_paths(folder: Path, shown: Sequence[str]) -> list[Path]:
    files = find_images(folder)
    return [files[name] for name in shown]


def reference_size(reference: Path, folder: Path, shown: Sequence[str]) -> int:
    """How many reference images there are, once each is known to be readable and no stimulus."""
    paths = [*stimulus_paths(folder, shown), *image_paths(reference)]
    check_apart(paths, check_images(paths), len(shown))
    return len(paths) - len(shown)
