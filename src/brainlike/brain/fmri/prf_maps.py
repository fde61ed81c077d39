"""From mapping and localiser runs to maps: a value of each kind for each voxel."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ...core.errors import InputError, listing
from ...stimuli.field import Screen
from ..volumes import Mask
from .fits import Fits
from .polar import CONDITIONS, polar_angles
from .prf import REFINE_ABOVE, best_delay, fit_prfs
from .prf_runs import MappingRun, with_apertures
from .runs import Run, Scans

_MOST_DELAY = 10


@dataclass(frozen=True)
class VoxelMaps:
    mask: Mask
    table: pd.DataFrame
    """A row for each voxel of the mask, and a column for each map."""
    steps: list[str] = field(default_factory=list)
    """What was done, in sentences."""
    notes: list[str] = field(default_factory=list)
    delay: float | None = None
    """Seconds by which the HRF of the pRFs was shifted."""

    def at(self, mask: Mask) -> pd.DataFrame:
        """A row for each voxel of another mask, with NaN where there is no value."""
        values = np.full((mask.count, self.table.shape[1]), np.nan)
        values[self.mask.among(mask)] = self.table.to_numpy()[mask.among(self.mask)]
        return pd.DataFrame(values, columns=self.table.columns)

    def images(self) -> dict[str, Any]:
        """NIfTI images by name, with NaN outside the mask."""
        return {str(name): self.mask.image(values.to_numpy()) for name, values in self.table.items()}


def apertures_by_run(frames: np.ndarray, runs: Sequence[Run]) -> list[np.ndarray]:
    """From frames that every run repeats, or that run on through all the runs in their order."""
    volumes = [len(run.values) + run.dropped for run in runs]
    if set(volumes) == {len(frames)}:
        return [frames] * len(volumes)
    if sum(volumes) == len(frames):
        return np.split(frames, np.cumsum(volumes)[:-1])
    raise InputError(
        f"There are {len(frames)} apertures for the {' + '.join(map(str, volumes))} volumes of "
        f"{listing(run.source for run in runs)}; give one for each volume."
    )


def retinotopic_maps(
    scans: Scans,
    apertures: Sequence[np.ndarray],
    screen: Screen,
    *,
    wedges: Sequence[int] = (),
    conditions: int = CONDITIONS,
    delay: float | None = None,
    grid: ArrayLike | None = None,
    refine_above: float = REFINE_ABOVE,
) -> VoxelMaps:
    """pRFs from all runs, each with its apertures; and polar angles from those at the positions `wedges`.

    The HRF comes `delay` seconds later than usual. By default, the runs decide.
    """
    if len(apertures) != len(scans.runs):
        raise InputError(f"There are {len(scans.runs)} runs, but apertures for {len(apertures)}.")
    if delay is not None and not abs(delay) <= _MOST_DELAY:
        raise InputError(f"delay is in seconds, from -{_MOST_DELAY} to {_MOST_DELAY}; got {delay!r}.")

    def runs_at(seconds: float) -> list[MappingRun]:
        pairs = zip(scans.runs, apertures, strict=True)
        return [with_apertures(run, own, scans.hrf, seconds) for run, own in pairs]

    fitted = delay is None
    runs = runs_at(delay := best_delay(runs_at, screen, grid=grid) if delay is None else delay)
    polar = [polar_angles([runs[index] for index in wedges], screen, conditions)] if len(wedges) else []
    table = pd.concat([fit_prfs(runs, screen, grid=grid, refine_above=refine_above), *polar], axis=1)
    steps = [f"Polar angles were mapped by cross-correlation with {conditions} conditions."] if polar else []
    steps.append(
        "A circular Gaussian population receptive field with a positive gain was fitted to each voxel's "
        f"mapping runs, on a grid and then, from {refine_above:.0%} of variance explained, "
        "by Gauss-Newton steps."
    )
    if fitted or delay:
        how = "by a delay fitted to the best voxels" if fitted else f"by {delay:g} s"
        steps.append(f"For the mapping runs, the HRF was shifted {how}.")
    return VoxelMaps(scans.mask, table, steps, scans.notes, delay)


def localiser_maps(
    fits: Fits, target: str = "target", surround: str = "surround", visible: str | None = "visible"
) -> VoxelMaps:
    """The t of target > surround (`t_contrast`), of target > 0, and of `visible` > 0 if there is one."""
    if target == surround:
        raise InputError(f"The target and the surround need events of their own; both are {target!r}.")
    contrasts: dict[str, Mapping[str, float]] = {
        "t_contrast": {target: 1, surround: -1},
        "t_target": {target: 1},
    }
    if visible is not None:
        contrasts["t_visible"] = {visible: 1}
    table = pd.DataFrame({name: fits.t_contrast(weights).t for name, weights in contrasts.items()})
    step = "The checkerboard localiser was contrasted with t-tests over its runs' GLMs."
    return VoxelMaps(fits.mask, table, [step], fits.notes)
