"""Finding the eyes among independent components."""

from dataclasses import dataclass

import numpy as np

from ...core.errors import InputError
from ...core.threads import thread_limit
from .signals import filter_rows

_MOST_SAMPLES, _MOST_ITERATIONS, _TOLERANCE = 100_000, 200, 1e-4
_SAMPLES_PER_WEIGHT = 5
_BLOCK = 4096
# An outlier by MNE's rule must also resemble the EOG at all. Among few components none can be an outlier.
_OUTLIER_Z, _LEAST_R, _CERTAIN_R = 3.0, 0.2, 0.8
_EOG_BAND = (1.0, 10.0)


@dataclass(frozen=True)
class EyeRemoval:
    matrix: np.ndarray
    """(channel, channel)"""
    components: list[tuple[float, str]]
    """Of each one removed: its correlation with the lead that it resembles most, and that lead."""


def remove_eyes(
    eeg: np.ndarray, eog: np.ndarray, leads: list[str], rate: float, count: int, seed: int
) -> EyeRemoval:
    """From high-passed (channel, sample). What lies outside the first `count` principal components stays."""
    if eeg.shape[1] < _SAMPLES_PER_WEIGHT * min(count, len(eeg)) ** 2:
        raise InputError("is too short for ICA; lower ica_components, or turn ica off.")
    with thread_limit(1):  # The iteration amplifies rounding, which must not depend on the cores.
        fitted = eeg[:, :: -(-eeg.shape[1] // _MOST_SAMPLES)].astype(np.float64)
        fitted -= fitted.mean(1, keepdims=True)
        variances, axes = np.linalg.eigh(fitted @ fitted.T / fitted.shape[1])
        count = min(count, int(np.sum(variances > 1e-9 * variances[-1])))  # A reference costs one dimension.
        deviations, axes = np.sqrt(variances[-count:]), axes[:, -count:]
        rotation = _fast_ica(((axes / deviations).T @ fitted).astype(np.float32), seed)
    unmixing, mixing = rotation @ (axes / deviations).T, (axes * deviations) @ rotation.T

    courses = np.vstack([unmixing.astype(np.float32) @ eeg, eog / eog.std(1, keepdims=True)])
    filter_rows(courses, rate, *_EOG_BAND)
    likeness = np.abs(np.corrcoef(courses)[count:, :count])
    is_eye = np.array([(_outliers(r) & (r > _LEAST_R)) | (r > _CERTAIN_R) for r in likeness]).any(0)
    components = [(float(r.max()), leads[r.argmax()]) for r in likeness.T[is_eye]]
    return EyeRemoval(
        np.eye(len(eeg)) - mixing[:, is_eye] @ unmixing[is_eye], sorted(components, reverse=True)
    )


def _fast_ica(white: np.ndarray, seed: int) -> np.ndarray:
    """The rotation of symmetric FastICA with the log-cosh contrast (Hyvärinen 1999).

    It works in float32, on blocks that stay in the processor's cache.
    """
    count, n_samples = white.shape
    blocks = [np.ascontiguousarray(white[:, start : start + _BLOCK]) for start in range(0, n_samples, _BLOCK)]
    rotation = _orthogonal(np.random.default_rng(seed).standard_normal((count, count)))
    for _ in range(_MOST_ITERATIONS):
        moments, squares, single = np.zeros((count, count)), np.zeros(count), rotation.astype(np.float32)
        for block in blocks:
            squashed = single @ block
            np.tanh(squashed, out=squashed)
            moments += squashed @ block.T
            squares += np.vecdot(squashed, squashed)
        previous, rotation = rotation, _orthogonal(moments - (n_samples - squares)[:, None] * rotation)
        if 1 - np.abs(np.vecdot(previous, rotation)).min() < _TOLERANCE:
            break
    # Gaussian components have no best rotation, so they may never settle. Those of the eyes settle first.
    return rotation


def _orthogonal(matrix: np.ndarray) -> np.ndarray:
    left, _, right = np.linalg.svd(matrix)
    return left @ right


def _outliers(values: np.ndarray) -> np.ndarray:
    found = np.zeros(len(values), bool)
    for _ in range(2):  # Blinks would hide the smaller movements from a single pass.
        found |= values - values[~found].mean() > _OUTLIER_Z * values[~found].std()
    return found
