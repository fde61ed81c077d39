"""The variables of MATLAB files, in the same form for v5 and v7.3.

pymatreader is not used: it squeezes every array, and a (1, 1, k) struct of sessions then looks like
a (1, k) struct of participants.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from math import prod
from pathlib import Path
from typing import IO, Any

import h5py
import numpy as np
from scipy.io import loadmat, whosmat
from scipy.io.matlab import MatlabFunction, MatlabOpaque, matfile_version, varmats_from_mat
from scipy.sparse import issparse

from ...core.errors import InputError
from ...core.memory import check_size
from ..rdms import RDMs
from .hdf5 import datasets_in
from .rows import texts_in
from .variables import RDMStruct, Unreadable, Variable, Variables, is_numeric, is_text

_OBJECT = Unreadable("is a MATLAB object; save text with cellstr() and numbers with double()", False)
_SPARSE = Unreadable("is a sparse matrix; save it with full()", True)

# While decoding, a struct array is a dict of cell arrays, one for each field.


def read_mat(path: Path) -> Variables:
    with path.open("rb") as stream:
        version = matfile_version(stream)[0]
        if version == 0:
            raise ValueError("it has no MATLAB v5 or v7.3 header")
        decoded = _read_hdf5(path) if version == 2 else _read_v5(stream)
    return {key: variable for name, value in decoded.items() for key, variable in _flatten(name, value)}


def read_mat_rdms(path: Path) -> Variables:
    """As `read_mat`, with the variables that `RDMs.save` wrote put together again."""
    variables = read_mat(path)
    if texts_in(variables.pop("brainlike_format", None)) != ["RDMs"]:
        return variables
    values, conditions = np.asarray(variables.pop("RDMs")), texts_in(variables["conditions"])
    coords: dict[str, Any] = {}
    for number, dim in enumerate(texts_in(variables.pop("dims")), 1):
        labels = variables.pop(f"labels{number}")
        coords[dim] = labels if is_numeric(labels) else texts_in(labels)
    shape = (len(conditions), len(conditions), *map(len, coords.values()))
    if values.squeeze().shape != tuple(size for size in shape if size > 1):  # MATLAB drops such axes.
        raise InputError(f"Its RDMs have shape {values.shape}, but its labels are for {shape}.")
    metric, notes = "".join(texts_in(variables.pop("metric"))), texts_in(variables.pop("notes"))
    square = np.moveaxis(values.reshape(shape), (0, 1), (-2, -1))
    return variables | {path.stem: RDMs(square, conditions, coords, metric=metric or None, notes=notes)}


def _read_v5(stream: IO[bytes]) -> dict[str, Any]:
    decoded = {}
    # One variable at a time: SciPy calls every object "None", and would keep only the last.
    for _, part in varmats_from_mat(stream):
        with suppress(TypeError):  # An object states no shape.
            for name, shape, kind in whosmat(part):
                check_size(f"Its variable {name!r} of shape {shape}", 8 * prod(shape) * (kind != "sparse"))
        for name, value in loadmat(part).items():
            if isinstance(value, MatlabOpaque) and name == "None":
                decoded[value[0][0].decode()] = _OBJECT
            elif not name.startswith("__"):
                decoded[name] = _from_v5(value)
    return decoded


def _from_v5(value: Any) -> Any:
    if isinstance(value, str):  # SciPy leaves its message in place of a variable that it cannot read.
        raise ValueError(value)
    if issparse(value):
        return _SPARSE
    if value is None or isinstance(value, MatlabOpaque | MatlabFunction):
        return _OBJECT
    if value.dtype.names:
        return {field: _cells(value[field], _from_v5) for field in value.dtype.names}
    return _cells(value, _from_v5) if value.dtype == object else _plain(value)


def _read_hdf5(path: Path) -> dict[str, Any]:
    with h5py.File(path, "r") as file:
        datasets_in(file)
        return {name: _from_hdf5(node) for name, node in file.items() if not name.startswith("#")}


def _from_hdf5(node: h5py.Group | h5py.Dataset) -> Any:
    if "MATLAB_sparse" in node.attrs:
        return _SPARSE
    if "MATLAB_object_decode" in node.attrs:
        return _OBJECT
    if node.attrs.get("MATLAB_empty"):
        return np.empty(0)
    if isinstance(node, h5py.Group):
        # A struct array's fields are references with no class; a single struct holds its fields in place.
        return {
            field: _from_hdf5(child)
            if "MATLAB_class" not in child.attrs and getattr(child, "dtype", None) == h5py.ref_dtype
            else _cells(np.array([[field]]), lambda name: _from_hdf5(node[name]))
            for field, child in node.items()
        }
    values = np.asarray(node).T
    if values.dtype == h5py.ref_dtype:
        return _cells(values, lambda reference: _from_hdf5(node.file[reference]))
    if node.attrs.get("MATLAB_class") in (b"char", "char"):
        values = np.array([row.astype("<u2").tobytes().decode("utf-16-le") for row in values])
    elif values.dtype.names:
        values = values["real"] + 1j * values["imag"]
    return _plain(values)


def _cells(array: np.ndarray, decode: Callable[[Any], Any]) -> np.ndarray:
    cells = np.empty(array.shape, object)
    for index in np.ndindex(array.shape):
        cells[index] = decode(array[index])
    return cells


def _plain(values: np.ndarray) -> np.ndarray:
    """Undo what MATLAB forces: spaces that pad rows of text, and a vector's second axis."""
    if is_text(values):
        return np.strings.rstrip(values)
    return values.ravel() if values.ndim == 2 and 1 in values.shape else values


def _flatten(name: str, value: Any) -> Iterator[tuple[str, Variable]]:
    """Each field of a struct becomes a variable `struct.field`; its `RDM` field takes the struct's name."""
    if not isinstance(value, dict):
        if isinstance(value, np.ndarray) and value.size and all(isinstance(x, dict) for x in value.flat):
            for number, struct in enumerate(value.ravel("F"), 1):
                yield from _flatten(f"{name}{{{number}}}", struct)
        else:
            yield name, value
        return
    entry_names = next((cells for field, cells in value.items() if field.lower() == "name"), None)
    for field, cells in value.items():
        key = name if field.lower() == "rdm" else f"{name}.{field}"
        if cells.size == 1:
            yield from _flatten(key, cells.item())
        elif key == name:
            yield key, RDMStruct(cells, entry_names)
        elif cells is not entry_names or "rdm" not in map(str.lower, value):
            yield from _flatten(key, cells)
