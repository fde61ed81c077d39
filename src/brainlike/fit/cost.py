"""What the leave-two-out analysis will cost, without running it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..core.errors import check_count
from ..core.progress import rough_duration
from ..core.threads import thread_count
from ..rdm.pairs import pair_count
from ..rdm.run_splits import split_count

# Core microseconds for one fit to 24 scenes, by components, from benchmarks/bench_occlusion.py.
_MICROSECONDS = {8: 6, 16: 9, 32: 15, 64: 37, 128: 57, 256: 100, 512: 179, 1024: 295}
_SCENES = 24


class Cost(NamedTuple):
    fits: int
    seconds: float
    cores: int

    def __str__(self) -> str:
        return (
            f"The published analysis needs up to {self.fits:,} non-negative fits: "
            f"{rough_duration(self.seconds)} on {self.cores} core{'s' if self.cores > 1 else ''}."
        )


def left_out_cost(
    *,
    n_subjects: int,
    n_regions: int,
    n_layers: int,
    n_runs: int,
    n_scenes: int,
    components: int | Sequence[int],
    max_splits: int = 70,
) -> Cost:
    """The number of fits of `left_out_scores` for a whole study, and roughly their time on these cores.

    Blind taps cost nothing, and cleaner data cost more, since they keep more components in the fit.
    """
    sizes = {"n_subjects": n_subjects, "n_regions": n_regions, "n_layers": n_layers, "n_scenes": n_scenes}
    counts = np.atleast_1d(components).tolist()
    for name, size in [*sizes.items(), *(("components", count) for count in counts)]:
        check_count(name, size, 1)
    per_count = n_subjects * n_regions * n_layers * split_count(n_runs, max_splits) * pair_count(n_scenes)
    known, most = list(_MICROSECONDS), max(_MICROSECONDS)
    each = np.interp(counts, known, list(_MICROSECONDS.values())) * np.maximum(np.divide(counts, most), 1)
    # A fit grows slowly with the scenes, and fewer of them save nothing: exact fits start from scratch.
    seconds = 1e-6 * per_count * each.sum() * max(n_scenes / _SCENES, 1) ** 0.5
    return Cost(per_count * len(counts), float(seconds) / thread_count(), thread_count())
