"""Which image files there are, and the condition that each stands for."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from .atomic import PathLike
from .errors import InputError, listing
from .labels import as_label, natural_sorted

Images = PathLike | Iterable[PathLike]

SUFFIXES = (
    *(".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".tif", ".tiff", ".bmp", ".gif"),
    *(".webp", ".avif", ".jp2", ".ppm", ".pgm", ".pbm", ".pnm"),
)


def find_images(images: Images) -> dict[str, Path]:
    """The files of a folder and its subfolders, or of a list of paths, by stem in natural order."""
    found: dict[str, Path] = {}
    for path in image_paths(images):
        label = as_label(path.stem)
        if label in found:
            raise InputError(
                f"{found[label]} and {path} would both be condition {label!r}; each image needs its own name."
            )
        found[label] = path
    return {label: found[label] for label in natural_sorted(found)}


def image_paths(images: Images) -> list[Path]:
    """The same files in sorted order, for images that are not conditions and so may share names."""
    if isinstance(images, str | os.PathLike):
        return _in_folder(Path(images).expanduser())
    entries = list(images) if isinstance(images, Iterable) else [images]
    if not entries:
        raise InputError("The list of images is empty.")
    for entry in entries:
        if not isinstance(entry, str | os.PathLike):
            raise InputError(f"Images are given as a folder or a list of paths; got {type(entry).__name__}.")
    paths = sorted(Path(entry).expanduser() for entry in entries)
    for path in paths:
        if not path.is_file():
            raise InputError(f"{path}: no such image file.")
    return paths


def _in_folder(folder: Path) -> list[Path]:
    if not folder.is_dir():
        cause = "is a file; give a folder of images" if folder.exists() else "no such folder of images"
        raise InputError(f"{folder}: {cause}.")
    paths = sorted(path for path in _visible_files(folder) if path.suffix.lower() in SUFFIXES)
    if not paths:
        raise InputError(f"{folder}: holds no images (looked for {listing(SUFFIXES)}).")
    return paths


def _visible_files(folder: Path) -> Iterator[Path]:
    try:
        entries = [entry for entry in folder.iterdir() if not entry.name.startswith(".")]
    except OSError as error:
        raise InputError(f"{folder}: cannot be listed ({error.strerror}).") from error
    for entry in entries:
        yield from _visible_files(entry) if entry.is_dir() else [entry]
