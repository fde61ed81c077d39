"""A folder that holds one simulation and nothing else."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..core.atomic import PathLike, remove_scratch, replacing_in
from ..core.errors import InputError, listing

MANIFEST, STUDY_FILE = "simulated-files.json", "study.toml"


@contextmanager
def simulation_folder(folder: PathLike) -> Iterator[Path]:
    """Yield an empty folder whose files, once complete, take the place of an earlier simulation's.

    Any other file is refused, an edited one too: it could be overwritten, or be taken for part of the study.
    """
    target = Path(folder).expanduser()
    if target.is_file():
        raise InputError(f"{target}: is a file; give a folder.")
    earlier = _checked_files(target)
    with replacing_in(target) as draft:
        yield draft
        written = {name: _digest(draft / name) for name in _files(draft)}
        (draft / MANIFEST).write_text(json.dumps(written, indent=0) + "\n")
        _checked_files(target)  # Simulating can take hours.
    for name in earlier - set(written):
        (target / name).unlink(missing_ok=True)
        if not any((target / name).parent.iterdir()):
            (target / name).parent.rmdir()
    remove_scratch(target)


def write_study(folder: Path, study_file: str, truth: Mapping[str, Any]) -> None:
    (folder / STUDY_FILE).write_text(study_file, encoding="utf-8")
    (folder / "truth.json").write_text(json.dumps(truth, indent=2, default=int) + "\n")


def _checked_files(folder: Path) -> set[str]:
    try:
        known = dict(json.loads((folder / MANIFEST).read_text()))
    except (OSError, ValueError, TypeError):
        known = {}
    found = set(_files(folder)) - ({MANIFEST} if known else set())
    others = [name for name in sorted(found) if name not in known or known[name] != _digest(folder / name)]
    if others:
        raise InputError(
            f"{folder}: holds files that no simulation wrote, or that were changed since "
            f"({listing(others, 3)}); give an empty or new folder."
        )
    return found


def _files(folder: Path) -> list[str]:
    """Without the hidden ones, which file browsers leave."""
    paths = (path.relative_to(folder) for path in folder.rglob("*") if path.is_symlink() or path.is_file())
    return sorted(path.as_posix() for path in paths if not any(part[0] == "." for part in path.parts))


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
