"""The leading eigenvalues and vectors of a Gram or covariance matrix, to rounding."""

from functools import partial

import numpy as np
from scipy.linalg import blas, eigh, lapack
from scipy.sparse.linalg import ArpackError, LinearOperator, eigsh

# Lanczos's method pays for a matrix of this size or more, of whose eigenvalues at most this share is wanted.
_LARGE, _FEW = 1000, 1 / 20
_RESTARTS = 12


def leading_eigenpairs(lower: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The largest first, from the lower triangle of a float64 matrix in column order, which is spoilt."""
    size = len(lower)
    found = _by_lanczos(lower, count) if size >= _LARGE and count <= _FEW * size else None
    values, vectors = found or eigh(
        lower, subset_by_index=(size - count, size - 1), overwrite_a=True, check_finite=False
    )
    return values[::-1], vectors[:, ::-1]


def _by_lanczos(lower: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray] | None:
    """None unless it converges and is proved to have missed nothing, as it can with repeated eigenvalues."""
    scale = lower.trace()  # ARPACK's tolerance is absolute for tiny eigenvalues.
    product = LinearOperator(lower.shape, partial(blas.dsymv, 1 / scale, lower, lower=1), dtype=float)
    start = np.random.default_rng(0).standard_normal(len(lower))
    try:
        values, vectors = eigsh(product, count, which="LA", v0=start, ncv=2 * count + 20, maxiter=_RESTARTS)
    except ArpackError:
        return None
    if not values[0] > 0:
        return None
    values *= scale
    return (values, vectors) if _holds_no_larger(lower, values, vectors) else None


def _holds_no_larger(lower: np.ndarray, values: np.ndarray, vectors: np.ndarray) -> bool:
    """Then the least of the values, less what remains of the matrix without them, is positive definite.

    That is worked out in the upper triangle, which is free.
    """
    diagonal = lower.diagonal().copy()
    for column in range(len(lower)):
        lower[column, column:] = lower[column:, column]
    blas.dsyrk(1, vectors * np.sqrt(values), beta=-1, c=lower, overwrite_c=1)
    np.fill_diagonal(lower, lower.diagonal() + values[0])
    _, failure = lapack.dpotrf(lower, clean=0, overwrite_a=1)
    np.fill_diagonal(lower, diagonal)
    return not failure
