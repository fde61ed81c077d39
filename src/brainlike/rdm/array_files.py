"""The named arrays of a file of patterns or features, in whatever format."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from ..core.errors import InputError, reading
from ..core.memory import check_size
from ..core.table_header import names_images
from .files.read import read_variables
from .files.variables import Variables

HDF5 = (".h5", ".hdf5")


def read_arrays(path: Path) -> Variables:
    suffix = path.suffix.lower()
    if path.is_file() and suffix in (*HDF5, ".safetensors"):
        with reading(path, f"a {suffix} file"):
            return dict(_of_hdf5(path) if suffix in HDF5 else _of_safetensors(path))
    try:
        return read_variables(path)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _of_hdf5(path: Path) -> Iterator[tuple[str, np.ndarray]]:
    with h5py.File(path, "r") as file:
        nodes: dict[str, Any] = {"": file}
        file.visititems(nodes.__setitem__)
        sets = {name: one for name, one in nodes.items() if isinstance(one, h5py.Dataset) and one.shape}
        check_size(f"{path}: its arrays", sum(one.nbytes for one in sets.values()))
        for name, one in sets.items():
            yield name, _as_array(one[()])
        for name, node in nodes.items():
            for key in filter(names_images, node.attrs):
                if np.ndim(node.attrs[key]):
                    yield f"{name}/{key}".lstrip("/"), _as_array(node.attrs[key])


def _as_array(values: np.ndarray) -> np.ndarray:
    """h5py gives text of varying length as objects."""
    if values.dtype == object and all(isinstance(one, bytes | str) for one in values.flat):
        return np.array([one.decode() if isinstance(one, bytes) else one for one in values.flat])
    return values


def _of_safetensors(path: Path) -> Iterator[tuple[str, np.ndarray]]:
    from safetensors import safe_open

    check_size(f"{path}: its arrays", path.stat().st_size)
    with safe_open(path, "np") as file:
        for name in file.keys():  # noqa: SIM118
            if file.get_slice(name).get_dtype().startswith(("BF", "F8")):  # NumPy has no such types.
                with safe_open(path, "pt") as tensors:
                    yield name, tensors.get_tensor(name).float().numpy()
            else:
                yield name, file.get_tensor(name)
        for name, text in (file.metadata() or {}).items():
            with suppress(ValueError):  # Metadata is text, so lists are written as JSON.
                if isinstance(listed := json.loads(text), list):
                    yield name, np.array(listed, str)
