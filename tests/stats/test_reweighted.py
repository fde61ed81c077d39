import numpy as np
import pytest
import xarray as xr
from references import METHODS, geometry, rdms, resample, score
from sklearn.linear_model import LinearRegression

import brainlike as bl
from brainlike.fit.solve import deal
from brainlike.stats.bootstrap import Population
from brainlike.stats.folds import FoldDraws, Folds, Inputs


@pytest.fixture
def study(rng):
    x = geometry(rng, 16, 3)
    return x, [1, 0, 0.5] @ x + geometry(rng, 16, 5)


@pytest.mark.parametrize("own", [False, True])
@pytest.mark.parametrize("method", METHODS)
def test_a_draw_equals_refitting_the_resampled_data(study, rng, method, own):
    x, y = study
    drawn, copies, order = np.sort(rng.integers(16, size=16)), np.array([2, 0, 1, 1, 1]), rng.permutation(16)
    counts = np.bincount(drawn, minlength=16)[None]
    model = bl.Reweighted(rdms(x, "layer"), own_weights=own)
    draws = FoldDraws.draw(rng, list(map(str, range(16))), np.ones((20, 5)), Population(5, 16), [model])
    folds = Folds(Inputs(x[None, :1], [(model, x)], y, method), draws, counts, order[None])
    fold = deal(counts, order[None], 2)[0][drawn]
    expected = np.empty((2, 2, 5))
    for index, subject in np.ndindex(2, 5):
        train, test = drawn[fold != index], drawn[fold == index]
        target = y[subject] if own else np.average(y, 0, copies * (np.arange(5) != subject))
        cells = np.array([resample(row, train) for row in (*x, target)])
        cells = cells[:, ~np.isnan(cells[0])]
        fit = LinearRegression(positive=True, fit_intercept="cosine" not in method).fit(
            cells[:-1].T, cells[-1]
        )
        expected[index, :, subject] = [
            score(resample(rdm, test), resample(y[subject], test), method) for rdm in (x[0], fit.coef_ @ x)
        ]
    found = [folds.fixed()[0, 0], folds.fitted(copies[None, None])[0, 0, 0]]
    np.testing.assert_allclose(found, expected.mean(0), atol=1e-9)


def test_the_score_and_ceiling_agree_with_cross_validate(study):
    layers, brain = rdms(study[0], "layer"), rdms(study[1], "subject")
    result = bl.evaluate({"fit": bl.Reweighted(layers), "best": layers}, brain, n_boot=50)
    expected = bl.cross_validate(layers, brain, repeats=40)
    assert result.mean.sel(model="fit") == pytest.approx(expected["score"].item(), abs=0.03)
    assert result.ceiling["lower"] == pytest.approx(expected["lower"].item(), abs=0.03)
    assert result.table()["best"].tolist() == ["", "0"]


def test_the_score_does_not_depend_on_the_bootstrap(study):
    model, brain = bl.Reweighted(rdms(study[0], "layer")), rdms(study[1], "subject")
    other = bl.evaluate(model, brain, generalize="subject", n_boot=300)
    assert bl.evaluate(model, brain, n_boot=200).mean.item() == pytest.approx(other.mean.item())


def test_one_predictor_reweighted_is_that_predictor(rng):
    x = geometry(rng, 30)
    brain = rdms(x + 0.3 * geometry(rng, 30, 6), "subject")
    result = bl.evaluate({"fit": bl.Reweighted(rdms(x)), "fixed": rdms(x)}, brain, n_boot=50)
    assert result.mean[0] == pytest.approx(result.mean[1].item())
    assert result.sem[0] == pytest.approx(result.sem[1].item())
    assert result.pairwise["p"][0] == 1


def test_row_order_threads_and_budget_change_nothing(study, rng, monkeypatch):
    model, brain = bl.Reweighted(rdms(study[0], "layer")), rdms(study[1], "subject")
    expected = bl.evaluate(model, brain, n_boot=40)
    monkeypatch.setenv("BRAINLIKE_THREADS", "3")
    with bl.memory_budget("100kB"):
        result = bl.evaluate(
            model, brain.sel(condition=rng.permutation(16), subject=[3, 1, 0, 4, 2]), n_boot=40
        )
    xr.testing.assert_allclose(result.data.sortby("subject"), expected.data, atol=1e-9)


@pytest.mark.parametrize("generalize", ["subject", "condition", ("subject", "condition")])
@pytest.mark.parametrize("ridge", [None, bl.Ridge(nonnegative=True, penalties=[0.01, 1])])
def test_missing_cells_and_a_time_axis_give_finite_tests(rng, generalize, ridge):
    x = geometry(rng, 21, 3)
    y = x[0] + geometry(rng, 21, 3, 2)
    y[0, :, :4] = np.nan
    result = bl.evaluate(
        bl.Reweighted(rdms(x, "layer"), ridge=ridge),
        rdms(y, "subject", "time"),
        generalize=generalize,
        n_boot=30,
    )
    assert np.isfinite(result.table()[["sem", "p", "p_below_ceiling"]]).all().all()
    assert (result.mean > 0.4).all()


def test_folds_in_which_a_participant_has_no_cells_do_not_count(rng):
    x = geometry(rng, 40)
    seen = rng.permuted(np.tile(np.arange(40) < 16, (8, 1)), axis=1)
    first, second = np.triu_indices(40, 1)
    brain = rdms(np.where(seen[:, first] & seen[:, second], x, np.nan), "subject")
    result = bl.evaluate({"fit": bl.Reweighted(rdms(x)), "fixed": rdms(x)}, brain, generalize="subject")
    np.testing.assert_allclose(result.mean, 1)
    assert result.ceiling["upper"] > 0.9


def test_a_model_that_is_constant_within_folds_is_flagged(rng):
    rare = rdms(np.triu_indices(24, 1)[0] == 0)
    result = bl.evaluate(bl.Reweighted(rare), rdms(geometry(rng, 24, 3), "subject"), generalize="subject")
    assert "constant within some held-out folds" in result.notes[0]


def test_one_participant_has_their_own_weights(study):
    layers = rdms(study[0], "layer")
    result = bl.evaluate(
        {"fit": bl.Reweighted(layers), "best": layers}, rdms(study[1][0]), generalize="condition", n_boot=50
    )
    assert (result.p < 0.2).all()


def test_null_data_give_nominal_error_rates_and_planted_weights_are_found(rng):
    p = []
    for seed in range(40):
        x = geometry(rng, 20, 4)
        noise = geometry(rng, 20) + geometry(rng, 20, 6)
        brain = rdms([noise, noise + 1.5 * (x[0] + x[2])], "region", "subject")
        model = bl.Reweighted(rdms(x, "layer"))
        p.append(
            [
                bl.evaluate(model, brain, n_boot=40, seed=seed).p[0],
                bl.permutation_test(model, brain, n_permutations=39, seed=seed)["p"][0],
            ]
        )
    null, planted = np.sum(np.array(p) <= 0.05, axis=0).T
    assert null.max() <= 5  # The 99th percentile of 40 tests at 5% is 6.
    assert planted.min() >= 32


def test_too_few_conditions_give_the_minimum(rng):
    with pytest.raises(bl.InputError, match="at least 10; got 9"):
        bl.evaluate(bl.Reweighted(rdms(geometry(rng, 9, 2), "layer")), rdms(geometry(rng, 9, 3), "subject"))


@pytest.mark.parametrize(("key", "least"), [("IT_RDMs", 0.21), ("EVC_RDMs", 0.13)])
def test_reweighted_resnet18_on_real_fmri(data, key, least):
    folder = data / "algonauts92"
    brain = bl.read_rdms(folder / "target_fmri_92.mat", key=key, images=folder / "images")
    result = bl.evaluate(
        bl.Reweighted(bl.network_rdms("resnet18.a1_in1k", folder / "images")), brain, n_boot=50
    )
    assert least <= result.mean.item() < result.ceiling["upper"]
