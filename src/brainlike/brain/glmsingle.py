"""GLMsingle's betas: space first and trials last, with no labels and no affine."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any
from zipfile import ZipFile

import h5py
import numpy as np
from scipy.io import loadmat, whosmat

from ..core.errors import InputError, listing, reading
from ..core.memory import check_size
from ..rdm.files.numpy_files import npy_header

KEYS = ("betasmd", "modelmd")
"""As its Python and its MATLAB version call them."""
SUFFIXES = (".hdf5", ".h5", ".mat", ".npz", ".npy")
_PICKLED = (
    "needs pickle, which can run code and is never loaded. Run GLMsingle with wanthdf5=1; or, if you trust "
    "the file, convert it: np.savez('betas.npz', betasmd=np.load(FILE, allow_pickle=True).item()['betasmd'])"
)


@dataclass(frozen=True)
class Betas:
    """(x, y, z, trial), still on disk. Data that were no volume have the shape (unit, 1, 1, trial)."""

    path: Path
    shape: tuple[int, ...]
    _load: Callable[[], np.ndarray]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        check_size(f"{self.path}: its betas of shape {self.shape}", 4 * math.prod(self.shape))
        with reading(self.path, "betas"):
            values = self._load().reshape(self.shape)
        return values.astype(dtype or np.result_type(values, np.float32), copy=False)


def has_betas(path: Path) -> bool:
    """Whether a file is GLMsingle's, by its variables or by the name of one of its pickled models."""
    if path.suffix.lower() == ".npy":
        return path.name.upper().startswith(("TYPEA_", "TYPEB_", "TYPEC_", "TYPED_"))
    return path.suffix.lower() in SUFFIXES and path.is_file() and not _shapes(path).keys().isdisjoint(KEYS)


def open_betas(path: Path) -> Betas:
    """Only the header is read: the file's other variables are large too."""
    shapes = _shapes(path)
    key = next((name for name in (*KEYS, "") if name in shapes), None)
    if key is None:
        raise InputError(f"{path}: has no variable 'betasmd' or 'modelmd'; it holds {listing(shapes)}.")
    shape = shapes[key]
    if len(shape) not in (2, 4):
        raise InputError(
            f"{path}: betas are (x, y, z, trial) or (unit, trial); got shape {shape}. "
            "GLMsingle's TYPEB, TYPEC and TYPED files have single trials."
        )
    return Betas(path, shape if len(shape) == 4 else (shape[0], 1, 1, shape[1]), lambda: _values(path, key))


def _shapes(path: Path) -> dict[str, tuple[int, ...]]:
    suffix = path.suffix.lower()
    with reading(path, f"a {suffix} file"):
        if suffix == ".npy":
            with path.open("rb") as stream:
                return {"": _npy_shape(stream, path)}
        if suffix == ".npz":
            with ZipFile(path) as archive:
                names = {name.removesuffix(".npy"): name for name in archive.namelist()}
                return {k: _npy_shape(archive.open(n), path) if k in KEYS else () for k, n in names.items()}
        if not h5py.is_hdf5(path):
            return {name: shape for name, shape, _ in whosmat(path)}
        with h5py.File(path, "r") as file:
            shapes = {name: getattr(node, "shape", None) or () for name, node in file.items()}
            return {name: shape[::-1] if _by_matlab(file[name]) else shape for name, shape in shapes.items()}


def _npy_shape(stream: IO[bytes], path: Path) -> tuple[int, ...]:
    shape, dtype = npy_header(stream)
    if dtype.hasobject:
        raise InputError(f"{path}: {_PICKLED}.")
    return shape


def _by_matlab(node: Any) -> bool:
    """MATLAB v7.3 is HDF5 with the axes reversed."""
    return "MATLAB_class" in node.attrs


def _values(path: Path, key: str) -> np.ndarray:
    if path.suffix.lower() == ".npy":
        return np.load(path, allow_pickle=False)
    if path.suffix.lower() == ".npz":
        with np.load(path, allow_pickle=False) as archive:
            return archive[key]
    if not h5py.is_hdf5(path):
        return loadmat(path, variable_names=[key])[key]
    with h5py.File(path, "r") as file:
        return file[key][()].T if _by_matlab(file[key]) else file[key][()]
