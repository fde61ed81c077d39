"""Sign-flip tests over time, beside MNE's."""

import mne
import numpy as np
from calibrate_time_courses import simulate
from timing import Row, best_of

from brainlike.stats.clusters import TFCE_STEP, cluster_test


def flips(tfce, n_permutations, n_subjects=20):
    scores = simulate(np.random.default_rng(0), n_subjects, 1)
    threshold = {"start": 0, "step": TFCE_STEP} if tfce else None
    theirs, (statistic, _, p, _) = best_of(
        lambda: mne.stats.permutation_cluster_1samp_test(
            scores.values, threshold, n_permutations=n_permutations, tail=1, verbose="error"
        ),
        2,
    )
    ours, result = best_of(lambda: cluster_test(scores, tfce=tfce, n_permutations=n_permutations))
    np.testing.assert_allclose(result.data["statistic" if tfce else "t"], statistic, atol=1e-9)
    np.testing.assert_allclose(result.p.min(), p.min(), atol=2 / np.sqrt(n_permutations))
    sizes = f"{n_permutations:,} flips, {n_subjects} participants x {scores.sizes['time']} samples"
    return Row(f"{'TFCE' if tfce else 'Cluster mass'}: {sizes}", "MNE", ours, theirs)


def rows():
    yield flips(False, 10_000)
    yield flips(True, 1000)
