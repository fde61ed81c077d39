"""A sign-flip test of every voxel, corrected by the largest t of each flip (Nichols and Holmes 2002)."""

import threading
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..core.errors import InputError
from ..core.threads import spread
from .clusters import LEAST_VARIANCE, TIE, sign_flips


@dataclass(frozen=True)
class MaxT:
    """`t` and `p` are NaN wherever a participant has no score."""

    t: np.ndarray
    p: np.ndarray
    n_permutations: int
    exact: bool


def max_t_test(scores: ArrayLike, *, n_permutations: int = 10_000, seed: int = 0) -> MaxT:
    """Where are scores (subject, ...) above zero, in new participants who see the same stimuli?

    `p` is one-sided, and corrected over all further axes as one family. Where there are at most
    `n_permutations` flips, all are used and p is exact.
    """
    values = np.atleast_1d(scores)
    if values.dtype.kind not in "iuf" or np.isinf(values).any():
        raise InputError("scores must be finite numbers (subject, ...), with NaN for missing ones.")
    n = len(values)
    signs, exact = sign_flips(n, 1, n_permutations, seed)
    rows = values.reshape(n, -1)
    if not len(tested := np.flatnonzero(~np.isnan(rows).any(0))):
        raise InputError("There is no place where every participant has a score.")
    # t grows with the cosine between signs and scores, so a flip costs one product.
    cosines, null, lock = np.full(rows.shape[1], np.nan), np.full(len(signs), -1.0), threading.Lock()

    def work(part: slice) -> None:
        block = rows[:, tested[part]].astype(np.float64)
        lengths = np.sqrt(n * np.square(block).sum(0))
        flipped = (block / np.where(lengths > 0, lengths, 1)).T @ signs.T
        cosines[tested[part]], largest = flipped[:, 0], flipped.max(0)
        with lock:
            np.maximum(null, largest, out=null)

    spread(work, len(tested), 8 * (len(signs) + 3 * n))
    t = cosines * np.sqrt((n - 1) / np.maximum(1 - cosines**2, LEAST_VARIANCE))
    p = np.where(np.isnan(t), np.nan, 1 - np.searchsorted(np.sort(null), cosines - TIE) / len(null))
    return MaxT(t.reshape(values.shape[1:]), p.reshape(values.shape[1:]), len(null), exact)
