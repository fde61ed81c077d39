"""Polar-angle maps from rotating wedges, by cross-correlation."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ...core.errors import InputError, check_count
from ...core.threads import spread
from ...stimuli.apertures import as_apertures, check_proportions
from ...stimuli.field import Screen, polar_angle, turn
from .prf_runs import MappingRun, projected, voxel_count

CONDITIONS = 8

# The mean resultant length of a frame's directions: 0.64 for half of the field, and 0 for a ring.
_LEAST_DIRECTED = 0.6
_MOST_SAMPLES = 200


def polar_angles(
    runs: MappingRun | Sequence[MappingRun], screen: Screen, conditions: int = CONDITIONS
) -> pd.DataFrame:
    """A row for each voxel: the `polar_angle` of the condition that correlates best with it, and `polar_r`.

    The conditions are equal sectors, one of them centred on the first wedge. Each one's reference is its
    time under the wedge, through the HRF. For a steady rotation these are the lags of one boxcar; taking
    them from the apertures lets runs start anywhere, turn either way and rest.
    """
    runs = [runs] if isinstance(runs, MappingRun) else runs
    count = voxel_count(runs)
    check_count("conditions", conditions, 2)
    discs = [_disc(run.apertures, screen) for run in runs]
    first, *_ = (_first_direction(*disc) for disc in discs)
    centres = (first + 360 * np.arange(conditions) / conditions) % 360
    references = []
    for run, (shown, angles) in zip(runs, discs, strict=True):
        sectors = np.abs(turn(angles[:, None], centres)).argmin(1)[:, None] == np.arange(conditions)
        references.append(run.cleaned(run.response @ (shown @ sectors / sectors.sum(0).clip(1))))
    courses = np.concatenate(references)
    sizes = np.linalg.norm(courses, axis=0)
    visited = sizes > 0.1 * sizes.max()
    centres, courses = centres[visited], courses[:, visited] / sizes[visited]
    angle, r = np.empty((2, count))

    def correlate(part: slice) -> None:
        products, total = projected(runs, courses, part)
        angle[part] = np.where(np.isnan(total), np.nan, centres[products.argmax(0)])
        r[part] = products.max(0) / np.sqrt(total)

    spread(correlate, count, 24 * len(courses))
    return pd.DataFrame({"polar_angle": angle, "polar_r": r})


def _disc(apertures: np.ndarray, screen: Screen) -> tuple[np.ndarray, np.ndarray]:
    """(frame, pixel) and the pixels' angles, inside the largest circle, so that corners weigh no more."""
    frames = as_apertures(apertures)
    check_proportions(frames, screen)
    every = -(-max(frames.shape[1:]) // _MOST_SAMPLES)
    x, y = np.meshgrid(*(axis[::every] for axis in screen.centres((frames.shape[1], frames.shape[2]))))
    inside = np.hypot(x, y) <= min(screen.width, screen.height) / 2
    return frames[:, ::every, ::every][:, inside].astype(float), polar_angle(x, y)[inside]


def _first_direction(shown: np.ndarray, angles: np.ndarray) -> float:
    shown = shown[shown.any(1)]
    radians = np.radians(angles)
    directions = (shown @ np.cos(radians) + 1j * (shown @ np.sin(radians))) / shown.sum(1)
    if not len(shown) or np.quantile(np.abs(directions), 0.1) < _LEAST_DIRECTED:
        raise InputError("Polar angles need runs of one wedge, but these apertures show something else.")
    # Pixels blur a wedge's centre by a degree or so.
    return 2.5 * round(float(np.angle(directions[0], deg=True)) / 2.5)
