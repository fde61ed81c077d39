"""Opening a recording, and finding its trials."""

import os
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import mne
import numpy as np

from ...core.errors import InputError, check_count, listing, reading
from ...core.limits import MOST_CHANNELS
from ...core.memory import check_size
from ...core.tables import Table, read_table
from ..recordings import epochs_table, event_names, read_epochs, trial_events
from .bids import FORMATS, sidecar
from .events import Events, code, read_events
from .gaps import as_gaps
from .matching import UNCONFIRMED, Match, logged_codes, match_log, trial_rows
from .settings import Preprocessing
from .trials import EEGRecording

_FORMATS = (*FORMATS, ".fif.gz")


@dataclass(frozen=True)
class Source:
    data: Any
    """MNE's Raw, not yet loaded, or Epochs."""
    path: Path | None
    settings: Preprocessing
    events: Events
    """For epochs, only their names."""
    match: Match
    log_rows: np.ndarray
    """Each trial's row in the log as it was given."""

    @property
    def is_raw(self) -> bool:
        return isinstance(self.data, mne.io.BaseRaw)


def open_source(recording: EEGRecording, settings: Preprocessing) -> Source:
    data, path = recording.data, None
    if isinstance(data, str | os.PathLike):
        data = _open(path := Path(data).expanduser())
    is_raw = isinstance(data, mne.io.BaseRaw)
    if not is_raw and not isinstance(data, mne.BaseEpochs):
        raise InputError(
            f"A recording is a file, a BIDS folder, or MNE's Raw or Epochs; got {type(data).__name__}."
        )
    whole = _log_of(recording, path if is_raw else None)
    rows = np.zeros(0, int) if whole is None else trial_rows(whole, settings)
    log = None if whole is None else whole.rows(rows)
    lost, extra = as_gaps(recording.lost), as_gaps(recording.extra)
    if is_raw:
        if path is None and data.filenames[0] and Path(data.filenames[0]).suffix.lower() == ".bdf":
            path = Path("in memory.bdf")  # It tells the format, and has no sidecars that could be stale.
        with reading(path or Path("the recording"), "EEG"):
            events = read_events(data, path, settings)
        match = match_log(events, log, data.info["sfreq"], settings, lost, extra)
    else:
        settings, data = settings.for_epochs(), data if data.preload else data.copy().load_data()
        events, match = _epochs_match(data, path, log, settings, lost, extra)
    if whole is None:
        rows = np.arange(len(match.table))
    elif skipped := len(whole) - len(rows):
        note = f"Rows of the log that have no code or onset, and so are no trials: {skipped}."
        match = replace(match, notes=[*match.notes, note])
    return Source(data, path, settings, events, match, rows)


def _log_of(recording: EEGRecording, path: Path | None) -> Table | None:
    """A BIDS recording's own events are no log to match them with."""
    log = None if recording.log is None else read_table(recording.log)
    own = log and path and sidecar(path, "events")
    return None if log and own and own.resolve() == Path(log.source).resolve() else log


def _open(path: Path) -> Any:
    name = path.name.lower()
    if not path.is_file():
        raise InputError("No such file.")
    if not name.endswith(_FORMATS):
        raise InputError(f"is not a known kind of EEG file; those end in {listing(_FORMATS)}.")
    with reading(path, "EEG"):
        if name.endswith((".fif", ".fif.gz")) and re.search(r"[-_]epo\.", name):
            return read_epochs(path)
        if name.endswith(".vhdr"):  # MNE makes lists of this length before it reads any channel.
            for stated in re.findall(rb"(?im)^NumberOfChannels\s*=\s*(\d+)", path.read_bytes()):
                check_count("Its number of channels", int(stated), 1, MOST_CHANNELS)
        try:
            raw = mne.io.read_raw(path)
        except (TypeError, ValueError) as error:  # The name of a .set or .fif need not tell what it holds.
            if not re.search("(?i)number of trials|No raw data", str(error)):
                raise
            return read_epochs(path)
    channels, samples = len(raw.ch_names), int(raw.n_times)
    check_size(f"Its {channels:,} channels of {samples:,} samples", 8 * channels * samples)
    return raw


def _epochs_match(
    epochs: Any,
    path: Path | None,
    log: Table | None,
    settings: Preprocessing,
    lost: list[str],
    extra: list[str],
) -> tuple[Events, Match]:
    """Epochs that MNE rejected keep their place in the log, so only what it never saw needs stating."""
    names = np.array(event_names(epochs), object)
    events = Events(epochs.events[:, 0], names, np.zeros(0, int), np.zeros((0, 2), int))
    if log is None:
        table = epochs_table(epochs, path or Path("the epochs"), None)
        return events, match_log(replace(events, table=table), None, 1.0, settings, lost, extra)
    trials = trial_events(epochs)
    rejected = not lost and not extra and len(log) == len(trials) > len(epochs)
    if rejected:
        lost = [str(row + 1) for row in np.flatnonzero(~np.isin(trials, epochs.selection))]
    logged = logged_codes(log, settings)
    if logged is not None and set(logged).isdisjoint(map(code, names)):
        # Named events hide their codes; and where the numbers are MNE's own, there is nothing to check.
        numbers = epochs.events[:, 2].astype(str).astype(object)
        if set(logged).isdisjoint(numbers):
            settings = settings.model_copy(update={"trigger": None})
        else:
            events = replace(events, names=numbers)
    match = match_log(events, log, epochs.info["sfreq"], settings, lost, extra)
    return events, replace(match, notes=[note for note in match.notes if not rejected or note != UNCONFIRMED])
