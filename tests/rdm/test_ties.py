from fractions import Fraction
from itertools import combinations

import numpy as np
import pytest
from scipy.spatial.distance import pdist

import brainlike as bl
from brainlike.rdm import distances
from brainlike.rdm.compute import compute_rdms
from brainlike.rdm.distances import restore_ties


@pytest.mark.parametrize("n_levels, n_pairs", [(3, 45), (9000, 44_850)])
def test_values_that_only_rounding_parts_take_their_lowest(n_levels, n_pairs):
    rng = np.random.default_rng(0)
    level = rng.integers(n_levels, size=n_pairs)
    values = (level - 1) / n_levels + 2.0**-52 * rng.integers(4, size=n_pairs)
    values[5] = np.nan
    lowest = np.full(n_levels, np.nan)
    np.fmin.at(lowest, level, values)
    expected = np.where(np.isnan(values), np.nan, lowest[level])
    restore_ties(values[None], np.ones(1))
    np.testing.assert_array_equal(values, expected)


def true_ranks(codes, metric):
    """Dense ranks of the distances between whole numbers, in rational arithmetic."""
    if metric == "correlation":
        codes = codes.shape[1] * codes - codes.sum(1, keepdims=True)
    gram = (codes @ codes.T).tolist()
    keys = [
        gram[i][i] + gram[j][j] - 2 * gram[i][j]
        if metric == "sqeuclidean"
        else Fraction(-gram[i][j] * abs(gram[i][j]), gram[i][i] * gram[j][j])
        for i, j in combinations(range(len(codes)), 2)
    ]
    rank = {key: rank for rank, key in enumerate(sorted(set(keys)))}
    return [rank[key] for key in keys]


@pytest.mark.parametrize("step", [1, 0.1, 1 / 3])
@pytest.mark.parametrize("n_channels", [2, 3, 9])
@pytest.mark.parametrize("metric", ["sqeuclidean", "cosine", "correlation"])
def test_discrete_patterns_tie_with_no_sort(metric, n_channels, step, monkeypatch):
    codes = np.random.default_rng(0).integers(-20, 20, (130, n_channels))
    codes = codes[np.ptp(codes, axis=1) > 0]
    monkeypatch.delattr(distances, "restore_ties")
    values = compute_rdms(codes * step, range(len(codes)), metric=metric).values
    expected = pdist(codes * step, metric) / (n_channels if metric == "sqeuclidean" else 1)
    np.testing.assert_allclose(values, expected, 1e-13, 1e-14)
    assert np.unique(values, return_inverse=True)[1].tolist() == true_ranks(codes, metric)


def test_one_float32_channel_gives_exact_differences():
    places = np.random.default_rng(0).normal(size=(110, 1)).astype(np.float32)
    values = compute_rdms(places, range(110), metric="sqeuclidean").values
    np.testing.assert_array_equal(values, pdist(places, "sqeuclidean"))


@pytest.mark.parametrize("metric", ["sqeuclidean", "cosine", "correlation"])
def test_each_time_is_discrete_or_not_on_its_own(metric):
    rng = np.random.default_rng(0)
    codes = rng.integers(9, size=(110, 4)) + np.array([0, 10, 0, 0.0])
    nearly, faint = codes.copy(), codes.copy()
    nearly[-1, 0] += 1e-11
    faint[-1] *= 1e-18
    samples = [codes, nearly, faint, rng.normal(size=codes.shape), 1e7 * codes + 1, 5 * codes + 2]
    found = compute_rdms(np.stack(samples, -1), range(110), metric=metric).values
    for values, sample in zip(found, samples, strict=True):
        expected = pdist(sample, metric) / (4 if metric == "sqeuclidean" else 1)
        np.testing.assert_allclose(values, expected, 0, 1e-13 * max(expected.max() / 4, 1))


@pytest.mark.parametrize("metric", ["cosine", "correlation"])
def test_a_flat_discrete_pattern_has_no_angle(metric):
    codes = np.random.default_rng(0).integers(3, size=(110, 3)) + np.array([0, 5, 0])
    codes[7] = 0
    with pytest.warns(bl.BrainlikeWarning, match="109 of 5995 distances are missing"):
        square = compute_rdms(codes, range(110), metric=metric).square()
    assert np.isnan(np.delete(square[7], 7)).all()
