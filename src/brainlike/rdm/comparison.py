"""Scores of model RDMs against brain RDMs."""

import numpy as np
import xarray as xr

from ..core.errors import InputError, check_choice, warn
from ..core.labelled import labelled
from .rdms import RDMs, check_rdms
from .scoring import METHODS, Rows, direct_scores, is_constant, pair_weights, scores

LEAST_CELLS = 3


def compare(models: RDMs, brain: RDMs, *, method: str = "spearman") -> xr.DataArray:
    """How alike each model RDM and each brain RDM are, over the models' axes, then the brain's.

    Conditions match by label. Axes of the same name are aligned by label and paired; the others
    are crossed. Two RDMs are compared on the cells that both have, and a constant RDM scores 0.

    Methods: `pearson`, `spearman`, `rho-a`, `tau-a`, `cosine`, `whitened-cosine`, `whitened-pearson`.
    """
    check_rdms("models", models)
    check_rdms("brain", brain)
    check_comparable(brain)
    models = models.aligned_to(brain)
    paired, own, other = split_axes(models, brain)
    check_choice("method", method, METHODS)
    left, right = models.grouped(paired, own), brain.grouped(paired, other)
    values = direct_scores(left, right, method)
    if values is None or np.count_nonzero(np.isnan(values)):
        values = scores_or_nan(Rows(left, method), Rows(right, method))
        if sparse := np.count_nonzero(np.isnan(values)):
            warn(f"{sparse} scores are NaN: their two RDMs share fewer than {LEAST_CELLS} cells.")
    coords = {**models.coords, **brain.coords}
    dims = (*paired, *own, *other)
    shaped = values.reshape([len(coords[dim]) for dim in dims])
    attrs = {"method": method, "long_name": METHODS[method].title}
    return labelled(shaped.transpose([dims.index(dim) for dim in coords]), coords, "score", attrs)


def split_axes(models: RDMs, brain: RDMs) -> tuple[list[str], list[str], list[str]]:
    """The axes that both have, those of the models alone, and those of the brain alone."""
    paired: list[str] = []
    own: list[str] = []
    for dim in models.coords:
        (paired if dim in brain.coords else own).append(dim)
    return paired, own, [dim for dim in brain.coords if dim not in paired]


def check_comparable(rdms: RDMs) -> None:
    if len(rdms.conditions) < 3:
        raise InputError(f"Comparing RDMs needs at least 3 conditions; got {len(rdms.conditions)}.")


def scores_or_nan(left: Rows, right: Rows, counts: np.ndarray | None = None) -> np.ndarray:
    """Scores (group, left, right), NaN where two rows share too few cells.

    `counts` (group, condition) gives the copies of each condition; by default, one of each.
    """
    values = scores(left, right, None if counts is None else counts[None])[0]
    if any(present is not None for side in (left, right) for _, present in side.kinds):
        cells = left.values
        if counts is not None:
            cells = np.where(pair_weights(counts)[:, None] > 0, cells, np.nan)
        values[too_few_cells(cells, right.values)] = np.nan
    return values


def too_few_cells(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Which left and right rows (group, row, pair) share too few cells: (group, left, right)."""
    if not np.isnan(left.sum() + right.sum()):
        return np.zeros((*left.shape[:2], right.shape[1]), bool)
    left, right = ((~np.isnan(side)).astype(np.float32) for side in (left, right))
    return left @ right.mT < LEAST_CELLS


def remarks(rdms: RDMs, name: str) -> list[str]:
    """What a reader of scores should know about these RDMs: which are constant, and what is missing."""
    notes = [f"{name}: {note}" for note in rdms.notes]
    constant = is_constant(rdms.values)
    if constant.any():
        places = [rdms.title(tuple(index)) for index in np.argwhere(constant)]
        more = f"; and {len(places) - 8} more" if len(places) > 8 else ""
        which = f" ({'; '.join(places[:8])}{more})" if rdms.dims else ""
        notes.append(f"{name}: a constant RDM has no geometry to compare, and scores 0{which}.")
    if missing := np.count_nonzero(np.isnan(rdms.values)):
        notes.append(f"{name}: {missing} of {rdms.values.size} cells are missing; scores use the rest.")
    return notes
