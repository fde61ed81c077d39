"""What preprocessing did to one participant's EEG, and how much signal is left."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr

from ...core.errors import BrainlikeWarning, listing
from ...core.labels import natural_sorted
from ...rdm.compute import compute_rdms

_LEAST_CONDITIONS, _MOST_CONDITIONS = 4, 100
# Times the usual range of a channel within a trial. Blinks stay below the second.
_NOISY_CHANNEL, _WILD_TRIAL = 5, 30


@dataclass(frozen=True)
class Quality:
    n_trials: int
    """In the logs."""
    n_kept: int
    dropped: dict[str, int]
    """By reason."""
    components: list[tuple[float, str]] | None
    """Of each one removed, its correlation with an EOG lead, and that lead. None without ICA."""
    bad_channels: list[str]
    erp: xr.DataArray
    """(channel, time), before any current source density and whitening, in `attrs["unit"]`."""
    reliability: xr.DataArray | None
    """Over time, where conditions repeat."""
    steps: list[str]
    """What was done, as sentences."""
    notes: list[str]


def artefact_notes(ranges: np.ndarray, channels: list[str]) -> Iterator[str]:
    """What would dominate the averages, from the kept trials' ranges (trial, channel)."""
    if not len(ranges) or not (usual := np.median(ranges)):
        return
    names, noisy = np.array(channels), np.median(ranges, axis=0) > _NOISY_CHANNEL * usual
    if noisy.any():
        yield (
            f"In most trials, {listing(names[noisy].tolist())} varied over {_NOISY_CHANNEL} times as much as "
            "the median channel; list faulty channels as bad."
        )
    if (wild := (ranges > _WILD_TRIAL * usual) & ~noisy).any():
        worst = names[np.where(wild, ranges, 0).max(0).argmax()]
        yield (
            f"Trials that vary over {_WILD_TRIAL} times as much as usual were kept: {wild.any(1).sum()}, the "
            f"worst at {worst}; set reject, or list a faulty channel as bad."
        )


def rdm_reliability(trials: xr.DataArray, labels: pd.DataFrame) -> xr.DataArray | None:
    """Pearson's r between the RDMs of each condition's odd and even trials, averaged over the levels."""
    curves = []
    for _, own in labels.groupby("level", sort=False):
        counts = own["condition"].value_counts()
        repeated = natural_sorted(counts.index[counts > 1])
        if len(repeated) < _LEAST_CONDITIONS or trials.sizes["channel"] < 3:
            continue
        own = own[own["condition"].isin(repeated[:: -(-len(repeated) // _MOST_CONDITIONS)])]
        with warnings.catch_warnings(action="ignore", category=BrainlikeWarning):
            first, second = (
                compute_rdms(trials.values[half.index], half["condition"]).values
                for _, half in own.groupby(own.groupby("condition").cumcount() % 2)
            )
        first, second = first - first.mean(1, keepdims=True), second - second.mean(1, keepdims=True)
        with np.errstate(invalid="ignore", divide="ignore"):
            curves.append(
                np.vecdot(first, second) / np.sqrt(np.vecdot(first, first) * np.vecdot(second, second))
            )
    return xr.DataArray(np.mean(curves, 0), {"time": trials["time"].values}) if curves else None
