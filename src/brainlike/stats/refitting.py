"""The two-factor bootstrap with models that are refitted, and cross-validated, inside every draw."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..core.errors import InputError
from ..core.threads import spread
from ..rdm.ceiling import ceiling_pools
from ..rdm.rdms import mean_of_present
from ..rdm.scoring import Rows
from .arena import Resampled
from .bootstrap import covariance, resampled_covariances
from .folds import TWICE, FoldDraws, Folds, Inputs

_DRAWS_AT_ONCE = 16


@dataclass(frozen=True)
class FoldArena:
    """Fixed and fitted models, all scored on the same test folds.

    With the weights held still, resampling participants has a closed form. The draws of participants
    add what refitting changes: the covariance with refitted weights, less that with still ones.
    """

    inputs: Inputs
    draws: FoldDraws
    choose: Callable[[np.ndarray], np.ndarray]  # adds each candidate's choice to scores (..., row, subject)

    def resample(self, advance: Callable[[float], None]) -> Resampled:
        scores, covariances, ceiling = self._as_they_are()
        if len(self.draws.conditions):
            covariances[1:] = self._over_drawn_conditions(len(scores), advance)
        else:
            advance(1)
        return Resampled(scores, covariances, ceiling)

    @property
    def _refits(self) -> bool:
        """Whether a draw of participants changes any weights."""
        return any(not model.own_weights for model, _ in self.inputs.fitted) and bool(
            (self.draws.subjects != 1).any()
        )

    @property
    def _draw_bytes(self) -> int:
        brain, sizes = self.inputs.brain, [len(predictors) for _, predictors in self.inputs.fitted]
        return (
            4 * self.draws.n_folds * (brain.size + sum(size * (brain.shape[1] + 16 * size) for size in sizes))
        )

    def _columns(self, fixed: np.ndarray, fitted: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """(variant, set, column, subject), from what `Folds` gives."""
        fixed, shares = (
            np.broadcast_to(part, (len(fitted), *part.shape)) for part in (fixed, shares[:, None])
        )
        rows = np.concatenate([fixed, fitted], -2)
        # A participant with nothing to score in a deal does not move its mean.
        if (gaps := np.isnan(rows)).any():
            rows = np.where(gaps, np.nan_to_num(mean_of_present(rows, -1))[..., None], rows)
        return np.concatenate([self.choose(rows), shares], -2)

    def _as_they_are(self) -> Resampled:
        """With the observed conditions. Each pair of repeats also serves some draws of participants."""
        orders, n_subjects = self.draws.observed_orders, len(self.inputs.brain)
        n_pairs = len(orders) // TWICE
        n_each = len(self.draws.subjects) // n_pairs
        all_copies = self.draws.subjects[: n_each * n_pairs].reshape(n_each, n_pairs, n_subjects)
        others, everyone = ceiling_pools(Rows(self.inputs.brain[None], self.inputs.method))
        pools = np.stack(np.broadcast_arrays(others[0], everyone[0]), 1)
        observed: dict[int, tuple[np.ndarray, ...]] = {}
        changes: dict[int, np.ndarray] = {}

        def work(part: slice) -> None:
            own = orders[TWICE * part.start : TWICE * part.stop]
            folds = Folds(self.inputs, self.draws, np.ones(own.shape, np.int32), own)
            fixed, shares, still = (
                folds.fixed(),
                folds.ceiling_shares(),
                folds.fitted(np.ones((1, 1, n_subjects))),
            )
            observed[part.start] = fixed, still[0], shares, folds.ceiling(pools)
            if self._refits:
                copies = all_copies[:, part].repeat(TWICE, 1)
                blocks = np.array_split(copies, -(-n_each // _DRAWS_AT_ONCE))
                refitted = self._columns(
                    fixed, np.concatenate([folds.fitted(block) for block in blocks]), shares
                )
                columns = self._columns(fixed, still, shares)
                both = np.stack([_mean(refitted, copies), _mean(columns, copies)]) - columns.mean(-1)
                changes[part.start] = both.reshape(2, -1, TWICE, both.shape[-1])

        spread(work, n_pairs, _DRAWS_AT_ONCE * self._draw_bytes)
        parts = zip(*(observed[index] for index in sorted(observed)), strict=True)
        fixed, still, shares, ceiling = (mean_of_present(np.concatenate(part), 0)[None] for part in parts)
        if np.isnan(fixed.sum() + still.sum()):
            raise InputError(
                "A participant has too many missing cells to be scored on held-out folds of conditions."
            )
        scores = self._columns(fixed, still[None], shares)[0]
        covariances = resampled_covariances(scores)
        if changes:
            with_refit, without = np.concatenate([changes[index] for index in sorted(changes)], 1)
            covariances[[0, 2]] += _shared_covariance(with_refit) - _shared_covariance(without)
        return Resampled(scores[0], covariances, ceiling[0].mean(1) if n_subjects > 1 else np.full(2, np.nan))

    def _over_drawn_conditions(self, n_columns: int, advance: Callable[[float], None]) -> np.ndarray:
        """The covariances of resampling conditions, and of resampling both factors."""
        draws, (n_boot, n_subjects), refits = self.draws, self.draws.subjects.shape, self._refits
        still, refitted = (
            np.empty((n_boot, TWICE, n_columns, n_subjects)),
            np.empty((n_boot, TWICE, n_columns)),
        )

        def work(part: slice) -> None:
            counts, copies = (np.repeat(side[part], TWICE, 0) for side in (draws.conditions, draws.subjects))
            folds = Folds(self.inputs, draws, counts, draws.orders[part].reshape(counts.shape))
            variants = np.stack([np.ones(copies.shape), copies][: 1 + refits])
            columns = self._columns(folds.fixed(), folds.fitted(variants), folds.ceiling_shares())
            still[part] = columns[0].reshape(still[part].shape)
            refitted[part] = _mean(columns[-1], copies).reshape(refitted[part].shape)
            advance((part.stop - part.start) / n_boot)

        spread(work, n_boot, self._draw_bytes, least=4)
        deviations = (still - still.mean(-1, keepdims=True)) / n_subjects
        within = np.tensordot(deviations[:, 0], deviations[:, 1], ([0, 2], [0, 2])) / n_boot
        conditions = _shared_covariance(still.mean(-1))
        # Where the folds' noise dwarfs the rest, that difference of two estimates could fall far short,
        # even to zero. So one standard error of it is added, which fades with the number of draws.
        conditions += covariance(still.mean(-1).reshape(-1, n_columns)) / np.sqrt(n_boot)
        change = _shared_covariance(refitted) - _shared_covariance(_mean(still, draws.subjects[:, None]))
        return np.stack([conditions, conditions + (within + within.T) / 2 + change])


def _mean(scores: np.ndarray, copies: np.ndarray) -> np.ndarray:
    """Of scores (..., column, subject), over participants with `copies` (..., subject)."""
    return (scores @ copies[..., None])[..., 0] / scores.shape[-1]


def _shared_covariance(samples: np.ndarray) -> np.ndarray:
    """The covariance across draws (draw, twice, statistic) that does not come from the choice of folds."""
    single = (covariance(samples[:, 0]) + covariance(samples[:, 1])) / 2
    return TWICE * covariance(samples.mean(1)) - single
