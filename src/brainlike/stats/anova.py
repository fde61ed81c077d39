"""Analyses of variance. They cover new samples of `over` only."""

from collections.abc import Callable, Iterator
from itertools import combinations
from math import prod
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from ..core.columns import Names, as_names
from ..core.errors import InputError
from .long_tables import (
    NEGLIGIBLE,
    NO_DIFFERENCE,
    NO_VARIANCE,
    Data,
    long_table,
    places_of,
    result_table,
    row_title,
)


def anova(
    data: Data, factors: Names, *, over: str | None = "subject", by: Names = (), value: str = "score"
) -> pd.DataFrame:
    """A factorial ANOVA with all interactions, in which every value is an independent observation.

    Sums of squares are of type II, which matters only where cells differ in size.
    """
    return _anovas(_between, data, as_names(factors), over, as_names(by), value)


def repeated_anova(
    data: Data, factors: Names, *, over: str = "subject", by: Names = (), value: str = "score"
) -> pd.DataFrame:
    """A repeated-measures ANOVA: every `over` has one value in each cell of the factors.

    `p` assumes sphericity; `p_greenhouse_geisser` does not.
    """
    if over is None:
        raise InputError("`over` must name the column whose members are measured repeatedly.")
    return _anovas(_within, data, as_names(factors), over, as_names(by), value)


def _anovas(
    analyse: Callable[[pd.DataFrame, list[str]], Iterator[dict[str, Any]]],
    data: Data,
    factors: list[str],
    over: str | None,
    by: list[str],
    value: str,
) -> pd.DataFrame:
    if not factors:
        raise InputError("An ANOVA needs at least one factor.")
    table, values = long_table(data, [*by, *factors], over, value)
    place, places = places_of(table, by)
    effects = [" x ".join(term) for term in _terms(factors)]
    # Our own names: formulas break on spaces.
    names = {name: f"f{i}" for i, name in enumerate(factors)}
    crossed = factors
    if over and analyse is _within:
        names[over], crossed = "unit", [over, *factors]
    rows: list[dict[str, Any]] = []
    for i in range(len(places)):
        _check_complete(table[place == i], ~np.isnan(values[place == i]), crossed, places.iloc[i:])
        kept = (place == i) & ~np.isnan(values)
        design = pd.DataFrame({new: pd.factorize(table[old][kept])[0] for old, new in names.items()})
        design["y"] = (values[kept] - values[kept].mean()) / (np.abs(values[kept]).max() or 1)
        with np.errstate(divide="ignore", invalid="ignore"):
            rows += analyse(design, [names[name] for name in factors])
    results = pd.DataFrame(rows).astype({"dof": int, "dof_error": int})
    results.insert(0, "effect", effects * len(places))
    results["partial_eta_squared"] = 1 - 1 / (1 + results["F"] * results["dof"] / results["dof_error"])
    return result_table(places.loc[places.index.repeat(len(effects))].reset_index(drop=True), results, over)


def _terms(factors: list[str]) -> list[tuple[str, ...]]:
    return [term for size in range(1, len(factors) + 1) for term in combinations(factors, size)]


def _check_complete(
    table: pd.DataFrame, present: np.ndarray, crossed: list[str], place: pd.DataFrame
) -> None:
    at = f" at {title}" if (title := row_title(place)) else ""
    levels = [table[name].unique() for name in crossed]
    for name, found in zip(crossed, levels, strict=True):
        if len(found) < 2:
            raise InputError(f"An ANOVA needs at least 2 levels of {name!r}; got 1{at}.")
    cells = pd.MultiIndex.from_product(levels, names=crossed)
    empty = cells[~cells.isin(pd.MultiIndex.from_frame(table[crossed][present]))]
    if len(empty):
        raise InputError(
            f"An ANOVA needs a value in every cell; there is none for {row_title(empty.to_frame())}{at}."
        )


def _between(design: pd.DataFrame, factors: list[str]) -> Iterator[dict[str, Any]]:
    from statsmodels.formula.api import ols
    from statsmodels.stats.anova import anova_lm

    if not design.duplicated(factors).any():
        raise InputError("An ANOVA needs at least 2 values in some cell, to measure the noise; each has 1.")
    fit = ols("y ~ " + " * ".join(f"C({name})" for name in factors), design).fit()
    noiseless = np.abs(fit.resid).max() <= NEGLIGIBLE
    # Without noise, type II's covariance is singular; sequential sums still tell which effects are absent.
    table = anova_lm(fit, typ=1 if noiseless else 2)
    for term in _terms(factors):
        row = table.loc[":".join(f"C({name})" for name in term)]
        result = {"F": row["F"], "dof": row["df"], "dof_error": fit.df_resid, "p": row["PR(>F)"], "note": ""}
        yield result | (_noiseless(row["sum_sq"] <= len(design) * NEGLIGIBLE**2) if noiseless else {})


def _within(design: pd.DataFrame, factors: list[str]) -> Iterator[dict[str, Any]]:
    codes = design[["unit", *factors]].to_numpy()
    cube = np.empty(codes.max(0) + 1)
    cube[tuple(codes.T)] = design["y"]
    for term in _terms(factors):
        axes = [1 + factors.index(name) for name in term]
        effect = cube.mean(tuple(axis for axis in range(1, cube.ndim) if axis not in axes), keepdims=True)
        for axis in axes:
            effect = effect - effect.mean(axis, keepdims=True)
        errors = (effect - effect.mean(0)).reshape(len(cube), -1)
        dof = prod(cube.shape[axis] - 1 for axis in axes)
        dof_error = dof * (len(cube) - 1)
        f = len(cube) * np.square(effect.mean(0)).sum() / dof / (np.square(errors).sum() / dof_error)
        result = {"F": f, "dof": dof, "dof_error": dof_error, "p": fdtrc(dof, dof_error, f), "note": ""}
        if np.abs(errors).max() <= NEGLIGIBLE:
            result |= _noiseless(np.abs(effect).max() <= NEGLIGIBLE)
            yield result | {"p_greenhouse_geisser": result["p"]}
        else:
            epsilon = np.square(errors).sum() ** 2 / (dof * np.square(errors.T @ errors).sum())
            yield result | {"p_greenhouse_geisser": fdtrc(epsilon * dof, epsilon * dof_error, f)}


def _noiseless(absent: bool) -> dict[str, Any]:
    """In place of an F whose denominator is rounding."""
    return (
        {"F": 0.0, "p": 1.0, "note": NO_DIFFERENCE}
        if absent
        else {"F": np.nan, "p": np.nan, "note": NO_VARIANCE}
    )
