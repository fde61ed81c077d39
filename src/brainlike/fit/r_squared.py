"""R²: 1 less the squared error as a share of the target's variation, on the cells that both have.

A constant target scores 0, and one that shares too few cells with the prediction scores NaN.
"""

import numpy as np

from ..core.kernel import kernel_inner, kernel_summing
from ..rdm.comparison import LEAST_CELLS
from ..rdm.scoring import for_kernels


def r_squared(predictions: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """(group, prediction, target) from (group, row, pair)."""
    out = np.empty((*predictions.shape[:2], targets.shape[1]))
    _of_predictions(for_kernels(predictions), for_kernels(targets), LEAST_CELLS, out)
    return out


def r_squared_of_fits(
    weights: np.ndarray, intercepts: np.ndarray, predictors: np.ndarray, targets: np.ndarray
) -> np.ndarray:
    """(group, step, target) for weights (group, step, predictor), whose predictions are never all held."""
    out = np.empty((*weights.shape[:2], targets.shape[1]))
    blank = 0 * predictors.sum(0)  # A cell is missing if any predictor's is.
    weights, intercepts, predictors, blank, targets = map(
        for_kernels, (weights, intercepts, predictors, blank, targets)
    )
    prediction, variations = np.empty(len(blank)), np.empty(out.shape[2])
    _of_fits(weights, intercepts, predictors, blank, targets, LEAST_CELLS, prediction, variations, out)
    return out


@kernel_inner
def _variation(prediction: np.ndarray, target: np.ndarray, least: int) -> float:
    origin = np.nan  # Measured from one of its own cells, a constant target varies by exactly zero.
    for k in range(len(target)):
        if not np.isnan(prediction[k] + target[k]):
            origin = target[k]
            break
    count, total, squares = 0, 0.0, 0.0
    for k in range(len(target)):
        shared = not np.isnan(prediction[k] + target[k])
        value = target[k] - origin if shared else 0.0
        count += shared
        total += value
        squares += value * value
    return squares - total * total / count if count >= least else np.nan


@kernel_inner
def _explained(prediction: np.ndarray, target: np.ndarray, variation: float) -> float:
    if not variation > 0:
        return np.nan if np.isnan(variation) else 0.0
    error = 0.0
    for k in range(len(target)):
        difference = prediction[k] - target[k]
        error += 0.0 if np.isnan(difference) else difference * difference
    return 1 - error / variation


@kernel_summing
def _of_predictions(predictions: np.ndarray, targets: np.ndarray, least: int, out: np.ndarray) -> None:
    for group in range(len(out)):
        for row in range(out.shape[1]):
            for column in range(out.shape[2]):
                prediction, target = predictions[group, row], targets[group, column]
                out[group, row, column] = _explained(
                    prediction, target, _variation(prediction, target, least)
                )


@kernel_summing
def _of_fits(
    weights: np.ndarray,
    intercepts: np.ndarray,
    predictors: np.ndarray,
    blank: np.ndarray,
    targets: np.ndarray,
    least: int,
    prediction: np.ndarray,
    variations: np.ndarray,
    out: np.ndarray,
) -> None:
    n_groups, n_steps, n_targets = out.shape
    n_predictors, n_pairs = predictors.shape
    for group in range(n_groups):
        for target in range(n_targets):
            variations[target] = _variation(blank, targets[group, target], least)
        for step in range(n_steps):
            # Most predictors that join a non-negative fit get no weight, and change nothing.
            same = step > 0 and intercepts[group, step] == intercepts[group, step - 1]
            for j in range(n_predictors if same else 0):
                same &= weights[group, step, j] == weights[group, step - 1, j]
            if same:
                for target in range(n_targets):
                    out[group, step, target] = out[group, step - 1, target]
                continue
            for k in range(n_pairs):
                prediction[k] = blank[k] + intercepts[group, step]
            for j in range(n_predictors):
                weight = weights[group, step, j]
                for k in range(n_pairs if weight else 0):
                    prediction[k] += weight * predictors[j, k]
            for target in range(n_targets):
                out[group, step, target] = _explained(prediction, targets[group, target], variations[target])
