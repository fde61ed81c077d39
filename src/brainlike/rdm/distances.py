"""From the inner products of patterns to their distances, with ties intact."""

from functools import lru_cache
from itertools import product

import numpy as np

from ..core.kernel import kernel, kernel_inner, kernel_inner_strict, kernel_summing
from ..core.small_products import DOUBLE_PANEL, six_rows
from .pairs import pair_count

# What inner products become: squared distances, 1 - cosine, or the same from small whole numbers.
SQUARED, ANGLES, WHOLE_ANGLES = range(3)
ALWAYS_SORTED = 5000  # pairs

# Inner products in float64 are good to well within this share of the patterns' squared lengths.
_ROUNDING = 2.0**-46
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
        _fill_block(
            matrix, 0, lengths, ANGLES if angular else SQUARED, scale, np.empty(len(lengths)), distances
        )
    _finish(out, squares, angular, scale)
    return out


def pattern_distances(
    left: np.ndarray, right: np.ndarray, *, angular: bool, scale: float, out: np.ndarray
) -> None:
    """`gram_distances` of the symmetric products left @ right.T (batch, n, channel), never held whole."""
    squares = unrestored_distances(left, right, ANGLES if angular else SQUARED, scale, out)
    _finish(out, squares, angular, scale)


def unrestored_distances(
    left: np.ndarray, right: np.ndarray, kind: int, scale: float, out: np.ndarray
) -> np.ndarray:
    """Fill `out` as `pattern_distances` does, but leave ties as they come. Returns the squared lengths."""
    # A few rows at a time stay in the cache, and most of the lower triangle is never computed.
    n_batches, n, n_channels = left.shape
    if n < 6 or n * n_channels <= _CACHED_VALUES:
        squares, n_panels = np.empty((n_batches, n)), -(-n // DOUBLE_PANEL)
        packed, room = (
            np.zeros((n_panels * (n >= 6), n_channels, DOUBLE_PANEL)),
            np.empty((7, n_panels * DOUBLE_PANEL)),
        )
        _multiply_in_panels(left, right, kind, scale, packed, room, squares, out)
        return squares
    squares, step = np.vecdot(left, right), 40 if n < 400 else 96
    terms, room = np.empty(n), np.empty(step * n)
    for batch, top in product(range(n_batches), range(0, n - 1, step)):
        rows = left[batch, top : top + step]
        block = np.matmul(
            rows, right[batch, top:].T, out=room[: len(rows) * (n - top)].reshape(len(rows), -1)
        )
        _fill_block(block, top, squares[batch], kind, scale, terms, out[batch])
    return squares


def _finish(distances: np.ndarray, squares: np.ndarray, angular: bool, scale: float) -> None:
    if angular:
        if np.count_nonzero(squares) < squares.size:
            distances[~squares.any(1)] = 0
        restore_ties(distances, np.ones(len(squares)))
    else:
        ordered = np.abs(squares)
        ordered.sort()  # np.median takes longer than a small RDM.
        restore_ties(distances, scale * ordered[:, squares.shape[1] // 2])


def restore_ties(distances: np.ndarray, typical: np.ndarray) -> None:
    """Merge, in place, distances (batch, pair) that only rounding at the `typical` size (batch,) parts."""
    if distances.shape[1] < ALWAYS_SORTED:
        ascending = distances.copy()
        ascending.sort()
        _merge_sorted(distances, ascending, typical)
        return
    # Sorting a large RDM costs more than computing it. Ties come from repeated patterns, which
    # show as a zero, or from discrete ones, which show in a sample.
    sample = np.sort(distances.take(_sample(distances.shape[1]), 1))
    close = np.diff(sample) <= _ROUNDING * (typical[:, None] + np.abs(sample[:, 1:]))
    for row in np.flatnonzero(close.any(1) | (distances == 0).any(1)):
        _merge_sorted(distances[row : row + 1], np.sort(distances[row : row + 1]), typical[row : row + 1])


def _merge_sorted(distances: np.ndarray, ascending: np.ndarray, typical: np.ndarray) -> None:
    table = np.empty((2, 0))
    while n_slots := _merge_ties(distances, ascending, typical, table):
        table = np.empty((2, n_slots))


@lru_cache(maxsize=16)
def _sample(n_pairs: int) -> np.ndarray:
    """Enough cells to meet about 32 ties, if each cell has one equal."""
    return np.sort(np.random.default_rng(0).choice(n_pairs, int(8 * np.sqrt(n_pairs)), replace=False))


@kernel_summing
def _multiply_in_panels(
    left: np.ndarray,
    right: np.ndarray,
    kind: int,
    scale: float,
    packed: np.ndarray,
    room: np.ndarray,
    squares: np.ndarray,
    out: np.ndarray,
) -> None:
    """`room` has six rows for products, and one for terms. Fewer than six patterns need no panels."""
    n_batches, n, n_channels = left.shape
    terms = room[6, :n]
    for batch in range(n_batches):
        for i in range(n):
            for j in range(i, n if n < 6 else i + 1):
                total = 0.0
                for k in range(n_channels):
                    total += left[batch, i, k] * right[batch, j, k]
                room[i % 6, j] = total
            squares[batch, i] = room[i % 6, i]
            for k in range(0 if n < 6 else n_channels):
                packed[i // DOUBLE_PANEL, k, i % DOUBLE_PANEL] = right[batch, i, k]
        _row_terms(squares[batch], kind, terms)
        for start in range(0, n - 1, 6):
            top = n - 6 if start > n - 6 >= 0 else start
            for panel in range(top // DOUBLE_PANEL, len(packed)):
                six_rows(left[batch, top:], packed[panel], room, panel * DOUBLE_PANEL)
            _fill_rows(room[: n if n < 6 else 6], top, 0, terms, kind, scale, out[batch])


@kernel
def _fill_block(
    block: np.ndarray,
    top: int,
    squares: np.ndarray,
    kind: int,
    scale: float,
    terms: np.ndarray,
    out: np.ndarray,
) -> None:
    """Distances from rows of a Gram matrix that begin on its diagonal, at `top`. `terms` is scratch."""
    _row_terms(squares, kind, terms)
    _fill_rows(block, top, top, terms, kind, scale, out)


@kernel_inner_strict
def _row_terms(squares: np.ndarray, kind: int, terms: np.ndarray) -> None:
    """What each pattern brings to its distances: its inverse length, or its squared length."""
    for i in range(len(squares)):
        terms[i] = squares[i] if kind != ANGLES else 1 / np.sqrt(squares[i]) if squares[i] > 0 else np.nan


@kernel_inner_strict
def _fill_rows(
    block: np.ndarray, top: int, left: int, terms: np.ndarray, kind: int, scale: float, out: np.ndarray
) -> None:
    """Distances from the part of a Gram matrix whose top left cell is (top, left)."""
    n = len(terms)
    for i in range(top, top + len(block)):
        products, own, others = block[i - top, i - left + 1 :], terms[i], terms[i + 1 :]
        row = out[i * (2 * n - i - 1) // 2 :]
        if kind == ANGLES:
            for j in range(len(others)):
                distance = 1 - products[j] * (own * others[j])
                row[j] = 0.0 if distance < _ROUNDING else distance
        elif kind == WHOLE_ANGLES:
            for j in range(len(others)):  # A ratio of exact numbers rounds alike wherever it is the same.
                cosine = np.sqrt(products[j] * products[j] / (own * others[j]))
                row[j] = 1 - cosine if products[j] > 0 else 1 + cosine
        else:
            for j in range(len(others)):
                lengths = own + others[j]
                distance = lengths - 2 * products[j]
                row[j] = 0.0 if abs(distance) < _ROUNDING * abs(lengths) else distance * scale


@kernel
def _merge_ties(distances: np.ndarray, ascending: np.ndarray, typical: np.ndarray, table: np.ndarray) -> int:
    """Returns 0, or the slots that `table` needs for a second call to finish the work."""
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
        if table.shape[1] < 1 << bits:
            return 1 << bits
        old, new = table[0, : 1 << bits], table[1]
        for k in range(len(old)):
            old[k] = np.nan
        # Each run of close values takes its lowest; measuring from there keeps runs from chaining.
        start = ordered[0]
        for k in range(len(lower)):
            value = higher[k]
            if value - start > _ROUNDING * (size + abs(value)):
                start = value
            elif value > lower[k]:
                slot = _slot(old, bits, value)
                old[slot], new[slot] = value, start
        for k in range(len(row)):
            slot = _slot(old, bits, row[k])
            if old[slot] == row[k]:
                row[k] = new[slot]
    return 0


@kernel_inner
def _slot(table: np.ndarray, bits: int, value: float) -> np.uint64:
    """Where a value is, or would go, in a table of 2**bits numbers whose free slots are NaN."""
    slot = (np.float64(value + 0.0).view(np.uint64) * _GOLDEN) >> np.uint64(64 - bits)
    while table[slot] != value and not np.isnan(table[slot]):
        slot = (slot + np.uint64(1)) & np.uint64(len(table) - 1)
    return slot
