"""Each run's betas and residuals, matched by label and whitened for any set of runs."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy.linalg import cholesky, solve_triangular

from ..core.errors import InputError, warn
from ..core.labels import as_labels, check_unique, natural_sorted, positions
from ..core.memory import budget
from ..core.threads import thread_count
from .intake import as_numbers
from .noise import fit_whitener, noise_shrinkage


@dataclass(frozen=True)
class RunPatterns:
    betas: np.ndarray  # (condition, run, voxel); zero where absent, and centred within runs
    present: np.ndarray  # (condition, run)
    conditions: tuple[str, ...]
    residuals: list[np.ndarray]  # each (time, voxel); empty if there are none
    dof: np.ndarray
    notes: list[str]

    @classmethod
    def of(cls, betas: Any, residuals: Any, dof: Any, conditions: Iterable[Any] | None) -> "RunPatterns":
        runs = [_table(run, "betas") for run in _per_run(betas, "betas")]
        noise = (
            [] if residuals is None else [_table(r, "residuals") for r in _per_run(residuals, "residuals")]
        )
        if residuals is not None and len(noise) != len(runs):
            raise InputError(f"There are betas of {len(runs)} runs, but residuals of {len(noise)}.")
        given = None if conditions is None else as_labels(conditions, "conditions")
        rows = [_row_labels(run, given, number) for number, run in enumerate(runs, 1)]
        ordered = tuple(natural_sorted(set().union(*rows)))
        values = np.full((len(ordered), len(runs), runs[0].shape[1]), np.nan)
        for index, (run, labels) in enumerate(zip(runs, rows, strict=True)):
            values[[ordered.index(label) for label in labels], index] = _voxels(run, runs[0], "betas", index)
        samples = [_voxels(run, runs[0], "residuals", index) for index, run in enumerate(noise)]

        present = np.asarray(~np.isnan(values).all(2))
        common = present.all(1)
        if common.sum() < 2:
            raise InputError(f"At least 2 conditions must have betas in every run; {common.sum()} do.")
        usable = np.isfinite(values[present]).all(0)
        for run_noise in samples:
            usable &= np.isfinite(run_noise).all(0)
        if not usable.any():
            raise InputError("No voxel has finite betas and residuals in every run.")
        notes = []
        if not usable.all():
            notes.append(f"{(~usable).sum()} of {len(usable)} voxels are not finite in some run: left out.")
            values, samples = values[..., usable], [run_noise[:, usable] for run_noise in samples]
        if not common.all():
            notes.append(f"{(~common).sum()} conditions are missing from some runs, and use the others.")
        if not samples:
            notes.append("The crossnobis distances are not whitened: there are no residuals.")
        # What a whole run has in common must cancel, also between conditions that differ in their runs.
        values = np.where(present[..., None], values - values[common].mean(0), 0)
        return cls(values, present, ordered, samples, _dof(dof, samples), [warn(note) for note in notes])


class RunNoise:
    """Whitens betas by the residuals of any set of runs. `shared` prepares for many sets."""

    def __init__(self, patterns: RunPatterns, shared: bool) -> None:
        self.patterns, residuals = patterns, patterns.residuals
        n_voxels = patterns.betas.shape[2]
        # With more voxels than samples, each set's low-rank form is the cheaper one.
        fits = 8 * n_voxels**2 * (len(residuals) + 3 * thread_count()) <= budget()
        summed = shared and fits and n_voxels <= sum(map(len, residuals))
        self.products = [run.T @ run for run in residuals] if summed else []
        self.squares = [run**2 for run in residuals] if summed else []
        self.fourths = [np.einsum("tv,tv->v", squares, squares) for squares in self.squares]

    def whiten(self, values: np.ndarray, runs: Sequence[int]) -> np.ndarray:
        """`values` (..., voxel), in a space where the noise of `runs` has identity covariance."""
        residuals = self.patterns.residuals
        if not residuals:
            return values
        dof = self.patterns.dof[list(runs)].sum()
        if not self.products:
            return fit_whitener(np.concatenate([residuals[run] for run in runs]), dof)(values)
        product = self.products[runs[0]].copy()
        for run in runs[1:]:
            product += self.products[run]
        precision = dof / np.where(product.diagonal() > 0, product.diagonal(), np.inf)
        if not precision.any():
            raise InputError("The residuals are all zero, so the noise cannot be estimated.")
        scale = np.sqrt(precision)
        product *= scale
        product *= scale[:, None]
        fourth = sum(
            np.square(self.squares[run] @ precision).sum() - self.fourths[run] @ precision**2 for run in runs
        )
        n_samples = sum(len(residuals[run]) for run in runs)
        shrinkage = noise_shrinkage(product, product.diagonal(), fourth, n_samples, dof)
        product *= (1 - shrinkage) / dof
        np.fill_diagonal(product, 1)
        factor = cholesky(product.T, lower=True, overwrite_a=True, check_finite=False)
        rows = (values * scale).reshape(-1, len(scale))
        return solve_triangular(factor, rows.T, lower=True, check_finite=False).T.reshape(values.shape)


def _per_run(runs: Any, what: str) -> list[Any]:
    if isinstance(runs, xr.DataArray) and "run" in runs.dims:
        runs = runs.transpose("run", ...)
    if not isinstance(runs, list | tuple | np.ndarray | xr.DataArray) or not len(runs):
        raise InputError(f"{what} must be a list with an array for each run, in run order.")
    return list(runs)


def _table(run: Any, what: str) -> xr.DataArray:
    """One run as (row, voxel), with whatever labels it has."""
    if np.ndim(run) != 2:
        raise InputError(f"Each run's {what} must have two axes, voxels last; got shape {np.shape(run)}.")
    if isinstance(run, xr.DataArray):
        return run.T if run.dims[0] == "voxel" else run
    axes = enumerate(run.axes) if isinstance(run, pd.DataFrame) else ()
    coords = {f"dim_{i}": axis.to_numpy() for i, axis in axes if not isinstance(axis, pd.RangeIndex)}
    return xr.DataArray(as_numbers(run, what), coords, ("dim_0", "dim_1"))


def _row_labels(run: xr.DataArray, given: tuple[str, ...] | None, number: int) -> tuple[str, ...]:
    labels = as_labels(run[run.dims[0]].values, "conditions") if run.dims[0] in run.coords else given
    if labels is None:
        raise InputError("The betas have no labels; give each row's condition with `conditions`.")
    if len(labels) != len(run):
        raise InputError(
            f"Run {number} has {len(run)} rows of betas, but there are {len(labels)} conditions."
        )
    check_unique(labels, f"The conditions of run {number}")
    return labels


def _voxels(run: xr.DataArray, first: xr.DataArray, what: str, index: int) -> np.ndarray:
    """A run's values, with its voxels in the order of the first run's betas."""
    values, sides = as_numbers(run.values, what), (f"the {what} of run {index + 1}", "the betas of run 1")
    if values.shape[1] != first.shape[1]:
        raise InputError(
            f"There are {values.shape[1]} voxels in {sides[0]}, but {first.shape[1]} in {sides[1]}."
        )
    own, wanted = (side.indexes.get(side.dims[1]) for side in (run, first))
    if own is None or wanted is None or own.equals(wanted):
        return values
    return values[:, positions(own.tolist(), wanted.tolist(), "voxels", sides)]


def _dof(dof: Any, residuals: list[np.ndarray]) -> np.ndarray:
    rows = np.array([len(run) for run in residuals])
    if not residuals:
        return rows
    values = rows - 1.0 if dof is None else as_numbers(dof, "dof")
    if values.shape not in ((), rows.shape) or not ((values >= 1) & (values <= rows)).all():
        raise InputError(
            f"dof must be one number or one per run, from 1 to the run's rows of residuals; got {dof!r}."
        )
    return np.broadcast_to(values, rows.shape)
