"""Writes that either complete or leave what was there."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .errors import InputError

PathLike = str | os.PathLike[str]
SCRATCH_PREFIX = ".brainlike-"


def _scratch(folder: Path, target: Path) -> tempfile.TemporaryDirectory[str]:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        return tempfile.TemporaryDirectory(prefix=SCRATCH_PREFIX, dir=folder)
    except OSError as error:
        raise InputError(f"{target}: cannot write there ({error.strerror}).") from error


@contextmanager
def replacing_file(path: PathLike) -> Iterator[Path]:
    """Yield a path to write to; it becomes `path` when the block ends without an error."""
    target = Path(path).expanduser()
    if target.is_dir():
        raise InputError(f"{target}: is a folder; give a file name.")
    with _scratch(target.parent, target) as scratch:
        draft = Path(scratch, target.name)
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
            yield Path(scratch)
            drafts = [path for path in sorted(Path(scratch).rglob("*")) if path.is_file()]
            places = [target / draft.relative_to(scratch) for draft in drafts]
            for place in places:
                if place.is_dir() or place.parent.is_file():
                    raise InputError(f"{place}: a file or folder of another kind is in the way.")
                place.parent.mkdir(parents=True, exist_ok=True)
            for draft, place in zip(drafts, places, strict=True):
                draft.replace(place)
    finally:
        if not existed and target.is_dir() and not any(target.iterdir()):
            target.rmdir()
