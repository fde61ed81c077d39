"""A model's best layer, scored and tested without the luck of having been chosen."""

from collections.abc import Sequence

import numpy as np

from ..fit.solve import LEAST_IN_FOLD

LEAST_FOR_HALVES = 2 * LEAST_IN_FOLD


def chosen_on_others(scores: np.ndarray, copies: np.ndarray | float = 1.0) -> np.ndarray:
    """Each participant's score (..., subject) in the layer that is best for the others.

    `scores` is (..., layer, subject), and `copies` weights the others' votes. A lone participant gets
    their best; see `chosen_on_halves`.
    """
    votes = scores * copies
    others = votes.sum(-1, keepdims=True) - votes if scores.shape[-1] > 1 else votes
    best = others.argmax(-2)[..., None, :]
    return np.take_along_axis(np.broadcast_to(scores, votes.shape), best, -2)[..., 0, :]


def variance_of_choosing(scores: np.ndarray, copies: np.ndarray) -> float:
    """What choosing anew in each draw of participants (draw, subject) adds to the variance of the mean."""
    anew, still = (
        np.mean(chosen * copies, -1)
        for chosen in (chosen_on_others(scores, copies[:, None]), chosen_on_others(scores))
    )
    # Which way a close choice falls is itself a draw, so the shift counts as well as the spread.
    return float(np.mean((anew - still) ** 2))


def halves(rng: np.random.Generator, n_conditions: int, n_splits: int = 50) -> np.ndarray:
    """Counts (2 x split, condition): random halves of the conditions, then their complements."""
    first = rng.permuted(np.tile(np.arange(n_conditions) % 2, (n_splits, 1)), axis=1)
    return np.concatenate([first, 1 - first]).astype(np.int32)


def chosen_on_halves(scores: np.ndarray) -> float:
    """The mean score of the layer that is best in the other half, from scores (`halves`, layer)."""
    best_elsewhere = np.roll(scores.argmax(1), len(scores) // 2)
    return float(scores[np.arange(len(scores)), best_elsewhere].mean())


def p_of_best(p: np.ndarray, groups: Sequence[slice]) -> np.ndarray:
    """That some layer of each group passes a test, from the layers' own p values (layer, ...).

    Choosing on other participants does not remove the luck of a layer with these particular
    stimuli, so tests allow for every layer that could have been chosen (Bonferroni).
    """
    return np.stack([np.minimum(p[group].min(0) * (group.stop - group.start), 1) for group in groups])


def p_of_all(p: np.ndarray, groups: Sequence[slice]) -> np.ndarray:
    """That every layer of each group passes, along the last axis. This needs no correction."""
    return np.stack([p[..., group].max(-1) for group in groups], -1)
