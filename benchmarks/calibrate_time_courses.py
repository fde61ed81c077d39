"""False positives, coverage and power of the analyses over time, on simulated scores."""

import numpy as np
import xarray as xr
from scipy.ndimage import gaussian_filter1d
from scipy.optimize import brentq

from brainlike.stats.clusters import cluster_test
from brainlike.stats.latency import latencies

TIMES = np.arange(-100, 400, 4.0)
PEAK, RISE, FALL = 121.0, 25.0, 60.0
EFFECT = 1.5  # For power: the peak, in SDs of the noise in what is tested.


def response(times):
    """A fast rise and a slow fall, whose peak lies between two samples."""
    return np.exp(-0.5 * ((times - PEAK) / np.where(times < PEAK, RISE, FALL)) ** 2)


HALF_PEAK = brentq(lambda time: response(time) - 0.5, 0, PEAK)


def simulate(rng, n_subjects, height=0.0):
    """Smooth noise of about unit SD around a response. The sizes of both differ between participants."""
    smooth = gaussian_filter1d(rng.normal(size=(n_subjects, len(TIMES))), 3, mode="wrap") * np.sqrt(
        6 * np.pi**0.5
    )
    noise = 0.9 * smooth + 0.3 * rng.normal(size=smooth.shape) + 0.3 * rng.normal(size=(n_subjects, 1))
    sizes, gains = rng.lognormal(0, 0.25, (n_subjects, 1)), rng.normal(1, 0.3, (n_subjects, 1))
    return xr.DataArray(
        sizes * noise + height * gains * response(TIMES), {"time": TIMES}, ("subject", "time")
    )


def rejections(n, n_subjects, tfce, paired, height):
    """The share of studies with a significant sample: anywhere, or at the peak if there is an effect."""
    rng, count = np.random.default_rng([n_subjects, paired]), 0
    for seed in range(n):
        scores, other = simulate(rng, n_subjects, height), None
        if paired:
            shared = simulate(rng, n_subjects, 2)
            scores, other = shared + scores, shared + simulate(rng, n_subjects)
        p = cluster_test(scores, other, tfce=tfce, n_permutations=1000, seed=seed).p
        count += float(p.sel(time=PEAK, method="nearest") if height else p.min()) <= 0.05
    return count / n


def intervals(n, n_subjects, height):
    """The coverage and the median width of the half-peak's interval, then of the peak's."""
    rng = np.random.default_rng(n_subjects)
    found = [latencies(simulate(rng, n_subjects, height), n_boot=1000, seed=seed).data for seed in range(n)]
    for name, truth in (("half_peak", HALF_PEAK), ("peak", PEAK)):
        low, high = np.array([[one[f"{name}_low"], one[f"{name}_high"]] for one in found]).T
        yield float(np.mean((low <= truth) & (truth <= high))), float(np.nanmedian(high - low))


def rows(n=2000):
    """(test, measure, value, bound): false positives are at most their bound, the others at least."""
    for n_subjects in (12, 20):
        for tfce in (False, True):
            for paired in (False, True):
                name = f"{'TFCE' if tfce else 'Cluster mass'}, {'paired' if paired else 'one-sample'}"
                name += f", {n_subjects} participants"
                yield name, "false positives", rejections(n, n_subjects, tfce, paired, 0), 0.07
                yield (
                    name,
                    "power",
                    rejections(max(n // 4, 1), n_subjects, tfce, paired, EFFECT * (2**0.5 if paired else 1)),
                    0.8,
                )
    for n_subjects in (5, 12, 20):
        for height in (2, 8):
            half, peak = intervals(n, n_subjects, height)
            setting = f"{n_subjects} participants, peak of {height} SD"
            yield f"Half-peak latency, {setting} (median width {half[1]:.0f} ms)", "coverage", half[0], 0.92
            yield f"Peak latency, {setting} (median width {peak[1]:.0f} ms)", "coverage", peak[0], 0.92


if __name__ == "__main__":
    for name, measure, value, bound in rows():
        print(f"| {name} | {measure} | {value:.1%} | {bound:.0%} |", flush=True)
