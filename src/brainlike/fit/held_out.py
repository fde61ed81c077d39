"""Scores of predictions, and the noise ceilings that go with them, on one split's test cells."""

import numpy as np

from ..rdm.ceiling import pool
from ..rdm.comparison import too_few_cells
from ..rdm.rdms import mean_of_present
from ..rdm.scoring import METHODS, Rows, is_constant, scores

SCORES = (*METHODS, "r2")


def score(predictions: np.ndarray, targets: np.ndarray, method: str) -> np.ndarray:
    """(group, prediction, target) from (group, row, pair). NaN where two share too few cells."""
    if method == "r2":
        result = _r_squared(predictions, targets)
    else:
        result = scores(Rows(predictions, method), Rows(targets, method))[0]
    result[too_few_cells(predictions, targets)] = np.nan
    return result


def _r_squared(predictions: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """1 less the squared error as a share of the target's variation; 0 for a constant target."""
    origin = np.nan_to_num(mean_of_present(targets, (1, 2)))[:, None, None]  # Spares digits below.
    has_x, has_y = ((~np.isnan(side)).astype(float) for side in (predictions, targets))
    x, y = (np.nan_to_num(side - origin, copy=False) for side in (predictions, targets))
    if has_x.all():
        has_x = has_x[:, :1]
    squares = has_x @ (y**2).mT
    variation = squares - (has_x @ y.mT) ** 2 / np.maximum(has_x @ has_y.mT, 1)
    error = squares - 2 * x @ y.mT + x**2 @ has_y.mT
    varies = (variation > 0) & ~is_constant(targets)[:, None]
    return np.where(varies, 1 - error / np.where(varies, variation, 1), 0)


def pooled_score(others: np.ndarray, targets: np.ndarray, method: str) -> np.ndarray:
    """How well the pool of other RDMs (group, row, pair) predicts each target: (group, target)."""
    pooled = mean_of_present(others, 1) if method == "r2" else pool(Rows(others, method))
    return score(pooled[:, None], targets, method)[:, 0]


def split_half_bounds(first: np.ndarray, second: np.ndarray, method: str) -> np.ndarray:
    """Lower and upper bounds (2, group) for the mean of two halves (group, 1, pair) of the repeats.

    By Spearman and Brown's formula, the lower is what a replication would score, and the upper what
    the noise-free RDM would.
    """
    half = score(first, second, "pearson" if method == "r2" else method)[:, 0, 0]
    if method == "tau-a":
        half = np.sin(np.pi / 2 * half)
    reliability = 2 * half / (1 + np.abs(half))
    if method == "r2":
        return np.stack([2 * reliability - 1, reliability])
    bounds = np.stack([reliability, np.sqrt(np.maximum(reliability, 0))])
    return 2 / np.pi * np.arcsin(bounds) if method == "tau-a" else bounds
