"""Large RDMs of discrete patterns, whose distances tie by construction and so need no sort."""

import numpy as np

from ..core.kernel import kernel
from .distances import ALWAYS_SORTED, SQUARED, WHOLE_ANGLES, unrestored_distances

_PROBED = 256  # values; discrete patterns repeat one of them
_ROUNDING = 2.0**-50
# The squared lengths up to which whole numbers multiply with no rounding at all.
_LONGEST = {SQUARED: 2.0**44, WHOLE_ANGLES: 2.0**26.5}


def may_be_discrete(means: np.ndarray) -> list[int]:
    """The batches of means (batch, condition, channel) on which `exact_distances` is worth a try."""
    n_batches, n, n_channels = means.shape
    if n * (n - 1) < 2 * ALWAYS_SORTED or 4 * n_channels > n:  # The sort is then the smaller cost.
        return []
    if n_channels <= 2:
        return list(range(n_batches))
    probe = np.sort(means.reshape(n_batches, -1)[:, :_PROBED])
    return np.flatnonzero((probe[:, 1:] == probe[:, :-1]).any(1)).tolist()


def exact_distances(means: np.ndarray, metric: str, out: np.ndarray) -> bool:
    """Fill `out` (pair,) from means (condition, channel), if equal distances can be made to round alike."""
    angular = metric in ("correlation", "cosine")
    if metric == "correlation" and means.shape[1] == 2:
        means, metric = means[:, :1] - means[:, 1:], "cosine"
    n_channels = means.shape[1]
    if n_channels == 1 and angular:
        means = np.sign(means)
    elif n_channels == 1 and not (means.view(np.uint64) % 2**29).any():  # The digits of float32 at most.
        _along_line(means[:, 0].copy(), out)
        return True
    if (found := _in_steps(means)) is None:
        return False
    whole, step = found
    if metric == "correlation":
        whole = n_channels * whole - whole.sum(1, keepdims=True)
    elif not angular:
        whole -= np.rint(whole.mean(0))
    kind = WHOLE_ANGLES if angular else SQUARED
    if not 0 < np.vecdot(whole, whole).max() <= _LONGEST[kind]:
        return False
    unrestored_distances(whole[None], whole[None], kind, step * step / n_channels, out[None])
    return True


def _in_steps(values: np.ndarray) -> tuple[np.ndarray, float] | None:
    """The values as whole numbers of their least step, and that step, if they are so to rounding."""
    sizes = np.abs(values)
    levels = np.sort(np.append(sizes, 0))
    gaps, largest = np.diff(levels), levels[-1]
    if not 0 < largest < np.inf:
        return None
    step = largest / np.rint(largest / gaps[gaps > 2.0**-32 * largest].min(initial=largest))
    whole = np.rint(values / step)
    return (whole, step) if (np.abs(values - whole * step) <= _ROUNDING * sizes).all() else None


@kernel
def _along_line(places: np.ndarray, out: np.ndarray) -> None:
    n = len(places)
    for i in range(n):
        own, others, row = places[i], places[i + 1 :], out[i * (2 * n - i - 1) // 2 :]
        for j in range(len(others)):
            row[j] = (own - others[j]) * (own - others[j])
