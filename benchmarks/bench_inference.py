"""The two-factor bootstrap, on simulated RDMs of the size of the 92-image studies."""

import numpy as np
import rsatoolbox as rsa
from scipy.spatial.distance import pdist
from timing import Row, best_of

import brainlike as bl

N_DRAWS = 100
PEER_NAMES = {"pearson": "corr", "whitened-cosine": "cosine_cov", "whitened-pearson": "corr_cov"}


def simulate(n_models, n_subjects, n_conditions):
    rng = np.random.default_rng(0)
    truth = rng.normal(size=(n_conditions, 20))
    return (
        np.array([pdist(truth + noise * rng.normal(size=truth.shape)) for noise in levels])
        for levels in (np.linspace(1, 2, n_models), np.ones(n_subjects))
    )


def peer_bootstrap(models, brain, method, n_draws):
    np.random.seed(0)  # noqa: NPY002 - rsatoolbox draws from the global generator.
    fixed = [rsa.model.ModelFixed(str(i), rdm) for i, rdm in enumerate(models)]
    return rsa.inference.eval_dual_bootstrap(
        fixed,
        rsa.rdm.RDMs(brain),
        PEER_NAMES.get(method, method),
        k_pattern=1,
        k_rdm=1,
        N=n_draws,
        verbose=-1,
    )


def bootstrap(method, n_models=6, n_subjects=15, n_conditions=92, peer_draws=N_DRAWS, target=None):
    models, brain = simulate(n_models, n_subjects, n_conditions)
    labelled = (
        bl.RDMs(models, range(n_conditions), ["layer"]),
        bl.RDMs(brain, range(n_conditions), ["subject"]),
    )
    theirs, peer = best_of(lambda: peer_bootstrap(models, brain, method, peer_draws), 1, warm_up=False)
    ours, result = best_of(lambda: bl.evaluate(*labelled, method=method, n_boot=N_DRAWS))
    scores = rsa.rdm.compare(models, brain, PEER_NAMES.get(method, method))
    np.testing.assert_allclose(result.mean, scores.mean(1), atol=1e-9)
    np.testing.assert_allclose(peer.get_sem(), result.sem, rtol=min(0.9, 5 / np.sqrt(peer_draws)))
    work = f"Bootstrap, `{method}`, {N_DRAWS} draws, {n_models} x {n_subjects} RDMs of {n_conditions}"
    baseline = "rsatoolbox" + f", scaled up from {peer_draws} draws" * (peer_draws < N_DRAWS)
    return Row(work, baseline, ours, theirs * N_DRAWS / peer_draws, target)


def rows():
    yield bootstrap("pearson", target=100)
    yield bootstrap("spearman", peer_draws=20, target=50)
    yield bootstrap("spearman", 12, 20, 12, peer_draws=25)
