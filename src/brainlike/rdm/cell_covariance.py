"""What the whitened scores take out: the covariance of cells that share a condition."""

from functools import lru_cache

import numpy as np
from scipy import sparse

from .pairs import condition_count, pair_indices, to_square


class Whitening:
    """The inverse covariance of RDM cells (Diedrichsen et al. 2021), without a pairs x pairs matrix.

    With M the incidence of pairs on conditions, the covariance is 2I + MM'. By Woodbury's identity,
    its inverse is proportional to I - M(2I + M'M)^-1 M', which holds for any subset of the pairs.
    """

    def __init__(self, weights: np.ndarray, counts: np.ndarray | None) -> None:
        n = condition_count(weights.shape[-1]) or 0
        pairs = np.arange(weights.shape[-1])
        self.incidence = sparse.csr_array(
            (np.ones(2 * len(pairs)), (np.concatenate(pair_indices(n)), np.tile(pairs, 2))), (n, len(pairs))
        )
        self.roots = np.sqrt(weights)[..., None, :]
        system = to_square(weights.astype(np.float64), n)
        system[..., range(n), range(n)] = 2 * (1 if counts is None else np.maximum(counts, 1)) + system.sum(
            -1
        )
        self.factor = np.linalg.inv(np.linalg.cholesky(system)).mT

    def sums(self, vectors: np.ndarray) -> np.ndarray:
        """Per-condition sums, whose inner products are what whitening takes from the vectors' own."""
        flat = (vectors * self.roots).reshape(-1, vectors.shape[-1])
        return (self.incidence @ flat.T).T.reshape(*vectors.shape[:-1], -1) @ self.factor


@lru_cache(maxsize=4)
def whole_whitening(n_pairs: int) -> Whitening:
    return Whitening(np.ones((1, 1, n_pairs), np.int32), None)
