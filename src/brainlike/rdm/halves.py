"""Linear discriminant contrasts (crossnobis distances) in the two halves of every split of runs."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import xarray as xr

from ..core.errors import InputError, check_choice, listing
from ..core.threads import spread
from .ceiling import noise_ceiling
from .metrics import crossvalidated_distances
from .pairs import pair_count
from .rdms import RDMs, check_rdms
from .run_patterns import RunNoise, RunPatterns
from .run_splits import Half, run_splits
from .stacking import stack


def split_rdms(
    betas: Any,
    residuals: Any = None,
    dof: Any = None,
    *,
    conditions: Iterable[Any] | None = None,
    cuts: str = "ordered",
    max_splits: int = 70,
    seed: int = 0,
) -> RDMs:
    """Crossnobis RDMs (half, split) of the `train` and `test` runs of every split into halves.

    `betas` (condition, voxel) and `residuals` (time, voxel) hold an array for each run, in run order,
    and `dof` the residuals' degrees of freedom. Each half is whitened by its own residuals alone.
    Its earlier runs are multiplied with its later ones; `cuts="all"` averages over all ways to cut it.
    Of more than `max_splits` splits, that many are drawn. A split is named by its training runs.
    """
    check_choice("cuts", cuts, ("ordered", "all"))
    patterns = RunPatterns.of(betas, residuals, dof, conditions)
    splits = run_splits(patterns.present.shape[1], max_splits, seed)
    # One split's training half is another's test half.
    halves = sorted({half for split in splits for half in split})
    found = dict(zip(halves, _distances(patterns, halves, cuts), strict=True))
    values = np.array([[found[half] for half in side] for side in zip(*splits, strict=True)])
    names = ["+".join(str(run + 1) for run in training) for training, _ in splits]
    coords = {"half": np.array(["train", "test"]), "split": np.array(names)}
    return RDMs.trusted(values, patterns.conditions, coords, "crossnobis", patterns.notes)


def run_rdm(
    betas: Any, residuals: Any = None, dof: Any = None, *, conditions: Iterable[Any] | None = None
) -> RDMs:
    """The crossnobis RDM over all pairs of runs, whitened by all their residuals; see `split_rdms`."""
    patterns = RunPatterns.of(betas, residuals, dof, conditions)
    if (n_runs := patterns.present.shape[1]) < 2:
        raise InputError("crossnobis needs at least 2 runs; got 1.")
    values = _distances(patterns, [tuple(range(n_runs))], "all")[0]
    return RDMs.trusted(values, patterns.conditions, {}, "crossnobis", patterns.notes)


def split_ceiling(halves: Mapping[str, RDMs], *, method: str = "tau-a") -> xr.Dataset:
    """The noise ceiling's `lower` and `upper` bound on the test halves, averaged over splits.

    `halves` maps participants to their `split_rdms`. Those with fewer splits repeat them.
    """
    if not isinstance(halves, Mapping) or len(halves) < 2:
        raise InputError("A noise ceiling needs a mapping from at least 2 participants to their split RDMs.")
    tests = {subject: train_and_test(rdms)[1] for subject, rdms in halves.items()}
    steps = np.arange(max(len(test.values) for test in tests.values()))
    parts = {
        subject: RDMs.trusted(test.values[steps % len(test.values)], test.conditions, {"split": steps})
        for subject, test in tests.items()
    }
    return noise_ceiling(stack(parts, "subject"), method=method).mean("split", keep_attrs=True)


def train_and_test(halves: RDMs) -> tuple[RDMs, RDMs]:
    check_rdms("halves", halves)
    if set(halves.dims) != {"half", "split"}:
        raise InputError(
            f"halves needs the axes 'half' and 'split' of split_rdms; got {listing(halves.dims)}."
        )
    return halves.sel(half="train"), halves.sel(half="test")


def _distances(patterns: RunPatterns, sets: list[Half], cuts: str) -> np.ndarray:
    """(set of runs, pair)"""
    noise, n_voxels = RunNoise(patterns, shared=len(sets) > 1), patterns.betas.shape[2]
    out = np.empty((len(sets), pair_count(len(patterns.conditions))))

    def work(part: slice) -> None:
        for index in range(part.start, part.stop):
            runs = list(sets[index])
            means, counts = patterns.betas[:, runs], patterns.present[:, runs].astype(int)
            if cuts == "ordered":
                means, counts = (np.add.reduceat(x, [0, len(runs) // 2], 1) for x in (means, counts))
                means /= np.maximum(counts, 1)[..., None]
            white = np.ascontiguousarray(noise.whiten(means, runs))
            crossvalidated_distances(white[None], np.ascontiguousarray(counts > 0), out[index : index + 1])

    n_samples = sum(map(len, patterns.residuals))
    spread(work, len(sets), 24 * n_voxels * min(n_voxels, n_samples) + patterns.betas.nbytes)
    return out
