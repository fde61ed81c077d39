"""Error rates, attribution, latencies and speed of the masking effects, in simulated studies.

python benchmarks/calibrate_masking.py null|two-seeds|noise|latency [STUDIES]
python benchmarks/calibrate_masking.py speed [SPLITS]
"""

import resource
import sys
import time

import numpy as np
import pandas as pd
from scipy.stats import binomtest

from brainlike.fit.experiment import Experiment, LayerScores
from brainlike.fit.layer_fits import fit_layers
from brainlike.simulate.masking.brain import WAVES
from brainlike.simulate.masking.epochs import simulate_epochs
from brainlike.stats.layer_tests import layer_tests
from brainlike.stats.masking_effects import masking_effects

TIMES = np.linspace(0, 0.3, 13)


def experiment(study, trials=None, networks=None):
    networks = networks or [
        LayerScores(net.layers, net.family, net.depth, net.seed) for net in study.networks
    ]
    return Experiment(
        study.stimuli, trials or dict(study.epochs()), networks, tables=study.trials, times=study.times
    )


def null_study(seed, seeds):
    """Two families and two states that are alike in the population, but not in any one sample of it.

    Each family and each state has its own response to each object, each seed its own geometry of cells,
    and each participant their own gain in each state.
    """
    study = simulate_epochs(
        "null", participants=10, objects=6, depths=(2,), seeds=2 * seeds, channels=12, times=TIMES, seed=seed
    )
    rng = np.random.default_rng([seed, 1000])
    objects, cells = pd.factorize(study.stimuli["object"])[0], study.brain.cells

    def coded(codes, width):
        return rng.standard_normal((codes.max() + 1, width))[codes]

    networks = []
    for family, depth in enumerate((4, 10)):
        shared = 0.5 * coded(objects, 20)
        for number, net in enumerate(study.networks[family::2]):
            own = shared + 0.15 * coded(cells, 20)
            layers = {name: scores + own for name, scores in net.layers.items()}
            networks.append(LayerScores(layers, f"depth {depth}", depth, number))
    size = study.brain.features["late"].std()
    by_state = size * np.concatenate([coded(objects, 4), coded(objects, 4)])
    course = study.brain.courses(TIMES)[0, :2].sum(0)
    trials = {}
    for name, epochs in study.epochs():
        gains = rng.lognormal(0, 0.15, 2).repeat(len(objects))[:, None]
        trials[name] = epochs + (gains * by_state @ rng.standard_normal((4, 12)))[..., None] * course
    return experiment(study, trials, networks)


def trained(result):
    return result.table().query("models == 'trained'").set_index("effect")


def rate(name, hits):
    low, high = binomtest(int(np.sum(hits)), len(hits)).proportion_ci()
    print(f"{name}: {np.sum(hits)} of {len(hits)}, {np.mean(hits):.1%} ({low:.1%} to {high:.1%})")


def null(studies=200, seeds=10):
    tables, paper = [], []
    for seed in range(studies):
        study = null_study(seed, seeds)
        tables.append(trained(masking_effects(study, controls=False, seed=seed)))
        if seeds >= 10:
            tests = layer_tests(fit_layers(study, seed=seed))
            paper.append({name: tests[name]["significant"].any() for name in ("depth", "state")})
    for effect, rows in pd.concat(tables).groupby("effect", sort=False):
        for column in ("p_raw", "p_corrected"):
            rate(f"{effect}, {column}", rows[column] <= 0.05)
    for name, hits in pd.DataFrame(paper).items():
        rate(f"the paper's test of {name}, FDR 0.01", hits)


def two_seeds(studies=100):
    null(studies, seeds=2)


def planted(plant, seed, times):
    study = simulate_epochs(plant, participants=8, objects=8, depths=(4, 10), seeds=2, times=times, seed=seed)
    return trained(masking_effects(experiment(study), controls=False, seed=seed))


def noise(studies=40):
    tables = pd.concat(planted("noise", seed, TIMES) for seed in range(studies))
    print(tables.groupby("effect")["verdict"].value_counts())


def latency(studies=20):
    start, end = WAVES["late"]
    truth = start + (end - start) / 4  # of a raised cosine
    tables = pd.concat(planted("masking", seed, np.arange(20, 76, 2) / 256) for seed in range(studies))
    print(tables.groupby("effect")["verdict"].value_counts())
    print(f"Half-peak less the planted {1000 * truth:.0f} ms:")
    print(
        (1000 * (tables["half_peak"] - truth)).groupby("effect").agg(["count", "min", "mean", "max"]).round(1)
    )


def speed(n_splits=4):
    """The paper's size, with the default controls and a mask that only adds noise.

    Time grows in proportion to `n_splits`.
    """
    study = simulate_epochs(
        "noise", participants=59, objects=24, depths=(4, 6, 10, 18, 34), seeds=10, components=100
    )
    full = experiment(study)
    start, cpu = time.perf_counter(), time.process_time()
    result = masking_effects(full, n_splits=n_splits)
    print(f"{n_splits} splits: {time.perf_counter() - start:.0f} s, {time.process_time() - cpu:.0f} s of CPU")
    print(f"peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.1f} GB")
    print(result)


if __name__ == "__main__":
    runs = {"null": null, "two-seeds": two_seeds, "noise": noise, "latency": latency, "speed": speed}
    runs[sys.argv[1]](*map(int, sys.argv[2:]))
