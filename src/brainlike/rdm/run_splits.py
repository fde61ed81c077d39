"""The ways to deal runs into a training half and a test half."""

from itertools import combinations
from math import comb

import numpy as np

from ..core.errors import InputError, check_count
from ..core.limits import MOST_REPEATS

LEAST_RUNS = 4

Half = tuple[int, ...]


def split_count(n_runs: int, max_splits: int) -> int:
    check_count("max_splits", max_splits, 1)
    if n_runs < LEAST_RUNS:
        raise InputError(f"Two cross-validated halves need at least {LEAST_RUNS} runs; got {n_runs}.")
    count = min(comb(n_runs, n_runs // 2), max_splits)
    check_count("The number of splits (max_splits)", count, 1, MOST_REPEATS)
    return count


def run_splits(n_runs: int, max_splits: int, seed: int) -> list[tuple[Half, Half]]:
    """Every split as (training runs, test runs), or a random `max_splits` of them. An odd run trains."""
    check_count("seed", seed, 0)
    count, n_training = split_count(n_runs, max_splits), n_runs - n_runs // 2
    chosen: set[Half] = set()
    if count == comb(n_runs, n_training):
        chosen.update(combinations(range(n_runs), n_training))
    rng = np.random.default_rng(seed)
    while len(chosen) < count:
        chosen.add(tuple(sorted(rng.choice(n_runs, n_training, replace=False).tolist())))
    return [(half, tuple(run for run in range(n_runs) if run not in half)) for half in sorted(chosen)]
