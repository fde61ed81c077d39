"""RDMs of cell averages, for many weightings of the same trials."""

import numpy as np

from .averaging import weighted_cell_means
from .metrics import plain_distances
from .pairs import pair_indices

_CACHED_VALUES = 80_000  # The means of one batch of draws are still in the cache when they are multiplied.


def weighted_rdms(
    trials: np.ndarray, cells: np.ndarray, n_cells: int, weights: np.ndarray, metric: str, out: np.ndarray
) -> None:
    """Fill `out` (draw, time, pair) from finite trials (trial, channel, time) and weights (draw, trial).

    `cells` holds each trial's cell. The pairs of a cell that has no weight are NaN.
    """
    _, n_channels, n_times = trials.shape
    first, second = pair_indices(n_cells)
    step = max(1, _CACHED_VALUES // (n_times * n_cells * n_channels))
    for start in range(0, len(weights), step):
        means, totals = weighted_cell_means(trials, cells, n_cells, weights[start : start + step])
        distances = np.empty((len(means), n_times, len(first)))
        plain_distances(means.reshape(-1, n_cells, n_channels), metric, distances.reshape(-1, len(first)))
        if not totals.all():
            empty = totals == 0
            np.copyto(distances, np.nan, where=(empty[:, first] | empty[:, second])[:, None])
        out[start : start + step] = distances
