"""Betas that other software has estimated."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...core.errors import InputError, warn
from ...core.labels import encode
from ...rdm.averaging import cell_means, cell_residuals
from .fits import Fits
from .glm import RunFit


def run_of_betas(
    betas: np.ndarray,
    labels: Sequence[str] | np.ndarray,
    residuals: np.ndarray | None,
    dof: int | None,
    label: str,
) -> RunFit:
    """Average a run's betas (trial, voxel) by condition. Without residuals, any repeats show the noise."""
    conditions, cells = encode(list(map(str, labels)))
    trials = np.array(betas[..., None], float)
    if residuals is None and len(cells) > len(conditions):
        residuals, dof = cell_residuals(trials, cells, len(conditions))
    elif residuals is not None and dof is None:
        residuals, dof = residuals - residuals.mean(0), len(residuals) - 1
    elif residuals is not None and dof is not None and dof > len(residuals):
        raise InputError(f"Run {label}: {len(residuals)} residuals cannot have {dof} degrees of freedom.")
    return RunFit(conditions, cell_means(trials, cells, len(conditions))[0], residuals, dof or 0, label)


def without_missing(fits: Fits) -> Fits:
    """Leave out the voxels that some run has no values for; SPM writes NaN there, and FSL zeros."""
    blocks = [one for run in fits.runs for one in (run.betas, run.residuals) if one is not None]
    kept = np.all([np.isfinite(block).all(0) for block in blocks], axis=0)
    kept &= np.all([run.betas.any(0) for run in fits.runs], axis=0)
    if kept.all():
        return fits
    if not kept.any():
        raise InputError(f"No voxel of {fits.mask.source or 'the mask'} has betas in every run.")
    note = warn(f"{np.sum(~kept)} of {len(kept)} voxels are empty or missing in some run, and were left out.")
    return replace(fits.within(fits.mask.where(kept)), notes=[*fits.notes, note])
