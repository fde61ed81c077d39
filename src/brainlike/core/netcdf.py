"""Our own files: netCDF, marked with what they hold and the version of its format."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from .. import __version__
from .atomic import PathLike, replacing_file
from .errors import InputError

FORMAT_VERSION = 1


def _marks(kind: str) -> dict[str, Any]:
    return {"brainlike_format": kind, "format_version": FORMAT_VERSION, "brainlike_version": __version__}


def save(data: xr.Dataset | xr.DataTree, path: PathLike, kind: str) -> None:
    marked = data.copy()
    marked.attrs = {**data.attrs, **_marks(kind)}
    with replacing_file(path) as draft:
        marked.to_netcdf(draft, engine="h5netcdf")


def save_arrays(
    variables: Mapping[str, tuple[tuple[str, ...], np.ndarray]],
    attrs: Mapping[str, str],
    path: PathLike,
    kind: str,
) -> None:
    """`save` for numbers and text, each with its axes' names. They need none of xarray's slow encoding."""
    import h5netcdf
    import h5py

    if wrong := [name for name in variables if "/" in name or name in ("", ".")]:
        raise InputError(f"The name {wrong[0]!r} cannot be stored in netCDF; rename that axis.")
    with replacing_file(path) as draft, h5netcdf.File(draft, "w") as file:
        file.attrs.update({**attrs, **_marks(kind)})
        file.dimensions = {
            dim: size
            for dims, values in variables.values()
            for dim, size in zip(dims, values.shape, strict=True)
        }
        for name, (dims, values) in variables.items():
            data = values.astype(h5py.string_dtype()) if values.dtype.kind in "UO" else values
            file.create_variable(name, dims, data.dtype, data, np.nan if data.dtype.kind == "f" else None)


def load(path: PathLike, kind: str) -> xr.Dataset:
    try:
        data = xr.load_dataset(Path(path), engine="h5netcdf")
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: cannot be read as netCDF ({error}).") from error
    found = data.attrs.get("brainlike_format")
    if found != kind:
        holds = f"holds brainlike {found}" if found else "was not written by brainlike"
        raise InputError(f"{path}: {holds}; expected {kind}.")
    if data.attrs["format_version"] > FORMAT_VERSION:
        raise InputError(
            f"{path}: has format version {data.attrs['format_version']}, and this release reads up to "
            f"{FORMAT_VERSION}; upgrade brainlike."
        )
    return data
