"""Files of single trials as patterns: MNE epochs, NIfTI betas and plain arrays."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..core.errors import InputError, listing, reading, suggestion
from ..core.memory import check_size
from ..core.tables import Table, read_table
from ..rdm.array_files import read_arrays
from ..rdm.files.variables import Unreadable, Variables, is_numeric
from ..rdm.patterns import Patterns, as_patterns
from ..rdm.stacking import check_same_times
from .glmsingle import KEYS, has_betas, open_betas


def read_epochs(path: Path) -> Any:
    """MNE's `-epo.fif` or EEGLAB's `.set`, in memory."""
    import mne

    with reading(path, "epochs"):
        for file in filter(Path.exists, (path, path.with_suffix(".fdt"))):  # Singles become doubles.
            check_size(f"{file}: its epochs", 2 * file.stat().st_size)
        read = mne.read_epochs_eeglab if path.suffix.lower() == ".set" else mne.read_epochs
        return read(path, verbose="error")


def event_names(epochs: Any) -> list[str]:
    names = {code: name for name, code in epochs.event_id.items()}
    return [names[code] for code in epochs.events[:, 2]]


def trial_events(epochs: Any) -> list[int]:
    """The events that were trials, also those rejected since. Events of other kinds never were."""
    return [index for index, reasons in enumerate(epochs.drop_log) if "IGNORED" not in reasons]


def epochs_table(epochs: Any, path: Path, log: Table | None) -> Table:
    """One row per epoch that was kept: from the log, or else the metadata and the `event` names."""
    if log is not None:
        trials = trial_events(epochs)
        if len(log) == len(epochs) and (np.diff(epochs.selection) < 0).any():
            raise InputError(
                f"{path}: its epochs are not in the order of the recording, so {log.source} could follow "
                "either order; put the labels in the epochs' metadata."
            )
        if len(log) == len(epochs) or len(log) != len(trials):
            return log
        return log.rows(np.searchsorted(trials, epochs.selection))
    frame = pd.DataFrame({"event": event_names(epochs)}, range(1, len(epochs) + 1))
    if epochs.metadata is not None:
        own = epochs.metadata.set_axis(frame.index)
        frame = own if "event" in own else own.join(frame)
    return replace(read_table(frame), source=str(path))


def spelled(wanted: Sequence[str], known: Sequence[str], key: str) -> list[str]:
    """The channels' own spelling."""
    own = {name.casefold(): name for name in known}
    for name in wanted:
        if name.casefold() not in own:
            raise InputError(f"has no channel {name!r} (named in {key}). {suggestion(name, known)}")
    return [name if name in known else own[name.casefold()] for name in wanted]


def pick_channels(epochs: Any, wanted: Sequence[str] | None) -> Patterns:
    """The good data channels among those named, by name or by type (`eeg`, `grad`, `mag`)."""
    kinds = dict(zip(epochs.ch_names, epochs.get_channel_types(), strict=True))
    patterns = as_patterns(epochs)
    if wanted is None or patterns.channels is None:
        return patterns
    for name in wanted:
        if name not in kinds and name not in kinds.values():
            raise InputError(f"There is no channel {name!r}. {suggestion(name, kinds)}")
    kept = np.array([name in wanted or kinds[name] in wanted for name in patterns.channels])
    if not kept.any():
        raise InputError(f"None of {listing(wanted)} is a good data channel.")
    types = tuple(dict.fromkeys(kinds[name] for name in patterns.channels[kept]))
    return replace(
        patterns, values=patterns.values[:, kept], channels=patterns.channels[kept], sensor_types=types
    )


def read_array(path: Path, key: str | None, times: Sequence[float] | None) -> Patterns:
    """(trial, channel[, time]) from a file of arrays, or GLMsingle's. `times` are the first and the last."""
    if key in (None, *KEYS) and has_betas(path):
        betas = np.asarray(open_betas(path))
        variables: Variables = {key or "": np.ascontiguousarray(betas.reshape(-1, betas.shape[-1]).T)}
    else:
        variables = read_arrays(path)
    if key is None:
        keys = [
            name for name, one in variables.items() if is_numeric(one) and sorted(one.shape)[-2:] > [1, 1]
        ]
        keys = [name for name in keys if np.ndim(variables[name]) > 1] or list(variables)  # type: ignore[arg-type]
        if len(keys) != 1:
            raise InputError(f"{path}: holds {listing(keys)}; name one as the key.")
        key = keys[0]
    if key not in variables:
        raise InputError(f"{path}: has no key {key!r}. {suggestion(key, variables)}")
    if isinstance(variable := variables[key], Unreadable):
        raise InputError(f"{path}: {key!r} {variable.reason}.")
    patterns = as_patterns(variable, str(path))
    if times is None:
        return patterns
    if "time" not in patterns.coords:
        raise InputError(f"{path}: has no time axis, but times are given.")
    return replace(
        patterns, coords={"time": np.linspace(times[0], times[1], patterns.values.shape[-1]).round(9)}
    )


def joined(parts: Mapping[Path, Patterns]) -> Patterns:
    """Several recordings' trials in turn. A channel that one lacks is NaN there, and so left out later."""
    (first_path, first), *others = parts.items()
    if not others:
        return first
    for path, part in others:
        check_same_times(part.coords.get("time"), first.coords.get("time"), str(path), str(first_path))
        if first.channels is None and part.values.shape[1] != first.values.shape[1]:
            raise InputError(
                f"{path}: has {part.values.shape[1]} channels, and {first_path} {first.values.shape[1]}."
            )
    if first.channels is None:
        return replace(first, values=np.concatenate([part.values for part in parts.values()]), columns={})
    channels = list(dict.fromkeys(name for part in parts.values() for name in part.channels))  # type: ignore[union-attr]
    blocks = []
    for part in parts.values():
        blocks.append(
            np.full((len(part.values), len(channels), part.values.shape[2]), np.nan, part.values.dtype)
        )
        blocks[-1][:, [channels.index(name) for name in part.channels]] = part.values  # type: ignore[union-attr]
    return replace(first, values=np.concatenate(blocks), channels=np.array(channels), columns={})
