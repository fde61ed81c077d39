"""Scores of predictions, and the noise ceilings that go with them, on one split's test cells."""

import numpy as np

from ..rdm.comparison import scores_or_nan
from ..rdm.rdms import mean_of_present
from ..rdm.scoring import METHODS, Rows
from ..rdm.vectors import unit_vectors
from .r_squared import r_squared, r_squared_of_fits
from .solve import weighted_sums

SCORES = (*METHODS, "r2")


def score(predictions: np.ndarray, targets: np.ndarray, method: str) -> np.ndarray:
    """(group, prediction, target) from (group, row, pair). NaN where two share too few cells."""
    if method == "r2":
        return r_squared(predictions, targets)
    return scores_or_nan(Rows(predictions, method), Rows(targets, method))


def score_fits(
    weights: np.ndarray, intercepts: np.ndarray, predictors: np.ndarray, targets: np.ndarray, method: str
) -> np.ndarray:
    """Scores (group, step, target) of fits (group, step, ...) that weigh predictors (predictor, pair)."""
    if method == "r2":
        return r_squared_of_fits(weights, intercepts, predictors, targets)
    predictions = weighted_sums(weights.reshape(1, -1, len(predictors)), predictors[None])
    return score(predictions.reshape(*weights.shape[:2], -1) + intercepts[..., None], targets, method)


def pooled_bounds(values: np.ndarray, tested: np.ndarray, method: str) -> np.ndarray:
    """How well two pools predict the tested RDMs of (group, row, pair): that of the others, and that of all.

    `tested` (set, row) holds sets that share no row. The result is (pool, group, row), NaN for rows in none.
    """
    units = values if method == "r2" else unit_vectors(Rows(values, method))
    everyone, bounds = mean_of_present(units, 1), np.full((2, *values.shape[:2]), np.nan)
    for rows in tested:
        pools = np.stack([mean_of_present(units[:, ~rows], 1), everyone], 1)
        bounds[:, :, rows] = score(pools, values[:, rows], method).swapaxes(0, 1)
    return bounds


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
