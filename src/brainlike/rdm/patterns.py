"""Trials in whatever form the user has them, as plain arrays with their axes' labels."""

import sys
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import xarray as xr

from ..core.columns import check_column
from ..core.errors import InputError, listing
from ..core.labels import as_labels, check_unique, positions
from .intake import as_numbers

_AS_THEY_ARE = np.dtype(np.float64), np.dtype(np.float32)
NOISE_GROUP = "noise_group"
"""The coordinate of whitened trials that tells within which groups their noise was estimated."""


@dataclass(frozen=True)
class Patterns:
    values: np.ndarray  # (*other axes, trial, channel, time)
    coords: dict[str, np.ndarray]  # the other axes, then time if the input has it
    channels: np.ndarray | None = None
    columns: dict[str, Any] = field(default_factory=dict)  # one value per trial
    sensor_types: tuple[str, ...] = ()

    def of_trials(self, kept: np.ndarray) -> "Patterns":
        return replace(self, values=self.values[..., kept, :, :], columns={})

    def per_trial(self, labels: Any, what: str) -> tuple[str, ...]:
        """One label per trial, from a sequence or from the name of a column."""
        if isinstance(labels, str):
            check_column(self.columns, labels, "The patterns have")
            labels = self.columns[labels]
        elif (
            isinstance(labels, xr.DataArray)
            and labels.ndim == 1
            and labels.dims[0] in set(labels.coords) & set(self.columns)
        ):
            own, wanted = (as_labels(side[str(labels.dims[0])], "trials") for side in (labels, self.columns))
            if own != wanted:
                check_unique(own, f"The trials of the {what}")
                labels = labels.values[positions(own, wanted, "trials", (f"the {what}", "the patterns"))]
        result = as_labels(labels, what)
        if len(result) != self.values.shape[-3]:
            raise InputError(f"There are {self.values.shape[-3]} trials but {len(result)} {what}.")
        return result


def as_patterns(source: Any, what: str = "patterns") -> Patterns:
    if isinstance(source, Patterns):
        return source
    mne = sys.modules.get("mne")  # Whoever passes epochs has imported it already.
    if mne is not None and isinstance(source, mne.BaseEpochs):
        return _from_epochs(source)
    if isinstance(source, xr.DataArray) and source.ndim >= 2:
        return _from_data_array(source, what)
    values = _numbers(source, what)
    if values.ndim not in (2, 3) or values.size == 0:
        raise InputError(
            f"{what} must be (trial, channel) or (trial, channel, time); got shape {values.shape}. "
            "For more axes, name them in an xarray.DataArray."
        )
    if values.ndim == 2:
        return Patterns(values[..., None], {})
    return Patterns(values, {"time": np.arange(values.shape[2])})


def _numbers(source: Any, what: str) -> np.ndarray:
    # Sums are made in float64 anyway, so float32 trials need no copy.
    if type(source) is np.ndarray and source.dtype in _AS_THEY_ARE:
        return source
    return as_numbers(source, what)


def _from_epochs(epochs: Any) -> Patterns:
    picked = epochs.copy().load_data().pick("data", exclude="bads")
    table = picked.metadata
    return Patterns(
        picked.get_data(copy=False),
        {"time": picked.times},
        np.array(picked.ch_names),
        {} if table is None else {str(name): table[name] for name in table},
        tuple(picked.get_channel_types(unique=True)),
    )


def _from_data_array(array: xr.DataArray, what: str) -> Patterns:
    unnamed = [dim for dim in array.dims if dim not in ("trial", "channel", "time", "subject")]
    lacking = [name for name in ("trial", "channel") if name not in array.dims]
    if lacking and len(unnamed) != len(lacking):
        raise InputError(
            f"The {what} have the axes {listing(array.dims)}; "
            f"name one {' and one '.join(map(repr, lacking))}."
        )
    trial, channel = (unnamed.pop(0) if name in lacking else name for name in ("trial", "channel"))
    others = [dim for dim in array.dims if dim not in (trial, channel, "time")]
    time = ["time"] if "time" in array.dims else []
    values = _numbers(array.transpose(*others, trial, channel, *time).values, what)
    return Patterns(
        values if time else values[..., None],
        {str(dim): array[dim].values for dim in (*others, *time)},
        array[channel].values if channel in array.coords else None,
        {str(name): coord.values for name, coord in array.coords.items() if coord.dims == (trial,)},
    )


def check_not_infinite(values: np.ndarray) -> None:
    if np.isinf(values).any():
        raise InputError("The patterns or residuals include infinity; mark missing data with NaN.")


def without_gaps(
    trials: np.ndarray, residuals: np.ndarray | None, notes: list[str]
) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """Drop the trials, then the channels, that hold NaN, and note it. The kept trials' mask comes first."""
    channels = np.ones(trials.shape[1], bool)
    rows = []
    for block in [trials] if residuals is None else [trials, residuals]:
        check_not_infinite(block)
        gaps = np.isnan(block)
        rows.append(~gaps.all(1).any(1))
        channels &= ~gaps[rows[-1]].any((0, 2))
    if not channels.any() or not all(kept.any() for kept in rows):
        raise InputError("Every trial or every channel has missing values (NaN); nothing is left.")
    notes.append(
        f"Left out for missing values: {np.sum(~rows[0])} of {len(trials)} trials and "
        f"{np.sum(~channels)} of {len(channels)} channels."
    )
    return (
        rows[0],
        trials[rows[0]][:, channels],
        None if residuals is None else residuals[rows[1]][:, channels],
    )
