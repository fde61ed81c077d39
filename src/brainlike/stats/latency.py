"""When a curve peaks and when it is halfway there, with intervals over participants."""

from math import ceil, floor

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import ndtri, stdtrit

from ..core.errors import InputError, check_count, warn
from ..core.limits import MOST_DRAWS
from ..core.threads import spread
from .bootstrap import draw_counts
from .time_courses import TimeResult, effects

LEAST_SUBJECTS = 5
NUMBERS = ("height", "peak", "peak_low", "peak_high", "half_peak", "half_peak_low", "half_peak_high")


class Latencies(TimeResult):
    """`data` holds each curve's `height`, `peak` and `half_peak`, their `_low` and `_high`, and a `note`."""

    @property
    def peak(self) -> xr.DataArray:
        return self.data["peak"]

    @property
    def half_peak(self) -> xr.DataArray:
        return self.data["half_peak"]

    def table(self) -> pd.DataFrame:
        """One row per curve. `note` explains every missing latency and every open interval."""
        if self.peak.dims:
            table = self.data.to_dataframe(self.peak.dims).reset_index()
        else:
            table = pd.DataFrame({name: [value.item()] for name, value in self.data.items()})
        return table.assign(covers=self.covers)

    def __repr__(self) -> str:
        return (
            f"Latencies (95% intervals; generalise to {self.covers})\n{self.table().drop(columns='covers')}"
        )


def latencies(
    scores: xr.DataArray,
    other: xr.DataArray | None = None,
    *,
    window: tuple[float, float] | None = None,
    chance: float = 0.0,
    n_boot: int = 2000,
    seed: int = 0,
) -> Latencies:
    """Latencies of the participants' mean of scores (subject, time, ...) above `chance`, or above `other`.

    The peak is the highest sample within `window`, ends included. The half-peak is where the curve
    last rises through half that height before it, interpolated; it may lie before the window. Each
    curve's 95% intervals come from resampling participants, and are not corrected for the other curves.
    """
    check_count("n_boot", n_boot, 100, MOST_DRAWS)
    check_count("seed", seed, 0)
    curves = effects(scores, other, chance, (*NUMBERS, "note", "covers"))
    labels = curves.coords.variables
    n, times = len(curves), labels["time"].values.astype(np.float64)
    if n < LEAST_SUBJECTS:
        raise InputError(f"Intervals for latencies need at least {LEAST_SUBJECTS} participants; got {n}.")
    inside = samples_in(window, times)
    # A plain bootstrap is too narrow in small samples: it has the variance of n, not n - 1, and
    # normal tails. So every draw moves from the mean as much further as a t interval is wider.
    widening = np.sqrt(n / (n - 1)) * stdtrit(n - 1, 0.975) / ndtri(0.975)
    moves = widening * (draw_counts(np.random.default_rng(seed), n_boot, n) - 1) / n
    values = curves.values.reshape(n, -1, len(times))
    numbers, notes = np.empty((values.shape[1], len(NUMBERS))), [""] * values.shape[1]

    def work(part: slice) -> None:
        for i in range(part.start, part.stop):
            mean = values[:, i].mean(0)
            numbers[i], notes[i] = describe_peak(mean, mean + moves @ values[:, i], times, inside)

    spread(work, len(numbers), 32 * n_boot * len(times))
    if len(lacking := np.flatnonzero(np.isnan(numbers).any(1))):
        first = notes[lacking[0]]
        warn(f"{len(lacking)} of {len(notes)} curves lack a latency; see `note`. The first: {first}")
    dims, shape = curves.dims[1:-1], curves.shape[1:-1]
    columns = dict(zip(NUMBERS, numbers.T, strict=True)) | {"note": np.array(notes)}
    variables = {
        name: xr.Variable(dims, column.reshape(shape), fastpath=True) for name, column in columns.items()
    }
    attrs = {"n_subjects": n, "n_boot": n_boot, "seed": seed, "window": times[inside][[0, -1]]}
    return Latencies(xr.Dataset(variables, {dim: labels[dim] for dim in dims} or None, attrs))


def samples_in(window: tuple[float, float] | None, times: np.ndarray) -> slice:
    try:
        start, stop = (-np.inf, np.inf) if window is None else map(float, window)
    except (TypeError, ValueError):
        raise InputError(f"window must be two times, (start, stop); got {window!r}.") from None
    slack = 1e-6 * np.ptp(times) / len(times)  # 3 x 0.1 s is in a window that ends at 0.3 s.
    inside = np.flatnonzero((times >= start - slack) & (times <= stop + slack))
    if len(inside) < 3:
        raise InputError(
            f"A peak needs at least 3 samples; got {len(inside)} in the window {(start, stop)}, "
            f"of times from {times[0]:g} to {times[-1]:g}."
        )
    return slice(inside[0], inside[-1] + 1)


def describe_peak(
    mean: np.ndarray, draws: np.ndarray, times: np.ndarray, inside: slice
) -> tuple[list[float], str]:
    """The `NUMBERS` of one curve, given draws (draw, time) of it, and what a reader must know about them."""
    height = mean[inside].max()
    if height <= 0:
        return [height] + [np.nan] * 6, "The mean is nowhere above zero, so it has no peak."
    peaks, halves = _locate(np.vstack([mean, draws]), times, inside)
    # A sample stands for all the times that are nearer to it than to its neighbours.
    borders = np.concatenate([times[:1], (times[1:] + times[:-1]) / 2, times[-1:]])
    peakless = np.isnan(halves[1:])
    peak_ends = _interval(borders[peaks[1:]], borders[peaks[1:] + 1], peakless)
    low, high = _interval(halves[1:], halves[1:], peakless)
    # Noise raises a maximum and adds crossings, so the estimate errs late, and its draws later still.
    # The interval therefore reaches back at least as far as it reaches forward.
    half = [halves[0], min(low, 2 * float(halves[0]) - high), high]
    notes = []
    if peaks[0] in (inside.start, inside.stop - 1):
        notes.append("The highest sample is at the edge of the window; the peak may lie beyond it.")
    if np.isinf(peak_ends[1]):
        notes.append("The intervals are open: too many resamples have no positive peak.")
    if np.isinf(half[0]):
        notes.append("The curve is above half its peak from the first sample on, so it has no half-peak.")
        half = [np.nan] * 3
    elif np.isinf(half[1]) and np.isfinite(half[2]):
        notes.append("The half-peak interval is open: too many resamples start above half their peak.")
    return [height, times[peaks[0]], *peak_ends, *half], " ".join(notes)


def _locate(curves: np.ndarray, times: np.ndarray, inside: slice) -> tuple[np.ndarray, np.ndarray]:
    """The peak's sample and the half-peak's time in each of curves (draw, time).

    The time is NaN without a positive peak, and -inf if the rise came before the first sample.
    """
    peaks = inside.start + curves[:, inside].argmax(1)
    levels = curves[np.arange(len(curves)), peaks] / 2
    lower = (curves <= levels[:, None]) & (np.arange(len(times)) < peaks[:, None])
    rising = np.flatnonzero(lower.any(1) & (levels > 0))
    last = len(times) - 1 - lower[rising, ::-1].argmax(1)
    before, after = curves[rising, last], curves[rising, last + 1]
    halves = np.where(levels > 0, -np.inf, np.nan)
    halves[rising] = times[last] + np.diff(times)[last] * (levels[rising] - before) / (after - before)
    return peaks, halves


def _interval(earliest: np.ndarray, latest: np.ndarray, unknown: np.ndarray) -> tuple[float, float]:
    """Percentiles of the draws. One without an answer counts against both ends."""
    lows, highs = np.sort(np.where(unknown, -np.inf, earliest)), np.sort(np.where(unknown, np.inf, latest))
    return float(lows[floor(0.025 * (len(lows) - 1))]), float(highs[ceil(0.975 * (len(highs) - 1))])
