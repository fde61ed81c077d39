import numpy as np
import pytest
import rsatoolbox as rsa
from hypothesis import given
from hypothesis import strategies as st
from references import METHODS, PEER_NAMES, generators, geometry, rdms, resample, score
from scipy import stats

import brainlike as bl
from brainlike.core.memory import memory_budget
from brainlike.rdm.ceiling import ceiling_scores
from brainlike.rdm.scoring import Rows, direct_scores, scores

every_method = pytest.mark.parametrize("method", METHODS)


def tied(rng, shape, levels):
    values = rng.integers(levels, size=shape).astype(float)
    values[..., :2] = [0, 1]
    return values


@every_method
@given(generators, st.integers(3, 30), st.sampled_from([2, 5, 10**9]), st.sampled_from([1e-12, 1, 1e12]))
def test_every_method_equals_rsatoolbox_with_ties(method, rng, n, levels, scale):
    left, right = (tied(rng, (rows, n * (n - 1) // 2), levels) for rows in (3, 2))
    expected = rsa.rdm.compare(rsa.rdm.RDMs(left), rsa.rdm.RDMs(right), PEER_NAMES.get(method, method))
    result = bl.compare(rdms(left * scale, "layer"), rdms(right, "subject"), method=method)
    np.testing.assert_allclose(result, expected, atol=1e-9)


def test_tau_a_of_a_large_rdm_equals_scipy(rng):
    x, y = geometry(rng, 400, 2, around=rng.normal(size=(400, 6)))
    assert bl.compare(rdms(x), rdms(y), method="tau-a") == pytest.approx(stats.kendalltau(x, y)[0], abs=1e-9)


@every_method
@given(generators, st.sampled_from([4, 10**9]))
def test_gaps_in_different_cells_use_what_both_rdms_have(method, rng, levels):
    left, right = (np.where(rng.random((3, 45)) < 0.15, np.nan, tied(rng, (3, 45), levels)) for _ in range(2))
    result = bl.compare(rdms(left, "layer"), rdms(right, "subject"), method=method)
    np.testing.assert_allclose(result, [[score(x, y, method) for y in right] for x in left], atol=1e-9)


@every_method
@given(generators, st.sampled_from([6, 10**9]))
def test_a_weighted_draw_equals_the_resampled_rdms(method, rng, levels):
    values = tied(rng, (3, 66), levels)
    values[1, 5] = np.nan
    draws = rng.integers(12, size=(3, 12))
    counts = np.array([np.bincount(draw, minlength=12) for draw in draws])
    result = scores(Rows(values[None, :1], method), Rows(values[None, 1:], method), counts[:, None])
    expected = [
        [score(resample(values[0], draw), resample(y, draw), method) for y in values[1:]] for draw in draws
    ]
    np.testing.assert_allclose(result[:, 0, 0], expected, atol=1e-9)


@every_method
@pytest.mark.parametrize("level", [0, 0.1])
def test_a_constant_rdm_scores_zero(rng, method, level):
    assert bl.compare(rdms(np.full(21, level)), rdms(rng.random(21)), method=method) == 0


@every_method
def test_conditions_and_shared_axes_match_by_label(rng, method):
    names = [f"c{i}" for i in range(9)]
    left, right = geometry(rng, 9, 2, 3), geometry(rng, 9, 4, 3)
    models = bl.RDMs(left, names, {"layer": ["a", "b"], "subject": ["x", "y", "z"]})
    brain = bl.RDMs(right, names, {"time": range(4), "subject": ["x", "y", "z"]})
    with bl.memory_budget("10kB"):
        result = bl.compare(
            models.sel(condition=rng.permutation(names), subject=["z", "x", "y"]), brain, method=method
        )
    assert result.dims == ("layer", "subject", "time")
    assert result.sel(layer="b", subject="z", time=3) == pytest.approx(score(left[1, 2], right[3, 2], method))


def test_different_labels_are_an_error_that_names_them(rng):
    with pytest.raises(bl.InputError, match="missing from the models: 'd'; missing from the brain RDMs: 'c'"):
        bl.compare(bl.RDMs(rng.random(3), list("abc")), bl.RDMs(rng.random(3), list("abd")))
    with pytest.raises(bl.InputError, match="labels of axis 'subject' differ"):
        bl.compare(rdms(rng.random((2, 3)), "subject"), rdms(rng.random((3, 3)), "subject"))


def test_too_few_shared_cells_give_an_explained_nan():
    with pytest.warns(bl.BrainlikeWarning, match="fewer than 3 cells"):
        assert np.isnan(bl.compare(rdms([1, 2, np.nan]), rdms([1, 2, 3])))


@pytest.mark.filterwarnings("ignore:Noise ceiling for tau")
@every_method
@pytest.mark.parametrize("digits", [0, 12])
def test_ceilings_equal_rsatoolbox(rng, method, digits):
    values = geometry(rng, 12, 5, 2, around=rng.normal(size=(12, 6))).round(digits)
    ceiling = bl.noise_ceiling(rdms(values, "subject", "time"), method=method)
    for time in range(2):
        expected = rsa.inference.boot_noise_ceiling(
            rsa.rdm.RDMs(values[:, time]), PEER_NAMES.get(method, method)
        )
        np.testing.assert_allclose([ceiling["lower"][time], ceiling["upper"][time]], expected, atol=1e-9)


def test_ceilings_use_the_cells_that_are_there(rng):
    values = geometry(rng, 10, 4, around=rng.normal(size=(10, 6)))
    values[0, :9] = values[1, 5:12] = np.nan
    standard = stats.zscore(values, axis=1, nan_policy="omit")
    lower = [score(np.nanmean(np.delete(standard, s, 0), 0), values[s], "pearson") for s in range(4)]
    assert bl.noise_ceiling(rdms(values, "subject"), method="pearson")["lower"] == pytest.approx(
        np.mean(lower)
    )


@pytest.mark.parametrize("method", ["spearman", "cosine"])
def test_a_participant_without_cells_enters_neither_bound(rng, method):
    values = geometry(rng, 10, 4, around=rng.normal(size=(10, 6)))
    values[3] = np.nan
    found = ceiling_scores(values[None], method)
    assert np.isnan(found[..., 3]).all()
    np.testing.assert_allclose(found[..., :3], ceiling_scores(values[None, :3], method))
    with pytest.warns(bl.BrainlikeWarning, match="ceilings are NaN"):
        assert bl.noise_ceiling(rdms(values, "subject"), method=method)["upper"].isnull()


def test_a_ceiling_needs_participants(rng):
    with pytest.raises(bl.InputError, match="at least 2 participants"):
        bl.noise_ceiling(rdms(rng.random(6)))


@pytest.mark.parametrize(("key", "expected"), [("EVC_RDMs", (0.2419, 0.3917)), ("IT_RDMs", (0.4525, 0.5422))])
def test_published_ceilings(data, key, expected):
    folder = data / "algonauts92"
    ceiling = bl.noise_ceiling(bl.read_rdms(folder / "target_fmri_92.mat", key=key, images=folder / "images"))
    np.testing.assert_allclose([ceiling["lower"], ceiling["upper"]], expected, atol=1e-4)


@pytest.mark.parametrize("method", ["pearson", "cosine"])
@pytest.mark.parametrize("n_left, n_right", [(2, 7), (7, 3)])
def test_few_rows_score_as_many_do_however_they_are_split(rng, method, n_left, n_right):
    left, right = rng.random((3, n_left, 21)), 1e6 + rng.random((3, n_right, 21))
    left[1, 0], right[2, 1] = 0.1, 0
    whole = direct_scores(left, right, method)
    np.testing.assert_allclose(whole, scores(Rows(left, method), Rows(right, method))[0], 0, 1e-12)
    assert not whole[1, 0].any() and not whole[2, :, 1].any()
    with memory_budget(3000):
        np.testing.assert_array_equal(direct_scores(left, right, method), whole)
