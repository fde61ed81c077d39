"""NIfTI volumes and masks, which must share one grid."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

import nibabel
import numpy as np

from ..core.atomic import PathLike
from ..core.errors import InputError, reading, warn
from ..core.memory import check_size
from ..core.paths import on_disk
from .glmsingle import SUFFIXES as ARRAYS
from .glmsingle import open_betas

# In voxels. FSL's rounding of a header moves a grid's corners by about a hundredth.
_SAME_PLACE = 0.05
_NO_AFFINE = (
    "The betas have no affine, so only their shape was checked against the masks, which must have the "
    "orientation of the data that the betas were fitted to."
)


@dataclass(frozen=True)
class Mask:
    """Some voxels of a grid. Arrays over them follow the order of `volume[inside]`."""

    inside: np.ndarray
    affine: np.ndarray
    source: str = ""

    @property
    def shape(self) -> tuple[int, ...]:
        return self.inside.shape

    @property
    def count(self) -> int:
        return int(np.count_nonzero(self.inside))

    @classmethod
    def union(cls, masks: Iterable["Mask"]) -> "Mask":
        first, *others = masks
        for other in others:
            check_same_grid(first, other)
        return replace(first, inside=np.any([mask.inside for mask in (first, *others)], axis=0))

    def where(self, kept: np.ndarray) -> "Mask":
        """Those of its voxels for which `kept` (voxel,) holds."""
        inside = self.inside.copy()
        inside[self.inside] = kept
        return replace(self, inside=inside)

    def among(self, other: "Mask") -> np.ndarray:
        """Which of the other's voxels are in this mask."""
        check_same_grid(self, other)
        return self.inside[other.inside]

    def image(self, values: np.ndarray | None = None, fill: float = np.nan) -> Any:
        """A NIfTI image of the mask, or of values (voxel,) or (voxel, volume) with `fill` around them."""
        if values is None:
            return nibabel.Nifti1Image(self.inside.astype(np.uint8), self.affine)
        volume = np.full(self.shape + np.shape(values)[1:], fill, np.float32)
        volume[self.inside] = values
        return nibabel.Nifti1Image(volume, self.affine)


def has_format(path: Path, suffix: str) -> bool:
    return path.name.lower().removesuffix(".gz").endswith(suffix)


def open_volumes(path: Path) -> Any:
    """An image whose header is read, and whose values may still be on disk."""
    if not path.is_file():
        raise InputError(f"{path}: No such file.")
    if has_format(path, ".vtc"):
        from .fmri.brainvoyager import read_vtc

        return read_vtc(path)
    if path.suffix.lower() in ARRAYS:
        return nibabel.spatialimages.SpatialImage(open_betas(path), None, extra={"source": str(path)})  # type: ignore[arg-type]
    with reading(path, "a NIfTI image"):
        image: Any = nibabel.load(path)
        check_size(f"{path}: its {image.shape} values", 4 * prod(map(int, image.shape)))
    return image


def read_volumes(path: Path) -> Any:
    """An image in memory, scaled by its header, as float32 unless it is stored as float64."""
    image = open_volumes(path)
    if path.suffix.lower() in ARRAYS:
        return type(image)(np.asarray(image.dataobj), None, extra=image.extra)
    with reading(path, "a NIfTI image"):
        dtype = np.float64 if image.get_data_dtype() == np.float64 else np.float32
        loaded = nibabel.Nifti1Image(image.get_fdata(dtype=dtype), image.affine, image.header)
    loaded.extra.update(image.extra, source=str(path))
    return loaded


def read_mask(path: PathLike, label: int | str | None = None, grid: Any = None) -> Mask:
    """A binary mask, one `label` of an atlas, or one region of a BrainVoyager VOI file on a VTC's `grid`."""
    if has_format(path := on_disk(path), ".voi"):
        from .fmri.brainvoyager import read_voi

        return read_voi(path, label, grid)
    if path.suffix.lower() in ARRAYS:
        raise InputError(f"{path}: a mask is a NIfTI image or a VOI file, which place their voxels in space.")
    if isinstance(label, str):
        raise InputError(f"{path}: the labels of an atlas are whole numbers; got {label!r}.")
    image = read_volumes(path)
    mask = Mask(mask_voxels(image, label), image.affine, str(path))
    if grid is not None:
        check_same_grid(grid, mask)
    return mask


def _named(image: Any) -> str:
    if isinstance(image, Mask):
        return image.source or "a mask"
    return image.extra.get("source") or image.get_filename() or "an image"


def check_same_grid(image: Any, other: Any) -> None:
    shapes = image.shape[:3], other.shape[:3]
    if image.affine is None or other.affine is None:
        return _check_same_shape(*((image, other) if image.affine is None else (other, image)))
    if shapes[0] != shapes[1] or not _same_place(shapes[0], image.affine, other.affine):
        how = f"shapes {shapes[0]} and {shapes[1]}" if shapes[0] != shapes[1] else "their affines differ"
        raise InputError(f"{_named(image)} and {_named(other)} are on different grids ({how}); resample one.")


def _check_same_shape(betas: Any, mask: Any) -> None:
    """All that can be checked of betas that have no affine."""
    if betas.shape[:3] != mask.shape[:3]:
        fix = "use a mask on the grid of the data that they were fitted to"
        if betas.shape[1:3] == (1, 1):
            fix = "these betas are a list of units, so read them whole: as `arrays`, or with no mask"
        raise InputError(
            f"{_named(betas)} and {_named(mask)} are on different grids "
            f"(shapes {betas.shape[:3]} and {mask.shape[:3]}); {fix}."
        )
    warn(_NO_AFFINE)


def _same_place(shape: tuple[int, ...], affine: np.ndarray, other: np.ndarray) -> bool:
    corners = list(product(*((-0.5, side - 0.5) for side in (*shape, 1, 1)[:3])))
    apart = np.linalg.norm(nibabel.affines.apply_affine(affine - other, corners), axis=1).max()
    return bool(apart <= _SAME_PLACE * nibabel.affines.voxel_sizes(affine).min())


def mask_voxels(mask: Any, label: int | None = None) -> np.ndarray:
    """Which voxels are in a binary mask, or have one `label` of an atlas."""
    if isinstance(mask, Mask):
        return mask.inside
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
    check_series(image)
    values, inside = np.asarray(image.dataobj), mask_voxels(mask, label)
    if not values.flags.f_contiguous:
        return np.ascontiguousarray(values[inside].T)
    # Files hold one volume after the other, and are fastest gone through that way.
    places = np.ravel_multi_index(np.nonzero(inside), inside.shape, order="F")
    return values.T.reshape(values.shape[3], -1).take(places, 1)


def smoothed(volumes: np.ndarray, affine: np.ndarray, fwhm: float) -> np.ndarray:
    """Volumes (x, y, z, time) under a Gaussian. Flat and missing voxels neither give nor take a signal."""
    from scipy.ndimage import gaussian_filter

    sigmas = fwhm / np.sqrt(8 * np.log(2)) / nibabel.affines.voxel_sizes(affine)
    live = (np.isfinite(volumes).all(3) & (volumes != volumes[..., :1]).any(3))[..., None]
    total, weight = (
        gaussian_filter(one, (*sigmas, 0), output=volumes.dtype, mode="constant")
        for one in (np.where(live, volumes, 0), live)
    )
    return np.divide(total, weight, out=volumes.copy(), where=live)


def check_series(image: Any) -> None:
    if len(image.shape) != 4:
        raise InputError(f"{_named(image)}: needs 4 axes, the last for its volumes; got shape {image.shape}.")
