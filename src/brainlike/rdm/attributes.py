"""Model RDMs from what is known about the conditions."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..core.columns import as_names, check_columns
from ..core.errors import InputError
from ..core.labels import as_labels, check_unique, encode
from .intake import as_numbers
from .pairs import pair_count, pair_indices, to_square
from .rdms import RDMs


def attribute_rdms(
    table: pd.DataFrame,
    condition: str = "condition",
    columns: str | Sequence[str] | None = None,
    *,
    categories: str | Sequence[str] = (),
) -> RDMs:
    """One RDM per column of a table with one row per condition, along a `model` axis.

    `condition` names the column, or the index, that holds the labels; `columns` defaults to all the
    others. Numbers give their absolute distance. Anything else, and the numeric codes named in
    `categories`, gives 0 for the same value and 1 for a different one. A missing attribute leaves
    its condition's cells missing.
    """
    if not isinstance(table, pd.DataFrame):
        raise InputError(f"table must be a pandas DataFrame; got {type(table).__name__}.")
    if condition not in table.columns and condition in table.index.names:
        table = table.reset_index(condition)
    names = [name for name in table.columns if name != condition] if columns is None else as_names(columns)
    codes = as_names(categories)
    check_columns(table, [condition, *names, *codes])
    if not names:
        raise InputError(f"There are no attributes: the table needs a column other than {condition!r}.")
    labels = as_labels(table[condition], "conditions")
    check_unique(labels, "Conditions")
    if len(labels) < 2:
        raise InputError(f"An RDM needs at least 2 conditions; got {len(labels)}.")
    conditions, places = encode(labels)
    order, values, notes = np.argsort(places), np.empty((len(names), pair_count(len(conditions)))), []
    for name, row in zip(names, values, strict=True):
        column = table[name]
        column = column.infer_objects() if column.dtype == object else column
        if name in codes or column.dtype.kind not in "iuf":
            kinds, levels = pd.factorize(column.array)
            between = 1 - np.eye(len(levels))
            notes.append(f"{name!r} is read as {len(levels)} categories: same or different.")
        else:
            kinds, levels = pd.factorize(column_numbers(column))
            between = _distances_between(levels)
            notes.append(f"{name!r} is read as numbers: their absolute distance.")
        _look_up(between, kinds[order], row)
    return RDMs.owning(values, conditions, {"model": names}, None, notes)


def _distances_between(numbers: np.ndarray) -> np.ndarray:
    if len(numbers) < 2:
        return np.zeros((len(numbers), len(numbers)))
    first, second = pair_indices(len(numbers))
    return to_square(np.abs(tied_differences(numbers[first], numbers[second])), len(numbers))


def _look_up(between: np.ndarray, kinds: np.ndarray, out: np.ndarray) -> None:
    """Fill `out` (pair,) from the distances between the conditions' kinds. Kind -1 is missing."""
    padded = np.full((len(between) + 1, len(between) + 1), np.nan)
    padded[:-1, :-1] = between
    to_each = list(padded.take(kinds, 1))
    np.concatenate([to_each[kind][i + 1 :] for i, kind in enumerate(kinds.tolist())], out=out)


def column_numbers(column: pd.Series) -> np.ndarray:
    """Finite float64 values, with NaN where one is missing."""
    if str(column.dtype).lower() in ("float16", "float32"):
        column = column.astype(str)  # Widened as bits, 0.1 would become 0.10000000149 and split ties.
    cells = (
        column.to_numpy(copy=True) if column.dtype == np.float64 else column.to_numpy(object, na_value=np.nan)
    )
    numbers = as_numbers(cells, f"Column {column.name!r}")
    if np.isinf(numbers).any():
        raise InputError(f"Column {column.name!r} includes infinity; mark a missing value with NaN.")
    return numbers


def tied_differences(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """first - second, where sizes along the last axis that only rounding tells apart are made equal.

    In binary, 0.3 - 0.2 is less than 0.2 - 0.1, and ranks would take that for real.
    """
    differences = first - second
    slack = 4 * np.finfo(np.float64).eps * np.maximum(np.abs(first), np.abs(second))
    differences[np.abs(differences) <= slack] = 0
    slack[differences == 0] = 0
    gaps = np.diff(np.sort(np.abs(differences)))
    if not ((gaps > 0) & (gaps <= 2 * np.fmax.reduce(slack, -1, keepdims=True, initial=0))).any():
        return differences  # Sorting the values alone is several times quicker than finding their order.
    order = np.argsort(np.abs(differences))
    sizes, slack = (np.take_along_axis(array, order, -1) for array in (np.abs(differences), slack))
    repeats = np.zeros(sizes.shape, bool)
    repeats[..., 1:] = np.diff(sizes) <= slack[..., 1:] + slack[..., :-1]
    merged = np.empty(sizes.shape)
    np.put_along_axis(merged, order, np.maximum.accumulate(np.where(repeats, 0, sizes), -1), -1)
    return np.copysign(merged, differences)
