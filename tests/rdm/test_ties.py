import numpy as np
import pytest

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
