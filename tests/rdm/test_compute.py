from itertools import permutations

import mne
import numpy as np
import pytest
import rsatoolbox as rsa
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from references import generators
from scipy.io import loadmat
from scipy.spatial.distance import pdist

import brainlike as bl
from brainlike.rdm.noise import fit_whitener

METRICS = ["correlation", "cosine", "sqeuclidean", "mahalanobis", "crossnobis"]
unwhitened = pytest.mark.filterwarnings("ignore:.*not whitened")


def design(n_conditions, n_runs, repeats=1):
    labels = np.tile(np.arange(n_conditions), n_runs * repeats)
    return labels, np.repeat(np.arange(n_runs), n_conditions * repeats)


def correlated_noise(rng, n_samples, n_channels):
    smoothing = np.exp(-np.abs(np.subtract.outer(*[np.arange(n_channels)] * 2)) / 3)
    return rng.normal(size=(n_samples, n_channels)) @ smoothing * np.linspace(1, 5, n_channels)


@given(generators, st.integers(2, 50), st.integers(3, 30), st.sampled_from([1e-12, 1, 1e12]), st.booleans())
@pytest.mark.parametrize("metric", METRICS[:3])
def test_plain_metrics_equal_scipy_with_unequal_repeats(metric, rng, n, n_channels, scale, discrete):
    labels = rng.permutation(np.concatenate([np.arange(n), rng.integers(n, size=n)]))
    trials = (
        rng.integers(1, 4, (2 * n, n_channels, 2)) if discrete else rng.normal(3, 1, (2 * n, n_channels, 2))
    )
    trials[:, 0] = 9  # No flat patterns.
    trials = trials * scale
    means = np.array([trials[labels == label].mean(0) for label in range(n)])
    expected = np.array([pdist(means[..., time], metric) for time in range(2)])
    unit = n_channels if metric == "sqeuclidean" else 1
    size = scale**2 if metric == "sqeuclidean" else 1
    result = bl.compute_rdms(trials, labels, metric=metric)
    np.testing.assert_allclose(result.values / size, expected / unit / size, rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize(("n", "n_channels"), [(6, 3), (131, 64), (45, 2000), (430, 200)])
def test_small_and_large_products_equal_scipy(rng, n, n_channels):
    patterns = rng.normal(size=(n, n_channels))
    np.testing.assert_allclose(
        bl.compute_rdms(patterns, range(n)).values, pdist(patterns, "correlation"), atol=1e-12
    )


@given(generators, st.integers(2, 9), st.integers(2, 5), st.integers(2, 40), st.integers(1, 2))
@pytest.mark.parametrize("metric", METRICS[3:])
def test_whitened_metrics_equal_rsatoolbox(metric, rng, n, n_runs, n_channels, repeats):
    labels, runs = design(n, n_runs, repeats)
    trials, residuals = (correlated_noise(rng, rows, n_channels) for rows in (len(labels), 25))
    dataset = rsa.data.Dataset(trials, obs_descriptors={"label": labels, "run": runs})
    noise = rsa.data.prec_from_residuals(residuals)
    expected = rsa.rdm.calc_rdm(dataset, metric, "label", noise, cv_descriptor="run").dissimilarities[0]
    result = bl.compute_rdms(trials, labels, metric=metric, runs=runs, residuals=residuals)
    np.testing.assert_allclose(result.values, expected, rtol=1e-9, atol=1e-11)


def test_noise_from_repeats_equals_rsatoolbox(rng):
    labels = rng.permutation(np.repeat(np.arange(5), [3, 4, 9, 5, 6]))
    trials = correlated_noise(rng, len(labels), 8)
    dataset = rsa.data.Dataset(trials, obs_descriptors={"label": labels})
    expected = rsa.rdm.calc_rdm(
        dataset, "mahalanobis", "label", rsa.data.prec_from_unbalanced(dataset, "label")
    )
    result = bl.compute_rdms(trials, labels, metric="mahalanobis")
    np.testing.assert_allclose(result.values, expected.dissimilarities[0], rtol=1e-9)


@pytest.mark.filterwarnings("ignore::brainlike.BrainlikeWarning")
@given(generators)
def test_crossnobis_with_missing_cells_follows_its_definition(rng):
    labels, runs = design(7, 4)
    kept = (rng.random(28) > 0.3) | (labels < 2) | (runs == 0)
    trials = rng.normal(size=(28, 5))
    cells = np.where(kept[:, None], trials, np.nan).reshape(4, 7, 5)
    expected = []
    for i, j in zip(*np.triu_indices(7, 1), strict=True):
        differences = [d for d in cells[:, i] - cells[:, j] if not np.isnan(d).any()]
        products = [a @ b / 5 for a, b in permutations(differences, 2)]
        expected.append(np.mean(products) if products else np.nan)
    result = bl.compute_rdms(trials[kept], labels[kept], metric="crossnobis", runs=runs[kept])
    np.testing.assert_allclose(result.values, expected, atol=1e-12)


@unwhitened
def test_run_offsets_cancel_with_unequal_repeats_and_missing_cells(rng):
    labels, runs = rng.integers(6, size=50), rng.integers(4, size=50)
    truth = rng.normal(size=(6, 9))
    trials = truth[labels] + 100 * rng.normal(size=(4, 9))[runs]
    result = bl.compute_rdms(trials, labels, metric="crossnobis", runs=runs)
    np.testing.assert_allclose(result.values, pdist(truth, "sqeuclidean") / 9, rtol=1e-9)


@unwhitened
@pytest.mark.parametrize("source", ["residuals", "repeats", "neither"])
def test_crossnobis_of_correlated_noise_centres_on_zero(rng, source):
    labels, runs = design(8, 3, 2 if source == "repeats" else 1)
    means, positive = [], []
    for _ in range(150):
        residuals = correlated_noise(rng, 60, 30) if source == "residuals" else None
        trials = correlated_noise(rng, len(labels), 30)
        values = bl.compute_rdms(trials, labels, metric="crossnobis", runs=runs, residuals=residuals).values
        means.append(values.mean())
        positive.append(np.mean(values > 0))
    assert abs(np.mean(means)) < 3 * np.std(means) / np.sqrt(len(means))
    assert 0.44 < np.mean(positive) < 0.54


def test_crossnobis_says_when_it_does_not_whiten(rng):
    labels, runs = design(4, 3)
    with pytest.warns(bl.BrainlikeWarning, match="not whitened"):
        result = bl.compute_rdms(rng.normal(size=(12, 5)), labels, metric="crossnobis", runs=runs)
    assert "not whitened" in result.notes[0]


def test_whitened_noise_has_identity_covariance(rng):
    noise = correlated_noise(rng, 200_000, 6)
    white = fit_whitener(noise - noise.mean(0), len(noise) - 1)(correlated_noise(rng, 200_000, 6))
    np.testing.assert_allclose(np.cov(white.T), np.eye(6), atol=0.02)


def test_whitening_many_voxels_needs_no_square_matrix(rng):
    labels, runs = design(4, 2, 3)
    trials = rng.normal(size=(24, 200_000))  # The covariance would take 320 GB.
    assert np.abs(bl.compute_rdms(trials, labels, metric="crossnobis", runs=runs).values).max() < 0.02


@pytest.mark.parametrize("metric", METRICS[:3])
@pytest.mark.parametrize("n", [40, 150])
def test_ties_survive(rng, metric, n):
    codes = rng.integers(2, size=(n, 12))
    codes[:, :2] = [0, 1]
    exact = pdist(codes, metric).round(10)
    values = bl.compute_rdms(codes * 0.3, range(n), metric=metric).values
    assert np.array_equal(*(np.unique(row, return_inverse=True)[1] for row in (values, exact)))


def test_repeated_patterns_tie_in_a_large_rdm(rng):
    patterns = rng.normal(size=(203, 37))
    patterns[202] = 3 * patterns[0]
    square = bl.compute_rdms(patterns, range(203)).square()
    assert np.array_equal(square[0], square[202])


def test_category_vectors_keep_their_ten_distances(data):
    supplement = loadmat(data / "objects92/Kriegeskorte_Neuron2008_supplementalData.mat")
    vectors = supplement["categoryVectors"].astype(float)
    result = bl.compute_rdms(vectors, range(92), metric="sqeuclidean")
    exact = bl.RDMs(pdist(vectors, "sqeuclidean"), range(92))
    assert len(np.unique(result.values)) == len(np.unique(exact.values)) == 10
    assert bl.compare(result, exact) == pytest.approx(1, abs=1e-12)


@pytest.mark.parametrize("metric", METRICS)
def test_trial_order_threads_and_budget_change_nothing_and_inputs_stay(rng, metric, monkeypatch):
    numbers, runs = design(11, 3, 2)
    labels = np.array([f"s{number}" for number in numbers])
    trials = rng.normal(size=(66, 7, 5)).astype(np.float32)
    order = rng.permutation(66)
    shuffled = trials[order]
    shuffled.flags.writeable = False
    before = trials.copy()
    expected = bl.compute_rdms(trials, labels, metric=metric, runs=runs)
    monkeypatch.setenv("BRAINLIKE_THREADS", "3")
    with bl.memory_budget("20kB"):
        result = bl.compute_rdms(shuffled, labels[order], metric=metric, runs=runs[order])
    assert result.conditions == tuple(f"s{number}" for number in range(11))
    np.testing.assert_allclose(result.values, expected.values, atol=1e-12)
    assert np.array_equal(trials, before)


def test_missing_trials_and_channels_are_dropped_and_counted(rng):
    labels, _ = design(4, 3)
    trials = rng.normal(size=(12, 6))
    expected = bl.compute_rdms(trials[1:, :5], labels[1:])
    trials[0] = trials[:, 5] = np.nan
    with pytest.warns(bl.BrainlikeWarning, match="1 of 12 trials and 1 of 6 channels"):
        assert np.array_equal(bl.compute_rdms(trials, labels).values, expected.values)


def test_a_lost_condition_or_a_flat_pattern_leaves_missing_cells(rng):
    trials = rng.normal(size=(5, 6))
    trials[0], trials[1] = np.nan, 0.1
    with pytest.warns(bl.BrainlikeWarning) as caught:
        values = bl.compute_rdms(trials, range(5)).values
    assert "7 of 10 distances are missing" in str(caught[-1].message)
    np.testing.assert_allclose(values, [np.nan] * 7 + list(pdist(trials[2:], "correlation")))


def test_named_axes_in_any_order_each_get_their_own_noise(rng):
    labels, _ = design(4, 5)
    trials = rng.normal(size=(2, 20, 6, 3)) * np.array([1, 50])[:, None, None, None]
    coords = {"subject": ["a", "b"], "time": [0, 0.1, 0.2], "image": ("trial", labels)}
    array = xr.DataArray(trials, coords, ("subject", "trial", "channel", "time"))
    result = bl.compute_rdms(
        array.transpose("time", "channel", "subject", "trial"), "image", metric="mahalanobis"
    )
    assert result.dims == ("subject", "time")
    np.testing.assert_allclose(
        result.sel(subject="b").values, bl.compute_rdms(trials[1], labels, metric="mahalanobis").values
    )


def test_a_data_arrays_axes_are_never_guessed_and_its_trials_match_by_label(rng):
    trials = rng.normal(size=(4, 3, 9))
    with pytest.raises(bl.InputError, match="name one 'channel'"):
        bl.compute_rdms(xr.DataArray(trials, dims=("trial", "region", "voxel")), list("abcd"))
    array = xr.DataArray(trials[:, 0], {"trial": [7, 8, 9, 10]}, ("trial", "voxel"))
    labels = xr.DataArray(list("cadb"), {"trial": [9, 7, 10, 8]})
    np.testing.assert_allclose(bl.compute_rdms(array, labels).values, pdist(trials[:, 0], "correlation"))


def test_epochs_use_their_good_data_channels(rng):
    info = mne.create_info(list("abcdef"), 100, ["eeg"] * 4 + ["eog", "stim"])
    info["bads"] = ["d"]
    trials = rng.normal(size=(4, 6, 3))
    epochs = mne.EpochsArray(trials, info, tmin=-0.01, verbose=False)
    result = bl.compute_rdms(epochs, list("wxyz"))
    np.testing.assert_allclose(result.values, bl.compute_rdms(trials[:, :3], list("wxyz")).values)
    np.testing.assert_allclose(result.coords["time"], [-0.01, 0, 0.01])
    assert len(epochs.ch_names) == 6
    mixed = mne.EpochsArray(trials, mne.create_info(6, 100, ["mag", "grad"] * 3), verbose=False)
    with pytest.raises(bl.InputError, match="mix sensor types"):
        bl.compute_rdms(mixed, list("wxyz"))


@pytest.mark.parametrize(
    ("shape", "labels", "options", "message"),
    [
        ((4, 1), "abcd", {}, "at least 2 channels"),
        ((4, 3), "abc", {}, "4 trials but 3 labels"),
        ((4, 3), "aaaa", {}, "at least 2 conditions"),
        ((4, 3), ["a", None, "b", "c"], {}, "label is missing"),
        ((4,), "abcd", {}, r"must be \(trial, channel\)"),
        ((4, 3), "abcd", {"metric": "euclid"}, "must be one of .* got 'euclid'"),
        ((4, 3), "abab", {"metric": "crossnobis"}, "needs `runs`"),
        ((4, 3), "abab", {"metric": "mahalanobis", "residuals": np.eye(4)}, "3 channels, the residuals 4"),
        (
            (4, 3),
            "abcd",
            {"metric": "crossnobis", "runs": [1, 1, 2, 2]},
            "both its conditions in at least 2 runs",
        ),
    ],
)
def test_bad_input_names_its_cause(rng, shape, labels, options, message):
    with pytest.raises(bl.InputError, match=message):
        bl.compute_rdms(rng.normal(size=shape), list(labels), **options)
