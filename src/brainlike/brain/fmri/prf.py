"""Gaussian population receptive fields: the best of a grid, then damped Gauss-Newton steps."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ...core.errors import InputError
from ...core.progress import progress
from ...core.threads import spread
from ...stimuli.field import Screen, polar_angle
from .prf_model import Outlines, as_fields, outlines
from .prf_runs import MappingRun, projected, voxel_count

REFINE_ABOVE = 0.05

_SIZES, _LEAST_SIGMA, _MOST_ACROSS = 24, 0.2, 40
# A field that no aperture reaches could still fit, by its far tail and an absurd gain.
_LEAST_OVERLAP = 1e-3
_REACH = 1.5  # How far out a centre may move, in units of the screen's edge.
_MOST_STEPS, _SETTLED_R2, _FIRST_DAMPING = 40, 1e-6, 1e-2


def prf_grid(screen: Screen) -> np.ndarray:
    """(field, 3) of x, y and sigma: 24 sizes from 0.2 degrees to the radius; large ones are sparser."""
    layers = []
    for sigma in np.geomspace(min(_LEAST_SIGMA, screen.radius / 10), screen.radius, _SIZES):
        step = max(0.7 * sigma, max(screen.width, screen.height) / _MOST_ACROSS)
        x, y = (
            np.linspace(-side / 2, side / 2, int(side / step) + 2) for side in (screen.width, screen.height)
        )
        layers.append(np.stack(np.meshgrid(x, y, sigma), -1).reshape(-1, 3))
    return np.concatenate(layers)


def fit_prfs(
    runs: MappingRun | Sequence[MappingRun],
    screen: Screen,
    *,
    grid: ArrayLike | None = None,
    refine_above: float = REFINE_ABOVE,
) -> pd.DataFrame:
    """A row for each voxel: `x`, `y`, `sigma`, `eccentricity` and `angle` in degrees, `gain` and `r2`.

    All runs share one positive gain, the response to covering the whole field. `r2` is the share explained
    of what the nuisance terms leave. `grid` is (field, 3), and its smallest sigma is the least that can come
    out. Voxels whose best grid field has an `r2` below `refine_above` keep that field.
    """
    runs = [runs] if isinstance(runs, MappingRun) else runs
    count = voxel_count(runs)
    grid = prf_grid(screen) if grid is None else as_fields(grid)
    shapes, numbers = outlines([run.apertures for run in runs], screen)
    basis, mixing = _span(runs, numbers, shapes.count)
    overlaps = shapes.overlaps(grid)[0]
    courses = mixing @ overlaps
    sizes = np.linalg.norm(courses, axis=0)
    reached = (overlaps.max(0) >= _LEAST_OVERLAP) & (sizes > _LEAST_OVERLAP**2)
    if not reached.any():
        raise InputError("The apertures would make no field of the grid respond: they must move over it.")
    model = _Model(shapes, mixing, *_limits(grid, screen))
    grid, courses, sizes = grid[reached], courses[:, reached] / sizes[reached], sizes[reached]
    found = np.full((count, 5), np.nan)

    def fit(part: slice) -> None:
        data, total = projected(runs, basis, part)
        matches = data.T @ courses
        best = matches.argmax(1)
        match = np.take_along_axis(matches, best[:, None], 1)[:, 0].clip(0)
        fields, gain, r2 = grid[best], match / sizes[best], match**2 / total
        good = (match > 0) & (r2 >= refine_above)
        fields[good], gain[good], r2[good] = model.refined(fields[good], data[:, good], total[good])
        fields[~(match > 0)] = np.nan
        found[part] = np.column_stack([fields, gain, r2])
        advance(len(total))

    with progress("Fitting receptive fields", count) as advance:
        spread(fit, count, 8 * (len(grid) + 3 * len(basis)), least=1024)
    x, y, sigma, gain, r2 = found.T
    places = {"x": x, "y": y, "sigma": sigma, "eccentricity": np.hypot(x, y), "angle": polar_angle(x, y)}
    return pd.DataFrame(places | {"gain": gain, "r2": r2})


def _span(runs: Sequence[MappingRun], numbers: list[np.ndarray], count: int) -> tuple[np.ndarray, np.ndarray]:
    """An orthonormal basis (time, axis) of all predictions, and each distinct frame's place in it.

    Frames repeat, so the fit works on far fewer axes than there are volumes.
    """
    evoked = [run.cleaned(run.response @ np.eye(count)[own]) for run, own in zip(runs, numbers, strict=True)]
    return np.linalg.qr(np.concatenate(evoked))


def _limits(grid: np.ndarray, screen: Screen) -> tuple[np.ndarray, np.ndarray]:
    far = _REACH * screen.width / 2, _REACH * screen.height / 2
    low = np.minimum(grid.min(0), (-far[0], -far[1], np.inf))
    return _logged(low), _logged(np.maximum(grid.max(0), (*far, screen.radius)))


def _logged(fields: np.ndarray) -> np.ndarray:
    return np.concatenate([fields[..., :2], np.log(fields[..., 2:])], -1)


def _unlogged(places: np.ndarray) -> np.ndarray:
    return np.concatenate([places[..., :2], np.exp(places[..., 2:])], -1)


@dataclass(frozen=True)
class _Model:
    """A field's place is its x, y and log sigma, from `low` to `high`."""

    shapes: Outlines
    mixing: np.ndarray
    low: np.ndarray
    high: np.ndarray

    def refined(self, fields: np.ndarray, data: np.ndarray, total: np.ndarray) -> tuple[np.ndarray, ...]:
        """Fields, gains and R². A step is taken only if it fits better, so none ends below its start."""
        places, data = _logged(fields), data / np.sqrt(total)
        state = r2, gain, slope, curvature = self._assessed(places, data)
        damping, moving = np.full(len(places), _FIRST_DAMPING), np.arange(len(places))
        for _ in range(_MOST_STEPS):
            step, hope = self._step(places[moving], slope[moving], curvature[moving], damping[moving])
            moving, step = moving[hope > _SETTLED_R2], step[hope > _SETTLED_R2]
            if not len(moving):
                break
            tried = (places[moving] + step).clip(self.low, self.high)
            outcome = self._assessed(tried, data[:, moving])
            better = outcome[0] > r2[moving]
            for kept, new in zip((places, *state), (tried, *outcome), strict=True):
                kept[moving[better]] = new[better]
            damping[moving] = np.where(better, damping[moving] / 5, (damping[moving] * 10).clip(0.3))
        return _unlogged(places), gain * np.sqrt(total), r2

    def _assessed(self, places: np.ndarray, data: np.ndarray) -> tuple[np.ndarray, ...]:
        """R² and the best gain; then the normal equations of a step, with the gain projected out."""
        overlaps = self.shapes.overlaps(_unlogged(places), slopes=True)
        courses = self.mixing @ overlaps
        products, matches = (
            np.einsum("akv,bkv->vab", courses, courses),
            np.einsum("akv,kv->va", courses, data),
        )
        size, shared = products[:, 0, 0].clip(1e-100), products[:, 0, 1:]
        gain = matches[:, 0] / size
        allowed = (gain > 0) & (overlaps[0].max(0) >= _LEAST_OVERLAP)
        slope = gain[:, None] * (matches[:, 1:] - gain[:, None] * shared)
        curvature = products[:, 1:, 1:] - shared[:, :, None] * shared[:, None] / size[:, None, None]
        return np.where(allowed, gain * matches[:, 0], 0), gain, slope, gain[:, None, None] ** 2 * curvature

    def _step(
        self, places: np.ndarray, slope: np.ndarray, curvature: np.ndarray, damping: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The step, and about how much R² it should add. What presses against a limit stays there."""
        free = ~np.where(slope > 0, places >= self.high, places <= self.low)
        slope, curvature = slope * free, curvature * free[:, None] * free[:, :, None]
        scale = np.diagonal(curvature, axis1=1, axis2=2) + _SETTLED_R2
        damped = curvature + (damping[:, None] * scale + _SETTLED_R2**2)[:, None] * np.eye(3)
        step = np.linalg.solve(damped, slope[..., None])[..., 0]
        return step, np.einsum("va,va->v", step, slope)
