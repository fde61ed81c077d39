"""Corrections for multiple comparisons."""

import numpy as np


def holm(p: np.ndarray) -> np.ndarray:
    """Holm's adjusted p values, with all of `p` as one family. They hold under any dependence."""
    order = np.argsort(p, axis=None)
    adjusted = np.empty(p.size)
    adjusted[order] = np.maximum.accumulate(p.ravel()[order] * np.arange(p.size, 0, -1))
    return np.minimum(adjusted, 1).reshape(p.shape)
