import numpy as np
import pytest
from scipy.spatial.distance import pdist
from scipy.stats import ttest_rel

import brainlike as bl

NAMES = [f"s{index}" for index in range(14)]


def simulate(rng, strengths):
    """Each level has its own stimulus-bound noise, which all participants share."""
    features = rng.normal(size=(2, 14, 6))
    models = bl.RDMs([pdist(one) for one in features], NAMES, {"layer": ["true", "other"]})
    shared = [strength * features[0] + rng.normal(size=(14, 6)) for strength in strengths]
    brain = [[pdist(one + rng.normal(size=(14, 6))) for one in shared] for _ in range(10)]
    return models, bl.RDMs(brain, NAMES, {"subject": None, "task": list("abc")[: len(strengths)]})


def test_over_participants_alone_it_is_the_paired_t_test(rng):
    models, brain = simulate(rng, [2, 1, 0])
    table = bl.contrast(models, brain, "task", generalize="subject")
    scores = bl.compare(models, brain)
    assert len(table) == 6
    for row in table.itertuples():
        expected = ttest_rel(*(scores.sel(layer=row.layer, task=level) for level in (row.first, row.second)))
        assert row.p == pytest.approx(expected.pvalue)
        assert (row.low, row.high) == pytest.approx(expected.confidence_interval())


def test_equal_levels_give_few_false_positives_only_when_stimuli_are_resampled(rng):
    found = []
    for _ in range(150):
        data = simulate(rng, [1, 1])
        found.append(
            [
                bl.contrast(*data, "task", generalize=over, n_boot=60)["p"][0]
                for over in (("subject", "condition"), "subject")
            ]
        )
    both, participants_alone = (np.array(found) < 0.05).mean(0)
    assert both <= 0.08 < 0.2 < participants_alone


def test_a_cell_that_one_level_lacks_is_left_out_of_both(rng):
    models, brain = simulate(rng, [1])
    values = np.repeat(brain.values, 2, 1)
    values[:, 0, :30] = np.nan
    table = bl.contrast(models, bl.RDMs(values, NAMES, ("subject", "task")), "task", n_boot=20)
    assert (table["difference"] == 0).all() and (table["p"] == 1).all()
