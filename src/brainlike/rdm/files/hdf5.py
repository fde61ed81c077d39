"""HDF5 files: rsatoolbox's layout, and plain datasets."""

import json
from collections.abc import Mapping
from math import prod
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from ...core.errors import InputError
from ...core.memory import check_size
from ...core.netcdf import FORMAT_VERSION
from ..rdms import RDMs
from .toolbox import as_fields, described
from .variables import Variables

# The release whose layout `write_hdf5` follows.
_TOOLBOX_VERSION = "1.0.0"
# What netCDF itself notes on a variable. Any other attribute may change what the stored numbers mean.
_BOOKKEEPING = {
    *("CLASS", "NAME", "REFERENCE_LIST", "DIMENSION_LIST"),
    *("_Netcdf4Dimid", "_Netcdf4Coordinates", "_FillValue"),
}
Nodes = dict[str, h5py.Group | h5py.Dataset]


def nodes_in(file: h5py.File) -> Nodes:
    """Everything by its path, if the arrays fit in memory: a tiny file can state any size."""
    found: Nodes = {}
    file.visititems(found.__setitem__)
    arrays = datasets_among(found).values()
    check_size("Its arrays", sum(prod(one.shape or ()) * max(one.dtype.itemsize, 8) for one in arrays))
    return found


def datasets_in(file: h5py.File) -> dict[str, h5py.Dataset]:
    """Every dataset, if they fit in memory."""
    return datasets_among(nodes_in(file))


def datasets_among(nodes: Nodes) -> dict[str, h5py.Dataset]:
    return {name: node for name, node in nodes.items() if isinstance(node, h5py.Dataset)}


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
    if h5py.is_hdf5(path):
        with h5py.File(path, "r") as file:
            if "brainlike_format" in file.attrs:
                return _own_rdms(file, path)
    return {path.stem: RDMs.from_netcdf(path)}


def _own_rdms(file: h5py.File, path: Path) -> Variables:
    """xarray is far slower, and is needed only to decode a file that another program has repacked."""
    datasets, attrs = datasets_in(file), file.attrs
    notes, metric = attrs.get("notes"), attrs.get("metric")
    if (
        attrs["brainlike_format"] == "RDMs"
        and attrs["format_version"] == FORMAT_VERSION
        and isinstance(notes, str)
        and isinstance(metric, str | None)
        and all(map(_is_unencoded, datasets.values()))
    ):
        values = datasets["dissimilarity"]
        dims = [axis[0].name.removeprefix("/") for axis in list(values.dims)[:-1]]
        if all("_Netcdf4Coordinates" in datasets[dim].attrs for dim in dims):  # Else an axis lost its labels.
            coords, conditions = {dim: _values(datasets[dim]) for dim in dims}, _values(datasets["condition"])
            return {path.stem: RDMs.owning(values[()], conditions, coords, metric, json.loads(notes))}
    return {path.stem: RDMs.from_netcdf(path)}


def _is_unencoded(variable: h5py.Dataset) -> bool:
    names = set(variable.attrs)
    if not names <= _BOOKKEEPING or variable.dtype.kind not in "iufO":
        return False
    return "_FillValue" not in names or (
        variable.dtype.kind == "f" and np.isnan(variable.attrs["_FillValue"]).all()
    )


def read_hdf5(path: Path) -> Variables:
    with h5py.File(path, "r") as file:
        if "brainlike_format" in file.attrs:
            return _own_rdms(file, path)
        nodes = nodes_in(file)
        datasets = datasets_among(nodes)
        if "dissimilarities" in datasets and "pattern_descriptors" in file:
            return {path.stem: described(_members(file, nodes))}
        if "rsatoolbox_version" in file.attrs:
            raise InputError(
                "Is an rsatoolbox file of data, kernels or results, not of RDMs; save an RDMs object."
            )
        return {name.replace("/", "."): np.asarray(_values(node)) for name, node in datasets.items()}


def _values(node: h5py.Dataset) -> Any:
    if node.shape is None:
        return None
    if h5py.check_string_dtype(node.dtype):
        stored = np.asarray(node[()], object)
        return np.array([text.decode() for text in stored.flat], str).reshape(stored.shape)
    return node[()]


def _members(group: h5py.Group, opened: Nodes, prefix: str = "") -> Any:
    found = {}
    for name in group:
        node = opened[prefix + name] if prefix + name in opened else group[name]  # Links are not among them.
        found[name] = (
            _members(node, opened, f"{prefix}{name}/") if isinstance(node, h5py.Group) else _values(node)
        )
    found |= group.attrs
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
