"""Local contrast at the finest reliable scale: the LGN model of Groen et al. (2013)."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

# The least contrast that counts as reliable in the intensity plane, by sigma in pixels.
_SIGMAS = (1, 2, 4, 8, 16, 32)
_THRESHOLDS = (2.988732394e-2, 6.135612695e-3, 1.592291986e-3, 4.636504334e-4, 1.317722182e-4, 3.646727753e-5)
_MARGIN = 1e-7
# In a flat region the filters leave only rounding, which the normalisation would blow up to full contrast.
_ROUNDING = 1e-13
_BLOCK = 32

Blocks = tuple[tuple[slice, slice, np.ndarray], ...]


def contrast_map(plane: np.ndarray, sigmas: Sequence[int], rows: range, columns: range) -> np.ndarray:
    """The map of a (y, x) plane of values from 0 to 1, within `rows` and `columns`."""
    height, width = plane.shape
    inside = slice(rows.start, rows.stop), slice(columns.start, columns.stop)
    found = np.zeros((len(rows), len(columns)))
    for sigma in sorted(sigmas, reverse=True):
        power = np.square(_down(plane, _blocks("curvature", sigma, height, range(height))))
        power += np.square(_across(plane, _blocks("curvature", sigma, width, range(width))))
        power[power < _ROUNDING**2] = 0
        contrast = np.sqrt(power)
        down, across = _blocks("window", sigma, height, rows), _blocks("window", sigma, width, columns)
        mean = _across(_down(contrast, down), across)
        deviation = np.sqrt(np.maximum(_across(_down(power, down), across) - mean**2, 0))
        tiny, peak, own = np.finfo(float).tiny, contrast.max(), contrast[inside]
        excess = own * peak / (own + peak * deviation / (mean + tiny) + tiny)
        excess -= np.interp(sigma, _SIGMAS, _THRESHOLDS)
        np.copyto(found, excess, where=excess > _MARGIN)
    return found


def _curvature(sigma: int) -> tuple[np.ndarray, np.ndarray]:
    x = np.arange(-3 * sigma, 3 * sigma + 1)
    taps = (x**2 / sigma**4 - 1 / sigma**2) * np.exp(-(x**2) / (2 * sigma**2))
    taps -= taps.mean()
    return x, taps / (x**2 @ taps / 2)


def _window(sigma: int) -> tuple[np.ndarray, np.ndarray]:
    side = 3 * sigma
    taps = np.exp(-((np.arange(side) - (side - 1) / 2) ** 2) / (2 * sigma**2))
    return np.arange(side) - (side - 1) // 2, taps / taps.sum()  # An even window sits as in MATLAB.


@lru_cache(maxsize=64)
def _blocks(kind: str, sigma: int, length: int, wanted: range) -> Blocks:
    """A filter that repeats edge pixels, as dense blocks of its band matrix: (outputs, inputs, weights)."""
    offsets, taps = {"curvature": _curvature, "window": _window}[kind](sigma)
    blocks = []
    for start in range(0, len(wanted), _BLOCK):
        sources = np.clip(np.array(wanted[start : start + _BLOCK])[:, None] + offsets, 0, length - 1)
        first, stop = sources.min(), sources.max() + 1
        weights = np.array([np.bincount(row - first, taps, stop - first) for row in sources])
        blocks.append((slice(start, start + len(sources)), slice(first, stop), weights))
    return tuple(blocks)


def _down(plane: np.ndarray, blocks: Blocks) -> np.ndarray:
    filtered = np.empty((blocks[-1][0].stop, plane.shape[1]))
    for outputs, inputs, weights in blocks:
        np.matmul(weights, plane[inputs], out=filtered[outputs])
    return filtered


def _across(plane: np.ndarray, blocks: Blocks) -> np.ndarray:
    filtered = np.empty((plane.shape[0], blocks[-1][0].stop))
    for outputs, inputs, weights in blocks:
        np.matmul(plane[:, inputs], weights.T, out=filtered[:, outputs])
    return filtered
