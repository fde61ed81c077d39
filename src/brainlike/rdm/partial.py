"""Scores of model RDMs against brain RDMs, beyond what nuisance RDMs account for."""

from collections.abc import Mapping
from itertools import product
from math import sqrt

import numpy as np
import xarray as xr

from ..core.errors import InputError, check_choice, warn
from ..core.labelled import labelled
from ..core.threads import spread
from .comparison import LEAST_CELLS, check_comparable, split_axes
from .rdms import RDMs, check_rdms
from .scoring import METHODS, Rows, same_cells
from .vectors import unit_vectors

# Of an RDM of unit length, a shorter remainder is what float32 rounding leaves.
_NOTHING = 1e-6


def partial_compare(
    models: RDMs, brain: RDMs, nuisance: RDMs, *, method: str = "spearman", over: str | None = None
) -> xr.DataArray:
    """Like `compare`, after regressing the nuisance RDMs out of both sides; for Spearman, out of their ranks.

    An axis that the nuisance shares with the models or the brain is aligned by label and paired,
    unless `over` names it. The RDMs along its other axes are partialled out together. Each score uses
    the cells that all its RDMs have. An RDM that the nuisance explains wholly scores 0.
    """
    check_rdms("models", models)
    check_rdms("brain", brain)
    check_rdms("nuisance", nuisance)
    check_choice("method", method, ("pearson", "spearman"))
    check_comparable(brain)
    models = models.aligned_to(brain)
    nuisance = _aligned(nuisance, over, models, brain)
    coords = {**models.coords, **brain.coords}
    shared, own, other = split_axes(models, brain)
    paired = [dim for dim in coords if dim in shared or dim in nuisance.coords]
    dims = [*paired, *[dim for dim in own + other if dim not in paired]]
    values = np.empty([len(coords[dim]) for dim in dims])
    for index in product(*map(range, values.shape[: len(paired)])):
        place = dict(zip(paired, index, strict=True))
        found = _partial(_rows_at(models, place), _rows_at(brain, place), _rows_at(nuisance, place), method)
        values[index] = found.reshape(values.shape[len(paired) :])
    if n_missing := np.count_nonzero(np.isnan(values)):
        warn(
            f"{n_missing} scores are NaN: their RDMs share fewer than {LEAST_CELLS} cells "
            "plus one for each independent nuisance RDM."
        )
    attrs = {"method": method, "long_name": f"partial {METHODS[method].title}"}
    return labelled(values.transpose([dims.index(dim) for dim in coords]), coords, "score", attrs)


def _aligned(nuisance: RDMs, over: str | None, models: RDMs, brain: RDMs) -> RDMs:
    if over is not None:
        nuisance.axis(over)
        # No user's axis can be called 'pair', so this one is paired with none.
        coords = {"pair" if dim == over else dim: labels for dim, labels in nuisance.coords.items()}
        nuisance = RDMs.trusted(nuisance.values, nuisance.conditions, coords)
    for name, side in (("the brain RDMs", brain), ("the models", models)):
        try:
            nuisance = nuisance.aligned_to(side, ("the nuisance RDMs", name))
        except InputError as error:
            if set(nuisance.conditions) != set(side.conditions):
                raise
            raise InputError(f"{error} To partial out all RDMs along that axis, name it in `over`.") from None
    return nuisance


def _rows_at(rdms: RDMs, place: Mapping[str, int]) -> np.ndarray:
    values = (
        rdms.values[tuple([place.get(dim, slice(None)) for dim in rdms.coords])] if place else rdms.values
    )
    return values.reshape(-1, values.shape[-1])


def _partial(left: np.ndarray, right: np.ndarray, nuisance: np.ndarray, method: str) -> np.ndarray:
    """Partial correlations (left, right) of rows (row, pair), each over the cells that all its rows have."""
    rows = np.concatenate([nuisance, left, right])
    if not np.count_nonzero(np.isnan(rows)):
        return _of_whole(rows, len(nuisance), len(left), method)
    out = np.empty((len(left), len(right)))
    usable, right_kinds = ~np.isnan(nuisance).any(0), same_cells(~np.isnan(right))
    for own in same_cells(~np.isnan(left)):
        for other in right_kinds:
            cells = usable & ~np.isnan(left[own[0]] + right[other[0]])
            rows = np.concatenate([side.compress(cells, 1) for side in (nuisance, left[own], right[other])])
            out[np.ix_(own, other)] = _of_whole(rows, len(nuisance), len(own), method)
    return out


def _of_whole(rows: np.ndarray, n_nuisance: int, n_left: int, method: str) -> np.ndarray:
    """The same from the nuisance, left and right rows in one array with no gaps, which is overwritten."""
    n_cells, squares = rows.shape[1], np.empty(len(rows))
    sides, side_squares = rows[n_nuisance:], squares[n_nuisance:]

    def centre(part: slice) -> None:
        block = rows[part]
        if METHODS[method].ranked:
            block[:] = unit_vectors(Rows(block[None], method))[0]
        else:
            # Measured from one of its own values, a constant row is exactly zero.
            block -= block[:, :1].copy()
            block -= np.add.reduce(block, 1, keepdims=True) / n_cells
        np.vecdot(block, block, out=squares[part])

    def keep_remainders(part: slice) -> None:
        block, own = sides[part], side_squares[part]
        block -= block.dot(basis.T).dot(basis)
        remaining = np.vecdot(block, block)
        remaining[remaining <= _NOTHING**2 * own] = np.inf  # which makes its scores 0
        own[:] = remaining

    if n_cells >= LEAST_CELLS:
        spread(centre, len(rows), 64 * n_cells)
        basis = _basis(rows[:n_nuisance], squares[:n_nuisance])
        if n_cells >= LEAST_CELLS + len(basis):
            spread(keep_remainders, len(sides), 32 * n_cells)
            lengths, products = np.sqrt(side_squares), sides[:n_left].dot(sides[n_left:].T)
            products /= lengths[:n_left, None] * lengths[n_left:]
            return np.minimum(np.maximum(products, -1.0, out=products), 1.0, out=products)
    return np.full((n_left, len(sides) - n_left), np.nan)


def _basis(vectors: np.ndarray, squares: np.ndarray) -> np.ndarray:
    """Orthonormal rows that span rows of these squared lengths, which are overwritten."""
    if len(vectors) == 1:
        return np.divide(vectors, sqrt(squares[0]), vectors) if squares[0] else vectors[:0]
    vectors /= np.sqrt(np.where(squares > 0, squares, np.inf))[:, None]
    _, strengths, axes = np.linalg.svd(vectors, full_matrices=False)
    return axes[strengths > _NOTHING]
