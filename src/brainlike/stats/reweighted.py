"""Models whose weights are fitted, scored on held-out conditions inside every draw."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ..core.errors import InputError
from ..core.threads import spread
from ..fit.solve import LEAST_IN_FOLD, Ridge, Training, deal, weighted_sums
from ..fit.splits import default_folds
from ..rdm.ceiling import ceiling_scores
from ..rdm.pairs import pairs_among
from ..rdm.rdms import RDMs, check_rdms, mean_of_present
from ..rdm.scoring import METHODS, Rows, pair_weights, scores
from .arena import Resampled, lower_ceiling_shares
from .bootstrap import Population, covariance, draw_counts, resampled_covariances

# Each draw is cross-validated twice. What the two share is not due to the choice of folds.
_TWICE = 2
_OBSERVED_REPEATS = 40


@dataclass(frozen=True)
class Reweighted:
    """A model that is a fitted, non-negative sum of RDMs along the axis `over` (by default their last).

    It is scored on conditions that its fit did not see, with weights from the other participants,
    or with `own_weights` from each participant alone. `ridge` adds a penalty.
    """

    rdms: RDMs
    over: str | None = None
    ridge: Ridge | None = None
    own_weights: bool = False

    def __post_init__(self) -> None:
        check_rdms("Reweighted's rdms", self.rdms)
        if self.ridge is not None and not isinstance(self.ridge, Ridge):
            raise InputError(f"ridge must be None or Ridge(...); got {self.ridge!r}.")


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
        n_subjects: int,
        population: Population,
        n_boot: int,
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

        n_draws = n_boot if population.n_conditions else 0
        conditions = draw_counts(rng, n_draws, n, max(least, n_folds * LEAST_IN_FOLD))[
            :, np.argsort(by_label)
        ]
        subjects = (
            draw_counts(rng, n_boot, n_subjects, 2)
            if population.n_subjects
            else np.ones((n_boot, n_subjects))
        )
        return cls(
            n_folds, orders(_OBSERVED_REPEATS), conditions, orders(n_draws, _TWICE), subjects, orders()
        )


class FoldArena:
    """Fixed models (1 or subject, model, pair) and fitted ones, all scored on the same test folds."""

    def __init__(
        self,
        fixed: np.ndarray,
        fitted: Sequence[tuple[Reweighted, np.ndarray]],
        brain: np.ndarray,
        method: str,
        draws: FoldDraws,
    ) -> None:
        self.fixed, self.fitted, self.brain, self.method, self.draws = fixed, fitted, brain, method, draws
        n_rows = len(brain) + sum(len(predictors) for _, predictors in fitted)
        self.set_bytes = (
            8 * draws.n_folds * (n_rows * brain.shape[1] + 16 * sum(len(x) ** 2 for _, x in fitted))
        )

    def resample(
        self, choose: Callable[[np.ndarray], np.ndarray], advance: Callable[[float], None]
    ) -> Resampled:
        """`choose` adds each candidate's choice to the scores (..., row, subject) of all rows."""
        draws, n_subjects = self.draws, len(self.brain)
        n_boot, everyone = len(draws.subjects), np.ones((1, 1, n_subjects))

        def columns(fixed: np.ndarray, fitted: np.ndarray, shares: np.ndarray) -> np.ndarray:
            """(variant, set, column, subject)"""
            fixed, shares = (
                np.broadcast_to(part, (len(fitted), *part.shape)) for part in (fixed, shares[:, None])
            )
            return np.concatenate([choose(np.concatenate([fixed, fitted], -2)), shares], -2)

        def weighted(values: np.ndarray, copies: np.ndarray) -> np.ndarray:
            return (values @ copies[..., None])[..., 0] / n_subjects

        # The conditions as they are. Each pair of repeats also serves a share of the participant draws.
        refit = any(not model.own_weights for model, _ in self.fitted) and (draws.subjects != 1).any()
        n_pairs = len(draws.observed_orders) // _TWICE
        observed: list[tuple[np.ndarray, ...]] = [()] * n_pairs
        by_subjects: list[np.ndarray] = [np.empty(0)] * n_pairs

        def as_they_are(pairs: slice) -> None:
            for pair in range(pairs.start, pairs.stop):
                orders = draws.observed_orders[_TWICE * pair : _TWICE * (pair + 1)]
                folds = _Folds(self, np.ones(orders.shape, np.int32), orders)
                fixed, shares, fitted = folds.fixed(), folds.ceiling_shares(), folds.fitted(everyone)
                observed[pair] = fixed, fitted[0], shares, folds.ceiling()
                if refit:
                    copies = draws.subjects[pair::n_pairs, None]
                    refitted = np.concatenate(
                        [folds.fitted(block) for block in np.array_split(copies, len(copies) // 16 + 1)]
                    )
                    both = [weighted(columns(fixed, scores, shares), copies) for scores in (refitted, fitted)]
                    by_subjects[pair] = np.stack(both) - columns(fixed, fitted, shares).mean(-1)

        spread(as_they_are, n_pairs, 1e7 + _TWICE * self.set_bytes)
        fixed, fitted, shares, ceiling = (
            np.concatenate(part).mean(0, keepdims=True) for part in zip(*observed, strict=True)
        )
        scores = columns(fixed, fitted[None], shares)[0]
        covariances = resampled_covariances(scores)
        if refit:
            # The closed form holds the weights still; the draws add what refitting them changes.
            refitted, still = np.concatenate(by_subjects, 1)
            covariances[[0, 2]] += _shared_covariance(refitted) - _shared_covariance(still)
        if len(draws.conditions) == 0:
            advance(1)
            return Resampled(scores[0], covariances, ceiling[0])

        drawn = np.empty((n_boot, _TWICE, *scores.shape[1:]))
        by_both = np.empty((n_boot, _TWICE, scores.shape[1]))

        def resampled(part: slice) -> None:
            counts, copies = (np.repeat(side[part], _TWICE, 0) for side in (draws.conditions, draws.subjects))
            folds = _Folds(self, counts, draws.orders[part].reshape(counts.shape))
            variants = np.stack([np.ones(copies.shape), copies]) if refit else everyone
            values = columns(folds.fixed(), folds.fitted(variants), folds.ceiling_shares())
            drawn[part] = values[0].reshape(drawn[part].shape)
            by_both[part] = weighted(values[-1], copies).reshape(by_both[part].shape)
            advance((part.stop - part.start) / n_boot)

        spread(resampled, n_boot, _TWICE * self.set_bytes / 4, least=4)
        deviations = (drawn - drawn.mean(-1, keepdims=True)) / n_subjects
        within = np.tensordot(deviations[:, 0], deviations[:, 1], ([0, 2], [0, 2])) / n_boot
        covariances[1] = _shared_covariance(drawn.mean(-1))
        covariances[2] = covariances[1] + (within + within.T) / 2
        if refit:
            covariances[2] += _shared_covariance(by_both) - _shared_covariance(
                weighted(drawn, draws.subjects[:, None])
            )
        return Resampled(scores[0], covariances, ceiling[0])


def _shared_covariance(samples: np.ndarray) -> np.ndarray:
    """The covariance across draws (draw, twice, statistic) that does not come from the choice of folds."""
    single = (covariance(samples[:, 0]) + covariance(samples[:, 1])) / 2
    return _TWICE * covariance(samples.mean(1)) - single


class _Folds:
    """Sets of conditions (set, condition), each dealt into folds. Scores are means over a set's folds."""

    def __init__(self, arena: FoldArena, counts: np.ndarray, orders: np.ndarray) -> None:
        self.arena, self.n_folds = arena, arena.draws.n_folds
        n = counts.shape[1]
        tested = deal(counts, orders, self.n_folds)[:, None] == np.arange(self.n_folds)[:, None]
        train, test = ((counts[:, None] * side).reshape(-1, n) for side in (~tested, tested))
        # Test folds become small RDMs of one size, padded with conditions that have no copies.
        chosen = np.argsort(test == 0, axis=1, kind="stable")[:, : np.count_nonzero(test, axis=1).max()]
        self.counts, self.cells = np.take_along_axis(test, chosen, 1), pairs_among(chosen, n)
        self.subjects = Rows(self._tested(arena.brain), arena.method)
        self.trainings = [
            Training(
                predictors,
                arena.brain,
                train,
                arena.draws.inner_order,
                METHODS[arena.method].centred,
                model.ridge,
            )
            for model, predictors in arena.fitted
        ]

    def _tested(self, values: np.ndarray) -> np.ndarray:
        """(fold, row, test cell) from (row, pair)."""
        return values.take(self.cells, 1).transpose(1, 0, 2)

    def _mean(self, values: np.ndarray) -> np.ndarray:
        return values.reshape(len(values) // self.n_folds, self.n_folds, *values.shape[1:]).mean(1)

    def _with_own_subject(self, values: np.ndarray) -> np.ndarray:
        """Scores (set, row, subject) of RDMs (fold, subject, row, cell) that each belong to one participant."""
        n_groups, n_subjects, n_rows, n_cells = values.shape
        rows = Rows(values.reshape(-1, n_rows, n_cells), self.arena.method)
        found = scores(rows, self.subjects.one_per_group(), self.counts.repeat(n_subjects, 0)[None])
        return self._mean(found.reshape(n_groups, n_subjects, n_rows).mT)

    def fixed(self) -> np.ndarray:
        """(set, model, subject)"""
        fixed = self.arena.fixed
        if fixed.size == 0:
            return self._mean(np.empty((len(self.cells), 0, len(self.arena.brain))))
        tested = self._tested(fixed.reshape(-1, fixed.shape[-1]))
        if len(fixed) > 1:
            return self._with_own_subject(tested.reshape(len(tested), *fixed.shape[:2], -1))
        return self._mean(scores(Rows(tested, self.arena.method), self.subjects, self.counts[None])[0])

    def fitted(self, copies: np.ndarray) -> np.ndarray:
        """(variant, set, model, subject), when participants train with `copies` (variant, set or 1, subject)."""
        n_groups, (n_variants, _, n_subjects) = len(self.cells), copies.shape
        copies = np.broadcast_to(copies, (n_variants, n_groups // self.n_folds, n_subjects)).repeat(
            self.n_folds, 1
        )
        # A participant's copies never train the weights that the participant is scored with.
        mix = copies.transpose(1, 0, 2)[:, None] * (1 - np.eye(n_subjects))[:, None]
        mix = mix.reshape(n_groups, -1, n_subjects)
        predictions = []
        for (model, predictors), training in zip(self.arena.fitted, self.trainings, strict=True):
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

    def ceiling(self) -> np.ndarray:
        """(set, bound), for sets in which no condition has copies."""
        if len(self.arena.brain) == 1:
            return self._mean(np.full((len(self.cells), 2), np.nan))
        values = np.where(pair_weights(self.counts)[:, None] > 0, self.subjects.values, np.nan)
        return self._mean(mean_of_present(ceiling_scores(values, self.arena.method), -1).T)
