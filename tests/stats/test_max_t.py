import numpy as np
import pytest
from scipy import stats

import brainlike as bl


def test_equals_scipys_exact_flips_of_the_largest_t(rng):
    scores = rng.normal(size=(7, 5, 3)) + np.linspace(0, 2, 15).reshape(5, 3)
    scores[2, 0, 0] = np.nan
    complete = scores.reshape(7, -1)[:, 1:]
    t = stats.ttest_1samp(complete, 0).statistic

    def largest(signs, axis):
        return stats.ttest_1samp(signs[..., None] * complete, 0, axis=-2).statistic.max(-1)

    null = stats.permutation_test([np.ones(7)], largest, permutation_type="samples").null_distribution
    with bl.memory_budget(5000):
        found = bl.max_t_test(scores)
    assert found.exact and np.isnan(found.p[0, 0]) and np.isnan(found.t[0, 0])
    np.testing.assert_allclose(found.t.ravel()[1:], t)
    np.testing.assert_allclose(found.p.ravel()[1:], np.mean(null[:, None] >= t - 1e-9, 0))


def test_null_maps_have_the_nominal_familywise_error(rng):
    maps = rng.normal(size=(1000, 12, 30)).cumsum(-1)
    tests = (bl.max_t_test(one, n_permutations=200, seed=seed) for seed, one in enumerate(maps))
    assert 0.03 < np.mean([test.p.min() <= 0.05 for test in tests]) < 0.07


def test_too_few_participants_are_refused(rng):
    with pytest.raises(bl.InputError, match="at least 5 participants"):
        bl.max_t_test(rng.normal(size=(4, 3)))
