"""Writes that either complete or leave what was there."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from secrets import token_hex

from .errors import InputError

PathLike = str | os.PathLike[str]
SCRATCH_PREFIX = ".brainlike-"


@contextmanager
def _scratch(folder: Path, target: Path) -> Iterator[Path]:
    """Not `tempfile`'s: on Windows, files made in those stay closed to colleagues after they are moved."""
    scratch = folder.absolute() / f"{SCRATCH_PREFIX}{token_hex(6)}"
    try:
        scratch.mkdir(parents=True)
    except OSError as error:
        raise InputError(f"{target}: cannot write there ({error.strerror}).") from error
    try:
        yield scratch
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _check_replaceable(place: Path) -> None:
    if place.is_dir() or place.parent.is_file():
        raise InputError(f"{place}: a file or folder of another kind is in the way.")
    try:
        if place.exists():
            place.replace(place)  # Changes nothing, but Windows refuses it for an open file.
    except PermissionError as error:
        raise InputError(f"{place}: cannot be replaced; is it open in another program?") from error


@contextmanager
def replacing_file(path: PathLike) -> Iterator[Path]:
    """Yield a path to write to; it becomes `path` when the block ends without an error."""
    target = Path(path).expanduser()
    if target.is_dir():
        raise InputError(f"{target}: is a folder; give a file name.")
    with _scratch(target.parent, target) as scratch:
        draft = scratch / target.name
        yield draft
        draft.replace(target)


@contextmanager
def replacing_in(folder: PathLike) -> Iterator[Path]:
    """Yield an empty folder whose files move into `folder` when the block ends without an error.

    Only files of the same names are replaced: whatever else the user keeps there stays.
    """
    target = Path(folder).expanduser()
    existed = target.exists()
    try:
        with _scratch(target, target) as scratch:
            yield scratch
            drafts = [path for path in sorted(scratch.rglob("*")) if path.is_file()]
            places = [target / draft.relative_to(scratch) for draft in drafts]
            for place in places:
                _check_replaceable(place)
                place.parent.mkdir(parents=True, exist_ok=True)
            for draft, place in zip(drafts, places, strict=True):
                draft.replace(place)
    finally:
        if not existed and target.is_dir() and not any(target.iterdir()):
            target.rmdir()


def remove_scratch(folder: Path) -> None:
    """Remove what killed runs left there."""
    for scratch in folder.glob(f"{SCRATCH_PREFIX}*"):
        shutil.rmtree(scratch, ignore_errors=True)
