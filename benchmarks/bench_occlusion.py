"""The occlusion study's analysis beside a plain SciPy loop, and the whole study's time, projected.

The loop is timed on 4 of the 70 splits' RDMs, and on every 12th fold of those splits, then scaled up.
Voxels are simulated, with noise that gives the ceilings of the paper's visible and occluded regions.
"""

import time
from itertools import combinations

import numpy as np
import xarray as xr
from bench_fits import N_COMPONENTS, N_SCENES, real_components
from scipy.linalg import solve
from scipy.optimize import nnls
from scipy.stats import kendalltau
from timing import Row, best_of, duration, real_data

import brainlike as bl

N_RUNS, N_TIMES, N_VOXELS, DOF = 8, 600, 300, 565
SWEEP = [2**power for power in range(3, 11)]
NOISE = {"visible": 3.1, "occluded": 5.5}
SCENES = [str(scene) for scene in range(N_SCENES)]


def layer_scores():
    if real_data("scenes15"):
        return real_components()
    return (
        np.random.default_rng(0).normal(size=(N_SCENES, N_COMPONENTS)) / np.arange(1, N_COMPONENTS + 1) ** 0.4
    )


def participant(features, noise, seed):
    """Betas and residuals. Half of the signal is the layer's, and half a geometry that it lacks."""
    other = np.random.default_rng(0).normal(size=(N_SCENES, 6))
    rng = np.random.default_rng([1, seed])
    parts = [
        part @ rng.normal(size=(part.shape[1], N_VOXELS)) for part in (features - features.mean(0), other)
    ]
    mixing = np.eye(N_VOXELS) + 0.5 * np.eye(N_VOXELS, k=1)
    betas = (
        sum(part / part.std() for part in parts) + noise * rng.normal(size=(N_RUNS, *parts[0].shape)) @ mixing
    )
    return betas, rng.normal(size=(N_RUNS, N_TIMES, N_VOXELS)) @ mixing


def plain_ldc(betas, residuals, runs):
    noise = np.concatenate(residuals[runs])
    n, dof = len(noise), DOF * len(runs)
    scale = np.sqrt(np.square(noise).sum(0) / dof)
    standard, off = noise / scale, ~np.eye(N_VOXELS, dtype=bool)
    product, fourth = standard.T @ standard, np.square(standard).T @ np.square(standard)
    shrinkage = np.clip(n / dof**2 * (dof * fourth[off].sum() / np.square(product[off]).sum() - 1), 0, 1)
    correlation = np.where(off, (1 - shrinkage) * product / dof, 1)
    first, second = np.triu_indices(N_SCENES, 1)
    a, b = (betas[quarter].mean(0) / scale for quarter in (runs[:2], runs[2:]))
    b = solve(correlation, b.T, assume_a="pos").T
    return np.mean((a[first] - a[second]) * (b[first] - b[second]), 1)


def scipy_seconds(features, betas, residuals, halves):
    """The loop's time for all splits, after checking that it agrees. It too computes each half once."""
    models = bl.component_rdms(features, SCENES)
    x, (first, second) = np.ascontiguousarray(models.values.T), np.triu_indices(N_SCENES, 1)
    splits, pairs, seconds = list(combinations(range(N_RUNS), 4)), np.arange(0, len(x), 12), []
    for index in range(0, len(splits), 18):
        start = time.perf_counter()
        y = plain_ldc(betas, residuals, list(splits[index]))
        kendalltau(y, x[:, 0])
        middle, predicted = time.perf_counter(), []
        for pair in pairs:
            held = first[pair], second[pair]
            kept = ~np.isin(first, held) & ~np.isin(second, held)
            predicted.append(x[pair] @ nnls(x[kept], y[kept], maxiter=100_000)[0])
        seconds.append(middle - start + (time.perf_counter() - middle) * len(x) / len(pairs))
        ours = bl.predict_left_out(models, halves.sel(half="train", split=halves.coords["split"][index]))
        np.testing.assert_allclose(ours.values[pairs], predicted, atol=1e-8 * y.std())
    return np.mean(seconds) * len(splits)


def rows():
    features = layer_scores()
    layer = {"layer": xr.DataArray(features, {"scene": SCENES}, ("scene", "component"))}
    whole = largest = 0
    for region, noise in NOISE.items():
        betas, residuals = participant(features, noise, 0)

        def rdms(recording=(betas, residuals)):
            return bl.split_rdms(*recording, DOF, conditions=SCENES)

        rdm_seconds, halves = best_of(rdms, 1)
        bl.left_out_scores(layer, halves, components=8)
        seconds = [
            best_of(lambda n=n, halves=halves: bl.left_out_scores(layer, halves, components=n), 1, False)[0]
            for n in SWEEP
        ]
        group = {str(seed): rdms(participant(features, noise, seed)) for seed in range(1, 6)}
        ceiling = bl.split_ceiling(group | {"0": halves})["lower"].item()
        work = f"One layer, 1,024 components, 70 splits, from betas: {region} (lower ceiling {ceiling:.2f})"
        theirs = scipy_seconds(features, betas, residuals, halves)
        yield Row(
            work,
            "SciPy loop, scaled up from every 12th fold of 4 splits",
            rdm_seconds + seconds[-1],
            theirs,
            40,
        )
        each = ", ".join(f"{n}: {duration(one)}" for n, one in zip(SWEEP, seconds, strict=True))
        yield f"| Its split RDMs: {duration(rdm_seconds)}; fits and scores by components: {each} | | | | | |"
        units = 18 * 2  # participants and areas
        whole += units * (rdm_seconds + 20 * sum(seconds))
        largest += units * (rdm_seconds + 20 * seconds[-1])
    yield f"| The whole analysis at 1,024 components, projected | | {largest / 3600:.1f} h | | | |"
    yield f"| The same with the sweep from 8, projected | | {whole / 3600:.1f} h | | | 3 h |"
