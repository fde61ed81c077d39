from itertools import permutations

import numpy as np
import pytest
import xarray as xr
from references import geometry, rdms, resample, score

import brainlike as bl


def test_p_values_approach_those_of_all_orders(rng):
    around = rng.normal(size=(5, 6))
    x, y = geometry(rng, 5, 2, around=around), geometry(rng, 5, 3, around=around)
    null = np.array(
        [
            [np.mean([score(resample(m, order), s, "pearson") for s in y]) for m in x]
            for order in permutations(range(5))
        ]
    )
    result = bl.permutation_test(
        rdms(x, "layer"), rdms(y, "subject"), method="pearson", n_permutations=20_000
    )
    standard = (null - null.mean(0)) / null.std(0)
    np.testing.assert_allclose(result["score"], null[0])
    np.testing.assert_allclose(result["p"], np.mean(null >= null[0], 0), atol=0.012)
    np.testing.assert_allclose(
        result["p_corrected"], np.mean(standard.max(1)[:, None] >= standard[0], 0), atol=0.02
    )


def test_one_shuffle_serves_all_participants(rng):
    """Copies of one participant are no more evidence than that participant."""
    model, one = rdms(geometry(rng, 12)), geometry(rng, 12)
    alone, copies = (bl.permutation_test(model, brain) for brain in (rdms(one), rdms([one] * 9, "subject")))
    xr.testing.assert_allclose(alone, copies)


def test_a_planted_time_is_found_and_order_and_budget_change_nothing(rng):
    x, y = geometry(rng, 15, 3), geometry(rng, 15, 4, 3)
    y[:, 1] += x[2]
    models = {"net": rdms(x, "layer"), "fit": bl.Reweighted(rdms(x, "layer")), "flat": rdms(np.ones(105))}
    brain = rdms(y, "subject", "time")
    result = bl.permutation_test(models, brain, n_permutations=99)
    assert (result["p_corrected"] < 0.05).values.tolist() == [[False, True, False]] * 2 + [[False] * 3]
    assert (result["p"].sel(model="flat") == 1).all()
    with bl.memory_budget("3MB"):
        again = bl.permutation_test(models, brain.sel(condition=rng.permutation(15)), n_permutations=99)
    xr.testing.assert_allclose(result, again)


def test_sessions_are_tested_one_by_one(rng):
    x, y = geometry(rng, 20, 2), geometry(rng, 20, 4, 2)
    y[:, 0] += 2 * x[0]
    result = bl.permutation_test(
        bl.Reweighted(rdms(x, "layer")), rdms(y, "subject", "session"), n_permutations=39
    )
    assert (result["score"] > 0.3).values.tolist() == [[True, False]]


def test_too_few_conditions_give_the_minimum(rng):
    with pytest.raises(bl.InputError, match="at least 4 conditions; got 3"):
        bl.permutation_test(rdms(rng.random(3)), rdms(rng.random(3)))
