"""Scores of model RDMs against brain RDMs, beyond what nuisance RDMs account for."""

from collections.abc import Mapping

import numpy as np
import xarray as xr

from ..core.errors import InputError, check_choice, warn
from ..core.labelled import labelled
from ..core.threads import spread
from .comparison import LEAST_CELLS, check_comparable
from .rdms import RDMs, check_rdms
from .scoring import METHODS, Rows, normalised_vectors, same_cells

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
    for name, rdms in (("models", models), ("brain", brain), ("nuisance", nuisance)):
        check_rdms(name, rdms)
    check_choice("method", method, ("pearson", "spearman"))
    check_comparable(brain)
    models = models.aligned_to(brain)
    nuisance = _aligned(nuisance, over, models, brain)
    coords = {**models.coords, **brain.coords}
    paired = [dim for dim in coords if sum(dim in side.dims for side in (models, brain, nuisance)) > 1]
    own, other = ([dim for dim in side.dims if dim not in paired] for side in (models, brain))
    dims = (*paired, *own, *other)
    values = np.empty([len(coords[dim]) for dim in dims])
    for index in np.ndindex(values.shape[: len(paired)]):
        place = dict(zip(paired, index, strict=True))
        left, right, controls = (_rows_at(side, place) for side in (models, brain, nuisance))
        values[index] = _partial(left, right, controls, method).reshape(values.shape[len(paired) :])
    if n_missing := np.isnan(values).sum():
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
    values = rdms.values[tuple(place.get(dim, slice(None)) for dim in rdms.dims)]
    return values.reshape(-1, values.shape[-1])


def _partial(left: np.ndarray, right: np.ndarray, nuisance: np.ndarray, method: str) -> np.ndarray:
    """Partial correlations (left, right) of rows (row, pair)."""
    out = np.full((len(left), len(right)), np.nan)
    usable, right_kinds = ~np.isnan(nuisance).any(0), _kinds(right)
    for left_rows, left_cells in _kinds(left):
        for right_rows, right_cells in right_kinds:
            cells = usable & left_cells & right_cells
            if (n_cells := np.count_nonzero(cells)) < LEAST_CELLS:
                continue
            basis = _basis(_unit(nuisance, cells, method))
            if n_cells >= LEAST_CELLS + len(basis):
                a = _remainders(left, left_rows, cells, basis, method)
                b = _remainders(right, right_rows, cells, basis, method)
                out[np.ix_(left_rows, right_rows)] = np.clip(a @ b.T, -1, 1)
    return out


def _kinds(values: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """The sets of rows that miss the same cells, and the cells they have."""
    present = ~np.isnan(values)
    if present.all():
        return [(np.arange(len(values)), present[0])]
    return [(np.array(rows), present[rows[0]]) for rows in same_cells(present)]


def _unit(values: np.ndarray, cells: np.ndarray, method: str) -> np.ndarray:
    """Some cells of the rows, or their ranks, centred and at unit length."""
    return normalised_vectors(Rows((values if cells.all() else values.compress(cells, 1))[None], method))[0]


def _basis(vectors: np.ndarray) -> np.ndarray:
    """Orthonormal rows that span rows of unit or zero length."""
    if len(vectors) == 1:
        return vectors if vectors.any() else vectors[:0]
    _, strengths, axes = np.linalg.svd(vectors, full_matrices=False)
    return axes[strengths > _NOTHING]


def _remainders(
    values: np.ndarray, rows: np.ndarray, cells: np.ndarray, basis: np.ndarray, method: str
) -> np.ndarray:
    """What the orthonormal basis leaves of some rows, at unit length; zero where it leaves nothing."""
    out = np.empty((len(rows), basis.shape[1]))

    def work(part: slice) -> None:
        vectors = _unit(values[part if len(rows) == len(values) else rows[part]], cells, method)
        vectors -= np.dot(vectors @ basis.T, basis, out=out[part])
        lengths = np.sqrt(np.einsum("rc,rc->r", vectors, vectors))[:, None]
        np.divide(vectors, np.where(lengths > _NOTHING, lengths, np.inf), out=out[part])

    spread(work, len(rows), 64 * basis.shape[1])
    return out
