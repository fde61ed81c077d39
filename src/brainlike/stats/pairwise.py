"""Tests of two samples, from SciPy. They cover new samples of `over` only."""

import warnings
from collections.abc import Sequence
from itertools import combinations
from math import comb
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from ..core.columns import Names, as_names
from ..core.errors import InputError, check_choice, listing
from ..core.labels import check_unique, positions
from ..rdm.attributes import tied_differences
from .corrections import fdr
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

_TESTS = ("mann-whitney", "wilcoxon", "t", "welch", "paired-t")
_PAIRED = ("wilcoxon", "paired-t")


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
    table, values = long_table(data, [*by, factor], over, value)
    level, levels = pd.factorize(table[factor])
    chosen = _pairs(pairs, levels.tolist(), factor)
    place, places = places_of(table, by)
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
    families = results["p"].groupby(places_of(where, family)[0])
    scope = f" within {', '.join(family)}" if family else ", the whole table"
    results["p_fdr"] = families.transform(fdr)
    results["family"] = families.transform("count").astype(str) + f" tests{scope}"
    return result_table(where, results.assign(test=test, tail=tail), over)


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
        at = row_title(places.iloc[place:])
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
        # The rows of which SciPy warns get a note below.
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            statistic[rows], dof[rows], p[rows] = _call_scipy(block, test, tail, bool(has_ties))
        note[rows] = _lack_of_power(sizes, test, tail)
        flat = np.max([np.ptp(sample, axis=1) for sample in block], 0) <= NEGLIGIBLE * scale[rows]
        same = flat & (np.abs(difference[rows]) <= NEGLIGIBLE * scale[rows])
        if test not in ("mann-whitney", "wilcoxon"):
            statistic[rows[flat]], p[rows[flat]], note[rows[flat]] = np.nan, np.nan, NO_VARIANCE
            statistic[rows[same]], dof[rows[flat]] = 0, sum(sizes) - len(sizes)
        p[rows[same]], note[rows[same]] = 1, NO_DIFFERENCE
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
