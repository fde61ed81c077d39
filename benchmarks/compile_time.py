"""First-call compilation from an empty cache, by feature. With `--kernels`, by kernel too.

Each feature is called with the kinds of array that users bring, and pays only for what earlier ones left.
Times are those of the processor, of which compiling uses one core.
"""

import os
import sys
import tempfile
import time
import warnings
from collections import Counter

import numpy as np
import xarray as xr
from numba.core import event

import brainlike as bl

TARGET_S = 20
rng = np.random.default_rng(0)


class Compilations(event.Listener):
    """Each kernel's seconds, with those of its inner kernels and of the parts of numba that it uses."""

    def __init__(self):
        self.seconds, self.versions, self.running = Counter(), Counter(), []

    def on_start(self, event):
        function = event.data["dispatcher"].py_func
        ours = function.__module__.startswith("brainlike")
        self.running.append(
            (
                f"{function.__module__}.{function.__name__}" if ours else self.running[-1][0],
                time.thread_time(),
            )
        )
        self.versions[self.running[-1][0]] += ours

    def on_end(self, event):
        name, start = self.running.pop()
        seconds = time.thread_time() - start
        self.seconds[name] += seconds
        if self.running:
            self.seconds[self.running[-1][0]] -= seconds


def forms(values):
    """float32 and float64, in either order of axes, strided, and read-only."""
    for dtype in (np.float32, np.float64):
        array = values.astype(dtype)
        yield from (array, np.asfortranarray(array), array.repeat(2, -1)[..., ::2])
        yield np.broadcast_to(array, array.shape)


def rdms(n, dim, n_conditions=12):
    return bl.RDMs(rng.random((n, n_conditions * (n_conditions - 1) // 2)), range(n_conditions), [dim])


def computing():
    from brainlike.rdm.distances import gram_distances

    labels, runs = np.tile(range(12), 4), np.repeat([0, 1], 24)
    for trials in (*forms(rng.normal(size=(48, 8, 3))), *forms(rng.normal(size=(48, 8)))):
        for metric in ("correlation", "cosine", "sqeuclidean", "mahalanobis", "crossnobis"):
            bl.compute_rdms(trials, labels, metric=metric, runs=runs)
    bl.compute_rdms(trials[:36], labels[:36], metric="crossnobis", runs=np.arange(36) // 13)
    bl.compute_rdms(rng.normal(size=(110, 8)), range(110))
    bl.compute_rdms(rng.normal(size=(110, 1)).astype(np.float32), range(110), metric="sqeuclidean")
    gram_distances(np.eye(5)[None], angular=True)


def comparing():
    models, brain = rdms(3, "layer"), rdms(6, "subject")
    for method in ("pearson", "spearman", "tau-a", "whitened-cosine"):
        bl.compare(models, brain, method=method)
        bl.noise_ceiling(brain, method=method)
        bl.evaluate(models, brain, method=method, n_boot=20)
        bl.permutation_test(models, brain, method=method, n_permutations=21)
    bl.partial_compare(models, brain, rdms(1, "nuisance"))


def fitting():
    models, brain = rdms(3, "layer", 24), rdms(6, "subject", 24)
    bl.fit_weights(models, brain, cumulative=True)
    for method in ("spearman", "r2"):
        bl.cross_validate(models, brain, method=method, repeats=1)


def leaving_out():
    bl.predict_left_out(rdms(5, "component"), rdms(2, "subject"))


def masking():
    from bench_masking import simulate

    data = simulate(n_subjects=8, n_seeds=1, n_channels=3, n_components=3)
    for dtype in (np.float32, np.float64):
        data["trials"] = {subject: trials.astype(dtype) for subject, trials in data["trials"].items()}
        bl.fit_layers(bl.Experiment(**data), resamples=1)


def clusters():
    for tfce in (False, True):
        bl.cluster_test(xr.DataArray(rng.normal(size=(6, 9)), dims=("subject", "time")), tfce=tfce)


def searchlights():
    import nibabel

    mask = nibabel.Nifti1Image(np.ones((4, 4, 4), np.uint8), np.eye(4))
    labels, runs = np.tile(range(12), 4), np.repeat([0, 1], 24)
    for trials in forms(rng.normal(size=(48, 64))):
        for metric in ("correlation", "crossnobis"):
            bl.searchlight(trials, labels, rdms(2, "layer"), mask=mask, radius_mm=2, metric=metric, runs=runs)


def receptive_fields():
    run = bl.mapping_run(rng.normal(size=(40, 5)), rng.random((40, 8, 8)) > 0.5, 2.0)
    bl.fit_prfs(run, bl.Screen(10, 10), refine_above=0)


def networks():
    import torch

    from brainlike.networks.winograd import convolve, transform_weight

    convolve(torch.ones(1, 16, 8, 8), transform_weight(torch.ones(16, 16, 3, 3)), np.zeros(16, np.float32))


def training():
    import torch

    from brainlike.networks.training.tiles import Workspace

    images, weight = (torch.ones(shape, requires_grad=True) for shape in ((2, 16, 8, 8), (16, 16, 3, 3)))
    Workspace().convolve(images, weight).sum().backward()


FEATURES = {
    "Computing RDMs": computing,
    "Comparing, ceilings, bootstrap and permutations": comparing,
    "Fitting and cross-validation": fitting,
    "Leave-two-out fits": leaving_out,
    "The masking study's fits": masking,
    "Cluster tests": clusters,
    "Searchlight": searchlights,
    "pRFs": receptive_fields,
    "Networks' convolutions": networks,
    "Training on a CPU": training,
}

if __name__ == "__main__":
    warnings.simplefilter("ignore", bl.BrainlikeWarning)
    log = Compilations()
    print("| Feature | Compiling |\n|---|---|")
    with tempfile.TemporaryDirectory() as cache, event.install_listener("numba:compile", log):
        os.environ["BRAINLIKE_CACHE"] = cache
        for feature, use in FEATURES.items():
            before = log.seconds.total()
            use()
            print(f"| {feature} | {log.seconds.total() - before:.1f} s |", flush=True)
    missed = ", missed" * (log.seconds.total() > TARGET_S)
    print(f"| In all (target {TARGET_S} s{missed}) | {log.seconds.total():.1f} s |")
    for name, seconds in log.seconds.most_common() if "--kernels" in sys.argv else ():
        print(f"{seconds:5.2f} s, {log.versions[name]} x {name}")
