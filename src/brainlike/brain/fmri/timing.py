"""When a run's volumes and slices were taken."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ...core.errors import InputError, reading
from .bids import descriptions, is_fmriprep
from .settings import Processing

_SECONDS = {"sec": 1.0, "msec": 1e-3, "usec": 1e-6, "unknown": 1.0}
_SHORTEST_TR, _LONGEST_TR = 0.02, 30.0


@dataclass(frozen=True)
class Timing:
    tr: float
    start: float
    """The time within a TR that a volume stands for."""
    slices: np.ndarray | None = None
    """Each slice's time, if they are to be moved to `start`."""
    axis: int = 2


def timing_of(path: Path, image: Any, settings: Processing) -> Timing:
    if image.affine is None:
        raise InputError(f"{path}: is a file of arrays, which can hold betas; a BOLD run is NIfTI or VTC.")
    facts: dict[str, Any] = {}
    for sidecar in reversed(descriptions(path)):
        with reading(sidecar, "JSON"):
            own = dict(json.loads(sidecar.read_bytes()))
            numbers = {"RepetitionTime": float, "StartTime": float, "SliceTiming": _numbers}
            facts |= own | {key: read(own[key]) for key, read in numbers.items() if key in own}
    if "VolumeTiming" in facts:
        raise InputError(f"{path}: its sidecar has VolumeTiming; volumes must be evenly spaced.")
    tr = _repetition_time(path, image, facts.get("RepetitionTime"), settings.tr)
    slices = facts.get("SliceTiming")
    if slices is not None and not 0 <= slices.min() <= slices.max() < tr:
        raise InputError(f"{path}: SliceTiming must be in seconds, from 0 to below the TR of {tr:g}.")
    middle = None if slices is None else float(slices.min() + slices.max()) / 2
    corrected = facts.get("SliceTimingCorrected") is True
    if settings.slice_timing:
        if corrected or is_fmriprep(path) or settings.slice_reference is not None:
            raise InputError(f"{path}: is already preprocessed; turn slice_timing off.")
        if middle is None:
            raise InputError(f"{path}: slice_timing needs SliceTiming in a JSON sidecar.")
        return Timing(tr, middle, *_slice_order(path, image, slices, facts.get("SliceEncodingDirection")))
    start = facts.get("StartTime") if corrected else None
    if settings.slice_reference is not None:
        if start is not None and abs(start - settings.slice_reference * tr) > 0.01 * tr:
            raise InputError(f"{path}: its sidecar has StartTime = {start:g}; leave slice_reference out.")
        start = settings.slice_reference * tr
    if start is None:  # fMRIPrep moves slices to the middle, which also suits uncorrected ones best.
        start = middle if middle is not None else tr / 2 if corrected else 0.0
    return Timing(tr, start)


def _numbers(values: Any) -> np.ndarray:
    return np.array(values, float).reshape(max(len(values), 1))


def _repetition_time(path: Path, image: Any, sidecar: float | None, stated: float | None) -> float:
    unit = image.header.get_xyzt_units()[1] if hasattr(image.header, "get_xyzt_units") else "unknown"
    header = float(f"{image.header.get_zooms()[3] * _SECONDS.get(unit, 0):.6g}")
    found = {} if sidecar is None else {"its sidecar": sidecar}
    # Many programs write 1 where they have lost the TR.
    lost = header == 1 and (unit == "unknown" or (stated and not found))
    if _SHORTEST_TR <= header <= _LONGEST_TR and not lost:
        found["its header"] = header
    if not found and stated is None:
        raise InputError(
            f"{path}: neither a sidecar nor its header gives a plausible TR; state tr, in seconds."
        )
    tr = stated or next(iter(found.values()))
    same = [abs(one - tr) <= 5e-4 for one in found.values()]
    if found and not (any(same) if stated else all(same)):
        each = " and ".join(f"{value:g} s in {place}" for place, value in found.items())
        advice = f"but tr = {stated:g}" if stated else "so state the right one as tr"
        raise InputError(f"{path}: the TR is {each}, {advice}.")
    if not _SHORTEST_TR <= tr <= _LONGEST_TR:
        raise InputError(f"{path}: a TR of {tr:g} cannot be in seconds.")
    return tr


def _slice_order(path: Path, image: Any, slices: Any, direction: Any) -> tuple[np.ndarray, int]:
    if direction not in (None, "i", "j", "k", "i-", "j-", "k-"):
        raise InputError(f"{path}: SliceEncodingDirection must be i, j or k; got {direction!r}.")
    axis = "ijk".index(direction[0]) if direction else image.header.get_dim_info()[2]
    axis = 2 if axis is None else axis
    if len(slices) != image.shape[axis]:
        raise InputError(f"{path}: has {image.shape[axis]} slices, but SliceTiming lists {len(slices)}.")
    return slices[::-1] if direction and direction.endswith("-") else slices, axis


def correct_slices(volumes: np.ndarray, timing: Timing) -> np.ndarray:
    """Resample each slice of volumes (x, y, z, time) at the common time, with a cubic spline."""
    from scipy.interpolate import CubicSpline

    if timing.slices is None:
        return volumes
    steps = np.arange(volumes.shape[3])
    spline = CubicSpline(steps, np.eye(len(steps)))
    corrected = np.empty_like(volumes)
    for index, taken in enumerate(timing.slices):
        weights = spline(np.clip(steps + (timing.start - taken) / timing.tr, 0, steps[-1]))
        weights[np.abs(weights) < 1e-9] = 0  # Denormal numbers are slow.
        plane = (slice(None),) * timing.axis + (index,)
        # Measured from the first volume, a flat voxel stays exactly flat.
        first = volumes[plane][..., :1]
        corrected[plane] = first + np.tensordot(volumes[plane] - first, weights.astype(volumes.dtype), (2, 1))
    return corrected
