"""Non-negative fits beside a loop over scipy.optimize.nnls, and what they mean for each paper's analysis.

SciPy's times for leave-two-out are scaled up from every 12th fold.
"""

from functools import cache

import numpy as np
from scipy.optimize import nnls
from scipy.spatial.distance import pdist
from timing import Row, best_of, duration, real_data

import brainlike as bl

BASELINE = "`scipy.optimize.nnls` loop"
N_SCENES, N_COMPONENTS = 24, 1024


def layered(n_layers, n_targets, n_conditions=20):
    """Layers that each drift from the last, and noisy targets that lean on a few of them."""
    rng = np.random.default_rng(0)
    features = np.cumsum(rng.normal(size=(n_layers, n_conditions, 100)), 0)
    x = np.array([pdist(layer, "correlation") for layer in features])
    y = rng.dirichlet(np.full(n_layers, 0.2), n_targets) @ x + 0.1 * rng.normal(size=(n_targets, x.shape[1]))
    return bl.RDMs(x, range(n_conditions), ["layer"]), bl.RDMs(y, range(n_conditions), ["time"])


def growing(n_layers=36, n_targets=2000, n_conditions=20, target=40):
    models, brain = layered(n_layers, n_targets, n_conditions)

    def loop():
        x, y = (side.values - side.values.mean(1, keepdims=True) for side in (models, brain))
        weights = np.zeros((n_targets, n_layers, n_layers))
        for n in range(1, n_layers + 1):
            design = np.ascontiguousarray(x[:n].T)
            weights[:, n - 1, :n] = [nnls(design, row)[0] for row in y]
        return weights

    theirs, expected = best_of(loop, 2, warm_up=False)
    ours, fit = best_of(lambda: bl.fit_weights(models, brain, cumulative=True), 10)
    np.testing.assert_allclose(fit["weights"], expected, atol=1e-8)
    work = f"NNLS on growing sets of {n_layers} layers, {n_targets} targets of {n_conditions} conditions"
    return Row(work, BASELINE, ours, theirs, target)


@cache
def real_components():
    """ResNet-18's layer3 for the occlusion study's scenes, on the principal components of other scenes."""
    reference = sorted(real_data("scenes15").glob("train/*/*"))[::2]
    options = {"layers": "layer3", "components": N_COMPONENTS, "reference": reference}
    return bl.network_features("resnet18.a1_in1k", real_data("occluded-scenes"), **options)["layer3"].values


def crossnobis_rdms(features, n):
    """Simulated voxels that carry the leading components, in two noisy runs."""
    rng = np.random.default_rng(0)
    signal = features[:, :20] @ rng.normal(size=(20, 100))
    trials = np.tile(signal / signal.std(), (2, 1))[..., None] + 2 * rng.normal(size=(2 * N_SCENES, 100, n))
    labels, runs = np.tile(range(N_SCENES), 2), np.repeat([0, 1], N_SCENES)
    return bl.compute_rdms(
        trials, labels, metric="crossnobis", runs=runs, residuals=rng.normal(size=(500, 100))
    )


def left_out(name, features, brain, target=40):
    models = bl.component_rdms(features, range(N_SCENES))
    x, (first, second) = np.ascontiguousarray(models.values.T), np.triu_indices(N_SCENES, 1)
    pairs = np.arange(0, len(x), 12)

    def predict(y, pair):
        held = first[pair], second[pair]
        kept = ~np.isin(first, held) & ~np.isin(second, held)
        return x[pair] @ nnls(x[kept], y[kept], maxiter=100_000)[0]

    theirs, expected = best_of(
        lambda: [[predict(y, p) for p in pairs] for y in brain.values], 1, warm_up=False
    )
    ours, result = best_of(lambda: bl.predict_left_out(models, brain), 3)
    np.testing.assert_allclose(result.values[:, pairs], expected, atol=1e-8 * brain.values.std())
    work, baseline = f"Leave-two-out NNLS, 231 x 1,024: {name}", f"{BASELINE}, scaled up from every 12th fold"
    return Row(work, baseline, ours, theirs * len(x) / len(pairs), target)


def rows():
    yield growing()
    yield growing(5, 360, target=None)
    yield growing(19, 60, 92, target=None)
    # 10 seeds of each depth, 50 resamples; each call fits 180 samples in both mask states.
    calls = [layered(n_layers, 360) for n_layers in (5, 7, 11, 19, 35)]
    seconds, _ = best_of(lambda: [bl.fit_weights(*call, cumulative=True) for call in calls])
    yield f"| The masking study's 13.9 million fits, projected | | {duration(seconds * 500)} | | | |"

    rng = np.random.default_rng(0)
    features = {"random components": rng.normal(size=(N_SCENES, N_COMPONENTS))}
    if real_data("scenes15"):
        features["real components"] = real_components()
    for name, values in features.items():
        row = left_out(f"{name}, 4 crossnobis RDMs", values, crossnobis_rdms(values, 4))
        yield row
        hours = 18 * 4 * 20 * 70 * row.ours_s / 4 / 3600  # participants, regions, layers, splits
        yield f"| The occlusion study's 27.8 million fits, projected from that | | {hours:.1f} h | | | |"
        noise = bl.RDMs(rng.normal(size=(4, 276)), range(N_SCENES), ["subject"])
        yield left_out(f"{name}, 4 RDMs of pure noise", values, noise)
        distances = bl.compute_rdms(rng.normal(size=(N_SCENES, 30, 2)), range(N_SCENES))
        yield left_out(f"{name}, 2 correlation RDMs", values, distances)
