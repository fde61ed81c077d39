from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from references import METHODS, geometry, rdms, score
from scipy import stats
from scipy.spatial.distance import pdist
from sklearn.linear_model import LinearRegression
from sklearn.metrics import r2_score

import brainlike as bl

FACTORS = ("subject", "condition", "run")
SCHEMES = [scheme for size in (1, 2, 3) for scheme in combinations(FACTORS, size)]
N = 14
FIRST, SECOND = np.triu_indices(N, 1)


@pytest.fixture
def study(rng):
    """Predictors (layer, pair) and the brain (subject, run, time, pair)."""
    x = geometry(rng, N, 3)
    return x, [1, 0, 0.5] @ x + geometry(rng, N, 5, 4, 2)


def cross_validate(x, y, **options):
    return bl.cross_validate(rdms(x, "layer"), rdms(y, "subject", "run", "time"), **{"repeats": 1} | options)


def sides(result, split):
    """Masks over subjects, runs and pairs: those that train, then those that test."""
    masks = []
    for tested in (False, True):
        subject, run, condition = (
            result[f"test_{factor}"].values[split] == tested
            if f"test_{factor}" in result
            else np.ones(n, bool)
            for factor, n in (("subject", 5), ("run", 4), ("condition", N))
        )
        masks.append((subject, run, condition[FIRST] & condition[SECOND]))
    return masks


def any_score(prediction, target, method):
    return r2_score(target, prediction) if method == "r2" else score(prediction, target, method)


@pytest.mark.parametrize(
    ("scheme", "method"), [(scheme, "r2") for scheme in SCHEMES] + [(FACTORS, m) for m in METHODS]
)
def test_every_scheme_equals_a_plain_loop(study, scheme, method):
    x, y = study
    result = cross_validate(
        x, y, hold_out=[bl.HoldOut(f, folds=2) for f in scheme], method=method, cumulative=True
    )
    expected = np.full((result.sizes["split"], 3, 5), np.nan)
    for split, n in np.ndindex(expected.shape[:2]):
        (trainers, train_runs, train), (tested, test_runs, test) = sides(result, split)
        for subject in np.flatnonzero(tested):
            target = (y[trainers].mean(0) if "subject" in scheme else y[subject])[train_runs, 1].mean(0)
            fit = LinearRegression(positive=True).fit(x[: n + 1, train].T, target[train])
            held = y[subject, test_runs, 1].mean(0)[test]
            expected[split, n, subject] = any_score(fit.predict(x[: n + 1, test].T), held, method)
    one = result.sel(time=1)
    np.testing.assert_allclose(one["by_subject"], np.nanmean(expected, 0), atol=1e-9)
    np.testing.assert_allclose(one["by_split"], np.nanmean(expected, 2), atol=1e-9)
    np.testing.assert_allclose(one["increment"].cumsum(), np.nanmean(expected, 0).mean(1), atol=1e-9)
    assert result["by_subject"].attrs["shared_weights"] == ("subject" in scheme)


@pytest.mark.filterwarnings("ignore:.*have no score")
@pytest.mark.parametrize(
    "ridge", [None, bl.Ridge(), bl.Ridge(nonnegative=True)], ids=["nnls", "ridge", "both"]
)
@pytest.mark.parametrize("scheme", SCHEMES)
def test_held_out_data_change_no_weight(study, rng, scheme, ridge):
    x, y = study
    options = {"hold_out": [bl.HoldOut(f, test=0.4) for f in scheme], "ridge": ridge}
    before = cross_validate(x, y, **options)
    subjects, runs, cells = sides(before, 0)[0]
    training = subjects[:, None, None, None] & runs[:, None, None] & cells
    after = cross_validate(
        np.where(cells, x, 99 * rng.random(x.shape)),
        np.where(training, y, 99 * rng.random(y.shape)),
        **options,
    )
    assert np.array_equal(before["weights"], after["weights"])
    assert not np.allclose(before["score"], after["score"])


@pytest.mark.parametrize("method", ["pearson", "r2"])
@pytest.mark.parametrize("scheme", [("subject", "condition"), ("condition",)])
def test_ceilings_come_from_the_same_splits(study, scheme, method):
    x, y = study
    result = cross_validate(x, y, hold_out=scheme, method=method)
    expected = np.full((result.sizes["split"], 2, 5), np.nan)
    for split in range(len(expected)):
        (trainers, _, _), (tested, _, test) = sides(result, split)
        values = y.mean(1)[:, 0, test]
        pooled = values if method == "r2" else stats.zscore(values, axis=1)
        for subject in np.flatnonzero(tested):
            others = trainers & (np.arange(5) != subject)
            expected[split, :, subject] = [
                any_score(pool.mean(0), values[subject], method) for pool in (pooled[others], pooled)
            ]
    np.testing.assert_allclose([result["lower"][0], result["upper"][0]], np.nanmean(expected, 0).mean(1))


@pytest.mark.parametrize("method", ["pearson", "tau-a", "r2"])
@pytest.mark.parametrize("hold_out", ["condition", ("condition", "run")])
def test_one_participants_ceiling_brackets_the_true_model(rng, hold_out, method):
    truth = geometry(rng, 120)
    brain = rdms(truth + 2 * rng.normal(size=(4, len(truth))), "run")
    result = bl.cross_validate(rdms(truth), brain, hold_out=hold_out, method=method, repeats=20)
    assert result["lower"] < result["score"] < result["upper"] + 0.02
    if hold_out == "condition":
        assert result["upper"] == pytest.approx(result["score"].item(), abs=0.04)


def test_splits_keep_groups_together_and_strata_even(rng):
    labels = np.arange(48)
    rule = {"groups": dict(zip(labels, labels // 2, strict=True)), "strata": pd.Series(labels // 16)}
    for size in ({"folds": 4}, {"test": 0.5}, {"test": 6}):
        hold_out = bl.HoldOut("condition", **rule, **size)
        tested = bl.cross_validate(rdms(geometry(rng, 48)), rdms(geometry(rng, 48)), hold_out=hold_out)[
            "test_condition"
        ].values
        assert np.array_equal(tested[:, ::2], tested[:, 1::2])
        assert (tested.reshape(-1, 3, 16).sum(2) == (8 if size == {"test": 0.5} else 4)).all()
        assert len(np.unique(tested, axis=0)) > 5
        if "folds" in size:
            assert (tested.sum(0) == 10).all()


def test_row_order_changes_nothing(study, rng):
    x, y = study
    brain = rdms(y, "subject", "run", "time")
    shuffled = brain.sel(condition=rng.permutation(N), subject=[3, 1, 0, 2, 4])
    a, b = (
        bl.cross_validate(rdms(x, "layer"), one, repeats=1, ridge=bl.Ridge()) for one in (brain, shuffled)
    )
    xr.testing.assert_allclose(a["by_subject"], b["by_subject"].sortby("subject"))
    a, b = (bl.cross_validate(rdms(x, "layer"), one, repeats=1, hold_out="run") for one in (brain, shuffled))
    xr.testing.assert_allclose(a[["by_subject", "weights"]], b[["by_subject", "weights"]].sortby("subject"))


@pytest.fixture
def trials(rng):
    """Six categories of four objects, seen in two runs, in each participant's own order."""
    stimuli = pd.DataFrame({"object": range(24), "category": np.arange(24) // 4})
    features = {
        layer: rng.normal(size=(6, 8))[stimuli["category"]] + rng.normal(size=(24, 8)) for layer in "ab"
    }
    log = stimuli.merge(pd.DataFrame({"run": [1, 2]}), how="cross")
    logs = {name: log.sample(47, random_state=rng) for name in ("p1", "p2", "p3", "p4")}
    patterns = {
        name: features["b"][own["object"], :, None] + rng.normal(size=(47, 8, 2))
        for name, own in logs.items()
    }
    return stimuli, features, logs, patterns


def cross_validate_trials(stimuli, features, logs, patterns):
    rules = [bl.HoldOut("subject", folds=2), bl.HoldOut("object", test=0.5, strata=stimuli["category"])]
    models = bl.Trials(features, stimuli, condition="category", dim="layer")
    return bl.cross_validate(
        models, bl.Trials(patterns, logs, condition="category"), hold_out=rules, method="r2", repeats=1
    )


def test_trials_are_averaged_anew_on_each_side(trials, rng):
    stimuli, features, logs, patterns = trials
    result = cross_validate_trials(*trials)
    tested, objects = result["test_subject"].values[0], np.flatnonzero(result["test_object"][0])

    def rdm(values, table, side):
        kept = table["object"].isin(objects).values == side
        return pdist(pd.DataFrame(values[kept]).groupby(table["category"].values[kept]).mean(), "correlation")

    x = [np.array([rdm(values, stimuli, side) for values in features.values()]).T for side in (False, True)]
    y = [np.array([rdm(patterns[name][..., 1], logs[name], side) for name in logs]) for side in (False, True)]
    fit = LinearRegression(positive=True).fit(x[0], y[0][~tested].mean(0))
    np.testing.assert_allclose(result["weights"].sel(split=0, time=1), fit.coef_, atol=1e-10)
    expected = np.mean([r2_score(target, fit.predict(x[1])) for target in y[1][tested]])
    assert result["by_split"].sel(split=0, time=1) == pytest.approx(expected)

    for name, is_tested in zip(logs, tested, strict=True):
        patterns[name][logs[name]["object"].isin(objects).values | is_tested] *= rng.random((8, 2))
    features["b"][objects] *= rng.random(8)
    assert np.array_equal(cross_validate_trials(*trials)["weights"][0], result["weights"][0])


def test_variance_goes_to_the_set_that_carries_it(rng):
    common, own, other = geometry(rng, 60, 3)
    brain = rdms(common + own + 0.3 * geometry(rng, 60, 4), "subject")
    sets = {"a": rdms([common, own], "layer"), "b": rdms(common), "c": rdms(other)}
    result = bl.partition_variance(sets, brain, repeats=1)
    parts = result["variance"].to_series()
    assert min(parts["a"], parts["a & b"]) > 0.3
    assert parts.drop(["a", "a & b"]).abs().max() < 0.08
    whole = bl.cross_validate(rdms([common, own, common, other], "layer"), brain, method="r2", repeats=1)
    assert parts.sum() + result["baseline"].item() == pytest.approx(whole["score"].item())
    r2 = result["r2"].to_series()
    assert parts["a"] == pytest.approx(r2["a + b + c"] - r2["b + c"])


@pytest.mark.parametrize(
    ("n_conditions", "n_subjects", "hold_out", "message"),
    [
        (5, 3, "condition", "at least 6 of them.*got 5"),
        (9, 1, "subject", "at least 2 of them.*got 1"),
        (9, 3, bl.HoldOut("subject", folds=4), "at least 4 of them.*got 3"),
        (9, 3, bl.HoldOut("subject", test=3), "at least 4 of them.*got 3"),
        (9, 3, "run", "no such axis"),
        (9, 3, (), "hold_out is empty"),
        (9, 3, bl.HoldOut("subject", groups={0: "a"}), "lack '1', '2'"),
    ],
)
def test_a_scheme_that_cannot_work_says_why(rng, n_conditions, n_subjects, hold_out, message):
    brain = rdms(geometry(rng, n_conditions, n_subjects), "subject")
    with pytest.raises(bl.InputError, match=message):
        bl.cross_validate(rdms(geometry(rng, n_conditions)), brain, hold_out=hold_out)
