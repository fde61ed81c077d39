"""Where BIDS keeps recordings and their sidecars."""

import re
from pathlib import Path

from ...core.errors import InputError, listing
from ...core.labels import natural_sorted

_FORMATS = (".bdf", ".edf", ".vhdr", ".set", ".fif")
_ENTITIES = {"sub": "subject", "ses": "session", "run": "run"}
_ENTITY = re.compile(r"(?<![^/_])(sub|ses|run)-([^/_]+)")


def sidecar(recording: Path, kind: str) -> Path | None:
    """The `events` or `channels` table of `..._eeg.*`: the nearest whose name claims nothing else."""
    *entities, last = recording.stem.split("_")
    if last != "eeg" or not entities:
        return None
    folders = [recording.absolute().parent]
    while re.fullmatch(r"eeg|(sub|ses)-.+", folders[-1].name):
        folders.append(folders[-1].parent)
    for folder in folders:
        tables = {path: path.stem.split("_") for path in sorted(folder.glob(f"*{kind}.tsv"))}
        fitting = [path for path, parts in tables.items() if set(parts) - set(entities) == {kind}]
        if fitting:
            return max(fitting, key=lambda path: len(tables[path]))
    return None


def sidecars(recording: Path) -> list[Path]:
    return [path for kind in ("events", "channels") if (path := sidecar(recording, kind))]


def recordings_in(folder: Path) -> tuple[str, dict[Path, dict[str, str]]]:
    """Of a data set, participant or session: the pattern of its recordings' names, and each one's labels."""
    found = (path.relative_to(folder) for path in folder.rglob("sub-*_eeg.*") if path.suffix in _FORMATS)
    names = natural_sorted(
        path.as_posix()
        for path in found
        if all(re.fullmatch(r"eeg|(sub|ses)-.+", part) for part in path.parts[:-1])  # No derivatives.
    )
    patterns = sorted({_ENTITY.sub(lambda one: f"{one[1]}-{{{_ENTITIES[one[1]]}}}", name) for name in names})
    if not patterns:
        raise InputError(f"{folder}: holds no BIDS recording (sub-*_eeg with {listing(_FORMATS)}).")
    if len(patterns) > 1:
        raise InputError(f"{folder}: holds several kinds of recording; name one: {listing(patterns)}.")
    return patterns[0], {
        folder / name: {_ENTITIES[key]: label for key, label in _ENTITY.findall(name)} for name in names
    }
