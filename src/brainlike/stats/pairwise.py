"""Tests of two samples, with SciPy's results. They cover new samples of `over` only."""

import warnings
from collections.abc import Sequence
from math import comb
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import stdtr

from ..core.columns import Names, as_names
from ..core.errors import InputError, check_choice, listing
from ..core.labels import check_unique, positions
from ..rdm.attributes import tied_differences
from ..rdm.pairs import pair_indices
from .corrections import fdr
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

_TESTS = ("mann-whitney", "wilcoxon", "t", "welch", "paired-t")
_PAIRED = ("wilcoxon", "paired-t")
_RANKED = ("mann-whitney", "wilcoxon")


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
    table = long_table(data, [*by, factor], over, value)
    level, place = table.codes[factor], table.groups(by)
    levels = table.columns[factor].array.take(first_rows(level))
    chosen = _pairs(pairs, levels.tolist(), factor)
    unit = table.codes[over] if over else _places_within(table.groups([*by, factor]))
    rows = np.full((place.max() + 1, len(levels), unit.max() + 1), -1)
    rows[place, level, unit] = np.arange(len(unit))
    if over and test in _PAIRED and rows.size > len(unit):
        _check_paired(table, rows, chosen, over, by, [f"{factor} {name}" for name in levels])

    cube = np.append(table.values, np.nan)[rows]
    first, second = (cube[:, side].reshape(-1, cube.shape[-1]) for side in chosen.T)
    names = np.asarray(levels)[np.tile(chosen, (len(cube), 1))]
    results: dict[str, Any] = {"first": names[:, 0].copy(), "second": names[:, 1].copy()}
    results |= _test_rows(first, second, test, tail)
    where = first_rows(place).repeat(len(chosen))
    scope = f" within {', '.join(family)}" if family else ", the whole table"
    adjusted, families = np.empty(len(where)), np.empty(len(where), object)
    for members in rows_by_group(table.groups(family)[where]):
        adjusted[members] = fdr(p := results["p"][members])
        families[members] = f"{np.count_nonzero(~np.isnan(p))} tests{scope}"
    results |= {"p_fdr": adjusted, "family": families, "test": test, "tail": tail}
    return result_table(table, by, where, results, over)


def _places_within(groups: np.ndarray) -> np.ndarray:
    return pd.Series(groups).groupby(groups).cumcount().to_numpy()


def _pairs(pairs: Sequence[tuple[Any, Any]] | None, levels: list[Any], factor: str) -> np.ndarray:
    """(pair, 2) positions among the levels."""
    if pairs is None and len(levels) > 1:
        return np.column_stack(pair_indices(len(levels)))
    wanted = [] if pairs is None else list(pairs)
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
    table: LongTable, rows: np.ndarray, pairs: np.ndarray, over: str, by: list[str], sides: list[str]
) -> None:
    """`rows` (place, level, unit) is -1 where the table has none."""
    there = rows >= 0
    if len(unequal := np.argwhere((there[:, pairs[:, 0]] != there[:, pairs[:, 1]]).any(-1))):
        place, (a, b) = unequal[0, 0], pairs[unequal[0, 1]]
        labels = table.columns[over]
        first, second = (labels.take(rows[place, level][there[place, level]]).tolist() for level in (a, b))
        at = f" at {table.title(by, rows[place].max())}" if by else ""
        positions(first, second, f"labels of {over!r}{at}", (sides[a], sides[b]))


def _test_rows(x: np.ndarray, y: np.ndarray, test: str, tail: str) -> dict[str, np.ndarray]:
    """Test each row of x (row, unit) against that of y. NaN is a missing value."""
    paired = test in _PAIRED
    scale = np.fmax.reduce(np.abs(np.hstack([x, y])), 1, initial=0)
    # Sorting moves what is missing to the end, so that rows of equal counts stack.
    samples = [tied_differences(x, y) if test in _RANKED else x - y] if paired else [x, y]
    samples = [np.sort(sample) for sample in samples]
    counts = np.column_stack([(~np.isnan(sample)).sum(1) for sample in samples])
    tied = np.zeros(len(x), bool)
    if test in _RANKED:
        pooled = np.column_stack([np.zeros(len(x)), np.abs(samples[0])]) if paired else np.hstack(samples)
        tied = (np.diff(np.sort(pooled)) == 0).any(1)
    difference, statistic, dof, p = np.full((4, len(x)), np.nan)
    note = np.full(len(x), "", object)
    # SciPy chooses between exact and approximate p values once per call, so a call gets rows of one kind.
    kind = 2 * (counts[:, 0] * (x.shape[1] + 1) + counts[:, -1]) + tied
    for rows in rows_by_group(pd.factorize(kind)[0]):
        sizes, has_ties = counts[rows[0]].tolist(), tied[rows[0]]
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
        if test not in _RANKED:
            statistic[rows[flat]], p[rows[flat]], note[rows[flat]] = np.nan, np.nan, NO_VARIANCE
            statistic[rows[same]], dof[rows[flat]] = 0, sum(sizes) - len(sizes)
        p[rows[same]], note[rows[same]] = 1, NO_DIFFERENCE
    columns = {"n_first": counts[:, 0], "n_second": counts[:, -1].copy(), "difference": difference}
    columns |= {"statistic": statistic} | ({} if test in _RANKED else {"dof": dof})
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
    elif test == "paired-t":  # SciPy's handling of the arguments would take longer than all the rest.
        dof = samples[0].shape[1] - 1
        t = samples[0].mean(1) / (samples[0].std(1) / np.sqrt(dof))
        lower = {"two-sided": -np.abs(t), "greater": -t, "less": t}[tail]
        return t, dof, stdtr(dof, lower) * (2 if tail == "two-sided" else 1)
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
