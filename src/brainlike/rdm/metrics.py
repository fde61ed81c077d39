"""The distance metrics, on mean patterns. Each may overwrite the patterns it is given."""

import numpy as np

from ..core.kernel import kernel_summing
from .discrete import exact_distances, may_be_discrete
from .distances import pattern_distances, restore_ties
from .pairs import pair_indices

PLAIN_METRICS = ("correlation", "cosine", "sqeuclidean")
WHITENED_METRICS = ("mahalanobis", "crossnobis")


def plain_distances(means: np.ndarray, metric: str, out: np.ndarray) -> None:
    """Fill `out` (batch, pair) from means (batch, condition, channel)."""
    done = [batch for batch in may_be_discrete(means) if exact_distances(means[batch], metric, out[batch])]
    if not done:
        return _rounded_distances(means, metric, out)
    for batch in set(range(len(means))).difference(done):
        _rounded_distances(means[batch : batch + 1], metric, out[batch : batch + 1])


def _rounded_distances(means: np.ndarray, metric: str, out: np.ndarray) -> None:
    _, n, n_channels = means.shape
    angular = metric in ("correlation", "cosine")
    if metric == "correlation":
        _centre_rows(means.reshape(-1, n_channels))
    elif not angular:
        means -= np.add.reduce(means, 1, keepdims=True) / n  # A large common pattern would cost digits.
    pattern_distances(means, means, angular=angular, scale=1 / n_channels, out=out)


def crossvalidated_distances(means: np.ndarray, present: np.ndarray, out: np.ndarray) -> None:
    """Fill `out` (batch, pair) from means (batch, condition, run, channel), where present (condition, run).

    A distance is the mean product of a pair's difference patterns in two different runs. A pair
    uses the runs that hold both its conditions, so that what a whole run has in common cancels;
    with fewer than two such runs it is missing.
    """
    n_batches, n_conditions, n_runs, n_channels = means.shape
    others = np.empty_like(means)
    offsets = np.add.reduce(means, 1) / np.maximum(np.add.reduce(present, 0), 1)[:, None]
    _centre_and_sum_others(means, offsets, np.empty(n_channels), others)
    own = means.reshape(n_batches, n_conditions, -1)
    pattern_distances(
        own, others.reshape(own.shape), angular=False, scale=1 / (n_runs * (n_runs - 1) * n_channels), out=out
    )
    if not present.all():
        first, second = pair_indices(n_conditions)
        complete = np.asarray(present.all(1))
        pairs = np.flatnonzero(~(complete[first] & complete[second]))
        _over_shared_runs(means, present, first, second, pairs, np.empty(n_channels), out)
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
def _centre_and_sum_others(
    means: np.ndarray, offsets: np.ndarray, total: np.ndarray, others: np.ndarray
) -> None:
    """Take the runs' offsets (batch, run, channel) from the means, and sum each one's other runs."""
    n_batches, n_conditions, n_runs, n_channels = means.shape
    for batch in range(n_batches):
        for condition in range(n_conditions):
            for k in range(n_channels):
                total[k] = 0
            for run in range(n_runs):
                for k in range(n_channels):
                    means[batch, condition, run, k] = own = (
                        means[batch, condition, run, k] - offsets[batch, run, k]
                    )
                    total[k] += own
            for run in range(n_runs):
                for k in range(n_channels):
                    others[batch, condition, run, k] = total[k] - means[batch, condition, run, k]


@kernel_summing
def _over_shared_runs(
    means: np.ndarray,
    present: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
    pairs: np.ndarray,
    earlier: np.ndarray,
    out: np.ndarray,
) -> None:
    n_batches, _, n_runs, n_channels = means.shape
    for batch in range(n_batches):
        for index in range(len(pairs)):
            pair = pairs[index]
            i, j = first[pair], second[pair]
            for k in range(n_channels):
                earlier[k] = 0
            shared, product = 0, 0.0
            for run in range(n_runs):
                if present[i, run] and present[j, run]:
                    for k in range(n_channels):
                        difference = means[batch, i, run, k] - means[batch, j, run, k]
                        product += difference * earlier[k]
                        earlier[k] += difference
                    shared += 1
            out[batch, pair] = 2 * product / (shared * (shared - 1) * n_channels) if shared > 1 else np.nan
