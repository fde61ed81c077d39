"""From the inner products of patterns to their distances, with ties intact."""

import numpy as np

from ..core.kernel import kernel
from .pairs import pair_count

# Inner products in float64 are good to well within this share of the patterns' squared lengths.
_ROUNDING = 2.0**-46


def gram_distances(
    gram: np.ndarray, *, angular: bool, scale: float = 1.0, out: np.ndarray | None = None
) -> np.ndarray:
    """Condensed distances (batch, pair) from symmetric float64 Gram matrices (batch, n, n).

    Angular distances are 1 - cosine. A pattern of length zero has no angle, so its cells are
    missing, unless all patterns are zero: that RDM is constant. Otherwise the distances are
    squared Euclidean, times `scale`.

    Distances that differ by rounding alone come out equal, since a split tie changes rank scores.
    """
    if out is None:
        out = np.empty((len(gram), pair_count(gram.shape[-1])))
    if angular:
        _angular(gram, out)
        typical = np.ones(len(gram))
    else:
        _squared(gram, scale, out)
        typical = scale * np.median(np.abs(np.diagonal(gram, axis1=1, axis2=2)), axis=1)
    restore_ties(out, typical)
    return out


def restore_ties(distances: np.ndarray, typical: np.ndarray) -> None:
    """Merge, in place, distances (batch, pair) that only rounding at the `typical` size (batch,) parts."""
    _merge_ties(distances, np.sort(distances), typical)


@kernel
def _angular(gram: np.ndarray, out: np.ndarray) -> None:
    n = gram.shape[1]
    inverse_length = np.empty(n)
    for batch in range(len(gram)):
        any_length = False
        for i in range(n):
            square = gram[batch, i, i]
            inverse_length[i] = 1 / np.sqrt(square) if square > 0 else np.nan
            any_length |= square > 0
        start = 0
        for i in range(n - 1):
            products, others = gram[batch, i, i + 1 :], inverse_length[i + 1 :]
            row, own = out[batch, start : start + n - 1 - i], inverse_length[i]
            for j in range(len(row)):
                distance = 1 - products[j] * (own * others[j])
                row[j] = 0.0 if distance < _ROUNDING or not any_length else distance
            start += len(row)


@kernel
def _squared(gram: np.ndarray, scale: float, out: np.ndarray) -> None:
    n = gram.shape[1]
    squares = np.empty(n)
    for batch in range(len(gram)):
        for i in range(n):
            squares[i] = gram[batch, i, i]
        start = 0
        for i in range(n - 1):
            products, others = gram[batch, i, i + 1 :], squares[i + 1 :]
            row, own = out[batch, start : start + n - 1 - i], squares[i]
            for j in range(len(row)):
                lengths = own + others[j]
                distance = lengths - 2 * products[j]
                row[j] = 0.0 if abs(distance) < _ROUNDING * abs(lengths) else distance * scale
            start += len(row)


@kernel
def _merge_ties(distances: np.ndarray, ascending: np.ndarray, typical: np.ndarray) -> None:
    for batch in range(len(distances)):
        row, ordered, size = distances[batch], ascending[batch], typical[batch]
        split = False
        lower, higher = ordered[:-1], ordered[1:]
        for k in range(len(lower)):
            gap = higher[k] - lower[k]
            split |= (gap > 0) & (gap <= _ROUNDING * (size + abs(higher[k])))
        if not split:
            continue
        # Each run of close values takes its lowest; measuring from there keeps runs from chaining.
        starts = np.empty(len(ordered))
        count = 0
        for value in ordered:
            if count == 0 or value - starts[count - 1] > _ROUNDING * (size + abs(value)):
                starts[count] = value
                count += 1
        for k in range(len(row)):
            low, high = 0, count
            while high - low > 1:
                middle = (low + high) // 2
                if starts[middle] <= row[k]:
                    low = middle
                else:
                    high = middle
            if not np.isnan(row[k]):
                row[k] = starts[low]
