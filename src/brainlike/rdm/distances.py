"""From the inner products of patterns to their distances, with ties intact."""

from functools import lru_cache

import numpy as np

from ..core.kernel import kernel, kernel_inner, kernel_summing
from ..core.small_products import PANEL_BYTES, six_rows
from .pairs import pair_count

# Inner products in float64 are good to well within this share of the patterns' squared lengths.
_ROUNDING = 2.0**-46
_ALWAYS_SORTED = 5000  # pairs
_PANEL = PANEL_BYTES // 8
_CACHED_VALUES = 64_000  # Larger sets of patterns are left to BLAS.
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # 2**64 over the golden ratio, which scatters neighbouring keys.


def gram_distances(gram: np.ndarray, *, angular: bool, scale: float = 1.0) -> np.ndarray:
    """Condensed distances (batch, pair) from the upper triangles of float64 Gram matrices (batch, n, n).

    Angular distances are 1 - cosine. A pattern of length zero has no angle, so its cells are
    missing, unless all patterns are zero: that RDM is constant. Otherwise the distances are
    squared Euclidean, times `scale`.

    Distances that differ by rounding alone come out equal, since a split tie changes rank scores.
    """
    out = np.empty((len(gram), pair_count(gram.shape[-1])))
    squares = np.diagonal(gram, axis1=1, axis2=2).copy()
    for matrix, lengths, distances in zip(np.ascontiguousarray(gram), squares, out, strict=True):
        _fill_rows(matrix, 0, 0, _row_terms(lengths, angular), angular, scale, distances)
    _finish(out, squares, angular, scale)
    return out


def pattern_distances(
    left: np.ndarray, right: np.ndarray, *, angular: bool, scale: float, out: np.ndarray
) -> None:
    """`gram_distances` of the symmetric products left @ right.T (batch, n, channel), never held whole."""
    squares = np.empty(left.shape[:2])
    _multiply_in_panels(left, right, angular, scale, squares, out)
    _finish(out, squares, angular, scale)


def _finish(distances: np.ndarray, squares: np.ndarray, angular: bool, scale: float) -> None:
    if angular:
        distances[~squares.any(1)] = 0
        restore_ties(distances, np.ones(len(squares)))
    else:
        ordered, n = np.sort(np.abs(squares)), squares.shape[1]  # np.median takes longer than a small RDM.
        restore_ties(distances, scale * ((ordered[:, (n - 1) // 2] + ordered[:, n // 2]) / 2))


def restore_ties(distances: np.ndarray, typical: np.ndarray) -> None:
    """Merge, in place, distances (batch, pair) that only rounding at the `typical` size (batch,) parts."""
    if distances.shape[1] < _ALWAYS_SORTED:
        _merge_ties(distances, np.sort(distances), typical)
        return
    # Sorting a large RDM costs more than computing it. Ties come from repeated patterns, which
    # show as a zero, or from discrete ones, which show in a sample.
    sample = np.sort(distances.take(_sample(distances.shape[1]), 1))
    for row in np.flatnonzero(_may_tie(distances, sample, typical)):
        _merge_ties(distances[row : row + 1], np.sort(distances[row : row + 1]), typical[row : row + 1])


@lru_cache(maxsize=16)
def _sample(n_pairs: int) -> np.ndarray:
    """Enough cells to meet about 32 ties, if each cell has one equal."""
    return np.sort(np.random.default_rng(0).choice(n_pairs, int(8 * np.sqrt(n_pairs)), replace=False))


@kernel
def _may_tie(distances: np.ndarray, sample: np.ndarray, typical: np.ndarray) -> np.ndarray:
    found = np.empty(len(distances), np.bool_)
    for batch in range(len(distances)):
        row, lower, higher, signs = distances[batch], sample[batch, :-1], sample[batch, 1:], 0
        for k in range(len(row)):
            signs += row[k] == 0
        for k in range(len(lower)):
            signs += higher[k] - lower[k] <= _ROUNDING * (typical[batch] + abs(higher[k]))
        found[batch] = signs > 0
    return found


@kernel_summing
def _multiply_in_panels(
    left: np.ndarray, right: np.ndarray, angular: bool, scale: float, squares: np.ndarray, out: np.ndarray
) -> None:
    # A few rows at a time stay in the cache, and most of the lower triangle is never computed.
    n_batches, n, n_channels = left.shape
    small = n >= 6 and n * n_channels <= _CACHED_VALUES
    n_panels, step = -(-n // _PANEL), 6 if small else 40 if n < 400 else 96
    packed = np.zeros((n_panels if small else 0, n_channels, _PANEL))
    buffer = np.empty(step * n_panels * _PANEL)
    for batch in range(n_batches):
        for i in range(n):
            square = 0.0
            for k in range(n_channels):
                square += left[batch, i, k] * right[batch, i, k]
            squares[batch, i] = square
            for k in range(n_channels if small else 0):
                packed[i // _PANEL, k, i % _PANEL] = right[batch, i, k]
        terms = _row_terms(squares[batch], angular)
        for start in range(0, n - 1, step):
            if small:
                top, products = min(start, n - step), buffer.reshape(step, -1)
                _multiply_small(left[batch, top:], packed, top // _PANEL, products)
            else:
                top, rows = start, left[batch, start : start + step]
                products = buffer[: len(rows) * (n - start)].reshape(len(rows), n - start)
                np.dot(rows, right[batch, start:].T, products)
            _fill_rows(products, top, 0 if small else top, terms, angular, scale, out[batch])


@kernel_inner
def _multiply_small(rows: np.ndarray, packed: np.ndarray, first_panel: int, products: np.ndarray) -> None:
    for panel in range(first_panel, len(packed)):
        six_rows(rows, packed[panel], products, panel * _PANEL)


@kernel
def _row_terms(squares: np.ndarray, angular: bool) -> np.ndarray:
    """What each pattern brings to its distances: its inverse length, or its squared length."""
    terms = np.empty(len(squares))
    for i, square in enumerate(squares):
        terms[i] = square if not angular else 1 / np.sqrt(square) if square > 0 else np.nan
    return terms


@kernel
def _fill_rows(
    block: np.ndarray, top: int, left: int, terms: np.ndarray, angular: bool, scale: float, out: np.ndarray
) -> None:
    """Distances from the part of a Gram matrix whose top left cell is (top, left)."""
    n = len(terms)
    for i in range(top, top + len(block)):
        products, own, others = block[i - top, i - left + 1 :], terms[i], terms[i + 1 :]
        row = out[i * (2 * n - i - 1) // 2 :]
        if angular:
            for j in range(len(others)):
                distance = 1 - products[j] * (own * others[j])
                row[j] = 0.0 if distance < _ROUNDING else distance
        else:
            for j in range(len(others)):
                lengths = own + others[j]
                distance = lengths - 2 * products[j]
                row[j] = 0.0 if abs(distance) < _ROUNDING * abs(lengths) else distance * scale


@kernel
def _merge_ties(distances: np.ndarray, ascending: np.ndarray, typical: np.ndarray) -> None:
    for batch in range(len(distances)):
        row, ordered, size = distances[batch], ascending[batch], typical[batch]
        n_close = 0
        lower, higher = ordered[:-1], ordered[1:]
        for k in range(len(lower)):
            gap = higher[k] - lower[k]
            n_close += (gap > 0) & (gap <= _ROUNDING * (size + abs(higher[k])))
        if not n_close:
            continue
        # The values that change go in a hash table. It is mostly empty, so that look-ups are predictable.
        bits = 12
        while 1 << bits < 4 * n_close:
            bits += 1
        old, new = np.empty(1 << bits), np.empty(1 << bits)
        old[:] = np.nan
        # Each run of close values takes its lowest; measuring from there keeps runs from chaining.
        start = ordered[0]
        for k in range(len(lower)):
            value = higher[k]
            if value - start > _ROUNDING * (size + abs(value)):
                start = value
            elif value > lower[k]:
                slot = _slot(old, int(bits), value)
                old[slot], new[slot] = value, start
        for k in range(len(row)):
            slot = _slot(old, int(bits), row[k])
            if old[slot] == row[k]:
                row[k] = new[slot]


@kernel_inner
def _slot(table: np.ndarray, bits: int, value: float) -> np.uint64:
    """Where a value is, or would go, in a table of 2**bits numbers whose free slots are NaN."""
    slot = (np.float64(value + 0.0).view(np.uint64) * _GOLDEN) >> np.uint64(64 - bits)
    while table[slot] != value and not np.isnan(table[slot]):
        slot = (slot + np.uint64(1)) & np.uint64(len(table) - 1)
    return slot
