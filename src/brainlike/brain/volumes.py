"""NIfTI volumes and masks, which must share one grid."""

from pathlib import Path
from typing import Any

import nibabel
import numpy as np

from ..core.errors import InputError
from .recordings import reading

# Headers keep positions as float32; real grids differ by far more than this many millimetres.
_SAME_PLACE = 1e-3


def read_volumes(path: Path) -> Any:
    """An image in memory, scaled by its header, as float32 unless it is stored as float64."""
    with reading(path, "a NIfTI image"):
        image: Any = nibabel.load(path)
        dtype = np.float64 if image.get_data_dtype() == np.float64 else np.float32
        loaded = nibabel.Nifti1Image(image.get_fdata(dtype=dtype), image.affine, image.header)
    loaded.extra["source"] = str(path)
    return loaded


def _named(image: Any) -> str:
    return image.extra.get("source") or image.get_filename() or "an image"


def check_same_grid(image: Any, other: Any) -> None:
    shapes = image.shape[:3], other.shape[:3]
    if shapes[0] != shapes[1] or not np.allclose(image.affine, other.affine, 0, _SAME_PLACE):
        how = f"shapes {shapes[0]} and {shapes[1]}" if shapes[0] != shapes[1] else "their affines differ"
        raise InputError(f"{_named(image)} and {_named(other)} are on different grids ({how}); resample one.")


def mask_voxels(mask: Any, label: int | None = None) -> np.ndarray:
    """Which voxels are in a binary mask, or have one `label` of an atlas."""
    if len(mask.shape) < 3 or np.prod(mask.shape[3:]) != 1:
        raise InputError(f"{_named(mask)}: a mask is one volume; got shape {mask.shape}.")
    values = np.nan_to_num(np.asarray(mask.dataobj)).reshape(mask.shape[:3])
    inside = values != 0 if label is None else np.isclose(values, label, 0, 1e-3)
    if not inside.any():
        raise InputError(
            f"{_named(mask)}: has no voxel{'' if label is None else f' with the label {label}'}."
        )
    if np.ptp(values[inside].astype(float)) > 2e-3 * np.abs(values[inside]).max():
        raise InputError(
            f"{_named(mask)}: holds several values, as an atlas or a probability map does; "
            "give a binary mask, or the label of one region."
        )
    return inside


def masked(image: Any, mask: Any, label: int | None = None) -> np.ndarray:
    """(volume, voxel)"""
    check_same_grid(image, mask)
    if len(image.shape) != 4:
        raise InputError(f"{_named(image)}: needs 4 axes, the last for its volumes; got shape {image.shape}.")
    return np.ascontiguousarray(np.asarray(image.dataobj)[mask_voxels(mask, label)].T)
