"""Slow, plain versions of what brainlike computes, and inputs to try them on."""

import numpy as np
from hypothesis import strategies as st
from scipy import stats
from scipy.spatial.distance import pdist, squareform

import brainlike as bl

METHODS = ["pearson", "spearman", "rho-a", "tau-a", "cosine", "whitened-cosine", "whitened-pearson"]
PEER_NAMES = {"pearson": "corr", "whitened-cosine": "cosine_cov", "whitened-pearson": "corr_cov"}

generators = st.integers(0, 2**32 - 1).map(np.random.default_rng)


def rdms(values, *dims):
    """Condensed values with the conditions 0, 1, 2, ..."""
    values = np.asarray(values)
    return bl.RDMs(values, range(len(squareform(np.zeros(values.shape[-1])))), dims)


def geometry(rng, n_conditions, *shape, around=0.0, noise=1.0, n_features=6):
    """RDMs of random points, whose cells depend on each other as real ones do."""
    points = around + noise * rng.normal(size=(*shape, n_conditions, n_features))
    return np.array([pdist(one) for one in points.reshape(-1, n_conditions, n_features)]).reshape(*shape, -1)


def resample(values, chosen):
    """An RDM of conditions drawn with replacement; a condition and its copy make a missing cell."""
    square = squareform(values, checks=False)
    np.fill_diagonal(square, np.nan)
    return square[np.ix_(chosen, chosen)][np.triu_indices(len(chosen), 1)]


def score(x, y, method):
    """From the definitions, on the cells that both RDMs have."""
    kept = ~np.isnan(x + y)
    first, second = np.triu_indices(len(squareform(x, checks=False)), 1)
    x, y, n = x[kept], y[kept], kept.sum()
    if np.ptp(x) == 0 or np.ptp(y) == 0:
        return 0.0
    if method == "tau-a":
        return np.sum(np.sign(x[:, None] - x) * np.sign(y[:, None] - y)) / (n * (n - 1))
    if method in ("spearman", "rho-a"):
        x, y = stats.rankdata(x), stats.rankdata(y)
    if "cosine" not in method:
        x, y = x - x.mean(), y - y.mean()
    if method == "rho-a":
        return 12 * x @ y / (n**3 - n)
    metric = np.eye(n)
    if "whitened" in method:
        contrasts = (np.eye(second.max() + 1)[first] - np.eye(second.max() + 1)[second])[kept]
        metric = np.linalg.inv((contrasts @ contrasts.T) ** 2)
    return x @ metric @ y / np.sqrt((x @ metric @ x) * (y @ metric @ y))
