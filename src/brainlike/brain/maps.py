"""Scores of a mask's voxels, as NIfTI images that name their volumes."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import nibabel
import numpy as np

from .volumes import Mask


@dataclass(frozen=True)
class Space:
    """What a header says of its affine: NIfTI's code for the space, such as MNI, and the unit of length."""

    code: int = 2
    unit: str = "mm"

    @classmethod
    def of(cls, image: Any) -> "Space":
        if isinstance(image, Mask):
            return cls()
        header = nibabel.Nifti1Header.from_header(image.header, check=False)
        unit = header.get_xyzt_units()[0]
        return cls(
            int(header["sform_code"] or header["qform_code"] or 2), "mm" if unit == "unknown" else unit
        )

    @property
    def millimetres(self) -> float:
        return {"mm": 1, "meter": 1e3, "micron": 1e-3}[self.unit]


@dataclass(frozen=True)
class Maps:
    values: np.ndarray  # (voxel of the mask, volume)
    mask: Mask
    space: Space

    def on(self, other: Mask) -> np.ndarray:
        """The values of another mask's voxels, which must all be among its own."""
        return self.values[other.among(self.mask)]

    def peaks(self) -> tuple[np.ndarray, np.ndarray]:
        """Each volume's highest score, and its place (volume, 3) in millimetres; NaN where it has none."""
        peak, voxels = np.fmax.reduce(self.values), np.nan_to_num(self.values, nan=-np.inf).argmax(0)
        places = nibabel.affines.apply_affine(self.mask.affine, np.argwhere(self.mask.inside)[voxels])
        return peak, np.where(np.isnan(peak)[:, None], np.nan, places * self.space.millimetres)

    def image(self, names: Sequence[str]) -> nibabel.Nifti1Image:
        """NaN outside the mask. `extra["volumes"]` holds the names, as does a comment in the header."""
        data = np.full((*self.mask.shape, len(names)), np.nan, self.values.dtype, order="F")
        data[self.mask.inside] = self.values
        key = {"volumes": list(names)}
        image = nibabel.Nifti1Image(data, self.mask.affine, extra=key)
        image.set_sform(self.mask.affine, self.space.code)
        image.header.set_xyzt_units(self.space.unit)
        image.header.extensions.append(nibabel.nifti1.Nifti1Extension("comment", json.dumps(key).encode()))
        return image
