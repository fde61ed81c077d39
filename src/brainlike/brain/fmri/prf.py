"""Gaussian population receptive fields: the best of a grid, then damped Gauss-Newton steps."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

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
_MOST_STEPS, _FIRST_DAMPING = 40, 1e-2
# A fit ends when a step promises less than this share of the residual: under a tenth of a standard error.
_SETTLED, _TINY = 1e-5, 1e-9
_DELAYS, _BEST_VOXELS, _CLEARLY_BETTER = (-3, -2, -1, 0, 1, 2, 3), 100, 0.01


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
    with progress("Fitting receptive fields", voxel_count(runs)) as advance:
        x, y, sigma, gain, r2 = _Search(runs, screen, grid).fit(runs, refine_above, advance).T
    places = {"x": x, "y": y, "sigma": sigma, "eccentricity": np.hypot(x, y), "angle": polar_angle(x, y)}
    return pd.DataFrame(places | {"gain": gain, "r2": r2})


def best_delay(
    runs_at: Callable[[float], Sequence[MappingRun]], screen: Screen, *, grid: ArrayLike | None = None
) -> float:
    """Seconds by which a participant's response follows the HRF, within 3, from their best voxels.

    `runs_at` gives the same runs for any delay. The answer is 0 unless another delay fits clearly better:
    where apertures move one way only, a delay and a shift of every field look alike.
    """
    voxel_count(runs := runs_at(0))
    search = _Search(runs, screen, grid)
    rough = np.nan_to_num(search.fit(runs, np.inf)[:, -1])
    best = np.argsort(-rough, kind="stable")[: min(_BEST_VOXELS, np.sum(rough >= 2 * REFINE_ABOVE))]
    if not len(best):
        return 0.0

    def fitted(delay: float) -> float:
        few = [replace(run, values=run.values[:, best]) for run in runs_at(delay)]
        return float(search.fit(few, 0)[:, -1].mean())

    scores = np.array([fitted(delay) for delay in _DELAYS])
    middle = int(np.clip(scores.argmax(), 1, len(scores) - 2))
    parabola = np.polyfit(_DELAYS[middle - 1 : middle + 2], scores[middle - 1 : middle + 2], 2)
    near = np.linspace(_DELAYS[middle - 1], _DELAYS[middle + 1], 21)
    expected = np.polyval(parabola, near)
    clear = expected.max() - scores[_DELAYS.index(0)] >= _CLEARLY_BETTER
    return round(float(near[expected.argmax()]), 1) if clear else 0.0


class _Search:
    """What depends on the apertures and the grid alone."""

    def __init__(self, runs: Sequence[MappingRun], screen: Screen, grid: ArrayLike | None) -> None:
        self.grid = prf_grid(screen) if grid is None else as_fields(grid)
        self.shapes, self.numbers = outlines([run.apertures for run in runs], screen)
        self.overlaps = self.shapes.overlaps(self.grid)[0]
        self.limits = _limits(self.grid, screen)

    def fit(
        self, runs: Sequence[MappingRun], refine_above: float, advance: Callable[[float], None] | None = None
    ) -> np.ndarray:
        """(voxel, 5) of x, y, sigma, gain and R²."""
        basis, mixing = _span(runs, self.numbers, self.shapes.count)
        courses = mixing @ self.overlaps
        sizes = np.linalg.norm(courses, axis=0)
        reached = (self.overlaps.max(0) >= _LEAST_OVERLAP) & (sizes > _LEAST_OVERLAP**2)
        if not reached.any():
            raise InputError("The apertures would make no field of the grid respond: they must move over it.")
        model = _Model(self.shapes, mixing, *self.limits)
        grid, courses, sizes = self.grid[reached], courses[:, reached] / sizes[reached], sizes[reached]
        found = np.empty((voxel_count(runs), 5))

        def fit(part: slice) -> None:
            data, total = projected(runs, basis, part)
            best = _best_matches(data, courses)
            match = np.einsum("kv,kv->v", data, courses[:, best]).clip(0)
            fields, gain, r2 = grid[best], match / sizes[best], match**2 / total
            good = (match > 0) & (r2 >= refine_above)
            fields[good], gain[good], r2[good] = model.refined(fields[good], data[:, good], total[good])
            fields[~(match > 0)] = np.nan
            found[part] = np.column_stack([fields, gain, r2])
            if advance:
                advance(len(total))

        spread(fit, len(found), 8 * (3 * len(basis) + 12 * self.shapes.count), least=4096)
        return found


def _best_matches(data: np.ndarray, courses: np.ndarray) -> np.ndarray:
    best = np.empty(data.shape[1], int)

    def search(part: slice) -> None:
        best[part] = (data[:, part].T @ courses).argmax(1)

    spread(search, len(best), 8 * courses.shape[1], least=128)
    return best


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
            worthwhile = hope > _SETTLED * (1 - r2[moving]) + _TINY
            moving, step = moving[worthwhile], step[worthwhile]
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
        scale = np.diagonal(curvature, axis1=1, axis2=2) + _SETTLED
        damped = curvature + (damping[:, None] * scale + _TINY**2)[:, None] * np.eye(3)
        step = np.linalg.solve(damped, slope[..., None])[..., 0]
        return step, np.einsum("va,va->v", step, slope)
