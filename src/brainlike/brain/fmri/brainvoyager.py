"""BrainVoyager's time courses (VTC), protocols (PRT) and regions (VOI).

Its X runs from front to back, Y from top to bottom and Z from right to left, in anatomical voxels. A VOI
lists X, Y, Z, while a VTC stores Z, Y, X.
"""

import gzip
import shutil
import struct
from collections.abc import Callable
from functools import partial
from math import prod
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import nibabel
import numpy as np
import pandas as pd

from ...core.errors import InputError, listing, reading, suggestion
from ...core.labels import as_label
from ...core.memory import check_size
from ..volumes import Mask

try:
    import bvbabel
except ImportError as error:
    raise InputError("BrainVoyager files need the extra 'brainvoyager': pip install bvbabel") from error

_CENTRE = 128
_HEADER_BYTES = 10_000
_NEUROLOGICAL = 2
_SPACES = {"TAL": 3, "MNI": 4}


def _read(read: Callable[[str], Any], path: Path, kind: str) -> Any:
    with reading(path, kind):
        if path.suffix.lower() != ".gz":
            return read(str(path))
        with TemporaryDirectory() as folder:  # bvbabel opens plain files only.
            with gzip.open(path) as packed, (plain := Path(folder, path.stem)).open("wb") as file:
                shutil.copyfileobj(packed, file)
            return read(str(plain))


def _to_world(convention: int) -> np.ndarray:
    """From X, Y, Z to right, anterior and superior. They are millimetres if the anatomy has 1 mm voxels."""
    side = 1 if convention == _NEUROLOGICAL else -1
    return np.array([[0, 0, side, -side * _CENTRE], [-1, 0, 0, _CENTRE], [0, -1, 0, _CENTRE], [0, 0, 0, 1.0]])


def _vtc_values(path: Path, plain: str) -> Any:
    """bvbabel allocates whatever the header states, so that is looked at first."""
    with Path(plain).open("rb") as file:
        start = file.read(_HEADER_BYTES)
    if start[:2] == b"\3\0":
        rest = start[2:].partition(b"\0")[2]  # After the version and the source's name.
        rest = rest[2:].partition(b"\0")[2] if struct.unpack_from("<h", rest)[0] > 0 else rest[2:]
        volumes, size, *box = struct.unpack_from("<4x8h", rest)
        shape = [(box[axis + 1] - box[axis]) // size for axis in (0, 2, 4)] + [volumes]
        check_size(f"{path}: its {tuple(shape)} values", 4 * prod(shape))
    return bvbabel.vtc.read_vtc(plain, False)


def read_vtc(path: Path) -> Any:
    """A NIfTI image whose axes run to the right, the front and the top."""
    header, values = _read(partial(_vtc_values, path), path, "a VTC")
    header = {key.partition(" (")[0]: value for key, value in header.items()}
    if header["File version"] != 3:
        raise InputError(f"{path}: is a VTC of version {header['File version']}; save it as version 3.")
    if values.dtype == np.int16:
        values = values.view(np.uint16)  # bvbabel would turn those from 32,768 on negative.
    size = header["VTC resolution relative to VMR"]
    centres = [header[f"{axis}Start"] + (size - 1) / 2 for axis in "XYZ"]
    to_anatomy = nibabel.affines.from_matvec(size * np.eye(3)[::-1], centres)
    affine = _to_world(header["L-R convention"]) @ to_anatomy
    image = nibabel.as_closest_canonical(nibabel.Nifti1Image(values, affine))
    image.header.set_zooms((size, size, size, max(header["TR"], 0)))
    image.header.set_xyzt_units("mm", "msec")
    image.extra.update(source=str(path), convention=header["L-R convention"], space=header["Reference space"])
    return image


def read_prt(path: Path, tr: float) -> pd.DataFrame:
    """Events with `onset` and `duration` in seconds, and `trial_type`."""
    header, conditions = _read(bvbabel.prt.read_prt, path, "a protocol")
    unit = header.get("ResolutionOfTime", "")
    if unit.casefold() not in ("volumes", "msec") and unit != "Seconds":
        raise InputError(f"{path}: ResolutionOfTime must be Volumes, msec or Seconds; got {unit!r}.")
    # Volumes count from 1, and the last is included. bvbabel has turned seconds into milliseconds.
    first, step = (1, tr) if unit.casefold() == "volumes" else (0, 1e-3)
    rows = [
        ((start - first) * step, (stop - start + first) * step, as_label(one["NameOfCondition"]))
        for one in conditions
        for start, stop in zip(one["Time start"], one["Time stop"], strict=True)
    ]
    return pd.DataFrame(sorted(rows), columns=["onset", "duration", "trial_type"])


def read_voi(path: Path, name: int | str | None, grid: Any) -> Mask:
    """The voxels of a VTC that hold any of a region's anatomical voxels."""
    if "convention" not in getattr(grid, "extra", {}):
        raise InputError(f"{path}: a VOI can be placed on a VTC only; for other runs, export it as NIfTI.")
    header, regions = _read(bvbabel.voi.read_voi, path, "a VOI")
    names = [as_label(region["NameOfVOI"]) for region in regions]
    if name is None and len(names) != 1:
        raise InputError(f"{path}: holds the regions {listing(names)}; give one as the label.")
    label = names[0] if name is None else as_label(name)
    if names.count(label) != 1:
        raise InputError(f"{path}: has {names.count(label)} regions {label!r}. {suggestion(label, names)}")
    region = regions[names.index(label)]
    if len(points := region["Coordinates"].reshape(-1, 3)) != region.get("NrOfVoxels"):
        raise InputError(f"{path}: {label!r} lists {len(points)} voxels of {region.get('NrOfVoxels')}.")
    to_voxels = np.linalg.inv(grid.affine) @ _placement(path, header, grid)
    voxels = np.rint(nibabel.affines.apply_affine(to_voxels, points)).astype(int)
    inside = np.zeros(grid.shape[:3], bool)
    inside[tuple(voxels[((voxels >= 0) & (voxels < inside.shape)).all(1)].T)] = True
    if not inside.any():
        raise InputError(f"{path}: {label!r} has no voxel inside {grid.extra['source']}.")
    return Mask(inside, grid.affine, str(path))


def _placement(path: Path, header: dict[str, Any], grid: Any) -> np.ndarray:
    """From a VOI's coordinates to the VTC's world, where the two files leave no doubt about it."""
    space, convention = str(header.get("ReferenceSpace")).upper(), grid.extra["convention"]
    sizes = {float(header.get(f"OriginalVMRResolution{axis}", 1)) for axis in "XYZ"}
    if (header.get("LeftRightConvention") == _NEUROLOGICAL) != (convention == _NEUROLOGICAL):
        fault = "its left-right convention is not the VTC's"
    elif space in _SPACES:
        if grid.extra["space"] not in (0, _SPACES[space]):
            fault = f"it is in {space} space, and the VTC is not"
        elif sizes != {1} or header.get("OriginalVMRFramingCubeDim") != 2 * _CENTRE:
            fault = f"its {space} coordinates are not of an anatomy with 256 voxels of 1 mm a side"
        else:
            return np.eye(4)
    elif space != "BV":
        fault = f"its reference space is {space!r}; save it in BV coordinates"
    elif any(float(header.get(f"OriginalVMROffset{axis}", 0)) for axis in "XYZ"):
        fault = "its anatomy has an offset"
    else:
        return _to_world(convention)
    raise InputError(f"{path}: cannot be placed on {grid.extra['source']}, since {fault}.")
