"""Ranks, and RDMs as vectors whose inner products are scores.

A pair's weight is its number of copies: one, none if it is missing, or what a bootstrap draw gave.
"""

import numpy as np

from ..core.kernel import kernel, kernel_inner, kernel_inner_strict, kernel_summing


def sort_rows(values: np.ndarray, order: np.ndarray, dense: np.ndarray) -> None:
    """Fill the ascending order and the dense ranks of values (row, pair). NaN comes last."""
    gaps = np.isnan(values)
    # NumPy's vectorised sort gives way to a slow one on meeting NaN.
    order[:] = np.argsort(np.where(gaps, np.inf, values) if gaps.any() else values)
    _dense_ranks(values, order, dense)


@kernel
def _dense_ranks(values: np.ndarray, order: np.ndarray, dense: np.ndarray) -> None:
    for row in range(len(values)):
        rank, previous = 0, values[row, order[row, 0]]
        for index in range(order.shape[1]):
            pair = order[row, index]
            rank += values[row, pair] != previous
            previous = values[row, pair]
            dense[row, pair] = rank


@kernel_inner_strict
def _centred_ranks(
    order: np.ndarray, dense: np.ndarray, weights: np.ndarray, total: int, out: np.ndarray
) -> None:
    """Mean ranks among `total` weighted pairs, less their average: a running sum in sorted order."""
    n_pairs = len(order)
    below = -total
    if dense[order[n_pairs - 1]] == n_pairs - 1:
        for index in range(n_pairs):
            pair = order[index]
            weight = weights[pair]
            out[pair] = 0.5 * (below + weight)
            below += 2 * weight
        return
    start = 0
    while start < n_pairs:
        end, tied, rank = start, 0, dense[order[start]]
        while end < n_pairs and dense[order[end]] == rank:
            tied += weights[order[end]]
            end += 1
        for k in range(start, end):
            out[order[k]] = 0.5 * (below + tied)
        below += 2 * tied
        start = end


@kernel_inner
def _moments(row: np.ndarray, centred: bool) -> tuple[float, float]:
    """What centring takes from a row whose weights are all one, and its squared length after that."""
    mean = length = 0.0
    if centred:
        origin = row[len(row) - 1]
        for k in range(len(row)):
            mean += row[k] - origin
        mean = origin + mean / len(row)
    for k in range(len(row)):
        length += (row[k] - mean) * (row[k] - mean)
    return mean, length


@kernel_summing
def cosines(
    left: np.ndarray,
    right: np.ndarray,
    centred: bool,
    start: int,
    stop: int,
    room: np.ndarray,
    out: np.ndarray,
) -> None:
    """Cosines (group, left, right) of unweighted rows (group, row, pair), with no copy made of them.

    It does the right rows from `start` to `stop`, counted through all groups. `room` (2, left) is
    scratch. A constant row scores 0, and one with a missing cell NaN.
    """
    _, n_left, n_right = out.shape
    group, b = start // n_right, start % n_right
    for place in range(start, stop):
        # The left rows go through the same steps as a right one, before the first of their group.
        for a in range(0 if b == 0 or place == start else n_left, n_left + 1):
            row = left[group, a] if a < n_left else right[group, b]
            mean, length = _moments(row, centred)
            same = 1
            while not centred and same < len(row) and row[same] == row[0]:  # Centred, it has no length.
                same += 1
            scale = 1 / np.sqrt(length) if length > 0 and same < len(row) else 0.0
            if a < n_left:
                room[0, a], room[1, a] = mean, scale
        for a in range(n_left):
            other, other_mean, product = left[group, a], room[0, a], 0.0
            for k in range(len(row)):
                product += (other[k] - other_mean) * (row[k] - mean)
            cosine = product * (room[1, a] * scale)
            out[group, a, b] = 1.0 if cosine > 1 else -1.0 if cosine < -1 else cosine
        b += 1
        if b == n_right:
            group, b = group + 1, 0


def embed(
    values: np.ndarray,
    order: np.ndarray,
    dense: np.ndarray,
    weights: np.ndarray,
    ranked: bool,
    centred: bool,
    width: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row of values (group, row, pair) times the roots of weights (draw, group, pair).

    The vectors (draw, group, row, width) hold only the pairs in use, then zeros, unless their width is
    that of all pairs. With them come their squared lengths, and what centring took from the values.
    """
    shape, n_pairs = (len(weights), *values.shape[:2]), values.shape[2]
    found = np.empty((*shape, width)), np.empty(shape), np.empty(shape)
    room = np.empty(n_pairs, np.uint32), np.empty(n_pairs), np.empty(n_pairs)
    _embed(values, order, dense, weights, ranked, centred and not ranked, *room, *found)
    return found


@kernel_summing
def _embed(
    values: np.ndarray,
    order: np.ndarray,
    dense: np.ndarray,
    weights: np.ndarray,
    ranked: bool,
    centred: bool,
    pairs: np.ndarray,
    roots: np.ndarray,
    ranks: np.ndarray,
    out: np.ndarray,
    lengths: np.ndarray,
    means: np.ndarray,
) -> None:
    n_draws, n_groups, n_rows, width = out.shape
    n_pairs = values.shape[2]
    for draw in range(n_draws):
        for group in range(n_groups):
            weight = weights[draw, group]
            total = ones = 0
            for pair in range(n_pairs):
                total += weight[pair]
                ones += weight[pair] == 1
            used = anchor = 0
            for pair in range(n_pairs if ones < n_pairs else 0):
                pairs[used], roots[used] = pair, np.sqrt(weight[pair])
                used += weight[pair] > 0 or width == n_pairs
                anchor = pair if weight[pair] else anchor
            for row in range(n_rows):
                vector = out[draw, group, row]
                if ranked:
                    _centred_ranks(order[group, row], dense[group, row], weight, total, ranks)
                source = ranks if ranked else values[group, row]
                if ones == n_pairs:
                    mean, length = _moments(source, centred)
                    for k in range(n_pairs):
                        vector[k] = source[k] - mean
                    lengths[draw, group, row], means[draw, group, row] = length, mean
                    continue
                for k in range(used):
                    vector[k] = source[pairs[k]]
                for k in range(used, width):
                    vector[k] = 0
                mean = 0.0
                if centred and total:
                    # Measured from one of its own values, a constant row centres to exactly zero.
                    origin = source[anchor]
                    for k in range(used):
                        mean += (vector[k] - origin) * roots[k] * roots[k] if roots[k] else 0.0
                    mean = origin + mean / total
                length = 0.0
                for k in range(used):
                    vector[k] = (vector[k] - mean) * roots[k] if roots[k] else 0.0
                    length += vector[k] * vector[k]
                lengths[draw, group, row], means[draw, group, row] = length, mean
