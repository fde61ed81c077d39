"""Analyses of variance. They cover new samples of `over` only."""

from collections.abc import Callable, Iterator, Sequence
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
    LongTable,
    first_rows,
    long_table,
    result_table,
    rows_by_group,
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
    analyse: Callable[[np.ndarray, tuple[int, ...], np.ndarray], Iterator[dict[str, Any]]],
    data: Data,
    factors: list[str],
    over: str | None,
    by: list[str],
    value: str,
) -> pd.DataFrame:
    if not factors:
        raise InputError("An ANOVA needs at least one factor.")
    table = long_table(data, [*by, *factors], over, value)
    crossed = [over, *factors] if over and analyse is _within else factors
    place = table.groups(by)
    found: list[dict[str, Any]] = []
    for rows in rows_by_group(place):
        cells, shape, values = _complete_design(table, rows, crossed, by)
        with np.errstate(divide="ignore", invalid="ignore"):
            found += analyse(cells, shape, (values - values.mean()) / (np.abs(values).max() or 1))
    effects = [" x ".join(term) for term in _terms(factors)]
    results: dict[str, Any] = {"effect": effects * (len(found) // len(effects))}
    results |= {name: np.array([row[name] for row in found]) for name in found[0]}
    results["partial_eta_squared"] = 1 - 1 / (1 + results["F"] * results["dof"] / results["dof_error"])
    return result_table(table, by, first_rows(place).repeat(len(effects)), results, over)


def _terms(factors: Sequence[Any]) -> list[tuple[Any, ...]]:
    return [term for size in range(1, len(factors) + 1) for term in combinations(factors, size)]


def _complete_design(
    table: LongTable, rows: np.ndarray, crossed: list[str], by: list[str]
) -> tuple[np.ndarray, tuple[int, ...], np.ndarray]:
    """For those of these rows that have a value: their flat cells, the design's shape, and the values."""

    def place() -> str:
        return f" at {table.title(by, rows[0])}" if by else ""

    codes = [pd.factorize(table.codes[name][rows])[0] for name in crossed]
    shape = tuple(int(own.max()) + 1 for own in codes)
    if 1 in shape:
        raise InputError(f"An ANOVA needs at least 2 levels of {crossed[shape.index(1)]!r}; got 1{place()}.")
    present = ~np.isnan(table.values[rows])
    cells = np.ravel_multi_index(codes, shape)[present]
    if len(filled := np.unique(cells)) < prod(shape):
        empty = np.unravel_index(np.count_nonzero(filled == np.arange(len(filled))), shape)
        title = ", ".join(
            table.title([name], rows[first_rows(own)[level]])
            for name, own, level in zip(crossed, codes, empty, strict=True)
        )
        raise InputError(f"An ANOVA needs a value in every cell; there is none for {title}{place()}.")
    return cells, shape, table.values[rows[present]]


def _between(cells: np.ndarray, shape: tuple[int, ...], values: np.ndarray) -> Iterator[dict[str, Any]]:
    counts = np.bincount(cells)
    if not (dof_error := len(values) - len(counts)):
        raise InputError("An ANOVA needs at least 2 values in some cell, to measure the noise; each has 1.")
    means = np.bincount(cells, values) / counts
    errors = values - means[cells]
    terms = _terms(range(len(shape)))
    dummies = {term: _dummies(term, shape) for term in [(), *terms]}
    for term in terms:
        # Type II: what a term adds to all that do not contain it. Cell means, weighted, stand for the values.
        others = [columns for other, columns in dummies.items() if not set(term) <= set(other)]
        design = np.column_stack([*others, dummies[term], means]) * np.sqrt(counts)[:, None]
        dof, n_columns = dummies[term].shape[1], design.shape[1] - 1
        squares = np.square(np.asarray(np.linalg.qr(design, "r"))[n_columns - dof : n_columns, -1]).sum()
        f = squares / dof / (np.square(errors).sum() / dof_error)
        result = {"F": f, "dof": dof, "dof_error": dof_error, "p": fdtrc(dof, dof_error, f), "note": ""}
        if np.abs(errors).max() <= NEGLIGIBLE:
            result |= _noiseless(squares <= len(values) * NEGLIGIBLE**2)
        yield result


def _dummies(term: tuple[int, ...], shape: tuple[int, ...]) -> np.ndarray:
    """A term's indicators (cell, degree of freedom), with each factor's first level as the reference."""
    columns: np.ndarray = np.ones((1, 1))
    for axis, n in enumerate(shape):
        columns = np.kron(columns, np.eye(n)[:, 1:] if axis in term else np.ones((n, 1)))
    return columns


def _within(cells: np.ndarray, shape: tuple[int, ...], values: np.ndarray) -> Iterator[dict[str, Any]]:
    """The first axis is the sample."""
    cube = np.empty(shape)
    cube.flat[cells] = values
    for axes in _terms(range(1, len(shape))):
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
