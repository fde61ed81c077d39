"""Where BIDS keeps recordings and their sidecars."""

from pathlib import Path

from ...core.errors import InputError, listing
from ..bids import inherited, patterns_in

FORMATS = (".bdf", ".edf", ".vhdr", ".set", ".fif")


def sidecar(recording: Path, kind: str) -> Path | None:
    """The `events` or `channels` table of `..._eeg.*`: the nearest whose name claims nothing else."""
    return next(iter(inherited(recording, "eeg", f"{kind}.tsv")), None)


def sidecars(recording: Path) -> list[Path]:
    return [path for kind in ("events", "channels") if (path := sidecar(recording, kind))]


def recordings_in(folder: Path) -> tuple[str, dict[Path, dict[str, str]]]:
    """Of a data set, participant or session: the pattern of its recordings' names, and each one's labels."""
    found = patterns_in(folder, [f"_eeg{suffix}" for suffix in FORMATS])
    patterns = list(found)
    if not patterns:
        raise InputError(f"{folder}: holds no BIDS recording (sub-*_eeg with {listing(FORMATS)}).")
    if len(patterns) > 1:
        raise InputError(f"{folder}: holds several kinds of recording; name one: {listing(patterns)}.")
    return patterns[0], found[patterns[0]]
