"""The condensed layout: an RDM's upper triangle, by rows."""

from collections.abc import Callable
from functools import lru_cache
from math import isqrt
from typing import TypeVar

import numpy as np

Index = TypeVar("Index")
_MOST_KEPT = 1500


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


def _kept_if_small(index: Callable[[int], Index]) -> Callable[[int], Index]:
    """Larger indexes are made anew each time, since they would hold gigabytes outside the memory budget."""
    kept = lru_cache(maxsize=4)(index)
    return lambda n_conditions: (kept if n_conditions <= _MOST_KEPT else index)(n_conditions)


@_kept_if_small
def _pair_of_cell(n_conditions: int) -> np.ndarray:
    first, second = pair_indices(n_conditions)
    pairs = np.zeros((n_conditions, n_conditions), np.intp)
    pairs[first, second] = pairs[second, first] = np.arange(len(first))
    return pairs


@_kept_if_small
def _cells_of_pair(n_conditions: int) -> tuple[np.ndarray, np.ndarray]:
    first, second = pair_indices(n_conditions)
    return first * n_conditions + second, second * n_conditions + first


def to_square(values: np.ndarray, n_conditions: int) -> np.ndarray:
    square = values.take(_pair_of_cell(n_conditions), -1, mode="clip")  # The default mode checks every index.
    np.einsum("...ii->...i", square)[...] = 0
    return square


def triangles(square: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The upper triangle (..., pair) of matrices, and the cells that mirror it."""
    n = square.shape[-1]
    flat, (upper, lower) = square.reshape(*square.shape[:-2], n * n), _cells_of_pair(n)
    return flat.take(upper, -1, mode="clip"), flat.take(lower, -1, mode="clip")
