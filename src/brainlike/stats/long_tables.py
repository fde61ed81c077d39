"""What the textbook tests share: values with their labels going in, and tidy tables coming out."""

from typing import TypeAlias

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


def long_table(data: Data, keys: list[str], over: str | None, value: str) -> tuple[pd.DataFrame, np.ndarray]:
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
            f"There are several values for {row_title(table[repeated])}. Average them first, or name what "
            f"tells them apart in `by` (other columns: {listing(rest)})."
        )
    return table, column_numbers(data[value])


def row_title(rows: pd.DataFrame) -> str:
    """Name the first row by its labels."""
    return ", ".join(f"{name} {column.iloc[0]}" for name, column in rows.items())


def places_of(table: pd.DataFrame, by: list[str]) -> tuple[np.ndarray, pd.DataFrame]:
    """Each row's combination of `by`, and those combinations in the order of first appearance."""
    place = (
        table.groupby(by, sort=False, observed=True).ngroup().to_numpy() if by else np.zeros(len(table), int)
    )
    return place, table[by].iloc[np.unique(place, return_index=True)[1]].reset_index(drop=True)


def result_table(where: pd.DataFrame, results: pd.DataFrame, over: str | None) -> pd.DataFrame:
    results["note"] = results.pop("note")
    results["covers"] = f"new {over!r} values only" if over else "new rows only"
    if taken := [name for name in where if name in results]:
        raise InputError(f"The column name {listing(taken)} is needed for the results; rename that column.")
    if len(untested := results["note"][results["p"].isna()]):
        warn(f"{len(untested)} of {len(results)} p values are NaN; see `note`. The first: {untested.iloc[0]}")
    return pd.concat([where, results], axis=1)
