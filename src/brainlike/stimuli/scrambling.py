"""Textures that keep a scene's Fourier amplitudes and lose its content."""

from collections.abc import Collection

import numpy as np
from scipy import fft

from ..core.errors import InputError

MASK_CONTRAST = 56
"""A mask's standard deviation in grey levels: about 2% of its pixels reach black or white."""


def as_bytes(levels: np.ndarray) -> np.ndarray:
    return np.rint(np.clip(levels, 0, 255)).astype(np.uint8)


def phase_scramble(grey: np.ndarray, rng: np.random.Generator, mean: float | None = None) -> np.ndarray:
    """A (y, x) picture of levels from 0 to 255 with random phases, clipped to that range.

    Its amplitudes stay, and so does its mean unless another is given.
    """
    scrambled = _with_random_phases(fft.rfft2(grey.astype(float)), grey.shape, rng)
    return as_bytes(scrambled if mean is None else scrambled + mean - grey.mean())


def mask_patterns(
    scenes: Collection[np.ndarray], count: int, rng: np.random.Generator, grey: int = 128
) -> list[np.ndarray]:
    """Patterns with the scenes' mean amplitudes, so that none tells of one target, all of equal contrast."""
    if not any(np.ptp(scene) for scene in scenes):
        raise InputError("Masks are made from scenes, and none has any contrast.")
    shape = next(iter(scenes)).shape
    amplitudes = sum(np.abs(fft.rfft2(scene - scene.mean())) for scene in scenes)
    patterns = (_with_random_phases(np.asarray(amplitudes), shape, rng) for _ in range(count))
    return [as_bytes(grey + MASK_CONTRAST / pattern.std() * pattern) for pattern in patterns]


def _with_random_phases(spectrum: np.ndarray, shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    # The phases of real noise have the symmetry that keeps the result real.
    turns = fft.rfft2(rng.standard_normal(shape))
    turns[0, 0] = 1
    return fft.irfft2(spectrum * turns / np.abs(turns), shape)
