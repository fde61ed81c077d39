"""Computing and comparing RDMs, on simulated patterns."""

import mne
import mne_rsa
import numpy as np
import rsatoolbox as rsa
from bench_inference import PEER_NAMES
from timing import Row, best_of

import brainlike as bl

mne.set_log_level("ERROR")


def over_time(n_conditions=200, n_channels=64, n_times=100, target=7):
    patterns = np.random.default_rng(0).normal(size=(n_conditions, n_channels, n_times))
    labels = np.arange(n_conditions)
    movie = rsa.data.TemporalDataset(
        patterns, obs_descriptors={"label": labels}, time_descriptors={"time": np.arange(n_times)}
    )

    def with_mne_rsa():
        patches = mne_rsa.searchlight(patterns.shape, temporal_radius=0)
        return np.array(list(mne_rsa.rdm_array(patterns, patches, dist_metric="correlation", y=labels)))

    peers = {
        "mne-rsa": best_of(with_mne_rsa, 3),
        "rsatoolbox": best_of(
            lambda: rsa.rdm.calc_rdm_movie(movie, "correlation", "label").dissimilarities, 1, False
        ),
    }
    ours, rdms = best_of(lambda: bl.compute_rdms(patterns, labels), 15)
    for _, values in peers.values():
        np.testing.assert_allclose(rdms.values, values, atol=1e-9)
    name = min(peers, key=lambda peer: peers[peer][0])
    work = f"RDMs over time, {n_conditions} conditions x {n_channels} channels x {n_times} samples"
    return Row(work, name, ours, peers[name][0], target)


def crossnobis(n_conditions=200, n_channels=64, n_times=100, n_runs=4, target=30):
    rng = np.random.default_rng(0)
    mixing = rng.normal(size=(n_channels, n_channels))
    patterns = mixing @ rng.normal(size=(n_conditions * n_runs, n_channels, n_times))
    residuals = rng.normal(size=(1000, n_channels)) @ mixing.T
    labels, runs = np.tile(np.arange(n_conditions), n_runs), np.repeat(np.arange(n_runs), n_conditions)

    def baseline():
        noise = rsa.data.prec_from_residuals(residuals)
        descriptors = {"label": labels, "run": runs}
        samples = (rsa.data.Dataset(patterns[..., t], obs_descriptors=descriptors) for t in range(n_times))
        rdms = (rsa.rdm.calc_rdm(s, "crossnobis", "label", noise, cv_descriptor="run") for s in samples)
        return np.concatenate([rdm.dissimilarities for rdm in rdms])

    theirs, values = best_of(baseline, 1, warm_up=False)
    ours, rdms = best_of(
        lambda: bl.compute_rdms(patterns, labels, metric="crossnobis", runs=runs, residuals=residuals), 10
    )
    np.testing.assert_allclose(rdms.values, values, atol=1e-9)
    work = f"Crossnobis, {n_conditions} x {n_channels} x {n_times}, {n_runs} runs"
    return Row(work, "rsatoolbox", ours, theirs, target)


def comparison(method, n_models=8, n_brains=300, n_conditions=92, target=None):
    rng = np.random.default_rng(0)
    left, right = (rng.random((n, n_conditions * (n_conditions - 1) // 2)) for n in (n_models, n_brains))
    models, brain = (
        bl.RDMs(left, range(n_conditions), ["layer"]),
        bl.RDMs(right, range(n_conditions), ["subject"]),
    )
    name = PEER_NAMES.get(method, method)
    peer_models, peer_brain = rsa.rdm.RDMs(left), rsa.rdm.RDMs(right)
    theirs, values = best_of(lambda: rsa.rdm.compare(peer_models, peer_brain, name), 2, warm_up=False)
    ours, result = best_of(lambda: bl.compare(models, brain, method=method), 10)
    np.testing.assert_allclose(result, values, atol=1e-9)
    return Row(
        f"`{method}`, {n_models} x {n_brains} RDMs of {n_conditions}", "rsatoolbox", ours, theirs, target
    )


def rows():
    yield over_time()
    yield crossnobis()
    yield comparison("tau-a", target=20)
    yield comparison("spearman", target=3)
    yield comparison("pearson")
    yield comparison("whitened-cosine")
    yield over_time(20, 300, 500, target=None)
    yield over_time(1000, 32, 5, target=None)
    yield crossnobis(40, 500, 1, 8, target=None)
    yield comparison("tau-a", 3, 4, 1000)
    yield comparison("spearman", 35, 2000, 12)
