"""Predicting each pair from a fit that saw neither of its conditions."""

import numpy as np

from ..core.errors import InputError
from ..core.progress import progress
from ..core.threads import spread, thread_count
from ..rdm.pairs import pair_indices, to_square
from ..rdm.rdms import RDMs
from .downdating import Sums, fit_folds
from .moments import cell_masks
from .problem import Problem
from .solve import Training

_LEAST_CONDITIONS = 5
# In a guess, a weight counts for less than the slope that matches it. This sets the speed alone.
_WEIGHT_TRUST = 1 / 3
# Below this many pairs times predictors, a guess takes longer than it saves.
_WORTH_GUESSING = 1000


def predict_left_out(models: RDMs, brain: RDMs, *, over: str | None = None, intercept: bool = False) -> RDMs:
    """RDMs in which each pair is predicted by a non-negative fit to the pairs of the other conditions.

    They run over the models' further axes, then the brain's. Cells come from different fits, which
    biases their correlation with the fitted RDM downwards: do not take chance to be zero.
    """
    problem = Problem.of(models, brain, over)
    n = len(brain.conditions)
    if n < _LEAST_CONDITIONS:
        raise InputError(f"Leaving two conditions out needs at least {_LEAST_CONDITIONS} of them; got {n}.")
    blocks = []
    with progress(
        "Leave-two-out fits", problem.predictors.shape[1] * problem.targets[..., 0].size
    ) as advance:
        for predictors, targets in problem:
            blocks.append(np.empty(targets.shape))
            masks, kind = cell_masks(predictors, targets)
            for index, used in enumerate(masks):
                design, rows = _Design(predictors, used, n, intercept), np.flatnonzero(kind == index)

                def work(
                    part: slice,
                    design: _Design = design,
                    rows: np.ndarray = rows,
                    targets: np.ndarray = targets,
                ) -> None:
                    for row in rows[part]:
                        blocks[-1][row] = design.predict(targets[row])
                        advance(1)

                if len(rows) < 4 * thread_count():
                    work(slice(None))  # Each target then spreads its own folds.
                else:
                    spread(work, len(rows), 200 * predictors.size)
    return RDMs.trusted(problem.arrange(blocks), brain.conditions, problem.coords, brain.metric)


class _Design:
    """Predictors (predictor, pair) with the sums that all their targets and folds share."""

    def __init__(self, predictors: np.ndarray, used: np.ndarray, n_conditions: int, intercept: bool) -> None:
        self.predictors, self.used, self.intercept = predictors, used, intercept
        self.centred = np.ascontiguousarray(self._centre(predictors)[0].T)
        self.masked = self.centred if used.all() else np.where(used[:, None], self.centred, 0)
        self.gram = self.masked.T @ self.masked
        self.squares = self.gram.diagonal().copy()
        self.left_out = np.column_stack(pair_indices(n_conditions))
        self.pairs = to_square(np.arange(1, len(used) + 1), n_conditions) - 1

    def _centre(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray | float]:
        if not (self.intercept and self.used.any()):
            return values, 0.0
        cells = values[..., self.used]
        mean = cells[..., :1] + (cells - cells[..., :1]).mean(-1, keepdims=True)  # Exact for a constant.
        return values - mean, mean

    def predict(self, target: np.ndarray) -> np.ndarray:
        """One RDM of held-out predictions."""
        centred, mean = self._centre(target)
        masked = np.where(self.used, centred, 0)
        cross = np.einsum("c,cp->p", masked, self.masked)
        sums = Sums(
            self.masked, self.gram, self.squares, masked, cross, self.used, self.pairs, self.intercept
        )
        start, without, capacity = _guess(sums)
        left_out, out = self.left_out, np.empty(len(target))

        def work(part: slice) -> None:
            slopes = without[left_out[part, 0]] + without[left_out[part, 1]] - start
            weights, offsets = np.zeros(slopes.shape), np.zeros(len(slopes))
            sound = fit_folds(sums, left_out[part], weights, slopes, offsets, capacity)
            out[part] = np.einsum("fp,fp->f", weights, self.centred[part]) + offsets + mean
            for pair in part.start + np.flatnonzero(~sound):
                out[pair] = self._from_scratch(target, pair, left_out[pair])

        spread(work, len(left_out), _fold_bytes(sums, capacity), least=32)
        return out

    def _from_scratch(self, target: np.ndarray, pair: int, conditions: np.ndarray) -> float:
        """Where many weights fit equally well, a guess that had seen the pair would give it away."""
        counts = np.ones((1, len(self.pairs)), np.int32)
        counts[0, conditions] = 0
        training = Training(self.predictors, target[None], counts, None, self.intercept)
        if training.moments.n_cells.item() < 1 + self.intercept:
            return np.nan
        fit = training.fit()
        return float(fit.weights.ravel() @ self.predictors[:, pair] + fit.intercepts.item())


def _fold_bytes(sums: Sums, capacity: int) -> int:
    return 16 * len(sums.cross) * (len(sums.pairs) + capacity // 8)


def _guess(sums: Sums) -> tuple[np.ndarray, np.ndarray, int]:
    """Each predictor's promise with all conditions and without each, and the most that a fit may need.

    The changes from leaving out each condition nearly add up, which makes a close first guess.
    """
    n, n_predictors = len(sums.pairs), len(sums.cross)
    if sums.predictors.size < _WORTH_GUESSING:
        return np.zeros(n_predictors), np.zeros((n, n_predictors)), n_predictors
    whole = np.zeros((2, 1, n_predictors))
    fit_folds(sums, np.full((1, 2), -1), whole[0], whole[1], np.empty(1), n_predictors)
    capacity = min(n_predictors, 3 * int(np.count_nonzero(whole[0])) + 200)
    lengths = np.sqrt(sums.squares)
    single, alone = whole.repeat(n, 1), np.stack([np.arange(n), np.full(n, -1)], 1)
    single[1] = _promise(whole, lengths)
    spread(
        lambda part: fit_folds(sums, alone[part], single[0, part], single[1, part], np.empty(n), capacity),
        n,
        _fold_bytes(sums, capacity),
    )
    worth = _WEIGHT_TRUST * lengths * _slope_per_weight(whole, single, lengths)
    return _promise(whole, worth), _promise(single, worth), capacity


def _promise(fits: np.ndarray, worth: np.ndarray) -> np.ndarray:
    """One scale for fits (weights or slopes, fold, predictor): weights above zero, and slopes below."""
    return np.where(fits[0] > 0, fits[0] * worth, np.minimum(fits[1], 0))


def _slope_per_weight(whole: np.ndarray, single: np.ndarray, lengths: np.ndarray) -> float:
    """How far leaving a condition out moves idle predictors' slopes, against the others' weights."""
    moved, active = np.abs(single - whole).sum(1), whole[0, 0] > 0
    weight = moved[0, active] @ lengths[active] * np.count_nonzero(~active)
    slope = moved[1, ~active].sum() * np.count_nonzero(active)
    return max(slope / weight, 1e-6) if weight > 0 else 1.0
