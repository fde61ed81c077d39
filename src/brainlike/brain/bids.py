"""How BIDS names recordings, and finds the files that describe them."""

import re
from collections.abc import Sequence
from pathlib import Path

from ..core.labels import natural_sorted

_ENTITIES = {"sub": "subject", "ses": "session", "run": "run"}
_ENTITY = re.compile(r"(?<![^/_])(sub|ses|run)-([^/_]+)")
_FOLDER = re.compile(r"eeg|func|(sub|ses)-.+")


def stem(path: Path) -> str:
    return Path(path.name.removesuffix(".gz")).stem


def inherited(recording: Path, modality: str, ending: str) -> list[Path]:
    """The files with an `ending` such as `events.tsv` whose names claim nothing else, the nearest first."""
    *entities, last = stem(recording).split("_")
    if last != modality or not entities:
        return []
    folders = [recording.absolute().parent]
    while _FOLDER.fullmatch(folders[-1].name):
        folders.append(folders[-1].parent)
    own, claimed = set(Path(ending).stem.split("_")), set(map(_unpadded, entities))
    found = []
    for folder in folders:
        names = {path: path.stem.split("_") for path in sorted(folder.glob(f"*{ending}"))}
        fitting = [path for path, parts in names.items() if set(map(_unpadded, parts)) - claimed == own]
        found += sorted(fitting, key=lambda path: -len(names[path]))
    return found


def _unpadded(entity: str) -> str:
    """A run is a number, and some versions of fMRIPrep write `run-1` for `run-01`."""
    return re.sub(r"^run-0+(?=\d)", "run-", entity)


def patterns_in(folder: Path, endings: Sequence[str]) -> dict[str, dict[Path, dict[str, str]]]:
    """The patterns of the recordings' names, each with its files and their labels. No derivatives."""
    paths = (path.relative_to(folder) for path in folder.rglob("sub-*") if path.name.endswith(tuple(endings)))
    found: dict[str, dict[Path, dict[str, str]]] = {}
    for name in natural_sorted(
        one.as_posix() for one in paths if all(map(_FOLDER.fullmatch, one.parts[:-1]))
    ):
        pattern = _ENTITY.sub(lambda one: f"{one[1]}-{{{_ENTITIES[one[1]]}}}", name)
        labels = {_ENTITIES[key]: label for key, label in _ENTITY.findall(name)}
        found.setdefault(pattern, {})[folder / name] = labels
    return dict(sorted(found.items()))
