"""RDMs as vectors, for what fits or pools them."""

import numpy as np

from .ranks import embed
from .scoring import METHODS, Rows, for_kernels, inverse_root


def weighted_vectors(values: np.ndarray, weights: np.ndarray, centred: bool) -> tuple[np.ndarray, np.ndarray]:
    """Rows (row, pair) as vectors (set, row, cell) for weights (set, pair), and the means taken from them.

    The vectors' inner products are weighted sums over the cells in use.
    """
    rows, unranked = for_kernels(values[None]), np.empty((1, len(values), 0), np.uint32)
    width = max(1, np.count_nonzero(weights, axis=1).max())
    vectors, _, means = embed(rows, unranked, unranked, weights[:, None], False, centred, width)
    return vectors[:, 0], means[:, 0]


def unit_vectors(rows: Rows) -> np.ndarray:
    """Each RDM (group, row, pair) on the common scale that pooling needs; NaN where it has no cell.

    That is its ranks for rank methods, and else its values at unit mean square. Both are centred,
    unless the method is a cosine.
    """
    method = METHODS[rows.method]
    out = np.empty(rows.values.shape)
    for indices, present in rows.kinds:
        part = rows.part(slice(None), indices)
        n_groups, _, n_pairs = part.values.shape
        weights = (
            np.ones((1, n_groups, n_pairs), np.int32) if present is None else present[None].astype(np.int32)
        )
        vectors, lengths = part.embedded(weights, method, n_pairs)
        n_cells = np.maximum(weights[0].sum(-1), 1)[:, None]
        if method.ranked:
            # Whole RDMs keep half-integer ranks, whose sums tie exactly.
            out[:, indices] = vectors[0] * (n_pairs / n_cells)[..., None]
        else:
            out[:, indices] = vectors[0] * inverse_root(lengths[0] / n_cells)[..., None]
    out[np.isnan(rows.values)] = np.nan
    return out
