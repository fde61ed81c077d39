"""The variables of `.npy` and `.npz` files. Nothing is unpickled."""

from math import prod
from pathlib import Path
from typing import IO
from zipfile import ZipFile

import numpy as np

from ...core.memory import check_size, unpacked_bytes
from .variables import Unreadable, Variable, Variables

_PICKLED = (
    "needs pickle, which can run code and is never loaded; if you trust the file, load it yourself and "
    "save it again as plain numbers or text, with .astype(float) or .astype(str)"
)


def read_npy(path: Path) -> Variables:
    with path.open("rb") as stream:
        return {path.stem: _array(stream, path.stem)}


def read_npz(path: Path) -> Variables:
    variables = {}
    check_size("Its arrays", unpacked_bytes(path))
    with ZipFile(path) as archive:
        for member in archive.namelist():
            name = member.removesuffix(".npy")
            with archive.open(member) as stream:
                variables[name] = _array(stream, name)
    return variables


def npy_header(stream: IO[bytes]) -> tuple[tuple[int, ...], np.dtype]:
    """An array's shape and type, with none of its values read."""
    npy = np.lib.format
    read = npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0
    shape, _, dtype = read(stream)
    return shape, dtype


def _array(stream: IO[bytes], name: str) -> Variable:
    shape, dtype = npy_header(stream)
    check_size(f"Its array of shape {shape}", prod(shape) * max(dtype.itemsize, 8))
    stream.seek(0)
    try:
        return np.lib.format.read_array(stream, allow_pickle=False)
    except ValueError as error:
        if "allow_pickle=False" not in str(error):
            raise
        # Net2Brain pickles its settings as `meta`.
        return Unreadable(_PICKLED, may_hold_rdms=name != "meta")
