"""Correlation distances in a sphere that moves: its sums change only by the voxels that come and go."""

from typing import NamedTuple

import numpy as np

from ..core.kernel import kernel_inner, kernel_summing
from ..core.small_products import BLOCK_ROWS, DOUBLE_PANEL, six_rows
from .pairs import pair_count

# Running sums are good to well within this share of all the squares that have passed through them.
_ROUNDING = 2.0**-43
_MOST_STEPS = 64


class _Room(NamedTuple):
    """What a moving sphere keeps between steps, or needs for one."""

    last_in: np.ndarray  # the last sphere that held each voxel
    changed: np.ndarray  # the voxels that come, then those that go
    left: np.ndarray
    right: np.ndarray
    products: np.ndarray
    running: np.ndarray  # each pair's product
    sums: np.ndarray
    terms: np.ndarray


def by_voxel(means: np.ndarray) -> np.ndarray:
    """Means (condition, voxel) as `sliding_distances` takes them: (voxel, condition), padded with zeros."""
    width = -(-(len(means) + BLOCK_ROWS) // DOUBLE_PANEL) * DOUBLE_PANEL
    out = np.zeros((means.shape[1], width))
    np.subtract(means.T, means.mean(1), out=out[:, : len(means)])  # A large offset would cost digits.
    return out


def sliding_distances(patterns: np.ndarray, n: int, members: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Distances (sphere, pair) of `n` conditions, and how far rounding can have moved them (sphere,).

    `members` (sphere, step) holds each sphere's voxels, or -1. Ties are not restored, so the distances
    serve only where that margin shows them to be apart.
    """
    distances, margins = np.empty((len(members), pair_count(n))), np.empty(len(members))
    width, most = patterns.shape[1], members.shape[1]
    room = _Room(
        last_in=np.full(len(patterns), -2, np.int32),
        changed=np.empty(2 * most + 1, np.uint32),
        left=np.empty(width * most),
        right=np.empty(width * most),
        products=np.empty((BLOCK_ROWS, width)),
        running=np.empty(pair_count(n)),
        sums=np.empty((3, width)),
        terms=np.empty((2, width)),
    )
    _slide(patterns, n, members, room, distances, margins)
    return distances, margins


@kernel_summing
def _slide(
    patterns: np.ndarray, n: int, members: np.ndarray, room: _Room, out: np.ndarray, margins: np.ndarray
) -> None:
    width, most = patterns.shape[1], members.shape[1]
    n_panels = -(-n // DOUBLE_PANEL)
    last_in, changed, left, right, products, running, sums, terms = room
    steps = 0
    for sphere in range(len(members)):
        size = depth = 0
        for k in range(most):
            voxel = members[sphere, k]
            if voxel >= 0:
                changed[depth] = voxel
                depth += last_in[voxel] != sphere - 1
                last_in[voxel] = sphere
                size += 1
        n_new = depth
        for k in range(most if sphere else 0):
            voxel = members[sphere - 1, k]
            if voxel >= 0:
                changed[depth] = voxel
                depth += last_in[voxel] != sphere
        steps += 1
        if depth >= size or steps > _MOST_STEPS:
            depth = steps = 0
            for k in range(most):
                changed[depth] = members[sphere, k]
                depth += members[sphere, k] >= 0
            n_new = depth
            for pair in range(len(running)):
                running[pair] = 0
            for i in range(width):
                sums[0, i] = sums[1, i] = sums[2, i] = 0
        rows = left[: width * depth].reshape(width, depth)
        panels = right[: n_panels * depth * DOUBLE_PANEL].reshape(n_panels, depth, DOUBLE_PANEL)
        _lay_out(patterns, changed, n_new, rows, panels, sums)
        margins[sphere] = _ROUNDING * _standardise(sums, n, size, terms)
        _update(rows, panels, n, terms, products, running, out[sphere])


@kernel_inner
def _lay_out(
    patterns: np.ndarray,
    voxels: np.ndarray,
    n_new: int,
    rows: np.ndarray,
    panels: np.ndarray,
    sums: np.ndarray,
) -> None:
    """The two factors of the change in products; those who leave count against it.

    `sums` keeps each condition's values, its squares, and all squares that have come or gone.
    """
    width, depth = rows.shape
    for k in range(depth):
        pattern, sign = patterns[voxels[k]], 1.0 if k < n_new else -1.0
        total, squares, passed = sums[0], sums[1], sums[2]
        for i in range(width):
            value = pattern[i]
            total[i] += sign * value
            squares[i] += sign * value * value
            passed[i] += value * value
        for panel in range(len(panels)):
            for lane in range(DOUBLE_PANEL):
                panels[panel, k, lane] = sign * pattern[np.uint64(panel * DOUBLE_PANEL + lane)]
    for panel in range(width // DOUBLE_PANEL):
        for k in range(depth):
            pattern = patterns[voxels[k]]
            for lane in range(DOUBLE_PANEL):
                row = np.uint64(panel * DOUBLE_PANEL + lane)
                rows[row, k] = pattern[row]


@kernel_inner
def _standardise(sums: np.ndarray, n: int, size: int, terms: np.ndarray) -> float:
    """Fill each pattern's inverse length and scaled mean. Returns by how much that magnifies rounding."""
    worst, root = 0.0, 1 / np.sqrt(size)
    for i in range(n):
        mean = sums[0, i] * root
        square = sums[1, i] - mean * mean
        inverse = 1 / np.sqrt(square)
        terms[0, i], terms[1, i] = inverse, mean * inverse
        worst = max(worst, sums[2, i] * inverse * inverse if square > 0 else np.inf)
    return worst


@kernel_inner
def _update(
    rows: np.ndarray,
    panels: np.ndarray,
    n: int,
    terms: np.ndarray,
    products: np.ndarray,
    running: np.ndarray,
    out: np.ndarray,
) -> None:
    pair = 0
    for top in range(0, n - 1, BLOCK_ROWS):
        for panel in range((top + 1) // DOUBLE_PANEL, len(panels)):
            six_rows(rows[top:], panels[panel], products, panel * DOUBLE_PANEL)
        for i in range(top, min(top + BLOCK_ROWS, n - 1)):
            change, total, distances = products[i - top, i + 1 : n], running[pair:], out[pair:]
            inverse, mean, inverses, means = terms[0, i], terms[1, i], terms[0, i + 1 :], terms[1, i + 1 :]
            for j in range(len(change)):
                product = total[j] + change[j]
                total[j] = product
                distances[j] = 1 + mean * means[j] - product * inverse * inverses[j]
            pair += len(change)
