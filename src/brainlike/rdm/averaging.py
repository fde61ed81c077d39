"""Averaging trials into cells."""

from functools import cache
from typing import Any

import numpy as np
from numba import from_dtype, types

from ..core.kernel import kernel


def cell_means(trials: np.ndarray, cells: np.ndarray, n_cells: int) -> np.ndarray:
    """Average trials (trial, channel, time) into (time, cell, channel). Empty cells are zero."""
    counts = np.bincount(cells, minlength=n_cells)
    means = np.empty((trials.shape[2], n_cells, trials.shape[1]))
    _average_for(trials.dtype)(trials, cells.argsort(kind="stable"), counts, means)
    return means


@cache
def _average_for(dtype: np.dtype) -> Any:
    """One compiled version for trials of every layout, which are too large to copy into a common one."""
    trials, indices = types.Array(from_dtype(dtype), 3, "A", readonly=True), types.intp[::1]
    return _average.compile((trials, indices, indices, types.float64[:, :, ::1]))  # type: ignore[attr-defined]


def weighted_cell_means(
    trials: np.ndarray, cells: np.ndarray, n_cells: int, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Means (draw, time, cell, channel) under weights (draw, trial), and each cell's weight (draw, cell).

    It streams through whole trials, where `cell_means` picks a few samples out of them in place.
    """
    means = np.empty((len(weights), trials.shape[2], n_cells, trials.shape[1]))
    totals = np.empty((len(weights), n_cells))
    rows = np.ascontiguousarray(trials).reshape(len(trials), -1)
    rows.flags.writeable = False
    _average_weighted(rows, cells, np.ascontiguousarray(weights, np.float64), means, totals)
    return means, totals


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


@kernel
def _average_weighted(
    rows: np.ndarray, cells: np.ndarray, weights: np.ndarray, means: np.ndarray, totals: np.ndarray
) -> None:
    n_draws, n_times, n_cells, n_channels = means.shape
    members, counts = np.empty((n_cells, len(rows)), np.intp), np.empty(n_cells, np.intp)
    total = np.empty(n_channels * n_times)
    by_channel = total.reshape(n_channels, n_times)
    for draw in range(n_draws):
        for cell in range(n_cells):
            counts[cell] = totals[draw, cell] = 0
        for trial, cell in enumerate(cells):
            if weights[draw, trial] > 0:
                members[cell, counts[cell]] = trial
                counts[cell] += 1
                totals[draw, cell] += weights[draw, trial]
        for cell in range(n_cells):
            _sum_rows(rows, members[cell, : counts[cell]], weights[draw], total)
            scale = 1 / totals[draw, cell] if counts[cell] else 0.0
            for time in range(n_times):
                for channel in range(n_channels):
                    means[draw, time, cell, channel] = scale * by_channel[channel, time]


@kernel
def _sum_rows(rows: np.ndarray, chosen: np.ndarray, weights: np.ndarray, total: np.ndarray) -> None:
    total[:] = 0
    in_fours = len(chosen) - len(chosen) % 4
    for i in range(0, in_fours, 4):
        a, b, c, d = rows[chosen[i]], rows[chosen[i + 1]], rows[chosen[i + 2]], rows[chosen[i + 3]]
        wa, wb = weights[chosen[i]], weights[chosen[i + 1]]
        wc, wd = weights[chosen[i + 2]], weights[chosen[i + 3]]
        for k in range(len(total)):
            total[k] += wa * a[k] + wb * b[k] + wc * c[k] + wd * d[k]
    for i in range(in_fours, len(chosen)):
        a, wa = rows[chosen[i]], weights[chosen[i]]
        for k in range(len(total)):
            total[k] += wa * a[k]
