"""Error rates of `evaluate` and `permutation_test`, fitting included, on simulated studies.

Each study draws new stimuli and new participants. A stimulus is a point with several groups of
features, one per layer. A participant's RDM sums the groups' RDMs with gains of their own, a
geometry that all participants share and no model has, and measurement noise.

Arguments: the number of studies, participants and stimuli.
"""

import os
import sys

import numpy as np
from joblib import Parallel, delayed
from scipy.spatial.distance import pdist
from scipy.stats import rankdata

import brainlike as bl

N_LAYERS, N_FEATURES = 4, 5


def study(rng, n_subjects, n_conditions, effect):
    """Two networks of equal merit, whose first two layers matter by `effect`, and the brain."""

    def geometry(*shape):
        points = rng.normal(size=(int(np.prod(shape)), n_conditions, N_FEATURES))
        return np.array([pdist(one, "sqeuclidean") for one in points]).reshape(*shape, -1)

    networks = geometry(2, N_LAYERS)
    gains = rng.gamma(6, 1 / 6, (n_subjects, 2, N_LAYERS)) * effect * (np.arange(N_LAYERS) < 2)
    brain = np.einsum("snl,nlp->sp", gains, networks) + 0.7 * geometry(1) + 1.5 * geometry(n_subjects)
    labels = range(n_conditions)
    return *(bl.RDMs(layers, labels, ["layer"]) for layers in networks), bl.RDMs(brain, labels, ["subject"])


def one_study(seed, design, n_boot=200):
    rng = np.random.default_rng([seed, *design])
    options = {"n_boot": n_boot, "seed": seed}
    found = {}
    for truth, effect in (("null", 0), ("planted", 0.8)):
        a, b, brain = study(rng, *design, effect)
        fixed = bl.evaluate({"layer": a.sel(layer=0), "best": a, "best b": b}, brain, **options)
        fits = {"fit": bl.Reweighted(a), "fit b": bl.Reweighted(b), "own": bl.Reweighted(a, own_weights=True)}
        fitted = bl.evaluate(fits, brain, **options)
        for result in (fixed, fitted):
            for row in result.table().itertuples():
                found[truth, row.model] = row.p, row.mean, row.low, row.high
        found[truth, "best, difference"] = (fixed.pairwise["p"][2],)
        found[truth, "fit, difference"] = (fitted.pairwise["p"][0],)
        if truth == "null" or seed % 10 == 0:
            models = {"best": a, "fit": bl.Reweighted(a)}
            shuffled = bl.permutation_test(models, brain, n_permutations=39, seed=seed)
            for name in models:
                found[truth, f"{name}, permutation"] = (shuffled["p"].sel(model=name).item(),)
    return found


def below_ceiling(seed, design):
    """p for a pool of other participants, which is as good as the lower ceiling, and for one layer."""
    n_subjects, n_conditions = design
    a, _, brain = study(np.random.default_rng([seed, *design]), 2 * n_subjects - 1, n_conditions, 0.8)
    pool = bl.RDMs(rankdata(brain.values[n_subjects:], axis=1).mean(0), brain.conditions)
    group = brain.sel(subject=range(n_subjects))
    return [
        bl.evaluate(model, group, n_boot=200, seed=seed).data["p_below_ceiling"].item()
        for model in (pool, a.sel(layer=0))
    ]


def ceiling_rows(n, design):
    null, planted = np.mean(
        np.array(Parallel(-1)(delayed(below_ceiling)(seed, design) for seed in range(n))) <= 0.05, 0
    )
    yield "Below the ceiling", "false positives", null, 0.07
    yield "Below the ceiling", "power", planted, None


def rows(n=2000, n_subjects=12, n_conditions=24):
    """(test, measure, value, bound)"""
    names = {
        "layer": "One layer",
        "best": "Best layer",
        "fit": "Reweighted",
        "own": "Reweighted, own weights",
    }
    studies = Parallel(-1)(delayed(one_study)(seed, (n_subjects, n_conditions)) for seed in range(n))

    def column(*key):
        return np.array([found[key] for found in studies if key in found]).T

    def rejections(*key):
        return np.mean(column(*key)[0] <= 0.05)

    for key, test in names.items():
        yield test, "false positives", rejections("null", key), 0.07
        for truth in ("null", "planted"):
            _, mean, low, high = column(truth, key)
            # The true score is what the same analysis gives on average over all such studies.
            true = 0 if truth == "null" else mean.mean()
            yield test, f"coverage, {truth}", np.mean((low <= true) & (true <= high)), 0.92
        yield test, "power", rejections("planted", key), None
        if key in ("best", "fit"):
            for truth in ("null", "planted"):
                yield test, f"false differences, {truth}", rejections(truth, f"{key}, difference"), 0.07
            yield test, "false positives, permutation", rejections("null", f"{key}, permutation"), 0.07
            yield test, "power, permutation", rejections("planted", f"{key}, permutation"), None
    yield from ceiling_rows(n, (n_subjects, n_conditions))


if __name__ == "__main__":
    os.environ["BRAINLIKE_THREADS"] = "1"  # One study per core instead.
    for test, measure, value, bound in rows(*map(int, sys.argv[1:])):
        print(f"| {test} | {measure} | {value:.1%} | {'' if bound is None else f'{bound:.0%}'} |", flush=True)
