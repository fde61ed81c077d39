"""One position of a participant's head, to which all their runs are moved."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import nibabel
import numpy as np
from scipy.ndimage import map_coordinates

from ...core.errors import InputError
from ...core.threads import spread
from ..volumes import Mask, check_same_grid, check_series, has_format, read_volumes
from .registration import estimate_motion, register

_HEAD_RADIUS = 50.0
# The field of view ends this far beyond the outer voxels' centres.
_MARGIN = 0.5
_LEVELS = 32


@dataclass(frozen=True)
class Alignment:
    reference: np.ndarray
    """The first volume of the first run."""
    grid: Mask
    """That of the runs."""
    target: Mask
    """That of the masks: the template's, or else the runs' own."""
    from_target: np.ndarray
    """Where the reference holds the target's points, in millimetres."""
    registration: str = ""
    match: float | None = None
    """The share of the reference's variance, inside the template's head, that the template explains."""

    def registered(self) -> Any:
        """The reference as a NIfTI image on the target's grid, to lay over the template."""
        return self.target.image(self.sample(self.reference[..., None], self.target, False)[0][0])

    def quality(self, motions: Sequence[np.ndarray]) -> dict[str, float]:
        found = {} if self.match is None else {"Match with the template": self.match}
        if motions:
            jumps = np.concatenate([_displacements(motion) for motion in motions])
            found["Mean framewise displacement (mm)"] = float(jumps.mean())
            found["Largest framewise displacement (mm)"] = float(jumps.max())
        return found

    def sample(self, volumes: np.ndarray, mask: Mask, motion: bool) -> tuple[np.ndarray, np.ndarray | None]:
        """The mask's voxels (time, voxel), interpolated once, and any motion (time, 6) that was undone."""
        check_same_grid(self.target, mask)
        count, affine = volumes.shape[3], self.grid.affine
        # Without motion correction, the runs are taken to be in register already.
        moves, estimates = np.broadcast_to(np.eye(4), (count, 4, 4)), None
        if motion:
            moves, estimates = estimate_motion(volumes, self.reference, affine)
        to_voxels = np.linalg.inv(affine) @ moves @ self.from_target @ mask.affine
        voxels, last = np.argwhere(mask.inside), np.array(volumes.shape[:3]) - 1
        values = np.empty((count, len(voxels)), np.float32)

        def work(part: slice) -> None:
            for index in range(part.start, part.stop):
                volume, places = volumes[..., index], nibabel.affines.apply_affine(to_voxels[index], voxels)
                gaps = ~np.isfinite(volume)
                values[index] = map_coordinates(np.where(gaps, 0, volume), places.T, mode="nearest")
                missing = ((places < -_MARGIN) | (places > last + _MARGIN)).any(1)
                if gaps.any():
                    missing |= map_coordinates(gaps, places.T, float, order=1, mode="nearest") > 0
                values[index, missing] = np.nan

        spread(work, count, 100 * self.reference.size)
        return values, estimates

    def steps(self, motion: bool) -> list[str]:
        moved = "Every volume was rigidly registered to the participant's first, by correlation."
        steps = [
            moved if motion else "",
            self.registration,
            "Volumes were resampled once, with cubic splines.",
        ]
        return [step for step in steps if step]

    def remarks(self, motion: np.ndarray | None) -> list[str]:
        if motion is None:
            return []
        jump = _displacements(motion).max()
        if jump <= np.linalg.norm(self.grid.affine[:3, :3], axis=0).min():
            return []
        return [f"the head moved by {jump:.1f} mm between two volumes, more than a voxel."]


def _displacements(motion: np.ndarray) -> np.ndarray:
    return np.abs(np.diff(motion, axis=0)) @ np.repeat([1, _HEAD_RADIUS], 3)


def template_match(template: np.ndarray, registered: np.ndarray) -> float:
    """The squared correlation ratio, which allows another contrast. Air is left out: it always matches."""
    template = np.nan_to_num(template).reshape(registered.shape)
    head = (template > 0.1 * np.quantile(template, 0.99)) & np.isfinite(registered)
    values = registered[head].astype(float)
    if not len(values) or not np.ptp(values):
        return 0.0
    levels = np.digitize(template[head], np.histogram_bin_edges(template[head], _LEVELS))
    means = np.bincount(levels, values) / np.bincount(levels).clip(1)
    return float(means[levels].var() / values.var())


def align(first: Path, drop: int, template: Path | None = None, anatomy: Path | None = None) -> Alignment:
    """Register the `first` run to a template, through the participant's anatomy if there is one."""
    if has_format(first, ".vtc"):
        raise InputError(f"{first}: a VTC is already registered; turn motion off, and name no template.")
    run = read_volumes(first)
    check_series(run)
    reference = np.array(run.dataobj[..., min(drop, run.shape[3] - 1)])
    grid = Mask(np.ones(reference.shape, bool), run.affine, str(first))
    if template is None:
        return Alignment(reference, grid, grid, np.eye(4))
    head, target = nibabel.Nifti1Image(reference, run.affine), _one_volume(template)
    try:
        if anatomy is None:
            matrix = register(target, head, same_head=False)
        else:  # A run may cover only a part of the head, so its points are the ones to look up.
            own = _one_volume(anatomy)
            from_own = np.linalg.inv(register(head, own, same_head=True))
            matrix = from_own @ register(target, own, same_head=False)
    except InputError as error:
        raise InputError(f"{first} to {template}: {error}") from error
    through = " through the anatomy" if anatomy else ""
    step = f"Runs were registered{through} to {template.name} by an affine transform (mutual information)."
    everywhere = Mask(np.ones(target.shape[:3], bool), target.affine, str(template))
    found = Alignment(reference, grid, everywhere, matrix, step)
    return replace(found, match=template_match(target.get_fdata(), found.registered().get_fdata()))


def _one_volume(path: Path) -> Any:
    image = read_volumes(path)
    if len(image.shape) < 3 or np.prod(image.shape[3:]) != 1:
        raise InputError(f"{path}: must be one volume; got shape {image.shape}.")
    return image
