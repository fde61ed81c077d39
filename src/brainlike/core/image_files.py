"""Which image files there are, and the condition that each stands for."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from unicodedata import normalize

from .atomic import PathLike
from .errors import InputError, listing
from .labels import as_label, natural_sorted
from .paths import is_hidden, is_litter, on_disk

Images = PathLike | Iterable[PathLike]

SUFFIXES = (
    *(".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".tif", ".tiff", ".bmp", ".gif"),
    *(".webp", ".avif", ".jp2", ".ppm", ".pgm", ".pbm", ".pnm", ".tga"),
)
# Photographs that Pillow cannot read. Passing over them would lose conditions unnoticed.
_FOREIGN = (".heic", ".heif", ".jxl")


def is_image_name(name: str) -> bool:
    return name.lower().endswith(SUFFIXES)


def bare_name(name: str) -> str:
    """Less the folder, of any system, and an image extension."""
    name = re.split(r"[/\\]", name)[-1]
    return name.rpartition(".")[0] if is_image_name(name) else name


def find_images(images: Images) -> dict[str, Path]:
    """The files of a folder and its subfolders, or of a list of paths, by stem in natural order."""
    found: dict[str, Path] = {}
    for path in image_paths(images):
        label = as_label(path.stem)
        if label.encode(errors="replace").decode() != label:
            raise InputError(f"{str(path)!a}: its name is not UTF-8, so it can be no label; rename it.")
        if label in found:
            raise InputError(
                f"{found[label]} and {path} would both be condition {label!r}; each image needs its own name."
            )
        found[label] = path
    return {label: found[label] for label in natural_sorted(found)}


def image_paths(images: Images) -> list[Path]:
    """The same files in sorted order, for images that are not conditions and so may share names."""
    if isinstance(images, str | os.PathLike):
        return _in_folder(on_disk(images))
    entries = list(images) if isinstance(images, Iterable) else [images]
    for entry in entries:
        if not isinstance(entry, str | os.PathLike):
            raise InputError(f"Images are given as a folder or a list of paths; got {type(entry).__name__}.")
    paths = _in_order(path for path in map(on_disk, entries) if not is_litter(path.name))
    if not paths:
        raise InputError("The list of images is empty.")
    for path in paths:
        if not path.is_file():
            raise InputError(f"{path}: no such image file.")
    return paths


def _in_order(paths: Iterable[Path]) -> list[Path]:
    """Sorted alike however accents are spelled, since seeded draws follow the order."""
    return sorted(paths, key=lambda path: normalize("NFC", str(path)).split(os.sep))  # noqa: PTH206


def _in_folder(folder: Path) -> list[Path]:
    if not folder.is_dir():
        cause = "is a file; give a folder of images" if folder.exists() else "no such folder of images"
        raise InputError(f"{folder}: {cause}.")
    files = list(_visible_files(folder, ()))
    paths = _in_order(path for path in files if path.suffix.lower() in SUFFIXES)
    if foreign := [path for path in files if path.suffix.lower() in _FOREIGN]:
        converted = {path.stem for path in paths}
        if lost := sorted(path.name for path in foreign if path.stem not in converted):
            raise InputError(f"{folder}: {listing(lost, 3)} cannot be decoded; convert to PNG or JPEG.")
    if not paths:
        raise InputError(f"{folder}: holds no images (looked for {listing(SUFFIXES)}).")
    return paths


def _visible_files(folder: Path, above: tuple[Path, ...]) -> Iterator[Path]:
    if (real := folder.resolve()) in above:  # A link back up would list every image many times.
        return
    try:
        with os.scandir(folder) as listed:
            entries = [entry for entry in listed if not is_hidden(entry.name)]
    except OSError as error:
        raise InputError(f"{folder}: cannot be listed ({error.strerror}).") from error
    for entry in entries:
        path = folder / entry.name
        yield from _visible_files(path, (*above, real)) if entry.is_dir() else [path]
