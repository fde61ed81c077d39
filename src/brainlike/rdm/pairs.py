"""The condensed layout: an RDM's upper triangle, by rows."""

from functools import lru_cache
from math import isqrt

import numpy as np


def pair_count(n_conditions: int) -> int:
    return n_conditions * (n_conditions - 1) // 2


def condition_count(n_pairs: int) -> int | None:
    """The number of conditions that has this many pairs, if any does."""
    n = (1 + isqrt(1 + 8 * n_pairs)) // 2
    return n if pair_count(n) == n_pairs else None


@lru_cache(maxsize=16)
def pair_indices(n_conditions: int) -> tuple[np.ndarray, np.ndarray]:
    """The two conditions of every pair. The arrays are shared: do not write to them."""
    first, second = np.triu_indices(n_conditions, 1)
    return first, second


def pairs_among(chosen: np.ndarray, n_conditions: int) -> np.ndarray:
    """Where the pairs of the chosen conditions (..., m) stand in the whole RDM: (..., m(m-1)/2)."""
    first, second = pair_indices(chosen.shape[-1])
    low = np.minimum(chosen[..., first], chosen[..., second])
    high = np.maximum(chosen[..., first], chosen[..., second])
    return low * (2 * n_conditions - low - 3) // 2 + high - 1


def to_square(values: np.ndarray, n_conditions: int) -> np.ndarray:
    first, second = pair_indices(n_conditions)
    square = np.zeros((*values.shape[:-1], n_conditions, n_conditions), values.dtype)
    square[..., first, second] = square[..., second, first] = values
    return square
