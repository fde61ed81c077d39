import numpy as np
import pytest
import xarray as xr
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from references import generators, geometry, rdms
from scipy.optimize import nnls
from scipy.spatial.distance import pdist
from sklearn.linear_model import LinearRegression, Ridge

import brainlike as bl

KINDS = ["plain", "collinear", "nearly parallel", "duplicate", "zero", "constant", "categorical", "exact"]


def awkward(rng, kind, n_conditions, n_predictors):
    """Predictors (predictor, pair) and a target."""
    x = geometry(rng, n_conditions, n_predictors, n_features=1) ** 2
    some = rng.random(n_predictors) < 0.5
    if kind == "collinear":
        x = rng.random((n_predictors, 3)) @ geometry(rng, n_conditions, 3)
    elif kind == "nearly parallel":
        x = x[0] + 10.0 ** rng.integers(-12, -2) * x
    elif kind == "duplicate":
        x[some] = x[rng.integers(n_predictors, size=some.sum())]
    elif kind in ("zero", "constant"):
        x[some] = 0 if kind == "zero" else 0.1
    elif kind == "categorical":
        x = np.array([pdist(rng.integers(2, size=(n_conditions, 1))) for _ in x])
    y = (rng.random(n_predictors) * some) @ x
    return x, y if kind == "exact" else y + (y.std() + 1) * rng.normal(size=len(y))


def scipy_fit(x, y, intercept):
    x_mean, y_mean = (x.mean(1), y.mean()) if intercept else (np.zeros(len(x)), 0)
    centred = np.where(intercept and np.ptp(x, axis=1, keepdims=True) == 0, 0, x - x_mean[:, None])
    weights, residual = nnls(centred.T, y - y_mean, maxiter=10**6)
    return weights, y_mean - weights @ x_mean, residual


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=150)
@given(generators, st.integers(3, 12), st.integers(1, 80), st.booleans(), st.integers(-12, 12))
def test_weights_are_optimal_in_any_units(kind, rng, n_conditions, n_predictors, intercept, exponent):
    x, y = awkward(rng, kind, n_conditions, n_predictors)
    units, unit = 10.0 ** rng.integers(-12, 13, n_predictors), 10.0**exponent
    fit = bl.fit_weights(rdms(x * units[:, None], "layer"), rdms(y * unit), intercept=intercept)
    weights = fit["weights"].values * units / unit
    residual = y - weights @ x - fit["intercept"].item() / unit
    size = np.linalg.norm(y) or 1
    slopes = x @ residual / np.maximum(np.linalg.norm(x, axis=1), 1e-300) / size
    assert weights.min() >= 0
    assert slopes.max() <= 1e-8
    assert np.abs(slopes[weights > 0]).max(initial=0) <= 1e-8
    assert np.linalg.norm(residual) <= scipy_fit(x, y, intercept)[2] + 1e-8 * size


@pytest.mark.parametrize("intercept", [True, False])
def test_cumulative_fits_equal_separate_ones(rng, intercept):
    around = rng.normal(size=(9, 6))
    x, y = geometry(rng, 9, 7, 2, around=around), geometry(rng, 9, 3, 4, around=around)
    fit = bl.fit_weights(
        rdms(x, "layer", "seed"),
        rdms(y, "subject", "time"),
        over="layer",
        intercept=intercept,
        cumulative=True,
    )
    assert fit["weights"].dims == ("seed", "subject", "time", "n_predictors", "layer")
    for n in range(1, 8):
        weights, offset, _ = scipy_fit(x[:n, 1], y[2, 3], intercept)
        one = fit.sel(seed=1, subject=2, time=3, n_predictors=n)
        np.testing.assert_allclose(one["weights"], np.pad(weights, (0, 7 - n)), atol=1e-10)
        assert one["intercept"] == pytest.approx(offset)


def test_planted_weights_are_found_by_label_through_missing_cells(rng):
    x, truth = geometry(rng, 10, 3, 4), rng.random((3, 4))
    y = np.einsum("sl,slp->sp", truth, x) - 2
    y[0, :5] = y[1, 3:9] = x[2, 1, 20] = np.nan
    models = rdms(x, "subject", "layer").sel(condition=rng.permutation(10), subject=[2, 0, 1])
    fit = bl.fit_weights(models, rdms(y, "subject"))
    np.testing.assert_allclose(fit["weights"], truth)
    np.testing.assert_allclose(fit["intercept"], -2)


def test_gaps_that_differ_between_targets(rng):
    x, y = geometry(rng, 10, 4), geometry(rng, 10, 3)
    y[0, :5] = y[2, 3:9] = np.nan
    fit = bl.fit_weights(rdms(x, "layer"), rdms(y, "subject"))
    for subject, kept in enumerate(~np.isnan(y)):
        peer = LinearRegression(positive=True).fit(x[:, kept].T, y[subject, kept])
        np.testing.assert_allclose(fit["weights"][subject], peer.coef_, atol=1e-10)
        assert fit["intercept"][subject] == pytest.approx(peer.intercept_)


@pytest.mark.parametrize("nonnegative", [False, True])
@pytest.mark.parametrize("standardize", [False, True])
def test_ridge_equals_scikit_learn(rng, nonnegative, standardize):
    x, y = geometry(rng, 12, 90) * rng.uniform(1, 9, (90, 1)), geometry(rng, 12)
    ridge = bl.Ridge(nonnegative, standardize, penalties=[0.3])
    fit = bl.fit_weights(rdms(x, "layer"), rdms(y), ridge=ridge)
    scale = np.sqrt(len(y) * (x.var(1) if standardize else x.var(1).mean()))
    peer = Ridge(0.3, positive=nonnegative, tol=1e-14).fit(x.T / scale, y)
    np.testing.assert_allclose(fit["weights"] * scale, peer.coef_, atol=1e-6)
    assert fit["intercept"] == pytest.approx(peer.intercept_, abs=1e-5)


@pytest.mark.parametrize("nonnegative", [False, True])
def test_the_penalty_follows_the_noise(rng, nonnegative):
    x = geometry(rng, 30, 20)
    y = np.array([rng.random(20) @ x, geometry(rng, 30)])
    penalty = bl.fit_weights(rdms(x, "layer"), rdms(y, "subject"), ridge=bl.Ridge(nonnegative))["penalty"]
    assert penalty[0] == 1e-4
    assert penalty[1] >= 1


def test_component_rdms_add_up_to_the_squared_distance(rng):
    features = rng.normal(size=(5, 3))
    labelled = xr.DataArray(features, {"image": ["s10", "s2", "s1", "s3", "s4"]}, ("image", "component"))
    result = bl.component_rdms(labelled)
    assert (result.dims, result.conditions) == (("component",), ("s1", "s2", "s3", "s4", "s10"))
    np.testing.assert_allclose(result.values.sum(0), pdist(features[[2, 1, 3, 4, 0]], "sqeuclidean"))
    with pytest.raises(bl.InputError, match="no labels"):
        bl.component_rdms(features)


def scipy_left_out(x, y, n, intercept):
    first, second = np.triu_indices(n, 1)
    predictions = []
    for pair, held in enumerate(zip(first, second, strict=True)):
        kept = ~np.isin(first, held) & ~np.isin(second, held) & ~np.isnan(y)
        weights, offset, _ = scipy_fit(x[:, kept], y[kept], intercept)
        predictions.append(weights @ x[:, pair] + offset)
    return predictions


@settings(max_examples=25, phases=[Phase.generate])
@given(generators, st.integers(9, 13), st.sampled_from([1, 6, 400]), st.booleans(), st.booleans())
def test_left_out_predictions_equal_a_scipy_loop(rng, n, n_predictors, intercept, gaps):
    x = geometry(rng, n, n_predictors, n_features=1) ** 2
    y = x[:2].sum(0) + 5 * rng.normal(size=x.shape[1])
    y[:2] += np.nan if gaps else 0
    result = bl.predict_left_out(rdms(x, "component"), rdms(y), intercept=intercept)
    np.testing.assert_allclose(result.values, scipy_left_out(x, y, n, intercept), atol=1e-8)


def test_a_predictor_of_one_condition_cannot_predict_it(rng):
    x = np.array([geometry(rng, 9), pdist(np.eye(9)[:, :1])])
    y = [1, 50] @ x + 0.1 * rng.normal(size=36)
    result = bl.predict_left_out(rdms(x, "component"), rdms(y))
    np.testing.assert_allclose(result.values, scipy_left_out(x, y, 9, False), atol=1e-9)


@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("noise", [0, 3], ids=["many perfect fits", "one best fit"])
def test_no_pair_leaks_into_its_own_prediction(rng, noise, intercept):
    x = geometry(rng, 9, 300, n_features=1) ** 2
    y = x.mean(0) + noise * rng.normal(size=36)
    first, second = np.triu_indices(9, 1)
    changed = y + ((first < 2) | (second < 2)) * rng.uniform(0, 0.2, 36)
    both = bl.predict_left_out(
        rdms(x, "component"), rdms([y, changed], "subject"), intercept=intercept
    ).values
    assert both[0, 0] == pytest.approx(both[1, 0], abs=1e-9)
    assert not np.allclose(both[0, -1], both[1, -1])


@pytest.mark.parametrize(("n", "n_predictors"), [(5, 2), (5, 4)])
def test_rounding_cannot_add_a_predictor_to_an_exact_fit(rng, n, n_predictors):
    x = rng.random((n_predictors, n * (n - 1) // 2))
    y = x.mean(0) + 0.3 * rng.random((150, x.shape[1]))
    y[np.arange(150), rng.integers(x.shape[1], size=150)] = np.nan
    result = bl.predict_left_out(rdms(x, "component"), rdms(y, "subject"), intercept=True)
    expected = [scipy_left_out(x, row, n, True) for row in y]
    np.testing.assert_allclose(result.values, expected, rtol=1e-6, atol=1e-8)


def test_left_out_axes_and_threads(rng, monkeypatch):
    x, y = geometry(rng, 7, 2, 5), geometry(rng, 7, 4, 5)
    monkeypatch.setenv("BRAINLIKE_THREADS", "3")
    with bl.memory_budget("100kB"):
        result = bl.predict_left_out(rdms(x, "layer", "component"), rdms(y, "subject", "time"))
    assert result.dims == ("layer", "subject", "time")
    np.testing.assert_allclose(result.values[1, 2, 3], scipy_left_out(x[1], y[2, 3], 7, False))


def test_bad_input_names_its_cause(rng):
    models, brain = rdms(geometry(rng, 4, 2), "layer"), rdms(geometry(rng, 4))
    with pytest.raises(bl.InputError, match="at least 5 of them; got 4"):
        bl.predict_left_out(models, brain)
    with pytest.raises(bl.InputError, match="no axis 'unit'"):
        bl.fit_weights(models, brain, over="unit")
    with pytest.raises(bl.InputError, match="at least 6 training conditions; got 4"):
        bl.fit_weights(models, brain, ridge=bl.Ridge())
    with pytest.raises(bl.InputError, match="too few cells"):
        bl.fit_weights(models, rdms(np.full(6, np.nan)))
