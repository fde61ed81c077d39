import tracemalloc

import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.decomposition import PCA

import brainlike as bl
from brainlike.networks.eigenpairs import _holds_no_larger, leading_eigenpairs
from brainlike.networks.feature_pca import pca_scores
from brainlike.networks.pca import decomposition_bytes


def assert_equals_full_svd(found, features, fitted, tolerance):
    count = found.shape[1]
    pca = PCA(count, svd_solver="full").fit(fitted.astype(float))
    own = pca.transform(fitted.astype(float))
    expected = pca.transform(features.astype(float)) * np.sign(own[np.abs(own).argmax(0), range(count)])
    size = np.abs(expected).max(0)
    assert_allclose(found / size, expected / size, rtol=0, atol=tolerance)


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.uint8, bool])
@pytest.mark.parametrize("on_reference", [False, True])
@pytest.mark.parametrize("units", [12, 5000])
def test_scores_equal_a_full_svd(rng, dtype, on_reference, units):
    features, reference = (rng.uniform(-200, 200, (count, units)).clip(0).astype(dtype) for count in (20, 30))
    features.flags.writeable = reference.flags.writeable = False
    found = pca_scores(features, 12, reference=reference if on_reference else None)
    assert_equals_full_svd(found, features, reference if on_reference else features, 1e-9)


@pytest.mark.parametrize(("decay", "scale"), [(0.5, 1), (4, 1), (0.5, 1e25), (0.5, 1e-25)])
@pytest.mark.parametrize("units", [60, 700])
def test_many_float32_images_keep_their_precision(rng, decay, scale, units):
    causes = rng.standard_normal((1024, 40)) * np.arange(1, 41) ** -float(decay)
    features = (scale * (causes @ rng.standard_normal((40, units)) + 3)).astype(np.float32)
    features[-1] = features[2]
    found = pca_scores(features, 10)
    assert_equals_full_svd(found, features, features, 1e-5)
    assert_array_equal(found[-1], found[2])


@pytest.mark.parametrize(("units", "repeats"), [(4, 20), (50, 400)])
def test_constant_features_and_components_beyond_the_rank_are_zero(rng, units, repeats):
    assert not pca_scores(np.tile(rng.random(units), (7, 1)), 3).any()
    scores = pca_scores(np.tile(rng.random((1024, 2), np.float32), repeats), 4)
    assert scores[:, :2].all()
    assert not scores[:, 2:].any()


@pytest.mark.parametrize("scale", [1, 1e-100])
def test_repeated_eigenvalues_are_not_missed(rng, scale):
    """As a balanced design's. An iteration from one starting vector finds each only once."""
    planted = np.r_[9, 9, 9, 9, np.linspace(8.99, 1, 996)]
    matrix = np.asfortranarray(np.diag(scale * planted))
    values, vectors = leading_eigenpairs(matrix, 5)
    assert_allclose(values / scale, planted[:5], rtol=1e-12)
    assert_allclose(vectors.T @ (planted[:, None] * vectors), np.diag(planted[:5]), atol=1e-10)


def test_a_missed_eigenvalue_is_noticed_and_the_matrix_kept(rng):
    axes = np.linalg.qr(rng.standard_normal((30, 30)))[0]
    values = np.arange(1.0, 31)
    lower = np.asfortranarray(np.tril(axes * values @ axes.T))
    before = lower.copy()
    for found, complete in ([27, 28, 29], True), ([26, 28, 29], False):
        assert _holds_no_larger(lower, values[found], axes[:, found]) == complete
        assert_array_equal(np.tril(lower), before)


@pytest.mark.parametrize(("images", "units"), [(600, 200), (600, 360), (600, 400), (1000, 700)])
def test_the_gram_matrix_is_held_once_even_by_the_eigensolver(rng, images, units):
    features, reference = rng.random((5, units)), rng.random((images, units))
    pca_scores(features, 2)  # Imports are not counted.
    with bl.memory_budget("4MB"):
        tracemalloc.start()
        try:
            pca_scores(features, 20, reference=reference)
            peak = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
        assert reference.nbytes < peak < decomposition_bytes(images, 5, 20) < 1.5 * 8 * images**2


def test_fewer_units_than_components_are_kept_whole(rng):
    features = rng.random((9, 3))
    assert_allclose(pca_scores(features, 4), features - features.mean(0))


def test_labels_are_kept_and_units_matched(rng):
    units = {"y": [0, 1], "channel": list("abc")}
    features = xr.DataArray(rng.random((4, 2, 3)), {"image": list("wxyz"), **units})
    reference = xr.DataArray(rng.random((9, 2, 3)), {"other": range(9), **units})
    found = pca_scores(features, 3, reference=reference.sel(channel=list("cab")).T)
    assert found.dims == ("image", "component")
    assert found["image"].values.tolist() == list("wxyz")
    assert_allclose(found, pca_scores(features.values, 3, reference=reference.values))
    with pytest.raises(bl.InputError, match="different labels along 'channel'"):
        pca_scores(features, 3, reference=reference.assign_coords(channel=list("abd")))


@pytest.mark.parametrize(
    ("features", "reference", "cause"),
    [
        (np.ones(9), None, "shape"),
        ([["a", "b"]] * 5, None, "real numbers"),
        (np.eye(2), None, "at most 1 components"),
        (np.eye(5), np.eye(6), "same units"),
        (np.where(np.eye(5), np.nan, 1), None, "NaN"),
        (np.where(np.eye(5), np.inf, 1), np.ones((4, 5)), "infinity"),
        (np.ma.masked_equal(np.eye(5), 1), None, "masked"),
    ],
)
def test_bad_features_name_their_cause(features, reference, cause):
    with pytest.raises(bl.InputError, match=cause):
        pca_scores(features, 2, reference=reference)


@pytest.mark.parametrize("blind_units", [0, 100])
def test_of_equally_extreme_images_the_first_is_positive(blind_units):
    half = np.random.default_rng(0).normal(size=(40, 12))
    scores = bl.networks.pca_scores(np.pad(np.r_[half, -half], [(0, 0), (0, blind_units)]), 12)[:40]
    assert (scores.max(0) > -scores.min(0)).all()
