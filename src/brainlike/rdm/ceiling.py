"""Noise ceilings: how well any model could do, given how much participants differ."""

import numpy as np
import xarray as xr

from ..core.errors import InputError, warn
from ..core.threads import spread
from .comparison import LEAST_CELLS, check_comparable, scores_or_nan
from .rdms import RDMs, check_rdms, mean_of_present
from .scoring import Rows
from .vectors import unit_vectors


def noise_ceiling(brain: RDMs, *, method: str = "spearman") -> xr.Dataset:
    """`lower` and `upper` bounds on the true model's mean score, over the axes other than `subject`.

    Each participant is compared with the pool of the others (lower) and of everyone (upper). A pool
    is the mean of the participants' ranks, or for other methods of their normalised RDMs.
    """
    check_rdms("brain", brain)
    check_comparable(brain)
    if (n := brain.sizes.get("subject", 1)) < 2:
        raise InputError(f"A noise ceiling needs a 'subject' axis with at least 2 participants; got {n}.")
    dims = [dim for dim in brain.dims if dim != "subject"]
    bounds = ceiling_scores(brain.grouped(dims, ["subject"]), method).mean(-1)
    if np.isnan(bounds).any():
        warn(f"Some ceilings are NaN: a participant shares fewer than {LEAST_CELLS} cells with the others.")
    shape = [brain.sizes[dim] for dim in dims]
    return xr.Dataset(
        {name: (dims, bound.reshape(shape)) for name, bound in zip(("lower", "upper"), bounds, strict=True)},
        {dim: brain.coords[dim] for dim in dims},
        {"method": method},
    )


def ceiling_scores(values: np.ndarray, method: str) -> np.ndarray:
    """Each participant's lower and upper score (2, group, subject) from RDMs (group, subject, pair)."""
    n_groups, n_subjects, n_pairs = values.shape
    out = np.empty((2, n_groups, n_subjects))

    def work(groups: slice) -> None:
        subjects = Rows(values[groups], method)
        others, everyone = ceiling_pools(subjects)
        lower = scores_or_nan(Rows(others.reshape(-1, 1, n_pairs), method), subjects.one_per_group())
        out[0, groups] = lower.reshape(-1, n_subjects)
        out[1, groups] = scores_or_nan(Rows(everyone, method), subjects)[:, 0]

    spread(work, n_groups, 64 * n_subjects * n_pairs)
    return out


def ceiling_pools(subjects: Rows) -> tuple[np.ndarray, np.ndarray]:
    """The pool of each participant's others (group, subject, pair), and of everyone (group, 1, pair)."""
    vectors = unit_vectors(subjects)
    everyone, present = mean_of_present(vectors, 1)[:, None], ~np.isnan(vectors)
    vectors[~present] = 0
    with np.errstate(invalid="ignore"):
        return _sums_of_others(vectors) / (present.sum(1, keepdims=True) - present), everyone


def _sums_of_others(vectors: np.ndarray) -> np.ndarray:
    # Taking one's own from the total would leave a trace of it where the others are all constant.
    sums = np.zeros_like(vectors)
    np.cumsum(vectors[:, :-1], axis=1, out=sums[:, 1:])
    sums[:, :-1] += np.cumsum(vectors[:, :0:-1], axis=1)[:, ::-1]
    return sums
