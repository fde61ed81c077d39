"""Textbook tests from SciPy and statsmodels, as tidy tables.

Each takes a long table or a DataArray, and covers new samples of `over` only.
"""

import warnings
from collections.abc import Callable, Iterator, Sequence
from itertools import combinations
from math import comb
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import xarray as xr
from scipy import stats

from ..core.errors import InputError, check_choice, listing, warn
from ..core.labels import check_unique, positions
from ..rdm.attributes import as_names, check_columns, column_numbers, tied_differences
from ..rdm.intake import as_numbers

Data: TypeAlias = pd.DataFrame | xr.DataArray
Names = str | Sequence[str]

_TESTS = ("mann-whitney", "wilcoxon", "t", "welch", "paired-t")
_PAIRED = ("wilcoxon", "paired-t")
# Relative to the largest value: a smaller spread or difference is rounding.
_NEGLIGIBLE = 1e-12
_NO_DIFFERENCE = "The values do not differ at all."
_NO_VARIANCE = "The effect has no variance to be tested against."


def fdr(p: Any) -> Any:
    """Benjamini-Hochberg adjusted p values, with all of `p` as one family. NaN is no test, and stays NaN.

    A DataArray or a Series keeps its labels.
    """
    values = as_numbers(p, "p")
    tested = ~np.isnan(values)
    if ((values < 0) | (values > 1)).any():
        raise InputError(f"p values lie between 0 and 1; got {np.nanmin(values):g} to {np.nanmax(values):g}.")
    adjusted = np.full(values.shape, np.nan)
    adjusted[tested] = stats.false_discovery_control(values[tested])
    if isinstance(p, xr.DataArray):
        return p.copy(data=adjusted)
    return pd.Series(adjusted, p.index, name=p.name) if isinstance(p, pd.Series) else adjusted


def pairwise_tests(
    data: Data,
    factor: str,
    *,
    test: str,
    over: str | None = "subject",
    pairs: Sequence[tuple[Any, Any]] | None = None,
    by: Names = (),
    family: Names = (),
    tail: str = "two-sided",
    value: str = "score",
) -> pd.DataFrame:
    """Test all `pairs` of the levels of `factor`, separately within each combination of `by`.

    `test` is `mann-whitney`, `t` (pooled variance) or `welch`, or else `wilcoxon` or `paired-t`, which
    match the labels of `over`. `over` names the sample; with None, each row is an observation.
    `p_fdr` is Benjamini-Hochberg's over the whole table, or within the `by` columns named in `family`.
    """
    check_choice("test", test, _TESTS)
    check_choice("tail", tail, ("two-sided", "greater", "less"))
    by, family = as_names(by), as_names(family)
    for name in family:
        check_choice("family", name, by)
    if over is None and test in _PAIRED:
        raise InputError(f"{test!r} is a paired test: `over` must name the column that pairs the values.")
    table, values = _long_table(data, [*by, factor], over, value)
    level, levels = pd.factorize(table[factor])
    chosen = _pairs(pairs, levels.tolist(), factor)
    place, places = _places(table, by)
    unit = pd.factorize(table[over])[0] if over else table.groupby([place, level]).cumcount().to_numpy()
    cube = np.full((len(places), len(levels), unit.max() + 1), np.nan)
    cube[place, level, unit] = values
    if test in _PAIRED:
        labels = np.full(cube.shape, None)
        labels[place, level, unit] = table[over].tolist()
        _check_paired(labels, chosen, f"labels of {over!r}", [f"{factor} {name}" for name in levels], places)

    first, second = (cube[:, side].reshape(-1, cube.shape[-1]) for side in chosen.T)
    results = pd.DataFrame({"first": np.tile(levels[chosen[:, 0]], len(places))})
    results["second"] = np.tile(levels[chosen[:, 1]], len(places))
    results = results.assign(**_test_rows(first, second, test, tail))
    where = places.loc[places.index.repeat(len(chosen))].reset_index(drop=True)
    families = results["p"].groupby(_places(where, family)[0])
    scope = f" within {', '.join(family)}" if family else ", the whole table"
    results["p_fdr"] = families.transform(fdr)
    results["family"] = families.transform("count").astype(str) + f" tests{scope}"
    return _finish(where, results.assign(test=test, tail=tail), over)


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


def _long_table(data: Data, keys: list[str], over: str | None, value: str) -> tuple[pd.DataFrame, np.ndarray]:
    """The label columns and the values, with one row for each combination of `keys` and `over`."""
    if isinstance(data, xr.DataArray):
        if data.attrs.get("shared_weights") and over in ("subject", None) and "subject" in data.dims:
            warn("These participants trained each other's weights and are not independent: p is too small.")
        data = (data.to_dataframe(value) if data.dims else pd.DataFrame()).reset_index()
    if not isinstance(data, pd.DataFrame):
        raise InputError(f"data must be a long pandas DataFrame or a DataArray; got {type(data).__name__}.")
    keys = [*keys, over] if over else keys
    check_unique([*keys, value], "The columns named in the factors, `by`, `over` and `value`")
    check_columns(data, [*keys, value])
    table = data[keys].reset_index(drop=True)
    if table.empty or table.isna().any(axis=None):
        raise InputError(f"The table needs rows, each with a label in {listing(keys)}; some are missing.")
    if over and (repeated := table.duplicated()).any():
        rest = [name for name in data.columns if name not in (*keys, value)]
        raise InputError(
            f"There are several values for {_title(table[repeated])}. Average them first, or name what tells "
            f"them apart in `by` (other columns: {listing(rest)})."
        )
    return table, column_numbers(data[value])


def _title(rows: pd.DataFrame) -> str:
    """Name the first row by its labels."""
    return ", ".join(f"{name} {column.iloc[0]}" for name, column in rows.items())


def _places(table: pd.DataFrame, by: list[str]) -> tuple[np.ndarray, pd.DataFrame]:
    """Each row's combination of `by`, and those combinations in the order of first appearance."""
    place = (
        table.groupby(by, sort=False, observed=True).ngroup().to_numpy() if by else np.zeros(len(table), int)
    )
    return place, table[by].iloc[np.unique(place, return_index=True)[1]].reset_index(drop=True)


def _finish(where: pd.DataFrame, results: pd.DataFrame, over: str | None) -> pd.DataFrame:
    results["note"] = results.pop("note")
    results["covers"] = f"new {over!r} values only" if over else "new rows only"
    if taken := [name for name in where if name in results]:
        raise InputError(f"The column name {listing(taken)} is needed for the results; rename that column.")
    if len(untested := results["note"][results["p"].isna()]):
        warn(f"{len(untested)} of {len(results)} p values are NaN; see `note`. The first: {untested.iloc[0]}")
    return pd.concat([where, results], axis=1)


def _pairs(pairs: Sequence[tuple[Any, Any]] | None, levels: list[Any], factor: str) -> np.ndarray:
    """(pair, 2) positions among the levels."""
    wanted = list(combinations(levels, 2) if pairs is None else pairs)
    known = f"The levels of {factor!r}: {listing(levels, 20)}."
    if not wanted:
        raise InputError(f"There is no pair of levels to test. {known}")
    for pair in wanted:
        if np.shape(pair) != (2,) or pair[0] == pair[1] or any(level not in levels for level in pair):
            raise InputError(
                f"pairs must be a list of pairs of different levels; got {pair!r} in it. {known}"
            )
    check_unique([tuple(pair) for pair in wanted], "The pairs")
    return np.array([[levels.index(level) for level in pair] for pair in wanted])


def _check_paired(
    labels: np.ndarray, pairs: np.ndarray, what: str, sides: list[str], places: pd.DataFrame
) -> None:
    """`labels` (place, level, unit) is None where there was no row."""
    absent = pd.isna(labels)
    if len(unequal := np.argwhere((absent[:, pairs[:, 0]] != absent[:, pairs[:, 1]]).any(-1))):
        place, (a, b) = unequal[0, 0], pairs[unequal[0, 1]]
        first, second = (labels[place, level][~absent[place, level]].tolist() for level in (a, b))
        at = _title(places.iloc[place:])
        positions(first, second, f"{what} at {at}" if at else what, (sides[a], sides[b]))


def _test_rows(x: np.ndarray, y: np.ndarray, test: str, tail: str) -> dict[str, np.ndarray]:
    """Test each row of x (row, unit) against that of y. NaN is a missing value."""
    paired = test in _PAIRED
    scale = np.nan_to_num(np.fmax.reduce(np.abs(np.hstack([x, y])), 1))
    # Sorting moves what is missing to the end, so that rows of equal counts stack.
    samples = [np.sort(tied_differences(x, y))] if paired else [np.sort(x), np.sort(y)]
    counts = np.column_stack([(~np.isnan(sample)).sum(1) for sample in samples])
    pooled = np.column_stack([np.zeros(len(x)), np.abs(samples[0])]) if paired else np.hstack(samples)
    tied = (np.diff(np.sort(pooled)) == 0).any(1)
    difference, statistic, dof, p = np.full((4, len(x)), np.nan)
    note = np.full(len(x), "", object)
    # SciPy chooses between exact and approximate p values once per call, so a call gets rows of one kind.
    kinds, kind = np.unique(np.column_stack([counts, tied]), axis=0, return_inverse=True)
    for i, (*sizes, has_ties) in enumerate(kinds):
        rows = np.flatnonzero(kind.ravel() == i)
        if min(sizes) < 2:
            note[rows] = f"Too few values: the test needs at least 2 {'pairs' if paired else 'on each side'}."
            continue
        block = [sample[rows, :size] for sample, size in zip(samples, sizes, strict=True)]
        difference[rows] = block[0].mean(1) - (0 if paired else block[1].mean(1))
        with warnings.catch_warnings(
            action="ignore", category=RuntimeWarning
        ):  # Those rows get a note below.
            statistic[rows], dof[rows], p[rows] = _call_scipy(block, test, tail, bool(has_ties))
        note[rows] = _lack_of_power(sizes, test, tail)
        flat = np.max([np.ptp(sample, axis=1) for sample in block], 0) <= _NEGLIGIBLE * scale[rows]
        same = flat & (np.abs(difference[rows]) <= _NEGLIGIBLE * scale[rows])
        if test not in ("mann-whitney", "wilcoxon"):
            statistic[rows[flat]], p[rows[flat]], note[rows[flat]] = np.nan, np.nan, _NO_VARIANCE
            statistic[rows[same]], dof[rows[flat]] = 0, sum(sizes) - len(sizes)
        p[rows[same]], note[rows[same]] = 1, _NO_DIFFERENCE
    columns = {"n_first": counts[:, 0], "n_second": counts[:, -1], "difference": difference}
    columns |= {"statistic": statistic} | ({} if test in ("mann-whitney", "wilcoxon") else {"dof": dof})
    return columns | {"p": p, "note": note}


def _call_scipy(samples: list[np.ndarray], test: str, tail: str, tied: bool) -> tuple[Any, Any, Any]:
    """The statistic, degrees of freedom and p of rows of two samples, or of one of differences."""
    options = {"alternative": tail, "axis": 1}
    if test == "mann-whitney":
        result = stats.mannwhitneyu(*samples, **options)
    elif test == "wilcoxon" and tied and samples[0].shape[1] <= 13:
        # SciPy's own choice for these, but it would rank anew in each flip, and take a second per test.
        sizes = stats.rankdata(np.abs(samples[0]), axis=1) - (samples[0] == 0).sum(1, keepdims=True)
        flips = stats.permutation_test(
            (sizes * np.sign(samples[0]),),
            lambda ranks, axis: np.maximum(ranks, 0).sum(axis),
            permutation_type="samples",
            batch=256,
            **options,
        )
        return stats.wilcoxon(*samples, method="asymptotic", **options).statistic, np.nan, flips.pvalue
    elif test == "wilcoxon":
        result = stats.wilcoxon(*samples, **options)
    elif test == "paired-t":
        result = stats.ttest_1samp(*samples, 0, **options)
    else:
        result = stats.ttest_ind(*samples, equal_var=test == "t", **options)
    return result.statistic, getattr(result, "df", np.nan), result.pvalue


def _lack_of_power(sizes: list[int], test: str, tail: str) -> str:
    tails = 2 if tail == "two-sided" else 1
    if test == "wilcoxon" and sizes[0] < 4 + tails:
        return f"An exact p cannot fall below .05 with fewer than {4 + tails} pairs."
    if test == "mann-whitney" and comb(sum(sizes), sizes[0]) <= 20 * tails:
        return "An exact p cannot fall below .05 with so few values; 4 on each side are enough."
    return ""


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
    table, values = _long_table(data, [*by, *factors], over, value)
    place, places = _places(table, by)
    effects = [" x ".join(term) for term in _terms(factors)]
    # Our own names: formulas break on spaces, and AnovaRM drops a factor whose name contains the subject's.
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
    return _finish(places.loc[places.index.repeat(len(effects))].reset_index(drop=True), results, over)


def _terms(factors: list[str]) -> list[tuple[str, ...]]:
    return [term for size in range(1, len(factors) + 1) for term in combinations(factors, size)]


def _check_complete(
    table: pd.DataFrame, present: np.ndarray, crossed: list[str], place: pd.DataFrame
) -> None:
    at = f" at {title}" if (title := _title(place)) else ""
    levels = [table[name].unique() for name in crossed]
    for name, found in zip(crossed, levels, strict=True):
        if len(found) < 2:
            raise InputError(f"An ANOVA needs at least 2 levels of {name!r}; got 1{at}.")
    cells = pd.MultiIndex.from_product(levels, names=crossed)
    empty = cells[~cells.isin(pd.MultiIndex.from_frame(table[crossed][present]))]
    if len(empty):
        raise InputError(
            f"An ANOVA needs a value in every cell; there is none for {_title(empty.to_frame())}{at}."
        )


def _between(design: pd.DataFrame, factors: list[str]) -> Iterator[dict[str, Any]]:
    from statsmodels.formula.api import ols
    from statsmodels.stats.anova import anova_lm

    if not design.duplicated(factors).any():
        raise InputError("An ANOVA needs at least 2 values in some cell, to measure the noise; each has 1.")
    fit = ols("y ~ " + " * ".join(f"C({name})" for name in factors), design).fit()
    noiseless = np.abs(fit.resid).max() <= _NEGLIGIBLE
    # Without noise, type II's covariance is singular; sequential sums still tell which effects are absent.
    table = anova_lm(fit, typ=1 if noiseless else 2)
    for term in _terms(factors):
        row = table.loc[":".join(f"C({name})" for name in term)]
        result = {"F": row["F"], "dof": row["df"], "dof_error": fit.df_resid, "p": row["PR(>F)"], "note": ""}
        yield result | (_noiseless(row["sum_sq"] <= len(design) * _NEGLIGIBLE**2) if noiseless else {})


def _within(design: pd.DataFrame, factors: list[str]) -> Iterator[dict[str, Any]]:
    from statsmodels.stats.anova import AnovaRM

    table = AnovaRM(design, "y", "unit", factors).fit().anova_table
    cube = design.set_index(["unit", *factors])["y"].to_xarray()
    for term in _terms(factors):
        f, dof, dof_error, p = table.loc[":".join(term), ["F Value", "Num DF", "Den DF", "Pr > F"]]
        effect = cube.mean([name for name in factors if name not in term])
        for name in term:
            effect = effect - effect.mean(name)
        errors = (effect - effect.mean("unit")).values.reshape(len(cube), -1)
        result = {"F": f, "dof": dof, "dof_error": dof_error, "p": p, "note": ""}
        if np.abs(errors).max() <= _NEGLIGIBLE:
            result |= _noiseless(np.abs(effect.values).max() <= _NEGLIGIBLE)
            yield result | {"p_greenhouse_geisser": result["p"]}
        else:
            epsilon = np.square(errors).sum() ** 2 / (dof * np.square(errors.T @ errors).sum())
            yield result | {"p_greenhouse_geisser": stats.f.sf(f, epsilon * dof, epsilon * dof_error)}


def _noiseless(absent: bool) -> dict[str, Any]:
    """In place of an F whose denominator is rounding."""
    return (
        {"F": 0.0, "p": 1.0, "note": _NO_DIFFERENCE}
        if absent
        else {"F": np.nan, "p": np.nan, "note": _NO_VARIANCE}
    )
