"""Contrast energy and spatial coherence, step by step with SciPy's filters."""

import numpy as np
from scipy import ndimage, stats

THRESHOLDS = {
    1: 2.988732394e-2,
    2: 6.135612695e-3,
    4: 1.592291986e-3,
    8: 4.636504334e-4,
    16: 1.317722182e-4,
    32: 3.646727753e-5,
}


def smooth(plane, sigma):
    side = 3 * sigma
    taps = stats.norm.pdf(np.arange(side), (side - 1) / 2, sigma)
    for axis in (0, 1):
        plane = ndimage.correlate1d(plane, taps / taps.sum(), axis, mode="nearest", origin=side % 2 - 1)
    return plane


def contrast_map(plane, sigmas, flat_is_peak):
    found = np.zeros(plane.shape)
    for sigma in sigmas:
        x = np.arange(-3 * sigma, 3 * sigma + 1)
        taps = (x**2 / sigma**4 - 1 / sigma**2) * np.exp(-(x**2) / 2 / sigma**2)
        taps -= taps.mean()
        taps /= np.sum(x**2 * taps / 2)
        contrast = np.hypot(*(ndimage.correlate1d(plane, taps, axis, mode="nearest") for axis in (0, 1)))
        mean, peak = smooth(contrast, sigma), contrast.max()
        with np.errstate(invalid="ignore", divide="ignore"):
            variation = np.sqrt(np.maximum(smooth(contrast**2, sigma) - mean**2, 0)) / mean
            response = contrast * peak / (contrast + peak * variation)
        response[mean < 1e-13] = peak if flat_is_peak else 0
        excess = response - np.interp(sigma, list(THRESHOLDS), list(THRESHOLDS.values()))
        found = np.where(excess > 1e-7, excess, found)
    return found


def weibull(values):
    counts, edges = np.histogram(values, 1000)
    centres, shares = (edges[1:] + edges[:-1]) / 2, counts / counts.sum()
    low, high = 0.01, 20
    for _ in range(60):
        shape = (low + high) / 2
        powers = shares * centres**shape
        rising = 1 / shape + shares @ np.log(centres) > powers @ np.log(centres) / powers.sum()
        low, high = (shape, high) if rising else (low, shape)
    return powers.sum() ** (1 / shape), shape


def complexity(plane, pixel_mm=0.35, distance_mm=1000, flat_is_peak=False):
    """ce, sc, beta and gamma of a plane of values from 0 to 1."""
    y, x = np.indices(plane.shape) + 1
    centre = np.floor(np.array(plane.shape) / 2 + 0.5)
    degrees = np.degrees(np.arctan(pixel_mm * np.hypot(y - centre[0], x - centre[1]) / distance_mm))
    energy = contrast_map(plane, (24, 12, 6, 3), flat_is_peak)[degrees < 1.5]
    coherence = contrast_map(plane, (32, 16, 8, 4), flat_is_peak)[degrees < 5]
    return energy.mean(), coherence.mean() / coherence.std(ddof=1), weibull(energy)[0], weibull(coherence)[1]
