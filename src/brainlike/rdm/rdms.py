"""The labelled container of RDMs."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from ..core import netcdf
from ..core.atomic import PathLike
from ..core.errors import InputError, listing
from ..core.labels import as_labels, check_unique, positions
from .pairs import pair_count, pair_indices, pairs_among, to_square

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Dims = Sequence[str] | Mapping[str, Any]

_RESERVED = ("pair", "condition", "dissimilarity")
# Relative to the largest cell: what float32 arithmetic or six printed digits leave behind.
_ROUNDING = 1e-5


class RDMs:
    """Dissimilarities between labelled conditions, over any named leading axes.

    `values` is square or condensed after the leading axes; NaN marks a missing cell. `dims` names
    the leading axes: a tuple of names, or a mapping from name to labels. `metric` and `notes` say
    how the values came about, and travel into files and reports.
    """

    values: np.ndarray
    """(*leading axes, pair), read-only: the upper triangle, by rows."""
    conditions: tuple[str, ...]
    coords: dict[str, np.ndarray]
    """The labels along each leading axis; 0, 1, 2, ... where none were given."""

    def __init__(
        self,
        values: ArrayLike,
        conditions: Iterable[Any],
        dims: Dims = (),
        *,
        metric: str | None = None,
        notes: Iterable[str] = (),
    ) -> None:
        labels = as_labels(conditions, "conditions")
        check_unique(labels, "Conditions")
        if len(labels) < 2:
            raise InputError(f"An RDM needs at least 2 conditions; got {len(labels)}.")
        names = (dims,) if isinstance(dims, str) else tuple(dims)
        check_unique(names, "The names in dims")
        if any(name in _RESERVED or not isinstance(name, str) for name in names):
            raise InputError(f"Axis names are text, other than {listing(_RESERVED)}; got {names}.")
        condensed = _condense(as_numbers(values, "RDM values"), labels, names)
        coords = {
            name: axis_labels(name, dims[name] if isinstance(dims, Mapping) else None, size)
            for name, size in zip(names, condensed.shape, strict=False)
        }
        self._adopt(condensed, labels, coords, metric, notes)

    def _adopt(
        self,
        values: np.ndarray,
        conditions: Sequence[str],
        coords: Mapping[str, np.ndarray],
        metric: str | None,
        notes: Iterable[str],
    ) -> None:
        self.values = np.ascontiguousarray(values, dtype=np.float64).view()
        self.values.flags.writeable = False
        self.conditions = tuple(conditions)
        self.coords = {name: np.array(labels) for name, labels in coords.items()}
        self.metric = metric
        self.notes = tuple(dict.fromkeys(notes))

    @classmethod
    def trusted(
        cls,
        values: np.ndarray,
        conditions: Sequence[str],
        coords: Mapping[str, np.ndarray],
        metric: str | None = None,
        notes: Iterable[str] = (),
    ) -> RDMs:
        """Wrap condensed values that brainlike itself made, with no check and no copy."""
        rdms = cls.__new__(cls)
        rdms._adopt(values, conditions, coords, metric, notes)
        return rdms

    def _like(self, values: np.ndarray, coords: Mapping[str, np.ndarray]) -> RDMs:
        return RDMs.trusted(values, self.conditions, coords, self.metric, self.notes)

    @property
    def dims(self) -> tuple[str, ...]:
        return tuple(self.coords)

    @property
    def sizes(self) -> dict[str, int]:
        return {name: len(labels) for name, labels in self.coords.items()}

    def axis(self, dim: str) -> int:
        if dim not in self.coords:
            raise InputError(f"These RDMs have no axis {dim!r}; their axes: {listing(self.dims)}.")
        return self.dims.index(dim)

    def sel(self, indexers: Mapping[str, Any] | None = None, **labels: Any) -> RDMs:
        """Select by label, as in xarray: one label drops its axis; a list or a slice keeps it.

        `condition=[...]` keeps those conditions, in that order.
        """
        wanted = {**(indexers or {}), **labels}
        result = self
        if "condition" in wanted:
            result = self._of_conditions(as_labels(wanted.pop("condition"), "condition"))
        for dim, label in wanted.items():
            axis = result.axis(dim)
            known = self.coords[dim]
            try:
                index = _positions_of(known, label)
            except (KeyError, TypeError, ValueError):
                raise InputError(f"Axis {dim!r} has no {label!r}; its labels: {listing(known)}.") from None
            coords = dict(result.coords)
            if index.ndim:
                coords[dim] = axis_labels(dim, known[index], len(index))
            else:
                del coords[dim]
            result = result._like(result.values.take(index, axis), coords)
        return result

    def _of_conditions(self, wanted: tuple[str, ...]) -> RDMs:
        check_unique(wanted, "Conditions")
        position = {label: index for index, label in enumerate(self.conditions)}
        if absent := [label for label in wanted if label not in position]:
            raise InputError(f"These RDMs have no condition {listing(absent)}.")
        if len(wanted) < 2:
            raise InputError(f"An RDM needs at least 2 conditions; got {len(wanted)}.")
        cells = pairs_among(np.array([position[label] for label in wanted]), len(position))
        return RDMs.trusted(self.values.take(cells, -1), wanted, self.coords, self.metric, self.notes)

    def padded_to(self, conditions: tuple[str, ...]) -> RDMs:
        """These RDMs over a larger set of conditions, whose further cells are missing."""
        if conditions == self.conditions:
            return self
        position = {label: index for index, label in enumerate(conditions)}
        values = np.full((*self.values.shape[:-1], pair_count(len(conditions))), np.nan)
        values[
            ..., pairs_among(np.array([position[label] for label in self.conditions]), len(conditions))
        ] = self.values
        return RDMs.trusted(values, conditions, self.coords, self.metric, self.notes)

    def aligned_to(self, other: RDMs, sides: tuple[str, str] = ("the models", "the brain RDMs")) -> RDMs:
        """These RDMs with their conditions, and every axis that both have, in the other's order."""
        result = self
        if self.conditions != other.conditions:
            positions(self.conditions, other.conditions, "conditions", sides)
            result = self._of_conditions(other.conditions)
        for dim in self.dims:
            if dim in other.coords and not np.array_equal(self.coords[dim], other.coords[dim]):
                mine, theirs = self.coords[dim].tolist(), other.coords[dim].tolist()
                index = positions(mine, theirs, f"labels of axis {dim!r}", sides)
                coords = {**result.coords, dim: other.coords[dim]}
                result = result._like(result.values.take(index, self.axis(dim)), coords)
        return result

    def grouped(self, *groups: Sequence[str]) -> np.ndarray:
        """The values with one axis for each group of axes, then the pairs."""
        order = [self.axis(dim) for group in groups for dim in group]
        shape = [int(np.prod([self.sizes[dim] for dim in group])) for group in groups]
        return self.values.transpose(*order, -1).reshape(*shape, -1)

    def mean(self, dim: str | Sequence[str]) -> RDMs:
        """Average over one or more axes. Each cell is the mean of the RDMs that have it."""
        dims = (dim,) if isinstance(dim, str) else tuple(dim)
        values = mean_of_present(self.values, tuple(self.axis(name) for name in dims))
        return self._like(values, {name: self.coords[name] for name in self.dims if name not in dims})

    def square(self) -> np.ndarray:
        """(*leading axes, condition, condition), with a zero diagonal."""
        return to_square(self.values, len(self.conditions))

    def save(self, path: PathLike) -> None:
        """Write a netCDF file that `read_rdms` and plain xarray open."""
        attrs = {"notes": json.dumps(self.notes)} | ({"metric": self.metric} if self.metric else {})
        coords = {**self.coords, "condition": list(self.conditions)}
        data = xr.Dataset({"dissimilarity": ((*self.dims, "pair"), self.values)}, coords, attrs)
        netcdf.save(data, path, "RDMs")

    @classmethod
    def load(cls, path: PathLike) -> RDMs:
        """Read what `save` wrote."""
        data = netcdf.load(path, "RDMs")
        values = data["dissimilarity"]
        dims = {str(dim): data[dim].values for dim in values.dims[:-1]}
        metric, notes = data.attrs.get("metric"), json.loads(data.attrs["notes"])
        return cls(values.values, data["condition"].values, dims, metric=metric, notes=notes)

    def title(self, index: tuple[int, ...]) -> str:
        """Name the RDM at one position along the leading axes."""
        return ", ".join(f"{dim} {self.coords[dim][i]}" for dim, i in zip(self.dims, index, strict=True))

    def plot(self) -> Figure:
        """Draw the RDMs as a grid of pictures."""
        from ..plot.matrices import rdm_grid

        titles = [self.title(index) for index in np.ndindex(self.values.shape[:-1])]
        if len(titles) > 60:
            raise InputError(f"{len(titles)} RDMs are too many to draw (60 at most); use .sel() or .mean().")
        return rdm_grid(
            list(to_square(self.grouped(self.dims), len(self.conditions))), titles, self.conditions
        )

    def __repr__(self) -> str:
        axes = "".join(f"{dim}: {size}, " for dim, size in self.sizes.items())
        return f"<RDMs ({axes}{len(self.conditions)} conditions){' ' + self.metric if self.metric else ''}>"


def check_rdms(parameter: str, value: object) -> None:
    if not isinstance(value, RDMs):
        raise InputError(f"{parameter} must be RDMs; got {type(value).__name__}. Wrap an array with RDMs().")


def as_numbers(values: Any, what: str) -> np.ndarray:
    """A float64 view or copy, with masked entries as NaN."""
    try:
        if np.iscomplexobj(values):
            raise TypeError("they are complex")
        if np.ma.isMaskedArray(values):
            return np.ma.filled(values.astype(np.float64), np.nan)
        return np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{what} must be an array of real numbers ({error}).") from error


def mean_of_present(values: np.ndarray, axis: int | tuple[int, ...]) -> np.ndarray:
    """The mean without NaN, and NaN where there is nothing else."""
    if not np.isnan(mean := values.mean(axis)).any():
        return mean
    present = ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        return np.where(present, values, 0).sum(axis) / present.sum(axis)


def _positions_of(known: np.ndarray, wanted: Any) -> np.ndarray:
    if isinstance(wanted, list):  # Cross-validation asks thousands of times, and xarray takes a millisecond.
        position = {label: index for index, label in enumerate(known.tolist())}
        return np.array([position[label] for label in wanted], np.intp)
    return xr.DataArray(np.arange(len(known)), {"axis": known}).sel(axis=wanted).values


def axis_labels(name: str, labels: Any, size: int) -> np.ndarray:
    if size == 0:
        raise InputError(f"Axis {name!r} is empty.")
    if labels is None:
        return np.arange(size)
    array = np.array(labels if hasattr(labels, "ndim") or isinstance(labels, str) else list(labels))
    if array.shape != (size,):
        raise InputError(f"Axis {name!r} has length {size}, but {array.size} labels.")
    if array.dtype.kind not in "iuf":
        array = np.array(as_labels(array, name))
    check_unique(array.tolist(), f"The labels of axis {name!r}")
    return array


def _condense(values: np.ndarray, conditions: tuple[str, ...], dims: tuple[str, ...]) -> np.ndarray:
    n = len(conditions)
    cells = values.shape[len(dims) :]
    if cells == (pair_count(n),):
        condensed = values.copy()
    elif cells == (n, n):
        condensed = _upper_triangle(values, conditions)
    else:
        raise InputError(
            f"RDM values of shape {values.shape} do not fit {n} conditions and the leading axes {dims}: "
            f"after the axes named in dims, the shape must be ({n}, {n}) or ({pair_count(n)},)."
        )
    if np.isinf(condensed).any():
        raise InputError("RDM values include infinity; mark a missing cell with NaN.")
    return condensed


def _upper_triangle(square: np.ndarray, conditions: tuple[str, ...]) -> np.ndarray:
    first, second = pair_indices(len(conditions))
    upper, lower = square[..., first, second], square[..., second, first]
    slack = _ROUNDING * np.fmax.reduce(np.abs(upper), axis=-1, keepdims=True)
    with np.errstate(invalid="ignore"):
        unequal = (np.abs(upper - lower) > slack) | (np.isnan(upper) != np.isnan(lower))
    if unequal.any():
        where = tuple(np.argwhere(unequal)[0])
        a, b = conditions[first[where[-1]]], conditions[second[where[-1]]]
        raise InputError(
            f"The matrix is not symmetric: ({a}, {b}) is {upper[where]:.6g} "
            f"but ({b}, {a}) is {lower[where]:.6g}."
        )
    # A diagonal that tops its matrix would turn the sign of every score.
    diagonal = np.fmin.reduce(np.diagonal(square, axis1=-2, axis2=-1), axis=-1, keepdims=True)
    largest = np.fmax.reduce(upper, axis=-1, keepdims=True)
    smallest = np.fmin.reduce(upper, axis=-1, keepdims=True)
    if ((diagonal > slack) & (diagonal > (largest + smallest) / 2 + slack)).any():
        raise InputError(
            "The matrix has large values on its diagonal, so it seems to hold similarities; "
            "give dissimilarities, such as 1 - r."
        )
    return upper
