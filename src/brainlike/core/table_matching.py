"""Which image a label names."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import takewhile
from operator import eq

import numpy as np

from .atomic import PathLike
from .errors import InputError, listing, suggestion
from .image_files import bare_name
from .labels import as_label


def match_names(labels: Sequence[str], images: Iterable[PathLike], where: Callable[[int], str]) -> np.ndarray:
    """For each label, the position in `images` (paths or condition labels) of the one that it names.

    Folder and extension may be there or not on either side. They, and letter case, count only where
    several images have the same name, or the label's folder is one that holds some of the images.
    `where` starts a message about the label at a position.
    """
    known = [as_label(os.fspath(image)) for image in images]
    by_stem = defaultdict(list)
    for position, name in enumerate(known):
        by_stem[_parts(name)[0].casefold()].append(position)
    folders = {folder for name in known for folder in _parts(name)[1:2]}
    found: dict[str, int] = {}
    claims: dict[int, str] = {}
    for row, label in enumerate(labels):
        if label in found:
            continue
        stem = _parts(label)[0]
        fits = {position: _fit(label, known[position]) for position in by_stem.get(stem.casefold(), ())}
        if folders.intersection(_parts(label)[1:2]):  # `faces/9` is not `houses/9` where both folders exist.
            fits = {
                position: fit for position, fit in fits.items() if _shared_folders(label, known[position])
            }
        if not fits:
            hint = suggestion(stem, dict.fromkeys(_parts(name)[0] for name in known))
            raise InputError(f"{where(row)}: there is no image {label!r}. {hint}")
        closest = max(fits.values())
        best = [position for position, fit in fits.items() if fit == closest]
        if len(best) > 1:
            raise InputError(f"{where(row)}: {label!r} could be any of {listing(known[i] for i in best)}.")
        rival = claims.get(best[0], label)
        if _shared_folders(label, rival) < min(len(_parts(label)), len(_parts(rival))) - 1:
            raise InputError(
                f"{where(row)}: {rival!r} and {label!r} are in different folders, "
                f"but both would be the image {known[best[0]]!r}."
            )
        claims[best[0]] = max(rival, label, key=lambda name: len(_parts(name)))
        found[label] = best[0]
    return np.array([found[label] for label in labels], dtype=np.intp)


def _parts(name: str) -> list[str]:
    """The stem, then the folders from the inside out. Only an image's extension is one: `v1.5` is a stem."""
    folders = [folder for folder in re.split(r"[/\\]", name)[:-1] if folder not in ("", ".", "..")]
    return [bare_name(name), *(folder.casefold() for folder in reversed(folders))]


def _shared_folders(first: str, second: str) -> int:
    return sum(takewhile(bool, map(eq, _parts(first)[1:], _parts(second)[1:])))


def _fit(label: str, name: str) -> tuple[int, ...]:
    same_extension = label.rpartition(".")[2].lower() == name.rpartition(".")[2].lower()
    return label == name, _shared_folders(label, name), _parts(label)[0] == _parts(name)[0], same_extension
