"""Averaging trials into cells."""

import numpy as np

from ..core.kernel import kernel


def cell_means(trials: np.ndarray, cells: np.ndarray, n_cells: int) -> np.ndarray:
    """Average trials (trial, channel, time) into (time, cell, channel). Empty cells are zero."""
    counts = np.bincount(cells, minlength=n_cells)
    means = np.empty((trials.shape[2], n_cells, trials.shape[1]))
    _average(trials, np.argsort(cells, kind="stable"), counts, means)
    return means


def cell_residuals(trials: np.ndarray, cells: np.ndarray, n_cells: int) -> tuple[np.ndarray, int]:
    """What repeats differ by (sample, channel), pooled over time, and its degrees of freedom."""
    counts = np.bincount(cells, minlength=n_cells)
    repeated = counts[cells] > 1
    trials, cells = trials[repeated], cells[repeated]
    # Measured from each cell's first trial, identical repeats leave exactly zero.
    _, first, inverse = np.unique(cells, return_index=True, return_inverse=True)
    shifted = np.subtract(trials, trials[first[inverse]], dtype=np.float64)
    residuals = shifted.transpose(2, 0, 1) - cell_means(shifted, cells, n_cells)[:, cells]
    return residuals.reshape(-1, trials.shape[1]), (len(cells) - len(first)) * trials.shape[2]


@kernel
def _average(trials: np.ndarray, order: np.ndarray, counts: np.ndarray, means: np.ndarray) -> None:
    n_times, n_cells, n_channels = means.shape
    start = 0
    for cell in range(n_cells):
        count = counts[cell]
        for time in range(n_times):
            mean = means[time, cell]
            for channel in range(n_channels):
                mean[channel] = trials[order[start], channel, time] if count else 0.0
        for trial in order[start + 1 : start + count]:
            for time in range(n_times):
                mean = means[time, cell]
                for channel in range(n_channels):
                    mean[channel] += trials[trial, channel, time]
        if count > 1:
            for time in range(n_times):
                mean = means[time, cell]
                for channel in range(n_channels):
                    mean[channel] /= count
        start += count
