"""Weights for sets of conditions: non-negative, or ridge with a penalty chosen in an inner loop."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..core.errors import InputError, check_count
from ..core.kernel import kernel
from .moments import Moments
from .nnls import nnls

LEAST_IN_FOLD = 3  # conditions; fewer have no geometry


@dataclass(frozen=True)
class Ridge:
    """Penalise the squared weights, by the amount that best predicts conditions held out of training.

    A penalty of 1 equals a predictor's own sum of squares, so predictors may differ in their units.
    With `standardize=False` it equals their mean sum of squares, which keeps weak predictors weak:
    right for the components of one layer.
    """

    nonnegative: bool = False
    standardize: bool = True
    penalties: Sequence[float] = tuple(10.0 ** (half / 2) for half in range(-8, 7))
    folds: int = 5

    def __post_init__(self) -> None:
        check_count("Ridge folds", self.folds, 2)
        if (
            np.ndim(self.penalties) != 1
            or len(self.penalties) == 0
            or not all(0 < p < np.inf for p in self.penalties)
        ):
            raise InputError(f"Ridge penalties must be a list of positive numbers; got {self.penalties!r}.")


@dataclass(frozen=True)
class Fit:
    weights: np.ndarray  # (set, target, step, predictor)
    intercepts: np.ndarray  # (set, target, step)
    penalties: np.ndarray | None


class Training:
    """Predictors and targets (row, pair) on sets of conditions, given by counts (set, condition).

    `order` (condition,) is a random order, along which ridge deals conditions into inner folds. Other
    fits need none.
    """

    def __init__(
        self,
        predictors: np.ndarray,
        targets: np.ndarray,
        counts: np.ndarray,
        order: np.ndarray | None,
        intercept: bool = True,
        ridge: Ridge | None = None,
    ) -> None:
        self.ridge = ridge
        self.moments = Moments.of(predictors, targets, counts, intercept)
        self.inner: list[tuple[Moments, Moments]] = []
        if ridge and len(ridge.penalties) > 1:
            assert order is not None
            fewest = np.count_nonzero(counts, axis=1).min()
            if fewest < 2 * LEAST_IN_FOLD:
                raise InputError(
                    f"Choosing a ridge penalty needs at least {2 * LEAST_IN_FOLD} training "
                    f"conditions; got {fewest}."
                )
            n_folds = np.minimum(ridge.folds, np.count_nonzero(counts, axis=1) // LEAST_IN_FOLD)
            fold = deal(counts, np.broadcast_to(order, counts.shape), n_folds[:, None])
            for index in range(n_folds.max()):
                sides = (
                    Moments.of(predictors, targets, counts * side, intercept)
                    for side in (fold != index, fold == index)
                )
                self.inner.append((next(sides), next(sides)))

    def fit(self, mix: np.ndarray | None = None, *, cumulative: bool = False) -> Fit:
        """Fit each target, or each pool of targets (see `Moments.pooled`)."""
        moments = self.moments if mix is None else self.moments.pooled(mix)
        n_sets, n_targets, n = moments.cross.shape
        if self.ridge is None:
            weights = nnls(*moments.by_gram(), cumulative=cumulative).reshape(n_sets, n_targets, -1, n)
            return Fit(weights, moments.intercepts(weights), None)

        inner = (
            self.inner
            if mix is None
            else [(train.pooled(mix), test.pooled(mix)) for train, test in self.inner]
        )
        grid = np.sort(self.ridge.penalties)[::-1]  # Of equally good penalties, the strongest.
        sizes = range(1, n + 1) if cumulative else [n]
        weights, penalties = (
            np.zeros((n_sets, n_targets, len(sizes), n)),
            np.empty((n_sets, n_targets, len(sizes))),
        )
        for step, size in enumerate(sizes):
            errors = np.zeros((len(grid), n_sets, n_targets))
            for train, test in inner:
                errors += _errors(_first(test, size), _ridge_path(_first(train, size), grid, self.ridge))
            best = errors.argmin(0)
            needed, which = np.unique(best, return_inverse=True)
            path = _ridge_path(_first(moments, size), grid[needed], self.ridge)
            chosen = np.take_along_axis(path, which.reshape(1, n_sets, n_targets, 1), 0)
            weights[:, :, step, :size] = chosen[0]
            penalties[:, :, step] = grid[best]
        return Fit(weights, moments.intercepts(weights), penalties)


def deal(counts: np.ndarray, order: np.ndarray, n_folds: int | np.ndarray) -> np.ndarray:
    """Each condition's fold (set, condition): those present are dealt in `order`, copies together."""
    dealt = np.cumsum(np.take_along_axis(counts, order, -1) > 0, -1) % n_folds
    fold = np.empty_like(dealt)
    np.put_along_axis(fold, order, dealt, -1)
    return fold


def weighted_sums(weights: np.ndarray, predictors: np.ndarray) -> np.ndarray:
    """weights (set, row, predictor) @ predictors (set, predictor, cell), with ties kept exact."""
    out = np.empty((*weights.shape[:2], predictors.shape[2]))
    out[:] = 0 * predictors.sum(1, keepdims=True)  # A cell is missing if any predictor's is.
    _add_weighted(np.ascontiguousarray(weights), np.array(predictors, order="C"), out)
    return out


@kernel
def _add_weighted(weights: np.ndarray, predictors: np.ndarray, out: np.ndarray) -> None:
    for group in range(len(out)):
        for row in range(out.shape[1]):
            for predictor in range(weights.shape[2]):
                weight = weights[group, row, predictor]
                for cell in range(np.uint64(out.shape[2] if weight else 0)):
                    out[group, row, cell] += weight * predictors[group, predictor, cell]


def _first(moments: Moments, size: int) -> Moments:
    return replace(moments, gram=moments.gram[..., :size, :size], cross=moments.cross[..., :size])


def _ridge_path(moments: Moments, penalties: np.ndarray, ridge: Ridge) -> np.ndarray:
    """Weights (penalty, set, target, predictor)."""
    gram, cross = moments.by_gram()
    squares = np.diagonal(gram, axis1=1, axis2=2)
    if not ridge.standardize:
        squares = np.broadcast_to(squares.mean(1, keepdims=True), squares.shape)
    scale = 1 / np.sqrt(np.where(squares > 0, squares, np.inf))[:, None]
    gram, cross = gram * scale * scale.mT, cross * scale
    if ridge.nonnegative:
        path = np.stack(
            [nnls(gram + penalty * np.eye(gram.shape[1]), cross)[:, :, 0] for penalty in penalties]
        )
    else:
        eigenvalues, basis = np.linalg.eigh(gram)
        path = (
            cross @ basis / (np.maximum(eigenvalues, 0)[:, None] + penalties[:, None, None, None])
        ) @ basis.mT
    return (path * scale).reshape(len(penalties), *moments.cross.shape)


def _errors(moments: Moments, weights: np.ndarray) -> np.ndarray:
    """Squared errors (penalty, set, target), less the targets' own sums of squares."""
    gram, cross = moments.by_gram()
    grouped = weights.reshape(len(weights), *cross.shape)
    return ((grouped @ gram - 2 * cross) * grouped).sum(-1).reshape(weights.shape[:-1])
