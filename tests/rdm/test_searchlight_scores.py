import numpy as np
import pytest
from scipy.stats import spearmanr

from brainlike.rdm.searchlight_scores import Scorer


@pytest.mark.parametrize("n_pairs", [3, 28, 1770])
def test_ranks_without_sorting_equal_scipys_however_cells_crowd(rng, n_pairs):
    shape, model = (20, n_pairs), rng.random(n_pairs)
    rdms = np.concatenate([rng.normal(size=shape), rng.lognormal(size=shape), rng.standard_cauchy(shape)])
    rdms[::7, 0] = rdms[::7, 1]
    expected = spearmanr(model, rdms, axis=1).statistic[0, 1:]
    np.testing.assert_allclose(Scorer(model[None], "spearman")(rdms)[:, 0], expected, atol=1e-12)


def test_cells_within_the_margin_are_left_unscored_wherever_they_lie(rng):
    places = np.linspace(100, 102, 401)  # With these ends, a bit is 1 wide: they cross two of its edges.
    for gap, scored in ((0.009, False), (0.011, True)):
        rdms = np.tile([0, 383.0, 7, 200, 0, 0], (len(places), 1))
        rdms[:, 4], rdms[:, 5] = places, places + gap
        found = Scorer(rng.random((1, 6)), "spearman").untied(rdms, np.full(len(rdms), 0.01))
        assert (np.isfinite(found) == scored).all()
