"""Single-trial betas with their labels, ready for `compute_rdms`."""

from collections.abc import Sequence

import numpy as np
import xarray as xr

from ..core.atomic import PathLike
from ..core.errors import InputError
from ..core.paths import on_disk
from ..core.tables import TableLike, read_table
from .volumes import Mask, check_series, masked, read_mask, read_volumes


def read_betas(
    path: PathLike,
    trials: TableLike | None = None,
    *,
    mask: PathLike | Mask | None = None,
    label: int | str | None = None,
    columns: Sequence[str] | None = None,
) -> xr.DataArray:
    """(trial, channel) from GLMsingle's `.hdf5` or `.mat`, or from NIfTI; with no `mask`, every voxel.

    `trials` has a row for each, in the file's order; its columns become coordinates, as text.
    """
    table = None if trials is None else read_table(trials, columns=columns)
    if mask is None and label is not None:
        raise InputError("label chooses a region of a mask; give one.")
    image = read_volumes(on_disk(path))
    check_series(image)
    if table is not None and len(table) != image.shape[3]:
        raise InputError(f"{path}: has {image.shape[3]} trials, but {table.source} has {len(table)} rows.")
    if mask is None:
        values = np.asarray(image.dataobj).reshape(-1, image.shape[3]).T
    else:
        inside = mask if isinstance(mask, Mask) else read_mask(mask, label, image)
        values = masked(image, inside)
    frame = {} if table is None else table.frame
    # A log's own `trial`, `time` or `channel` must not pass for an axis.
    names = {name: f"{name} column" if name in ("trial", "channel", "time") else name for name in frame}
    coords = {own: ("trial", frame[name].to_numpy(str)) for name, own in names.items()}
    return xr.DataArray(values, coords, ("trial", "channel"))
