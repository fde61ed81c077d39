"""How cluttered a picture is: contrast energy, spatial coherence and their Weibull counterparts."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf, nan, radians, tan

import numpy as np
from scipy.optimize import brentq

from ..core.errors import InputError
from .contrast import contrast_map
from .images import BACKGROUND, Picture, pixels, unit_range

# The model also names scales of 48 and 64 pixels, but gives them no threshold, so they never count.
_ENERGY_SIGMAS, _ENERGY_DEGREES = (24, 12, 6, 3), 1.5
_COHERENCE_SIGMAS, _COHERENCE_DEGREES = (32, 16, 8, 4), 5
_INTENSITY = (0.3, 0.58, 0.11)
_BINS = 1000


@dataclass(frozen=True)
class Complexity:
    """Where there is no contrast to pool, `ce` is 0 and the others are NaN."""

    ce: float
    """Contrast energy: the mean contrast within 1.5 degrees of the centre."""
    sc: float
    """Spatial coherence: mean over standard deviation within 5 degrees. Clutter raises it."""
    beta: float
    """The scale of a Weibull fit to the contrasts that give `ce`."""
    gamma: float
    """The shape of a Weibull fit to those that give `sc`."""


def image_complexity(image: Picture, *, pixel_mm: float = 0.35, distance_mm: float = 1000) -> Complexity:
    """Measure a file, a PIL image or an array, shown unscaled with pixels of `pixel_mm` at `distance_mm`.

    A grey picture is divided by its maximum, and gives the same values whether it is stored with one
    channel or three. Of a colour picture, the intensity plane is measured.
    """
    for name, value in (("pixel_mm", pixel_mm), ("distance_mm", distance_mm)):
        if not 0 < value < inf:
            raise InputError(f"{name} must be above 0; got {value!r}.")
    plane, distance = _intensity(pixels(image)), distance_mm / pixel_mm
    energy = _pool(plane, _ENERGY_SIGMAS, distance * tan(radians(_ENERGY_DEGREES)))
    coherence = _pool(plane, _COHERENCE_SIGMAS, distance * tan(radians(_COHERENCE_DEGREES)))
    sc = coherence.mean() / coherence.std(ddof=1) if np.ptp(coherence) else nan
    return Complexity(float(energy.mean()), float(sc), _weibull(energy)[0], _weibull(coherence)[1])


def _intensity(values: np.ndarray) -> np.ndarray:
    if values.ndim == 3:
        values = unit_range(values)
        if values.shape[2] == 4:
            alpha = values[..., 3:]
            values = alpha * values[..., :3] + (1 - alpha) * np.divide(BACKGROUND, 255)
        if (values != values[..., :1]).any():
            return values @ _INTENSITY
        values = values[..., 0]
    return values.astype(float, order="C") / (float(values.max()) or 1)


def _pool(plane: np.ndarray, sigmas: Sequence[int], radius: float) -> np.ndarray:
    """The contrasts within `radius` pixels of the centre."""
    y, x = (np.arange(side) - (side - 1) // 2 for side in plane.shape)
    rows, columns = (range(*np.flatnonzero(np.abs(axis) < radius)[[0, -1]] + (0, 1)) for axis in (y, x))
    return contrast_map(plane, sigmas, rows, columns)[y[rows, None] ** 2 + x[columns] ** 2 < radius**2]


def _weibull(values: np.ndarray) -> tuple[float, float]:
    """The most likely scale and shape, given a histogram of the values."""
    top = values.max()
    if np.ptp(values) <= 1e-9 * top:
        return nan, nan
    counts, edges = np.histogram(values, _BINS)
    shares, centres = counts / len(values), (edges[:-1] + edges[1:]) / 2
    logs = np.log(centres / centres[-1])  # At most 0, so that no power overflows.

    def slope(shape: float) -> float:
        weights = shares * np.exp(shape * logs)
        return 1 / shape + shares @ logs - weights @ logs / weights.sum()

    shape = float(np.exp(brentq(lambda log_shape: slope(np.exp(log_shape)), -10, 60)))
    return float(centres[-1] * (shares @ np.exp(shape * logs)) ** (1 / shape)), shape


def complexity_levels(ce: np.ndarray, sc: np.ndarray, count: int = 3) -> tuple[np.ndarray, np.ndarray]:
    """Each picture's score (the sum of its two z-scores), and its group among `count` equal ones."""
    score = sum((values - values.mean()) / (values.std() or 1) for values in (np.asarray(ce), np.asarray(sc)))
    ranks = np.argsort(np.argsort(score, kind="stable"))
    return np.asarray(score), (2 * ranks + 1) * count // (2 * len(ranks))
