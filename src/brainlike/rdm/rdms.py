"""The labelled container of RDMs."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ..core import netcdf
from ..core.atomic import PathLike
from ..core.errors import InputError, listing, warn
from ..core.labels import as_labels, check_unique, positions
from .intake import as_numbers, axis_labels, by_label, condense, positions_of
from .pairs import pair_count, pairs_among, to_square

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Dims = Sequence[str] | Mapping[str, Any]

_RESERVED = ("pair", "condition", "dissimilarity")
_NOT_WRITTEN = (".npy", ".npz", ".pkl", ".tsv", ".txt", ".xlsx")


class RDMs:
    """Dissimilarities between labelled conditions, over any named leading axes.

    `values` is square or condensed after the leading axes; NaN marks a missing cell. `dims` names
    the leading axes: a tuple of names, or a mapping from name to labels. `metric` and `notes` say
    how the values came about, and travel into files and reports. A DataFrame or DataArray is read by
    its own labels.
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
        self._adopt(*self._checked(values, conditions, dims, copy=True), metric, notes)

    @classmethod
    def owning(
        cls,
        values: np.ndarray,
        conditions: Iterable[Any],
        dims: Dims,
        metric: str | None,
        notes: Iterable[str],
    ) -> RDMs:
        """With every check but no copy, for values that nothing else holds, such as those just read."""
        return cls.trusted(*cls._checked(values, conditions, dims, copy=False), metric, notes)

    @staticmethod
    def _checked(
        values: ArrayLike, conditions: Iterable[Any], dims: Dims, *, copy: bool
    ) -> tuple[np.ndarray, tuple[str, ...], dict[str, np.ndarray]]:
        labels = as_labels(conditions, "conditions")
        check_unique(labels, "Conditions")
        if len(labels) < 2:
            raise InputError(f"An RDM needs at least 2 conditions; got {len(labels)}.")
        names = (dims,) if isinstance(dims, str) else tuple(dims or ())
        check_unique(names, "The names in dims")
        if any(name in _RESERVED or not isinstance(name, str) for name in names):
            raise InputError(f"Axis names are text, other than {listing(_RESERVED)}; got {names}.")
        values, ticks = by_label(
            values, labels, dict(dims) if isinstance(dims, Mapping) else dict.fromkeys(names)
        )
        condensed = condense(as_numbers(values, "RDM values"), labels, names, copy)
        coords = {
            name: axis_labels(name, ticks[name], size)
            for name, size in zip(names, condensed.shape, strict=False)
        }
        return condensed, labels, coords

    def _adopt(
        self,
        values: np.ndarray,
        conditions: Sequence[str],
        coords: Mapping[str, np.ndarray],
        metric: str | None,
        notes: Iterable[str],
    ) -> None:
        self.values = np.ascontiguousarray(values, dtype=np.float64).view()
        self.values.setflags(write=False)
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

    def noted(self, note: str) -> RDMs:
        """The same RDMs with one more note."""
        return RDMs.trusted(self.values, self.conditions, self.coords, self.metric, [*self.notes, note])

    @property
    def dims(self) -> tuple[str, ...]:
        return tuple(self.coords)

    @property
    def sizes(self) -> dict[str, int]:
        return {name: len(labels) for name, labels in self.coords.items()}

    def axis(self, dim: str) -> int:
        if dim not in self.coords:
            raise InputError(f"These RDMs have no axis {dim!r}; their axes: {listing(self.dims)}.")
        return list(self.coords).index(dim)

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
                index = positions_of(known, label)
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
        for dim in self.coords:
            if dim in other.coords and not np.array_equal(self.coords[dim], other.coords[dim]):
                mine, theirs = (as_labels(side.coords[dim], dim) for side in (self, other))
                index = positions(mine, theirs, f"labels of axis {dim!r}", sides)
                coords = {**result.coords, dim: other.coords[dim]}
                result = result._like(result.values.take(index, self.axis(dim)), coords)
        return result

    def grouped(self, *groups: Sequence[str]) -> np.ndarray:
        """The values with one axis for each group of axes, then the pairs."""
        order, shape = [], []
        for group in groups:
            shape.append(1)
            for dim in group:
                order.append(self.axis(dim))
                shape[-1] *= len(self.coords[dim])
        return self.values.transpose(*order, -1).reshape(*shape, -1)

    def mean(self, dim: str | Sequence[str]) -> RDMs:
        """Average over one or more axes. Each cell is the mean of the RDMs that have it."""
        dims = (dim,) if isinstance(dim, str) else tuple(dim)
        values = mean_of_present(self.values, tuple(self.axis(name) for name in dims))
        return self._like(values, {name: self.coords[name] for name in self.dims if name not in dims})

    @classmethod
    def stack(cls, parts: Mapping[str, RDMs], dim: str = "subject") -> RDMs:
        """Join RDMs, by their labels in `parts`, along a new first axis. Conditions match by label."""
        from .stacking import stack

        if not isinstance(parts, Mapping) or not parts:
            raise InputError(
                "stack needs a mapping from labels to RDMs, such as {'01': first, '02': second}."
            )
        for name, part in parts.items():
            check_rdms(f"{dim} {name}", part)
        return stack(parts, dim)

    def square(self) -> np.ndarray:
        """(*leading axes, condition, condition), with a zero diagonal."""
        return to_square(self.values, len(self.conditions))

    def save(self, path: PathLike) -> None:
        """Write rsatoolbox's HDF5 (`.h5`, `.hdf5`), MATLAB (`.mat`) or `.csv`; otherwise netCDF."""
        from .files.write import WRITERS, write_rdms

        suffix = Path(path).suffix.lower()
        if suffix in WRITERS:
            return write_rdms(self, Path(path))
        if suffix in _NOT_WRITTEN:
            warn(f"{path}: is written as netCDF; other programs' formats are {listing(WRITERS)}.")
        attrs = {"notes": json.dumps(self.notes)} | ({"metric": self.metric} if self.metric else {})
        coords = {**self.coords, "condition": np.array(self.conditions, object)}
        variables = {"dissimilarity": ((*self.dims, "pair"), self.values)}
        netcdf.save_arrays(
            variables | {dim: ((dim,), own) for dim, own in coords.items()}, attrs, path, "RDMs"
        )

    @classmethod
    def load(cls, path: PathLike) -> RDMs:
        """Read what `save` wrote."""
        from .files.read import read_rdms

        return read_rdms(path)

    def to_rsatoolbox(self) -> Any:
        """A copy as `rsatoolbox.rdm.RDMs`, with a descriptor for each axis, and `conds`."""
        from .files.toolbox import to_object

        return to_object(self)

    @classmethod
    def from_rsatoolbox(cls, rdms: Any, *, conditions: Iterable[Any] | None = None) -> RDMs:
        """A copy of `rsatoolbox.rdm.RDMs`. `conditions` are needed if no pattern descriptor names them."""
        from .files.read import in_stated_order
        from .files.rows import stated_conditions
        from .files.toolbox import FIELDS, described, interpret

        if not all(hasattr(rdms, name) for name in FIELDS):
            raise InputError(f"from_rsatoolbox needs rsatoolbox's RDMs; got {type(rdms).__name__}.")
        stated = stated_conditions(None, conditions)
        fields = {name: getattr(rdms, name) for name in FIELDS}
        entries = described(fields | {"dissimilarities": np.array(rdms.dissimilarities)})
        return in_stated_order(interpret(entries, stated, "The rsatoolbox object"), stated)

    @classmethod
    def from_netcdf(cls, path: PathLike) -> RDMs:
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


def mean_of_present(values: np.ndarray, axis: int | tuple[int, ...]) -> np.ndarray:
    """The mean without NaN, and NaN where there is nothing else."""
    if not np.isnan(mean := values.mean(axis)).any():
        return mean
    present = ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        return np.where(present, values, 0).sum(axis) / present.sum(axis)
