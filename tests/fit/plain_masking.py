"""The whole analysis as published, in plain loops over SciPy."""

from itertools import combinations

import numpy as np
from scipy import optimize, stats
from scipy.spatial.distance import pdist


def cell_rdm(patterns, cells, n_cells, metric):
    means = np.full((n_cells, patterns.shape[1]), np.nan)
    for cell in set(cells):
        means[cell] = patterns[cells == cell].astype(float).mean(0)
    return pdist(means, metric) / (patterns.shape[1] if metric == "sqeuclidean" else 1)


def r_squared(prediction, target):
    shared = ~np.isnan(prediction + target)
    if shared.sum() < 3:
        return np.nan
    x, y = prediction[shared], target[shared]
    return 1 - ((y - x) ** 2).sum() / ((y - y.mean()) ** 2).sum()


def correlation(x, y):
    shared = ~np.isnan(x + y)
    return np.corrcoef(x[shared], y[shared])[0, 1] if shared.sum() >= 3 else np.nan


def fit(x, y, intercept):
    shared = ~np.isnan(x.sum(1) + y)
    x, y = x[shared], y[shared]
    x0, y0 = (x.mean(0), y.mean()) if intercept else (np.zeros(x.shape[1]), 0)
    weights = optimize.nnls(x - x0, y - y0)[0]
    return weights, y0 - x0 @ weights


def analyse(case, states, splits, intercept=True, standardize=False, metric="correlation"):
    """Every split's values. `splits` holds (test participants, training images, test images)."""
    stimuli, subjects, networks = case["stimuli"], list(case["trials"]), case["networks"]
    cell = stimuli.groupby(["category", "background"], sort=False).ngroup().to_numpy()
    cell_of, n_cells = dict(zip(stimuli["image"], cell, strict=True)), cell.max() + 1
    n_times, most = len(case["times"]), max(len(network.layers) for network in networks)

    def brain(subject, state, images):
        table = case["tables"][subject]
        kept = (table["image"].isin(images) & (table["mask"] == state)).to_numpy()
        cells, trials = table["image"].map(cell_of).to_numpy()[kept], case["trials"][subject][kept]
        rdms = np.array([cell_rdm(trials[..., t], cells, n_cells, metric) for t in range(n_times)])
        if standardize:
            rdms = (rdms - np.nanmean(rdms, 1, keepdims=True)) / np.nanstd(rdms, 1, keepdims=True)
        return rdms

    def layers(network, images):
        kept = stimuli["image"].isin(images).to_numpy()
        return np.array([cell_rdm(x[kept], cell[kept], n_cells, metric) for x in network.layers.values()]).T

    shape = (len(splits), len(networks), len(states), n_times, most)
    each, group = np.full((*shape, len(subjects)), np.nan), np.full(shape, np.nan)
    weights, bounds = np.full((*shape, most), np.nan), np.empty((2, len(splits), len(states), n_times))
    for split, (tested, train, test) in enumerate(splits):
        others = [subject for subject in subjects if subject not in tested]
        predictors = [(layers(network, train), layers(network, test)) for network in networks]
        for s, state in enumerate(states):
            target = np.nanmean([brain(subject, state, train) for subject in others], 0)
            rest = np.nanmean([brain(subject, state, test) for subject in others], 0)
            own = {subject: brain(subject, state, test) for subject in tested}
            mean = np.nanmean(list(own.values()), 0)
            for t in range(n_times):
                for bound, pool in zip(bounds, (rest, mean), strict=True):
                    bound[split, s, t] = np.nanmean([correlation(pool[t], y[t]) for y in own.values()])
                for n, (x, new) in enumerate(predictors):
                    for last in range(x.shape[1]):
                        w, offset = fit(x[:, : last + 1], target[t], intercept)
                        prediction, at = new[:, : last + 1] @ w + offset, (split, n, s, t, last)
                        weights[at][: x.shape[1]] = np.pad(w, (0, x.shape[1] - len(w)))
                        group[at] = r_squared(prediction, mean[t])
                        for subject, y in own.items():
                            each[at][subjects.index(subject)] = r_squared(prediction, y[t])
    return {"each": each, "group": group, "weights": weights, "bounds": bounds}


def mann_whitney(samples):
    """p and adjusted p for every pair of samples (level, seed, place), with the places slowest."""
    p = [
        stats.mannwhitneyu(first[:, place].round(12), second[:, place].round(12)).pvalue
        for place in range(samples.shape[2])
        for first, second in combinations(samples, 2)
    ]
    return np.array(p), stats.false_discovery_control(p)
