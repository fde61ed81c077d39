"""Scoring models and the noise ceiling on the same cells, for any draw of conditions."""

import numpy as np

from ..rdm.ceiling import ceiling_scores
from ..rdm.scoring import METHODS, Rows, scores


class Arena:
    """Models (1 or subject, model, pair) against participants (subject, pair)."""

    def __init__(self, models: np.ndarray, brain: np.ndarray, method: str) -> None:
        self.method = method
        self.models, self.subjects = Rows(models, method), Rows(brain[None], method)
        self.targets = self.subjects if len(models) == 1 else self.subjects.one_per_group()
        self.draw_bytes = 8 * brain.shape[1] * (models.shape[0] * models.shape[1] + len(brain))

    def scores(self, counts: np.ndarray) -> np.ndarray:
        """(draw, model, subject), for copies of each condition (draw, condition)."""
        return by_model(scores(self.models, self.targets, counts[:, None]))

    def ceiling(self) -> np.ndarray:
        """The lower and the upper bound."""
        return ceiling_scores(self.subjects.values, self.method).mean((1, 2))

    def ceiling_shares(self, counts: np.ndarray) -> np.ndarray:
        """(draw, subject); see `lower_ceiling_shares`."""
        return lower_ceiling_shares(self.subjects, counts[:, None])[:, 0]


def by_model(values: np.ndarray) -> np.ndarray:
    """Scores (draw, group, model, right), with participants along group or right, as (draw, model, subject)."""
    return values.transpose(0, 2, 1, 3).reshape(len(values), values.shape[2], -1)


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
