"""Fitting and scoring on the folds of drawn conditions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..core.errors import InputError
from ..fit.solve import LEAST_IN_FOLD, Training, deal, weighted_sums
from ..fit.splits import default_folds
from ..rdm.comparison import scores_or_nan
from ..rdm.pairs import pairs_among
from ..rdm.rdms import mean_of_present
from ..rdm.scoring import METHODS, Rows, is_constant
from .arena import lower_ceiling_shares
from .bootstrap import Population, draw_counts
from .reweighted import Reweighted

# Each draw is cross-validated twice. What the two share is not due to the choice of folds.
TWICE = 2
OBSERVED_REPEATS = 40
# With fewer draws, telling the folds' noise from the rest is itself too noisy.
LEAST_REFITS = 200


class Inputs(NamedTuple):
    fixed: np.ndarray  # (1 or subject, model, pair)
    fitted: Sequence[tuple[Reweighted, np.ndarray]]  # each with its predictors (predictor, pair)
    brain: np.ndarray  # (subject, pair)
    method: str


@dataclass(frozen=True)
class FoldDraws:
    """Random choices that every model, time and region shares."""

    n_folds: int
    observed_orders: np.ndarray  # (repeat, condition): orders in which to deal the conditions as they are
    conditions: np.ndarray  # (draw, condition): copies; no draws where conditions are fixed
    orders: np.ndarray  # (draw, twice, condition)
    subjects: np.ndarray  # (draw, subject): copies
    inner_order: np.ndarray

    @classmethod
    def draw(
        cls,
        rng: np.random.Generator,
        labels: Sequence[str],
        subjects: np.ndarray,
        population: Population,
        fits: Sequence[Reweighted],
    ) -> "FoldDraws":
        n = len(labels)
        least = 2 * LEAST_IN_FOLD * (2 if any(model.ridge for model in fits) else 1)
        # A draw keeps about 63% of the conditions.
        needed = least * 5 // 3 if population.n_conditions else least
        if n < needed:
            raise InputError(
                f"Scoring this reweighted model on held-out conditions needs at least {needed}; got {n}."
            )
        n_folds = default_folds(n)
        by_label = np.argsort(labels)

        def orders(*shape: int) -> np.ndarray:
            return rng.permuted(np.broadcast_to(by_label, (*shape, n)), axis=-1)

        observed, inner = orders(OBSERVED_REPEATS), orders()
        n_draws = len(subjects) if population.n_conditions else 0
        conditions = draw_counts(rng, n_draws, n, max(least, n_folds * LEAST_IN_FOLD))[
            :, np.argsort(by_label)
        ]
        return cls(n_folds, observed, conditions, orders(n_draws, TWICE), subjects, inner)

    def flattens(self, values: np.ndarray) -> bool:
        """Whether some RDM (..., pair) that varies is constant within an observed fold."""
        n = self.observed_orders.shape[1]
        varied = values[~is_constant(values)]
        folds = (
            order[start :: self.n_folds]
            for order in self.observed_orders[:5]
            for start in range(self.n_folds)
        )
        return any(is_constant(varied[:, pairs_among(fold, n)]).any() for fold in folds)


class Folds:
    """Sets of conditions (set, condition), each dealt into folds. Scores are means over a set's folds."""

    def __init__(self, inputs: Inputs, draws: FoldDraws, counts: np.ndarray, orders: np.ndarray) -> None:
        self.inputs, self.n_folds = inputs, draws.n_folds
        n = counts.shape[1]
        tested = deal(counts, orders, self.n_folds)[:, None] == np.arange(self.n_folds)[:, None]
        train, test = ((counts[:, None] * side).reshape(-1, n) for side in (~tested, tested))
        # Test folds become small RDMs of one size, padded with conditions that have no copies.
        chosen = np.argsort(test == 0, axis=1, kind="stable")[:, : np.count_nonzero(test, axis=1).max()]
        self.counts, self.cells = np.take_along_axis(test, chosen, 1), pairs_among(chosen, n)
        self.subjects = Rows(self._tested(inputs.brain), inputs.method)
        self.trainings = [
            Training(
                predictors,
                inputs.brain,
                train,
                draws.inner_order,
                METHODS[inputs.method].centred,
                model.ridge,
            )
            for model, predictors in inputs.fitted
        ]

    def _tested(self, values: np.ndarray) -> np.ndarray:
        """(fold, row, test cell) from (row, pair)."""
        return values.take(self.cells, 1).transpose(1, 0, 2)

    def _mean(self, values: np.ndarray) -> np.ndarray:
        return mean_of_present(
            values.reshape(len(values) // self.n_folds, self.n_folds, *values.shape[1:]), 1
        )

    def _with_own_subject(self, values: np.ndarray) -> np.ndarray:
        """Scores (set, row, subject) of RDMs (fold, subject, row, cell) that belong to one participant."""
        n_groups, n_subjects, n_rows, n_cells = values.shape
        each, counts = self.subjects.one_per_group(), self.counts.repeat(n_subjects, 0)
        found = scores_or_nan(Rows(values.reshape(-1, n_rows, n_cells), self.inputs.method), each, counts)
        return self._mean(found.reshape(n_groups, n_subjects, n_rows).mT)

    def fixed(self) -> np.ndarray:
        """(set, model, subject)"""
        fixed = self.inputs.fixed
        if fixed.size == 0:
            return self._mean(np.empty((len(self.cells), 0, len(self.inputs.brain))))
        tested = self._tested(fixed.reshape(-1, fixed.shape[-1]))
        if len(fixed) > 1:
            return self._with_own_subject(tested.reshape(len(tested), *fixed.shape[:2], -1))
        return self._mean(scores_or_nan(Rows(tested, self.inputs.method), self.subjects, self.counts))

    def fitted(self, copies: np.ndarray) -> np.ndarray:
        """(variant, set, model, subject), with training `copies` (variant, set or 1, subject) of each."""
        n_groups, (n_variants, _, n_subjects) = len(self.cells), copies.shape
        copies = np.broadcast_to(copies, (n_variants, n_groups // self.n_folds, n_subjects)).repeat(
            self.n_folds, 1
        )
        # A participant's copies never train the weights that the participant is scored with.
        mix = copies.transpose(1, 0, 2)[:, None] * (1 - np.eye(n_subjects))[:, None]
        mix = mix.reshape(n_groups, -1, n_subjects)
        predictions = []
        for (model, predictors), training in zip(self.inputs.fitted, self.trainings, strict=True):
            own = model.own_weights or n_subjects == 1
            fit, tested = training.fit(None if own else mix), self._tested(predictors)
            values = weighted_sums(fit.weights[:, :, 0], tested)  # No score here depends on the intercept.
            values = values.reshape(n_groups, n_subjects, -1, tested.shape[-1])
            predictions.append(np.broadcast_to(values, (n_groups, n_subjects, n_variants, tested.shape[-1])))
        found = self._with_own_subject(np.concatenate(predictions, 2))
        return found.reshape(len(found), -1, n_variants, n_subjects).transpose(2, 0, 1, 3)

    def ceiling_shares(self) -> np.ndarray:
        """(set, subject)"""
        return self._mean(lower_ceiling_shares(self.subjects, self.counts[None])[0])

    def ceiling(self, pools: np.ndarray) -> np.ndarray:
        """(set, bound, subject), from each participant's pools (subject, bound, pair)."""
        tested = self._tested(pools.reshape(-1, pools.shape[-1]))
        return self._with_own_subject(tested.reshape(len(tested), *pools.shape[:2], -1))
