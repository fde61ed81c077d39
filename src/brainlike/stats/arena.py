"""Scoring fixed models and the noise ceiling on whole RDMs, in every draw of conditions."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..core.threads import spread
from ..rdm.ceiling import ceiling_scores
from ..rdm.scoring import METHODS, Rows, scores
from .bootstrap import resampled_covariances


class Resampled(NamedTuple):
    """The columns are every RDM, each candidate's choice among its RDMs, then the lower ceiling's shares."""

    scores: np.ndarray  # (column, subject)
    covariances: np.ndarray  # see `resampled_covariances`
    ceiling: np.ndarray  # lower, upper; NaN for one participant


class Arena:
    """Models (1 or subject, model, pair) against participants (subject, pair)."""

    def __init__(self, models: np.ndarray, brain: np.ndarray, method: str) -> None:
        self.models, self.subjects = Rows(models, method), Rows(brain[None], method)
        self.targets = self.subjects if len(models) == 1 else self.subjects.one_per_group()

    def scores(self, counts: np.ndarray) -> np.ndarray:
        """(draw, model, subject), for copies of each condition (draw, condition)."""
        found = scores(self.models, self.targets, counts[:, None])
        return found.transpose(0, 2, 1, 3).reshape(len(counts), found.shape[2], -1)

    def resample(
        self, counts: np.ndarray, choose: Callable[[np.ndarray], np.ndarray], advance: Callable[[float], None]
    ) -> Resampled:
        """`counts` starts with the data as they are. `choose` adds the candidates' choices to scores."""
        n_subjects = self.subjects.values.shape[1]
        found = np.empty((len(counts), self.models.values.shape[1], n_subjects))
        shares = np.empty((len(counts), 1, n_subjects))

        def work(draws: slice) -> None:
            found[draws] = self.scores(counts[draws])
            shares[draws] = lower_ceiling_shares(self.subjects, counts[draws, None])
            advance((draws.stop - draws.start) / len(counts))

        spread(work, len(counts), self.models.values.nbytes + self.subjects.values.nbytes, least=8)
        columns = np.concatenate([choose(found), shares], 1)
        ceiling = np.full(2, np.nan)
        if n_subjects > 1:
            ceiling = ceiling_scores(self.subjects.values, self.subjects.method).mean((1, 2))
        return Resampled(columns[0], resampled_covariances(columns), ceiling)


def lower_ceiling_shares(subjects: Rows, counts: np.ndarray) -> np.ndarray:
    """Values (draw, group, subject) whose mean varies as the lower ceiling does, under both resamplings.

    A participant counts twice: as the one predicted, and in everyone else's pool. Both follow from
    the participants' similarities to each other, so no pool is ever formed or ranked. The second
    part is the ceiling's derivative by the participant's weight, and sums to zero.
    """
    ranked = METHODS[subjects.method].ranked
    alike = scores(subjects, subjects, counts, method="spearman" if ranked else None)
    own, totals = np.diagonal(alike, axis1=-2, axis2=-1), alike.sum(-1)
    squared_pool = totals.sum(-1, keepdims=True) - 2 * totals + own
    inverse_pool = 1 / np.sqrt(np.where(squared_pool > 1e-9, squared_pool, np.inf))
    lower = (totals - own) * inverse_pool
    pull = lower * inverse_pool**2
    in_pools = (alike @ (inverse_pool + pull)[..., None])[..., 0] - own * (inverse_pool + pull)
    shares = lower + in_pools - totals * (pull.sum(-1, keepdims=True) - pull)
    if subjects.method == "tau-a":
        # Tau follows rho as it does for Gaussian data; only the spread of these values is used.
        rho = np.clip(lower.mean(-1, keepdims=True), -0.99, 0.99)
        r = 2 * np.sin(np.pi / 6 * rho)
        shares = 2 / np.pi * np.arcsin(r) + (shares - rho) * 2 / 3 * np.cos(np.pi / 6 * rho) / np.sqrt(
            1 - r**2
        )
    return shares
