"""The variables of `.npy` and `.npz` files. Nothing is unpickled."""

from pathlib import Path
from typing import IO
from zipfile import ZipFile

import numpy as np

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
    with ZipFile(path) as archive:
        for member in archive.namelist():
            name = member.removesuffix(".npy")
            with archive.open(member) as stream:
                variables[name] = _array(stream, name)
    return variables


def _array(stream: IO[bytes], name: str) -> Variable:
    try:
        return np.lib.format.read_array(stream, allow_pickle=False)
    except ValueError as error:
        if "allow_pickle=False" not in str(error):
            raise
        # Net2Brain pickles its settings as `meta`.
        return Unreadable(_PICKLED, may_hold_rdms=name != "meta")
