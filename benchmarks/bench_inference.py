"""The two-factor bootstrap, on simulated RDMs of the size of the 92-image studies."""

import contextlib
import io

import numpy as np
import rsatoolbox as rsa
from scipy.spatial.distance import pdist
from timing import Row, best_of

import brainlike as bl


def simulate(n_models, n_subjects, n_conditions):
    rng = np.random.default_rng(0)
    truth = rng.normal(size=(n_conditions, 20))
    return (
        np.array([pdist(truth + noise * rng.normal(size=truth.shape)) for noise in levels])
        for levels in (np.linspace(1, 2, n_models), np.ones(n_subjects))
    )


def peer_bootstrap(models, brain, method, n_draws):
    fixed = [rsa.model.ModelFixed(str(i), rdm) for i, rdm in enumerate(models)]
    with contextlib.redirect_stderr(io.StringIO()):
        return rsa.inference.eval_dual_bootstrap(
            fixed,
            rsa.rdm.RDMs(brain),
            method={"pearson": "corr"}.get(method, method),
            k_pattern=1,
            k_rdm=1,
            N=n_draws,
        )


def bootstrap(method, n_models=6, n_subjects=15, n_conditions=92, n_draws=100, target=None):
    models, brain = simulate(n_models, n_subjects, n_conditions)
    labelled = (
        bl.RDMs(models, range(n_conditions), ["layer"]),
        bl.RDMs(brain, range(n_conditions), ["subject"]),
    )
    theirs, peer = best_of(lambda: peer_bootstrap(models, brain, method, n_draws), 1, warm_up=False)
    ours, result = best_of(lambda: bl.evaluate(*labelled, method=method, n_boot=n_draws))
    np.testing.assert_allclose(result.sem, peer.get_sem(), rtol=5 / np.sqrt(n_draws))
    work = f"Bootstrap, `{method}`, {n_draws} draws, {n_models} x {n_subjects} RDMs of {n_conditions}"
    return Row(work, "rsatoolbox", ours, theirs, target)


def rows():
    yield bootstrap("pearson", target=100)
    yield bootstrap("spearman", target=50)
    yield bootstrap("spearman", 35, 40, 12, n_draws=20)
