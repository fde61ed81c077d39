"""Read RDMs from any supported file."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ...core.atomic import PathLike
from ...core.errors import InputError, listing, suggestion
from ...core.image_files import Images
from ...core.labels import positions
from ..rdms import Dims, RDMs
from .axes import Axis, array_axes, axis_coords, dim_names
from .matlab import read_mat
from .numpy_files import read_npy, read_npz
from .rows import Stated, own_labels, positional_labels, stated_conditions
from .sets import rdm_keys
from .shapes import choose_reading
from .structs import stack_entries
from .variables import RDMStruct, Unreadable, Variables, is_cell, is_numeric

# A new format is one more entry here.
_READERS: dict[str, Callable[[Path], Variables]] = {
    ".mat": read_mat,
    ".npy": read_npy,
    ".npz": read_npz,
    ".nc": lambda path: {path.stem: RDMs.load(path)},
}
# NumPy, Net2Brain and Meadows give these keys to every file, so they name no region.
_STOCK_KEYS = ("arr_0", "Net_RDM", "rdmutv")


def read_rdms(
    path: PathLike,
    *,
    key: str | None = None,
    images: Images | None = None,
    conditions: Iterable[Any] | None = None,
    dims: Dims | None = None,
) -> RDMs:
    """Read one RDM set from a MATLAB, `.npy`, `.npz` or brainlike netCDF file.

    `key` picks the variable where there are several sets. A file with labels is read by them, and
    checked against `images` or `conditions`. In one without, the rows follow `conditions`, or else
    the image names. One unnamed axis is `subject`; `dims` names several, in the file's order, or
    maps their names to labels.
    """
    file = _RDMFile(path, stated_conditions(images, conditions))
    keys = file.keys(key)
    if len(keys) > 1:
        raise InputError(f"{file.path}: Holds several RDM sets; choose one as the key: {listing(keys, 30)}.")
    return file.read(keys[0], dims)


def read_rdm_sets(
    path: PathLike,
    *,
    key: str | None = None,
    images: Images | None = None,
    conditions: Iterable[Any] | None = None,
    dims: Dims | None = None,
) -> dict[str, RDMs]:
    """Every RDM set in a file, by region: its key, or else the file's stem. See `read_rdms`.

    A set with a `region` axis gives one entry for each of its labels.
    """
    file = _RDMFile(path, stated_conditions(images, conditions))
    keys = file.keys(key)
    sets: dict[str, RDMs] = {}
    for name in keys:
        rdms = file.read(name, dims)
        if "region" in rdms.dims:
            prefix = f"{name} " if len(keys) > 1 else ""
            sets |= {f"{prefix}{region}": rdms.sel(region=region) for region in rdms.coords["region"]}
        else:
            sets[file.path.stem if key is None and len(keys) == 1 and name in _STOCK_KEYS else name] = rdms
    return sets


class _RDMFile:
    def __init__(self, path: PathLike, stated: Stated | None) -> None:
        self.path = Path(path).expanduser()
        self.stated = stated
        self.skipped: list[str] = []
        with self._naming():
            self.variables = read_variables(self.path)

    def _title(self, key: str | None) -> str:
        """The key as a suffix to the file's name, where it has one of its own."""
        return "" if key in (None, self.path.stem) else f":{key}"

    @contextmanager
    def _naming(self, key: str | None = None) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            cause = " ".join(str(error).removeprefix(f"{self.path}: ").split())
            raise InputError(f"{self.path}{self._title(key)}: {cause}") from error

    def keys(self, key: str | None) -> list[str]:
        with self._naming():
            if key is not None:
                if key not in self.variables:
                    raise InputError(f"Has no key {key!r}. {suggestion(key, self.variables)}")
                return [key]
            keys = rdm_keys(self.variables, len(self.stated.names) if self.stated else None)
            if not keys:
                raise InputError(f"Holds no RDMs; its variables: {listing(self.variables)}.")
            self.skipped = [name for name in self.variables if name not in keys]
            return keys

    def read(self, key: str, dims: Dims | None) -> RDMs:
        variable = self.variables[key]
        with self._naming(key):
            if isinstance(variable, Unreadable):
                raise InputError(f"It {variable.reason}.")
            if not isinstance(variable, RDMs):
                return self._interpret(key, variable, dims)
            axes = [Axis(len(labels), name, labels.tolist()) for name, labels in variable.coords.items()]
            coords, metric, notes = axis_coords(axes, dims), variable.metric, variable.notes
            return self._checked(
                RDMs(variable.values, variable.conditions, coords, metric=metric, notes=notes)
            )

    def _interpret(self, key: str, variable: np.ndarray | RDMStruct, dims: Dims | None) -> RDMs:
        labels = own_labels(self.variables, key, self.stated)
        count, source = None, ""
        if labels:
            count, source = len(labels), "labels in the file"
        elif self.stated:
            count, source = len(self.stated.names), self.stated.source
        values, axes, n_rows = _arrange(key, variable, count, source, dims)
        notes = []
        if not labels:
            labels, note = positional_labels(n_rows, self.stated)
            notes.append(note)
        coords = axis_coords(axes, dims)
        if "time" in coords and coords["time"] is None:
            notes.append("stores no times; its time axis counts samples from 0")
        if dims is None and "model" in coords:
            notes.append("holds named RDMs, read as models; dims=('subject',) reads them as participants")
        notes = [f"{self.path.name}{self._title(key)} {note}." for note in notes]
        if doubtful := [name for name in self.skipped if _may_matter(self.variables[name])]:
            notes.append(f"Variables of {self.path.name} that were not read as RDMs: {listing(doubtful)}.")
        return self._checked(RDMs(values, labels, coords, notes=notes))

    def _checked(self, rdms: RDMs) -> RDMs:
        """The same RDMs in the order of the stated conditions, which must be the file's."""
        if self.stated is None:
            return rdms
        positions(rdms.conditions, self.stated.names, "conditions", ("the file", f"the {self.stated.source}"))
        return rdms.sel(condition=self.stated.names)


def read_variables(path: Path) -> Variables:
    if not path.is_file():
        raise InputError("Is a folder; give a file." if path.is_dir() else "No such file.")
    reader = _READERS.get(path.suffix.lower())
    if reader is None:
        raise InputError(f"Unknown extension {path.suffix!r}; RDMs are read from {listing(_READERS)}.")
    try:
        return reader(path)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # Damaged bytes surface from the parsers as a dozen unrelated types.
        raise InputError(
            f"Cannot be read as a {path.suffix} file; it may be corrupt or truncated ({error})."
        ) from error


def _may_matter(variable: object) -> bool:
    return is_numeric(variable) and variable.size > 3


def _arrange(
    key: str, variable: np.ndarray | RDMStruct, count: int | None, source: str, dims: Dims | None
) -> tuple[np.ndarray, list[Axis], int]:
    """The values with the conditions last, the axes before them, and the number of conditions."""
    if is_numeric(variable):
        reading = choose_reading(variable, count, source, None if dims is None else len(dim_names(dims)))
        values = reading.moved_last(variable)
        conditions_last = reading.axes[-1] == variable.ndim - 1
        return (
            values,
            array_axes(key, values.shape[: -len(reading.axes)], conditions_last),
            reading.n_conditions,
        )
    if is_cell(variable) and variable.size:
        variable = RDMStruct(variable, None)
    if not isinstance(variable, RDMStruct):
        raise InputError("Holds no numbers, so no RDMs.")
    entries, axes = stack_entries(key, variable)
    reading = choose_reading(entries[0], count, source, 0)
    if len(reading.axes) != entries[0].ndim:
        raise InputError(f"Each entry must hold one RDM, but they have shape {entries[0].shape}.")
    values = np.reshape(entries, (*(axis.size for axis in axes), *entries[0].shape))
    return values, axes, reading.n_conditions
