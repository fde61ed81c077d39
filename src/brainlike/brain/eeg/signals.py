"""Filtering, and cutting epochs."""

import mne
import numpy as np
from scipy import fft

from ...core.errors import InputError
from ...core.threads import spread
from .settings import WIDEST_BAND, Preprocessing

_SINC_REACH, _KAISER_BETA = 32, 10.0
_NOTCH_SHARE, _NOTCH_SLOPE_HZ = 1 / 200, 0.5


def band(rate: float, settings: Preprocessing) -> tuple[float | None, float | None]:
    """The filter's edges for a recording at `rate`. Taking fewer samples always brings a low-pass."""
    if settings.rate and settings.rate > rate * (1 + 1e-6):
        raise InputError(
            f"was sampled at {rate:g} Hz, below rate = {settings.rate:g}; lower that, or turn it off."
        )
    if max(settings.highpass or 0, settings.lowpass or 0) >= rate / 2:
        raise InputError(f"was sampled at {rate:g} Hz, so highpass and lowpass must be below {rate / 2:g}.")
    if settings.notch and not len(_mains(rate, settings.notch)):
        raise InputError(f"was sampled at {rate:g} Hz, too slowly for a notch at {settings.notch:g} Hz.")
    if not settings.lowpass and settings.rate and settings.rate < rate * (1 - 1e-6):
        return settings.highpass, WIDEST_BAND * settings.rate
    return settings.highpass, settings.lowpass


def filter_rows(rows: np.ndarray, rate: float, highpass: float | None, lowpass: float | None) -> None:
    """Apply MNE's default zero-phase FIR filter, with its padding, to (row, sample) in place."""
    if highpass or lowpass:
        _convolve(rows, mne.filter.create_filter(None, rate, highpass, lowpass, verbose="error"))


def notch_rows(rows: np.ndarray, rate: float, mains: float) -> None:
    """As `filter_rows`, with MNE's default notch at `mains` and at each of its harmonics."""
    centres = _mains(rate, mains)
    reach = centres * _NOTCH_SHARE / 2 + _NOTCH_SLOPE_HZ
    slopes = dict.fromkeys(("l_trans_bandwidth", "h_trans_bandwidth"), _NOTCH_SLOPE_HZ)
    _convolve(
        rows,
        mne.filter.create_filter(None, rate, centres + reach, centres - reach, **slopes, verbose="error"),
    )


def _mains(rate: float, mains: float) -> np.ndarray:
    """The harmonics whose notch fits below the Nyquist frequency."""
    centres = np.arange(mains, rate / 2, mains)
    return centres[centres * (1 + _NOTCH_SHARE / 2) + 2 * _NOTCH_SLOPE_HZ < rate / 2]


def _convolve(rows: np.ndarray, taps: np.ndarray) -> None:
    count, half = rows.shape[1], len(taps) // 2
    edge = min(half, count - 1)
    size = fft.next_fast_len(min(count + 2 * half, max(8 * len(taps), 1 << 14)), real=True)
    step = size - 2 * half
    blocks = -(-count // step)
    response = fft.rfft(taps, size).astype(np.result_type(rows.dtype, np.complex64))

    def work(part: slice) -> None:
        own = rows[part]
        padded = np.zeros((len(own), blocks * step + 2 * half), rows.dtype)
        padded[:, half : half + count] = own
        padded[:, half - edge : half] = 2 * own[:, :1] - own[:, edge:0:-1]
        padded[:, half + count : half + count + edge] = 2 * own[:, -1:] - own[:, -2 : -edge - 2 : -1]
        spectra = fft.rfft(np.lib.stride_tricks.sliding_window_view(padded, size, axis=1)[:, ::step])
        spectra *= response
        own[:] = fft.irfft(spectra, size)[..., 2 * half :].reshape(len(own), -1)[:, :count]

    spread(work, len(rows), 16 * blocks * size, least=-(-8 // blocks))  # SciPy transforms 8 blocks at once.


def epoch_times(window: list[float], rate: float) -> np.ndarray:
    """Whole steps from zero: from the last at or before the window's start, to the last within it."""
    first, last = np.floor(np.array(window) * rate + 1e-6).astype(int)
    return np.arange(first, last + 1) / rate


def cut(signal: np.ndarray, onsets: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """(trial, channel, time) from (channel, sample), at `offsets` samples from each onset.

    Every epoch is sampled from its own onset, so a lower rate adds no jitter. Offsets that fall between
    samples are interpolated with a windowed sinc.
    """
    taken, weights = np.rint(offsets).astype(int), None
    if np.abs(offsets - taken).max() > 1e-3:
        taken = np.arange(taken[0] - _SINC_REACH, taken[-1] + _SINC_REACH + 1)
        distance = taken[:, None] - offsets
        inside = np.clip(1 - (distance / _SINC_REACH) ** 2, 0, None)
        weights = np.sinc(distance) * np.i0(_KAISER_BETA * np.sqrt(inside)) * (inside > 0)
        weights = (weights / weights.sum(0)).astype(np.float32)
    samples = np.clip(onsets[:, None] + taken, 0, signal.shape[1] - 1)
    epochs = np.empty((len(onsets), len(signal), len(offsets)), np.float32)
    for channel, row in enumerate(signal):
        epochs[:, channel] = row[samples] if weights is None else row[samples] @ weights
    return epochs


def subtract_baseline(epochs: np.ndarray, times: np.ndarray, baseline: bool | list[float]) -> None:
    start, end = (times[0], 0.0) if isinstance(baseline, bool) else baseline
    inside = np.flatnonzero((times >= start - 1e-9) & (times <= end + 1e-9))
    step = times[1] - times[0]
    if len(inside) < 2 or start < times[0] - step or end > times[-1] + step:
        raise InputError(
            f"the baseline needs 2 samples within the epoch ({times[0]:.3f} to {times[-1]:.3f} s); "
            "move it, or turn it off."
        )
    epochs -= epochs[..., inside[0] : inside[-1] + 1].mean(-1, keepdims=True)
