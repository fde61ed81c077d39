"""HDF5 files: rsatoolbox's layout, and plain datasets."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from ...core.errors import InputError
from ...core.memory import check_size
from ..rdms import RDMs
from .toolbox import as_fields, described
from .variables import Variables

# The release whose layout `write_hdf5` follows.
_TOOLBOX_VERSION = "1.0.0"


def datasets_in(file: h5py.File) -> dict[str, h5py.Dataset]:
    """Every dataset, once it is known that they fit in memory: a tiny file can state any size."""
    found = {}
    file.visititems(lambda name, node: found.update({name: node} if isinstance(node, h5py.Dataset) else {}))
    check_size("Its arrays", sum((one.size or 0) * max(one.dtype.itemsize, 8) for one in found.values()))
    return found


def is_own_netcdf(path: Path) -> bool:
    """By content: `RDMs.save` has written netCDF under any extension."""
    if not path.is_file() or not h5py.is_hdf5(path):
        return False
    try:
        with h5py.File(path, "r") as file:
            return "brainlike_format" in file.attrs
    except OSError:
        return False


def read_netcdf(path: Path) -> Variables:
    if is_own_netcdf(path):
        with h5py.File(path, "r") as file:
            datasets_in(file)
    return {path.stem: RDMs.from_netcdf(path)}


def read_hdf5(path: Path) -> Variables:
    with h5py.File(path, "r") as file:
        datasets = datasets_in(file)
        if "dissimilarities" in datasets and "pattern_descriptors" in file:
            return {path.stem: described(_members(file))}
        if "rsatoolbox_version" in file.attrs:
            raise InputError(
                "Is an rsatoolbox file of data, kernels or results, not of RDMs; save an RDMs object."
            )
        return {name.replace("/", "."): np.asarray(_values(node)) for name, node in datasets.items()}


def _values(node: h5py.Dataset) -> Any:
    if node.shape is None:
        return None
    if h5py.check_string_dtype(node.dtype):
        return np.array(node.asstr("utf-8")[()], dtype=str)
    return node[()]


def _members(group: h5py.Group) -> Any:
    found = {
        name: _members(node) if isinstance(node, h5py.Group) else _values(node)
        for name, node in group.items()
    } | dict(group.attrs)
    # rsatoolbox stores a ragged list as a group with the members 0, 1, 2, ...
    numbers = list(map(str, range(len(found))))
    return [found[number] for number in numbers] if found and set(found) == set(numbers) else found


def write_hdf5(rdms: RDMs, path: Path) -> None:
    if any("/" in dim for dim in rdms.dims):
        raise InputError("An axis name with '/' cannot be stored in HDF5; rename the axis.")
    with h5py.File(path, "w") as file:
        file.attrs["rsatoolbox_version"] = _TOOLBOX_VERSION
        _write_members(file, as_fields(rdms))


def _write_members(group: h5py.Group, members: Mapping[str, Any]) -> None:
    for name, value in members.items():
        if isinstance(value, dict):
            # Tracking the order lifts the limit of 64 kB on an attribute.
            _write_members(group.create_group(name, track_order=True), value)
        elif value is None:
            group[name] = h5py.Empty("f")
        elif isinstance(value, str):
            group.attrs[name] = value
        elif value.dtype.kind != "U":
            group[name] = value
        elif all(map(str.isascii, value.tolist())):
            group[name] = value.astype("S")
        else:  # rsatoolbox decodes a dataset as ASCII, but an attribute as UTF-8.
            group.attrs.create(name, value.astype(object), dtype=h5py.string_dtype())
