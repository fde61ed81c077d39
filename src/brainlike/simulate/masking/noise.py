"""Background EEG: 1/f in time, with unit variance below 30 Hz."""

import numpy as np
from scipy import fft

_KNEE, _LOW_PASS = 1.0, 30.0
"""Hz. The spectrum is flat below the knee."""
_KEPT_VARIANCE = 0.999


def _density(frequencies: np.ndarray) -> np.ndarray:
    return 1 / (frequencies + _KNEE) / np.log1p(_LOW_PASS / _KNEE)


def continuous_noise(sources: int, samples: int, rate: float, rng: np.random.Generator) -> np.ndarray:
    """(source, sample), independent between sources."""
    length = fft.next_fast_len(samples, real=True)
    gains = np.sqrt(_density(fft.rfftfreq(length, 1 / rate)) * rate * length / 4).astype(np.float32)
    spectrum = rng.standard_normal((sources, 2 * len(gains)), np.float32).view(np.complex64)
    return fft.irfft(spectrum * gains, length)[:, :samples]


def epoch_basis(times: np.ndarray, baseline: bool = True) -> np.ndarray:
    """(wave, time). Standard normal weights on the waves give that noise, low-passed, as an epoch."""
    step = 0.1
    frequencies = np.arange(step / 2, _LOW_PASS, step)
    turns = np.exp(2j * np.pi * frequencies[:, None] * times)
    if baseline:  # The 100 ms before the stimulus, whether or not they are among the times.
        turns -= np.exp(2j * np.pi * frequencies[:, None] * np.linspace(-0.1, 0, 26)).mean(1, keepdims=True)
    turns *= np.sqrt(_density(frequencies) * step)[:, None]
    variances, waves = np.linalg.eigh((turns.conj().T @ turns).real)
    kept = np.cumsum(variances) > (1 - _KEPT_VARIANCE) * variances.sum()
    waves = waves[:, kept] * np.sqrt(variances[kept])
    return (waves * np.sign(waves[-1])).T.astype(np.float32)


def epoch_noise(shape: tuple[int, ...], basis: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """(*shape, time)."""
    weights = rng.standard_normal((int(np.prod(shape)), len(basis)), np.float32)
    return (weights @ basis).reshape(*shape, -1)
