"""Our own files: netCDF, marked with what they hold and the version of its format."""

from pathlib import Path

import xarray as xr

from .. import __version__
from .atomic import PathLike, replacing_file
from .errors import InputError

FORMAT_VERSION = 1


def save(data: xr.Dataset | xr.DataTree, path: PathLike, kind: str) -> None:
    marked = data.copy()
    marked.attrs = {
        **data.attrs,
        "brainlike_format": kind,
        "format_version": FORMAT_VERSION,
        "brainlike_version": __version__,
    }
    with replacing_file(path) as draft:
        marked.to_netcdf(draft, engine="h5netcdf")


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
