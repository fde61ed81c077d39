"""What happened during a recording: its events, its breaks and the spans that were marked as bad."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ...core.errors import InputError, listing, suggestion
from ...core.tables import Table, read_table
from .bids import sidecar
from .settings import Preprocessing

_BREAK = re.compile(r"(?i)(bad |edge )?boundary$|new segment|bad_acq_skip")
_BAD = re.compile(r"(?i)bad($|[ _/])")
_USUAL_CHANNELS = ("STI101", "STI 014", "Status")
_BIOSEMI_RESUMED = 1 << 16


@dataclass(frozen=True)
class Events:
    samples: np.ndarray
    """From the start of the data."""
    names: np.ndarray
    breaks: np.ndarray
    """The samples before which the recording was paused or cut."""
    bad: np.ndarray
    """(span, 2): the first sample, and the one after the last."""
    table: Table | None = None
    """Their rows of a BIDS events file."""


def code(name: str) -> str:
    """One spelling of a trigger: 7, 007, 7.0 and BrainVision's `S  7` are the same."""
    match = re.fullmatch(r"(?:Stimulus/S *|S +|S(?=\d{3}$))?(\d+)(?:\.0*)?", name.strip())
    return str(int(match[1])) if match else name.strip()


def read_events(raw: Any, path: Path | None, settings: Preprocessing) -> Events:
    """From a BIDS events file if there is one; else from the status channel and the annotations."""
    rate, marks = raw.info["sfreq"], raw.annotations
    starts = np.rint((marks.onset - raw.first_time) * rate).astype(int)
    lengths, names = marks.duration, np.array(marks.description.tolist(), object)
    pulses, codes, resumed = _status(raw, path, settings)
    table = None
    if path and (listed := sidecar(path, "events")):
        table, own = read_table(listed), ~_trial_like(names)
        kinds = [table.text(name, optional=True) for name in ("value", "trial_type") if name in table]
        labels = [_preferred(each) for each in zip(*kinds, strict=True)] or [""] * len(table)
        seconds = table.numbers("duration", optional=True) if "duration" in table else np.zeros(len(table))
        starts = np.r_[np.rint(table.numbers("onset") * rate).astype(int), starts[own]]
        lengths, names = (
            np.r_[np.nan_to_num(seconds), lengths[own]],
            np.r_[np.array(labels, object), names[own]],
        )
    else:
        names = np.array([code(name) if name.startswith("Stimulus/") else name for name in names], object)
        # Converters often keep a trigger in both places.
        marked = {
            (start + step, code(name))
            for start, name in zip(starts, names, strict=True)
            for step in (-1, 0, 1)
        }
        new = np.array([pair not in marked for pair in zip(pulses, codes, strict=True)], bool)
        starts, names = np.r_[starts, pulses[new]], np.r_[names, codes[new]]
        lengths = np.r_[lengths, np.zeros(new.sum())]
    ends = starts + np.rint(lengths * rate).astype(int)
    is_break, is_bad = _matching(_BREAK, names), _matching(_BAD, names)
    # The duration of EEGLAB's boundary is that of what was cut out, so only bad spans have an end.
    breaks = np.unique(np.r_[starts[is_break], ends[is_break & is_bad], resumed])
    kept = np.flatnonzero(~is_break & ~is_bad)
    kept = kept[np.argsort(starts[kept], kind="stable")]
    return Events(
        starts[kept],
        names[kept],
        breaks[(breaks > 0) & (breaks < raw.n_times)],
        np.c_[starts, ends][is_bad],
        None if table is None else table.rows(kept),
    )


def _preferred(names: tuple[str, ...]) -> str:
    """Of a row's value and type: one that marks a break or a bad span, else the first that is there."""
    special = [name for name in names if _BREAK.match(name) or _BAD.match(name)]
    return next(filter(None, [*special, *names]), "")


def _matching(pattern: re.Pattern, names: np.ndarray) -> np.ndarray:
    return np.array([bool(pattern.match(name)) for name in names], bool)


def _trial_like(names: np.ndarray) -> np.ndarray:
    return ~_matching(_BREAK, names) & ~_matching(_BAD, names)


def _status(
    raw: Any, path: Path | None, settings: Preprocessing
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Where the status channel changes to a code, those codes, and where a Biosemi recording resumed."""
    channel, nothing = _status_channel(raw, settings.trigger_channel), np.zeros(0, int)
    if channel is None:
        return nothing, np.zeros(0, object), nothing
    values = np.rint(np.nan_to_num(raw.get_data([raw.ch_names.index(channel)])[0])).astype(np.int64)
    resumed = nothing
    if is_biosemi(path):  # Its bits above the 16th tell the amplifier's state.
        resumed = np.flatnonzero(np.diff(values & _BIOSEMI_RESUMED) > 0) + 1
        values &= 0xFFFF
    # Lines of the upper byte that nothing drives stay high throughout.
    values &= settings.trigger_mask or ~(np.bitwise_and.reduce(values) & ~0xFF)
    changes = np.flatnonzero(np.diff(values)) + 1
    changes = _settled(values, changes)
    changes = changes[values[changes] != 0]
    return changes, np.array([str(value) for value in values[changes]], object), resumed


def _settled(values: np.ndarray, changes: np.ndarray) -> np.ndarray:
    """Without the lone samples that caught a port while its lines switched, as the 4 of 0 4 5 5 5."""
    lengths = np.diff(np.r_[0, changes, len(values)])
    before, own, after = (
        values[changes - 1],
        values[changes],
        values[np.minimum(changes + 1, len(values) - 1)],
    )
    between = (own & ~(before | after) == 0) & (before & after & ~own == 0)
    is_brief = lengths == 1
    return changes[~(between & is_brief[1:] & ~is_brief[:-1] & ~np.r_[is_brief[2:], True][: len(changes)])]


def is_biosemi(path: Path | None) -> bool:
    return path is not None and path.suffix.lower() == ".bdf"


def _status_channel(raw: Any, wanted: str | None) -> str | None:
    if wanted is not None:
        if wanted not in raw.ch_names:
            raise InputError(f"has no trigger_channel {wanted!r}. {suggestion(wanted, raw.ch_names)}")
        return wanted
    found = [name for name, kind in zip(raw.ch_names, raw.get_channel_types(), strict=True) if kind == "stim"]
    found = [name for name in _USUAL_CHANNELS if name in found][:1] or found
    if len(found) > 1:
        raise InputError(f"has the status channels {listing(found)}; name one as trigger_channel.")
    return found[0] if found else None
