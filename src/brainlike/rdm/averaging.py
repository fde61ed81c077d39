"""Averaging trials into cells."""

from functools import cache
from typing import Any

import numpy as np
from numba import from_dtype, types

from ..core.kernel import kernel, kernel_inner_strict


def cell_means(trials: np.ndarray, cells: np.ndarray, n_cells: int) -> np.ndarray:
    """Average trials (trial, channel, time) into (time, cell, channel). Empty cells are zero."""
    counts = np.bincount(cells, minlength=n_cells)
    means = np.empty((trials.shape[2], n_cells, trials.shape[1]))
    _sum_for(trials.dtype)(trials, cells.argsort(kind="stable"), counts, means)
    if not len(cells) == np.count_nonzero(counts) == n_cells:
        means[:, counts == 0] = 0
        means /= np.maximum(counts, 1.0)[:, None]
    return means


@cache
def _sum_for(dtype: np.dtype) -> Any:
    """One compiled version for trials of every layout, which are too large to copy into a common one."""
    trials, indices = types.Array(from_dtype(dtype), 3, "A", readonly=True), types.intp[::1]
    return _sum_cells.compile((trials, indices, indices, types.float64[:, :, ::1]))  # type: ignore[attr-defined]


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
    room = np.empty((n_cells, len(rows)), np.intp), np.empty(n_cells, np.intp), np.empty(rows.shape[1])
    _average_weighted(rows, cells, np.ascontiguousarray(weights, np.float64), *room, means, totals)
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
def _sum_cells(trials: np.ndarray, order: np.ndarray, counts: np.ndarray, sums: np.ndarray) -> None:
    n_times, n_cells, n_channels = sums.shape
    place = 0
    for cell in range(n_cells):
        for repeat in range(counts[cell]):
            trial = order[place]
            place += 1
            for time in range(n_times):
                for channel in range(n_channels):
                    before = sums[time, cell, channel] if repeat else 0.0
                    sums[time, cell, channel] = before + trials[trial, channel, time]


@kernel
def _average_weighted(
    rows: np.ndarray,
    cells: np.ndarray,
    weights: np.ndarray,
    members: np.ndarray,
    counts: np.ndarray,
    total: np.ndarray,
    means: np.ndarray,
    totals: np.ndarray,
) -> None:
    n_draws, n_times, n_cells, n_channels = means.shape
    for draw in range(n_draws):
        for cell in range(n_cells):
            counts[cell] = totals[draw, cell] = 0
        for trial in range(len(cells)):
            cell = cells[trial]
            if weights[draw, trial] > 0:
                members[cell, counts[cell]] = trial
                counts[cell] += 1
                totals[draw, cell] += weights[draw, trial]
        for cell in range(n_cells):
            _sum_rows(rows, members[cell, : counts[cell]], weights[draw], total)
            scale = 1 / totals[draw, cell] if counts[cell] else 0.0
            for time in range(n_times):
                for channel in range(n_channels):
                    means[draw, time, cell, channel] = scale * total[channel * n_times + time]


@kernel_inner_strict
def _sum_rows(rows: np.ndarray, chosen: np.ndarray, weights: np.ndarray, total: np.ndarray) -> None:
    for k in range(len(total)):
        total[k] = 0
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
