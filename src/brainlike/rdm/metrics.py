"""The distance metrics, on mean patterns. Each may overwrite the patterns it is given."""

import numpy as np

from ..core.kernel import kernel_summing
from .distances import pattern_distances, restore_ties
from .pairs import pair_indices

PLAIN_METRICS = ("correlation", "cosine", "sqeuclidean")
WHITENED_METRICS = ("mahalanobis", "crossnobis")


def plain_distances(means: np.ndarray, metric: str, out: np.ndarray) -> None:
    """Fill `out` (batch, pair) from means (batch, condition, channel)."""
    angular = metric in ("correlation", "cosine")
    if metric == "correlation":
        _centre_rows(means.reshape(-1, means.shape[-1]))
    elif not angular:
        means -= means.mean(1, keepdims=True)  # A large common pattern would cost digits.
    pattern_distances(means, means, angular=angular, scale=1 / means.shape[-1], out=out)


def crossvalidated_distances(means: np.ndarray, present: np.ndarray, out: np.ndarray) -> None:
    """Fill `out` (batch, pair) from means (batch, condition, run, channel), where present (condition, run).

    A distance is the mean product of a pair's difference patterns in two different runs. A pair
    uses the runs that hold both its conditions, so that what a whole run has in common cancels;
    with fewer than two such runs it is missing.
    """
    n_batches, n_conditions, n_runs, n_channels = means.shape
    others = np.empty_like(means)
    _centre_and_sum_others(means, present, others)
    own = means.reshape(n_batches, n_conditions, -1)
    pattern_distances(
        own, others.reshape(own.shape), angular=False, scale=1 / (n_runs * (n_runs - 1) * n_channels), out=out
    )
    if not present.all():
        first, second = pair_indices(n_conditions)
        complete = np.asarray(present.all(1))
        pairs = np.flatnonzero(~(complete[first] & complete[second]))
        _over_shared_runs(means, present, first, second, pairs, out)
        restore_ties(out, np.median(np.mean(own**2, axis=2), axis=1))


@kernel_summing
def _centre_rows(rows: np.ndarray) -> None:
    for index in range(len(rows)):
        row = rows[index]
        total, flat, first = 0.0, True, row[0]
        for k in range(len(row)):
            total += row[k]
            flat &= row[k] == first
        mean = first if flat else total / len(row)
        for k in range(len(row)):
            row[k] -= mean


@kernel_summing
def _centre_and_sum_others(means: np.ndarray, present: np.ndarray, others: np.ndarray) -> None:
    n_batches, n_conditions, n_runs, n_channels = means.shape
    offsets, total = np.empty((n_runs, n_channels)), np.empty(n_channels)
    for batch in range(n_batches):
        offsets[:] = 0
        for run in range(n_runs):
            count = 0
            for condition in range(n_conditions):
                count += present[condition, run]
                for k in range(n_channels):
                    offsets[run, k] += means[batch, condition, run, k]
            for k in range(n_channels):
                offsets[run, k] /= max(count, 1)
        for condition in range(n_conditions):
            total[:] = 0
            for run in range(n_runs):
                pattern, offset = means[batch, condition, run], offsets[run]
                for k in range(n_channels):
                    pattern[k] -= offset[k]
                    total[k] += pattern[k]
            for run in range(n_runs):
                pattern, rest = means[batch, condition, run], others[batch, condition, run]
                for k in range(n_channels):
                    rest[k] = total[k] - pattern[k]


@kernel_summing
def _over_shared_runs(
    means: np.ndarray,
    present: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
    pairs: np.ndarray,
    out: np.ndarray,
) -> None:
    n_batches, _, n_runs, n_channels = means.shape
    earlier = np.empty(n_channels)
    for batch in range(n_batches):
        for pair in pairs:
            i, j = first[pair], second[pair]
            earlier[:] = 0
            shared, product = 0, 0.0
            for run in range(n_runs):
                if present[i, run] and present[j, run]:
                    shared += 1
                    for k in range(n_channels):
                        difference = means[batch, i, run, k] - means[batch, j, run, k]
                        product += difference * earlier[k]
                        earlier[k] += difference
            out[batch, pair] = 2 * product / (shared * (shared - 1) * n_channels) if shared > 1 else np.nan
