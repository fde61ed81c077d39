"""The masking study's analysis as published, on simulated trials and layer scores.

`python benchmarks/bench_masking.py [RESAMPLES]` times the paper's full size, and gives its peak memory.
"""

import resource
import sys
import time
from itertools import product

import numpy as np
import pandas as pd
from scipy.optimize import nnls
from scipy.spatial.distance import pdist
from timing import Row, best_of

from brainlike.fit.experiment import Experiment, LayerScores
from brainlike.fit.layer_fits import fit_layers
from brainlike.stats.layer_tests import layer_tests

STATES = ("unmasked", "masked")
TIMES = np.arange(-26, 154) / 256


def simulate(n_subjects=59, n_seeds=10, n_channels=22, n_components=100):
    """Layers drift from one code of the cells to the next, and the brain shows a mixture of the codes."""
    rng = np.random.default_rng(0)
    rows = [(f"{c}-{o}-{b}", f"{c}-{o}", c, b) for c, o, b in product(range(5), range(24), range(4))]
    stimuli = pd.DataFrame(rows, columns=["image", "object", "category", "background"])
    cell = (4 * stimuli["category"] + stimuli["background"]).to_numpy()

    def noise(*shape):
        return rng.standard_normal(shape, np.float32)

    codes = [noise(20, 6)]
    for _ in range(34):
        codes.append(0.9 * codes[-1] + 0.44 * noise(20, 6))
    networks = []
    for depth, seed in product((4, 6, 10, 18, 34), range(n_seeds)):
        widths = [n_components] * depth + [5]
        layers = {
            f"layer {i}": codes[i][cell] @ noise(6, width) + 3 * noise(len(cell), width)
            for i, width in enumerate(widths)
        }
        networks.append(LayerScores(layers, f"ResNet-{depth}", depth, seed))
    early, late = (np.exp(-(((TIMES - peak) / 0.06) ** 2)).astype(np.float32) for peak in (0.1, 0.2))
    trials, tables = {}, {}
    for subject in range(n_subjects):
        state, image = np.divmod(rng.permutation(2 * len(cell)), len(cell))
        trials[subject] = 6 * noise(len(image), n_channels, len(TIMES))
        for code, course, gain in [
            (codes[2], early, np.ones(len(state))),
            (codes[12], late, 1 - 0.6 * state),
        ]:
            patterns = (code @ noise(6, n_channels))[cell[image]] * gain[:, None]
            trials[subject] += patterns.astype(np.float32)[..., None] * course
        tables[subject] = pd.DataFrame(
            {"image": stimuli["image"].values[image], "mask": np.array(STATES)[state]}
        )
    return {"stimuli": stimuli, "trials": trials, "networks": networks, "tables": tables, "times": TIMES}


def with_scipy(data, fit):
    """The first resample's R² (network, state, time, layer), from NumPy averages and a loop over SciPy."""
    stimuli, tested = data["stimuli"], fit["test_subject"].values[0]
    cell = (4 * stimuli["category"] + stimuli["background"]).to_numpy()
    test = fit["test_image"].values[0]

    def means(values, image, kept):
        return np.array([values[kept & (cell[image] == c)].mean(0, dtype=float) for c in range(20)])

    def brain(subject, side):
        table = data["tables"][subject]
        image = pd.Index(stimuli["image"]).get_indexer(table["image"])
        cells = [
            means(data["trials"][subject], image, side[image] & (table["mask"] == s).values) for s in STATES
        ]
        return [pdist(patterns, "correlation") for state in cells for patterns in state.transpose(2, 0, 1)]

    training = np.mean([brain(subject, ~test) for subject in np.flatnonzero(~tested)], 0)
    targets = np.array([brain(subject, test) for subject in np.flatnonzero(tested)]).swapaxes(0, 1)
    variation = targets.var(-1)
    r2 = np.full((len(data["networks"]), len(training), fit.sizes["layer"]), np.nan)
    for out, network in zip(r2, data["networks"], strict=True):
        x, new = (
            np.array([pdist(means(v, slice(None), side), "correlation") for v in network.layers.values()]).T
            for side in (~test, test)
        )
        x, new = x - x.mean(0), new - x.mean(0)
        for t, y in enumerate(training):
            offset = y.mean()
            weights = np.zeros((x.shape[1], x.shape[1]))
            for n in range(1, x.shape[1] + 1):
                weights[n - 1, :n] = nnls(x[:, :n], y - offset)[0]
            errors = (((weights @ new.T + offset)[:, None] - targets[t]) ** 2).mean(-1)
            out[t, : len(weights)] = (1 - errors / variation[t]).mean(1)
    return r2.reshape(fit["growing"].shape)


def rows():
    data = simulate()
    experiment = Experiment(**data)
    ours, fit = best_of(lambda: fit_layers(experiment, resamples=1), 3)
    theirs, r2 = best_of(lambda: with_scipy(data, fit), 1, warm_up=False)
    np.testing.assert_allclose(fit["growing"], r2, atol=1e-8)
    work = "Masking study as published, one resample: 59 participants, 50 networks, 2 x 180 samples"
    yield Row(work, "NumPy and a `scipy.optimize.nnls` loop", ours, theirs)


if __name__ == "__main__":
    data = simulate()
    start, cpu = time.perf_counter(), time.process_time()
    fit = fit_layers(Experiment(**data), resamples=int(sys.argv[1]) if sys.argv[1:] else 50)
    tests = layer_tests(fit)
    wall, cpu = time.perf_counter() - start, time.process_time() - cpu
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(f"{fit.attrs['resamples']} resamples and the tests: {wall:.1f} s ({cpu:.1f} s of CPU)")
    print(f"Peak memory, inputs included: {peak / 1e9:.2f} GB")
    print(*tests["onsets"]["statement"], sep="\n")
