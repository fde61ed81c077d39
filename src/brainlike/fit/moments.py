"""The sums that a least-squares fit of RDMs needs, for many training sets at once."""

from dataclasses import dataclass

import numpy as np

from ..rdm.scoring import pair_weights, same_cells
from ..rdm.vectors import weighted_vectors


@dataclass(frozen=True)
class Moments:
    """Sums over the cells of each set of conditions; centred if the fit has an intercept.

    Targets that miss the same cells are of one kind, and share a Gram matrix.
    """

    gram: np.ndarray  # (set, kind, predictor, predictor)
    predictor_means: np.ndarray  # (set, kind, predictor)
    n_cells: np.ndarray  # (set, kind)
    cross: np.ndarray  # (set, target, predictor)
    target_means: np.ndarray  # (set, target)
    kind: np.ndarray  # (target,)

    @classmethod
    def of(
        cls, predictors: np.ndarray, targets: np.ndarray, counts: np.ndarray, intercept: bool
    ) -> "Moments":
        """From predictors and targets (row, pair), and copies of each condition (set, condition)."""
        weights = pair_weights(counts)
        masks, kind = cell_masks(predictors, targets)
        n_sets, n = len(counts), len(predictors)
        gram, predictor_means = np.empty((n_sets, len(masks), n, n)), np.zeros((n_sets, len(masks), n))
        cross, target_means = np.empty((n_sets, len(targets), n)), np.zeros((n_sets, len(targets)))
        n_cells = np.empty((n_sets, len(masks)))
        for index, mask in enumerate(masks):
            members = slice(None) if len(masks) == 1 else kind == index
            used = weights * mask
            n_cells[:, index] = used.sum(1)
            x, predictor_means[:, index] = weighted_vectors(predictors, used, intercept)
            y, target_means[:, members] = weighted_vectors(targets[members], used, intercept)
            gram[:, index], cross[:, members] = x @ x.mT, y @ x.mT
        return cls(gram, predictor_means, n_cells, cross, target_means, kind)

    def pooled(self, mix: np.ndarray) -> "Moments":
        """The sums of new targets, each the old ones stacked with weights `mix` (set, new, old).

        With no cells missing, that is a fit to the targets' weighted mean. Each old target keeps
        its own intercept, so the pooled means are of no use.
        """
        mix = mix / np.maximum(mix.sum(-1, keepdims=True), 1e-300)
        n_sets, n_kinds, n, _ = self.gram.shape
        gram, n_cells, kind = self.gram, self.n_cells, np.zeros(mix.shape[1], np.intp)
        if n_kinds > 1:
            by_kind = mix @ np.eye(n_kinds)[self.kind]
            gram = (by_kind @ gram.reshape(n_sets, n_kinds, -1)).reshape(n_sets, -1, n, n)
            n_cells, kind = (by_kind @ n_cells[..., None])[..., 0], np.arange(mix.shape[1])
        return Moments(
            gram, np.zeros(gram.shape[:-1]), n_cells, mix @ self.cross, np.zeros((n_sets, len(kind))), kind
        )

    def by_gram(self) -> tuple[np.ndarray, np.ndarray]:
        """gram (group, p, p) and cross (group, target, p), with the targets still in their order."""
        _, n_kinds, n, _ = self.gram.shape
        if n_kinds == 1:
            return self.gram[:, 0], self.cross
        return self.gram[:, self.kind].reshape(-1, n, n), self.cross.reshape(-1, 1, n)

    def intercepts(self, weights: np.ndarray) -> np.ndarray:
        """(set, target, step) for weights (set, target, step, predictor)."""
        return self.target_means[..., None] - (weights @ self.predictor_means[:, self.kind, :, None])[..., 0]


def cell_masks(predictors: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The kinds of cells (kind, pair) that a target and all predictors have, and each target's kind."""
    if not np.isnan(predictors.sum() + targets.sum()):
        return np.ones((1, targets.shape[1]), bool), np.zeros(len(targets), np.intp)
    present = ~np.isnan(targets + predictors.sum(0))
    kinds, kind = same_cells(present), np.empty(len(targets), np.intp)
    for number, rows in enumerate(kinds):
        kind[rows] = number
    return present[[rows[0] for rows in kinds]], kind
