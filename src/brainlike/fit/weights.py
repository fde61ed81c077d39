"""Fitting weights to RDMs."""

import numpy as np
import xarray as xr

from ..core.errors import InputError, check_count
from ..rdm.rdms import RDMs
from .problem import Problem, dealing_order
from .solve import Fit, Ridge, Training


def fit_weights(
    models: RDMs,
    brain: RDMs,
    *,
    over: str | None = None,
    intercept: bool = True,
    cumulative: bool = False,
    ridge: Ridge | None = None,
    seed: int = 0,
) -> xr.Dataset:
    """The non-negative `weights`, and free `intercept`, with which the models best add up to each brain RDM.

    `over` names the predictor axis, by default the models' last. `weights` runs over the models'
    further axes, the brain's axes, `n_predictors` (if `cumulative`: fits of the first 1, 2, ...
    predictors), then the predictors. With `ridge`, the result also holds each fit's `penalty`.

    These fits have seen all the data. To score a fitted model, use `cross_validate` or `evaluate`.
    """
    check_count("seed", seed, 0)
    problem = Problem.of(models, brain, over)
    fits = fit_problem(problem, intercept, cumulative, ridge, seed)
    blocks = {"weights": [fit.weights[0] for fit in fits], "intercept": [fit.intercepts[0] for fit in fits]}
    if penalties := [fit.penalties[0] for fit in fits if fit.penalties is not None]:
        blocks["penalty"] = penalties
    return problem.dataset(blocks, cumulative)


def fit_problem(
    problem: Problem, intercept: bool, cumulative: bool, ridge: Ridge | None, seed: int
) -> list[Fit]:
    if ridge is not None and not isinstance(ridge, Ridge):
        raise InputError(f"ridge must be None or Ridge(...); got {ridge!r}.")
    conditions = problem.brain.conditions
    order = dealing_order(conditions, np.random.default_rng(seed)) if ridge else None
    counts, fits = np.ones((1, len(conditions)), np.int32), []
    for predictors, targets in problem:
        training = Training(predictors, targets, counts, order, intercept, ridge)
        if training.moments.n_cells.min() < 1 + intercept:
            raise InputError(
                "A brain RDM has too few cells in common with the models to fit; the rest are missing."
            )
        fits.append(training.fit(cumulative=cumulative))
    return fits
