"""A block of voxels with two retinotopic maps, and what each voxel sees.

It uses none of the code that is to recover it.
"""

import numpy as np
import pandas as pd
from scipy.special import ndtr

from ...stimuli.field import SCREEN

AREAS = {"V1": 1, "V2": 2}
PARTS = ("occluded", "visible")
VOXEL_MM = 3.0

_ANGLES, _RINGS = 24, 8
_ECCENTRICITIES = (1.5, 7.0)
_SIZES = {"V1": (0.35, 0.08), "V2": (0.45, 0.10)}
"""A field's sigma in degrees: its value at fixation, and its growth with eccentricity."""
_REACH = 2
"""In sigmas."""


def grid_shape(slices: int) -> tuple[int, int, int]:
    """The maps lie inside a rim of voxels that respond to nothing."""
    return _ANGLES + 2, _RINGS + 2, len(AREAS) * slices + 2


def grid_affine(slices: int) -> np.ndarray:
    affine = np.diag([VOXEL_MM] * 3 + [1])
    affine[:3, 3] = (0, -85, 0) - VOXEL_MM * (np.array(grid_shape(slices)) - 1) / 2
    return affine


def planted_fields(slices: int, rng: np.random.Generator) -> pd.DataFrame:
    """One participant's voxels: `area`, `i`, `j`, `k`, and the `x`, `y` and `sigma` of their fields.

    Each hemisphere sees the opposite side, eccentricity grows forwards, and V2 mirrors V1. The lower
    quadrants, which are analysed, get two thirds of the voxels.
    """
    places = np.indices((_ANGLES, _RINGS, len(AREAS) * slices)).reshape(3, -1)
    area = np.take(list(AREAS), places[2] // slices)
    column, ring = places[:2] + rng.uniform(size=(2, len(area)))
    hemisphere, along = np.divmod(2 * column / _ANGLES, 1)
    elevation = np.radians(np.interp(np.where(area == "V2", 1 - along, along), [0, 2 / 3, 1], [-90, 0, 90]))
    eccentricity = np.interp(ring, [0, _RINGS], _ECCENTRICITIES)
    least, growth = np.array([_SIZES[name] for name in area]).T
    return pd.DataFrame({"area": area} | dict(zip("ijk", places + 1, strict=True))).assign(
        x=(1 - 2 * hemisphere) * eccentricity * np.cos(elevation),
        y=eccentricity * np.sin(elevation),
        sigma=(least + growth * eccentricity) * rng.lognormal(0, 0.1, len(area)),
    )


def shares_seen(fields: pd.DataFrame, frames: np.ndarray) -> np.ndarray:
    """(frame, voxel): how much of each Gaussian field lies in each (row, column) frame of the screen."""
    x, y, sigma = (fields[name].to_numpy() for name in ("x", "y", "sigma"))
    across = np.linspace(-0.5, 0.5, frames.shape[2] + 1)[:, None] * SCREEN.width
    down = np.linspace(-0.5, 0.5, frames.shape[1] + 1)[:, None] * SCREEN.height
    columns, rows = (np.diff(ndtr(edges / sigma), axis=0) for edges in (across - x, down + y))
    pixels = rows.astype(np.float32)[:, None] * columns.astype(np.float32)
    return np.tensordot(frames.astype(np.float32), pixels, 2)


def true_regions(fields: pd.DataFrame, target: np.ndarray, surround: np.ndarray) -> np.ndarray:
    """Each voxel's region or "", by the paper's rules and with no noise. `target` is what it sees of that."""
    x, y, reach = fields["x"].to_numpy(), fields["y"].to_numpy(), _REACH * fields["sigma"].to_numpy()
    inside = (reach <= abs(x)) & (abs(x) + reach <= SCREEN.width / 2)
    inside &= (reach <= -y) & (reach - y <= SCREEN.height / 2)
    inside &= (x < 0) | (target > surround)
    return np.where(inside, fields["area"] + np.where(x > 0, " occluded", " visible"), "")
