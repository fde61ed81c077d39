"""What the textbook tests share: values with their labels going in, and tidy tables coming out."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import xarray as xr

from ..core.columns import check_columns
from ..core.errors import InputError, listing, warn
from ..core.labels import check_unique
from ..rdm.attributes import column_numbers

Data: TypeAlias = pd.DataFrame | xr.DataArray

# Relative to the largest value: a smaller spread or difference is rounding.
NEGLIGIBLE = 1e-12
NO_DIFFERENCE = "The values do not differ at all."
NO_VARIANCE = "The effect has no variance to be tested against."


@dataclass(frozen=True)
class LongTable:
    """A table's values, and its label columns as numbers: pandas' own grouping costs more than the tests."""

    columns: dict[str, pd.Series]
    codes: dict[str, np.ndarray]
    """Each row's label, numbered in the order of first appearance."""
    values: np.ndarray

    def groups(self, names: Iterable[str]) -> np.ndarray:
        """Each row's combination of these columns, numbered in the order of first appearance."""
        return _combined([self.codes[name] for name in names], len(self.values))

    def title(self, names: Iterable[str], row: Any) -> str:
        return _title({name: self.columns[name] for name in names}, row)


def long_table(data: Data, keys: list[str], over: str | None, value: str) -> LongTable:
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
    columns = {name: data[name] for name in keys}
    codes = {name: pd.factorize(column.array)[0] for name, column in columns.items()}
    if not len(data) or any(own.min() < 0 for own in codes.values()):
        raise InputError(f"The table needs rows, each with a label in {listing(keys)}; some are missing.")
    if over and len(repeated := np.flatnonzero(_combined(codes.values(), len(data)) != np.arange(len(data)))):
        rest = [name for name in data.columns if name not in (*keys, value)]
        raise InputError(
            f"There are several values for {_title(columns, repeated[0])}. Average them first, or name what "
            f"tells them apart in `by` (other columns: {listing(rest)})."
        )
    return LongTable(columns, codes, column_numbers(data[value]))


def _combined(codes: Iterable[np.ndarray], n_rows: int) -> np.ndarray:
    combined = np.zeros(n_rows, np.intp)
    for own in codes:
        combined = pd.factorize(combined * n_rows + own)[0] if combined.any() else own
    return combined


def _title(columns: dict[str, pd.Series], row: int) -> str:
    return ", ".join(f"{name} {column.iloc[row]}" for name, column in columns.items())


def first_rows(groups: np.ndarray) -> np.ndarray:
    """Where each group, numbered in the order of first appearance, first appears."""
    return np.maximum.accumulate(groups).searchsorted(np.arange(groups.max() + 1))


def rows_by_group(groups: np.ndarray) -> list[np.ndarray]:
    return np.split(groups.argsort(kind="stable"), np.bincount(groups).cumsum()[:-1])


def result_table(
    table: LongTable, by: list[str], rows: np.ndarray, results: dict[str, Any], over: str | None
) -> pd.DataFrame:
    """The results, after the labels that these rows of the table have in `by`."""
    results["note"] = results.pop("note")
    results["covers"] = f"new {over!r} values only" if over else "new rows only"
    if taken := [name for name in by if name in results]:
        raise InputError(f"The column name {listing(taken)} is needed for the results; rename that column.")
    if len(untested := results["note"][np.isnan(results["p"])]):
        warn(f"{len(untested)} of {len(rows)} p values are NaN; see `note`. The first: {untested[0]}")
    where = {name: table.columns[name].take(rows).reset_index(drop=True) for name in by}
    return pd.DataFrame(where | results, copy=False)
