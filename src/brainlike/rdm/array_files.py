"""The named arrays of a file of patterns or features, in whatever format."""

import json
from contextlib import suppress
from pathlib import Path

import h5py
import numpy as np

from ..core.errors import InputError
from ..core.memory import check_size
from ..core.table_header import names_images
from .files.hdf5 import datasets_among, nodes_in
from .files.read import ARRAY_READERS, read_variables
from .files.variables import Variables


def read_arrays(path: Path) -> Variables:
    readers = {**ARRAY_READERS, ".h5": _of_hdf5, ".hdf5": _of_hdf5, ".safetensors": _of_safetensors}
    try:
        return read_variables(path, readers)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _of_hdf5(path: Path) -> Variables:
    with h5py.File(path, "r") as file:
        nodes = nodes_in(file)
        datasets = datasets_among(nodes)
        arrays: Variables = {name: _as_array(one[()]) for name, one in datasets.items() if one.shape}
        for name, node in {"": file, **nodes}.items():
            for key in filter(names_images, node.attrs):
                if np.ndim(node.attrs[key]):
                    arrays[f"{name}/{key}".lstrip("/")] = _as_array(node.attrs[key])
    return arrays


def _as_array(values: np.ndarray) -> np.ndarray:
    """h5py gives text of varying length as objects."""
    if values.dtype == object and all(isinstance(one, bytes | str) for one in values.flat):
        return np.array([one.decode() if isinstance(one, bytes) else one for one in values.flat])
    return values


def _of_safetensors(path: Path) -> Variables:
    from safetensors import safe_open

    check_size("Its arrays", path.stat().st_size)
    arrays: Variables = {}
    with safe_open(path, "np") as file:
        for name in file.keys():  # noqa: SIM118
            if file.get_slice(name).get_dtype().startswith(("BF", "F8")):  # NumPy has no such types.
                with safe_open(path, "pt") as tensors:
                    arrays[name] = tensors.get_tensor(name).float().numpy()
            else:
                arrays[name] = file.get_tensor(name)
        for name, text in (file.metadata() or {}).items():
            with suppress(ValueError):  # Metadata is text, so lists are written as JSON.
                if isinstance(listed := json.loads(text), list):
                    arrays[name] = np.array(listed, str)
    return arrays
