"""From one participant's recordings to their clean trials."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import mne
import numpy as np
import pandas as pd
import xarray as xr

from ...core.errors import InputError, check_count, listing, warn
from ...core.labels import as_labels
from ...core.tables import Table, TableLike
from ...rdm.patterns import NOISE_GROUP
from ...rdm.stacking import check_same_times
from ..recordings import spelled
from .bids import recordings_in
from .channels import layout_of, positioned
from .cleaning import Cleaned, clean
from .quality import Quality, rdm_reliability
from .settings import Preprocessing
from .signals import band
from .sources import Source, open_source
from .trials import CleanTrials, EEGRecording
from .whitening import noise_whitener
from .wording import steps_taken

Labeller = Callable[[Table, Mapping[str, str]], pd.DataFrame]
"""From a recording's table and labels to each row's `condition` ('' leaves it out), `level`, and any more."""


def preprocess_eeg(
    recordings: Any,
    log: TableLike | None = None,
    *,
    conditions: str | Sequence[str] | None = None,
    by: str | None = None,
    bad: Sequence[str] = (),
    lost: Any = (),
    extra: Any = (),
    seed: int = 0,
    **steps: Any,
) -> CleanTrials:
    """One participant's clean trials, their rows of the log, and a record of their quality.

    `recordings` is a file, a participant's BIDS folder, MNE's Raw or Epochs, or a list of those or of
    `EEGRecording`. `steps` are the fields of `Preprocessing`.

    `conditions` names the columns whose equal values make trials repeats, within each level of the column
    `by`. Whitening and the RDMs' reliability rest on them; by default they are the trigger codes.
    `lost` are rows of the log that have no trigger, and `extra` triggers that have no row: numbers from 1,
    ranges such as "5-9", or "start" or "end". Any other disagreement is an error.
    """
    check_count("seed", seed, 0)
    settings = Preprocessing.of(steps)
    listed = [
        one
        for given in (recordings if isinstance(recordings, list | tuple) else [recordings])
        for one in _each(given)
    ]
    stated = {name: value for name, value in {"lost": lost, "extra": extra}.items() if np.size(value)}
    stated |= {} if log is None else {"log": log}
    if not listed or (stated and len(listed) > 1):
        raise InputError(
            "Give one recording with its log, lost and extra, or an EEGRecording for each of several."
        )
    listed = [replace(one, bad=[*_as_list(one.bad), *_as_list(bad)], **stated) for one in listed]
    columns = None if conditions is None else _as_list(conditions)

    def labeller(table: Table, labels: Mapping[str, str]) -> pd.DataFrame:
        def text(name: str) -> Sequence[str]:
            return [labels[name]] * len(table) if name in labels else table.text(name, optional=True)

        known = [
            name for name in (settings.trigger, "event", "value", "trial_type") if name and name in table
        ]
        if settings.whiten and not (columns or known):
            raise InputError("whiten needs conditions: the columns that tell which trials are repeats.")
        cells = [repr(cell) for cell in zip(*map(text, columns or known[:1]), strict=True)]
        return pd.DataFrame({"condition": cells or "all", "level": text(by) if by else ""}, range(len(table)))

    return clean_trials(listed, settings, labeller, seed)


def _as_list(names: Any) -> list[str]:
    return list(as_labels([names] if isinstance(names, str) else names, "names"))


def _each(given: Any) -> list[EEGRecording]:
    if isinstance(given, str | os.PathLike) and (folder := Path(given).expanduser()).is_dir():
        files = recordings_in(folder)[1]
        if len(subjects := {labels.pop("subject") for labels in files.values()}) > 1:
            raise InputError(
                f"{folder}: holds the participants {listing(sorted(subjects))}; give one's folder."
            )
        return [EEGRecording(path, labels=labels) for path, labels in files.items()]
    return [given if isinstance(given, EEGRecording) else EEGRecording(given)]


@dataclass(frozen=True)
class _Part:
    name: str
    made: Cleaned
    table: pd.DataFrame
    labels: pd.DataFrame
    n_trials: int
    steps: list[str]
    unit: str


def clean_trials(
    recordings: Sequence[EEGRecording], settings: Preprocessing, labeller: Labeller, seed: int
) -> CleanTrials:
    """Each recording is cleaned by itself. Their noise is normalised together, to keep them comparable."""
    names, parts = _names(recordings), []
    opened = checked_sources(recordings, settings, labeller)
    for name, recording, (source, labels) in zip(names, recordings, opened, strict=True):
        with _about(name):
            parts.append(_part(name, recording, source, labels, seed))
    with _about(", ".join(names)):
        return _joined(parts, settings)


def checked_sources(
    recordings: Sequence[EEGRecording], settings: Preprocessing, labeller: Labeller
) -> list[tuple[Source, pd.DataFrame]]:
    """Each recording with its rows' labels, once its triggers, rate and channels have been checked."""
    opened = []
    for name, recording in zip(_names(recordings), recordings, strict=True):
        with _about(name):
            source = open_source(recording, settings)
            opened.append((source, labeller(source.match.table, recording.labels)))
            band(source.data.info["sfreq"], source.settings)
            layout = layout_of(source.data.info, source.path, source.settings, list(recording.bad))
            if layout.bad or source.settings.csd:
                positioned(layout, source.settings)
            spelled(settings.channels or (), layout.scalp, "channels")
    return opened


def _names(recordings: Sequence[EEGRecording]) -> list[str]:
    return [
        str(one.data) if isinstance(one.data, str | os.PathLike) else f"Recording {number}"
        for number, one in enumerate(recordings, 1)
    ]


@contextmanager
def _about(name: str) -> Iterator[None]:
    """Name the recording in errors, and keep MNE quiet."""
    try:
        with mne.use_log_level("error"):
            yield
    except InputError as error:
        if str(error).startswith(name):
            raise
        raise InputError(f"{name}: {error}") from error


def _part(name: str, recording: EEGRecording, source: Source, labels: pd.DataFrame, seed: int) -> _Part:
    match = source.match
    is_trial = (labels["condition"] != "").to_numpy()
    rows, events = match.rows[is_trial[match.rows]], match.events[is_trial[match.rows]]
    if not len(rows):
        raise InputError("every trial is ignored.")
    if len(np.unique(source.events.samples[events])) < len(events) and source.is_raw:
        raise InputError("several trials begin at the same sample; name the trials' events as triggers.")
    made = clean(source, events, list(recording.bad), seed)
    made.dropped = {"not recorded": int(is_trial.sum()) - len(rows), **made.dropped}
    made.notes += match.notes
    rows, events = rows[made.kept], events[made.kept]
    table = match.table.frame.iloc[rows]
    more = {
        "event": source.events.names[events].astype(str),
        "log_row": (source.log_rows[rows] + 1).astype(str),
        **recording.labels,
    }
    table = table.loc[:, ~table.columns.duplicated()].assign(
        **{k: v for k, v in more.items() if k not in table}
    )
    unit = "mV/m²" if "csd" in source.data.get_channel_types() else "µV"
    return _Part(
        name, made, table, labels.iloc[rows], int(is_trial.sum()), list(steps_taken(source, made)), unit
    )


def _joined(parts: list[_Part], settings: Preprocessing) -> CleanTrials:
    first, notes = parts[0], [note for part in parts for note in part.made.notes]
    for part in parts[1:]:
        check_same_times(part.made.times, first.made.times, part.name, first.name)
    channels = [name for name in first.made.channels if all(name in part.made.channels for part in parts)]
    if len(channels) < 2:
        raise InputError("the recordings share fewer than 2 channels.")
    if absent := sorted({name for part in parts for name in part.made.channels} - set(channels)):
        notes.append(f"Left out, since not every recording has them: {', '.join(absent)}.")
    picks = [[part.made.channels.index(name) for name in channels] for part in parts]
    values = np.concatenate([part.made.values[:, own] for part, own in zip(parts, picks, strict=True)])
    dropped = sum((Counter(part.made.dropped) for part in parts), Counter[str]())
    if not len(values):
        raise InputError(f"no trial is left ({', '.join(f'{n} {reason}' for reason, n in dropped.items())}).")
    erp = np.sum([part.made.erp[own] for part, own in zip(parts, picks, strict=True)], 0) / len(values)
    table = pd.concat([part.table for part in parts], ignore_index=True).fillna("")
    labels = pd.concat([part.labels for part in parts], ignore_index=True)

    bad = list(dict.fromkeys(name for part in parts for name in part.made.layout.bad))
    wanted = spelled(settings.channels or channels, list(dict.fromkeys(channels + bad)), "channels")
    chosen = [channels.index(name) for name in wanted if name in channels]
    if not chosen:
        raise InputError(f"all of {listing(wanted)} are bad.")
    coords = {"channel": np.array(channels)[chosen], "time": first.made.times}
    columns = {name: ("trial", table[name].to_numpy(str)) for name in table if name not in ("trial", *coords)}
    if settings.whiten:
        groups = labels.groupby(["condition", "level"]).ngroup().to_numpy()
        values = noise_whitener(values, groups, settings.whiten)[chosen].astype(np.float32) @ values
        columns[NOISE_GROUP] = ("trial", groups)
    elif settings.channels:
        values = values[:, chosen]
    data = xr.DataArray(np.ascontiguousarray(values), coords | columns, ("trial", "channel", "time"))

    removals = [part.made.eyes for part in parts if part.made.eyes]
    if any(not one.components for one in removals):
        notes.append("In a recording, no component resembled the EOG, so none was removed.")
    quality = Quality(
        n_trials=sum(part.n_trials for part in parts),
        n_kept=len(values),
        dropped=dict(dropped),
        components=[component for one in removals for component in one.components] if removals else None,
        bad_channels=bad,
        erp=xr.DataArray(
            erp[chosen] * (1e6 if first.unit == "µV" else 1e3), coords, attrs={"unit": first.unit}
        ),
        reliability=rdm_reliability(data, labels),
        steps=list(dict.fromkeys(step for part in parts for step in part.steps)),
        notes=[warn(note) for note in dict.fromkeys(notes)],
    )
    return CleanTrials(data, table, labels, quality)
