"""Corrections for multiple comparisons. NaN is no test, and stays NaN."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from ..core.errors import InputError
from ..rdm.intake import as_numbers


def holm(p: ArrayLike) -> np.ndarray:
    """Holm's adjusted p values, with all of `p` as one family. They hold under any dependence."""
    values = np.asarray(p, float).ravel()
    order = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]
    adjusted = np.full(values.shape, np.nan)
    adjusted[order] = np.maximum.accumulate(values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1).reshape(np.shape(p))


def fdr(p: Any) -> Any:
    """Benjamini-Hochberg adjusted p values, with all of `p` as one family. NaN is no test, and stays NaN.

    A DataArray or a Series keeps its labels.
    """
    values = as_numbers(p, "p")
    tested = ~np.isnan(values)
    found = values[tested]
    order = found.argsort()[::-1]
    descending, n = found[order], len(found)
    if n and not 0 <= descending[-1] <= descending[0] <= 1:
        raise InputError(f"p values lie between 0 and 1; got {descending[-1]:g} to {descending[0]:g}.")
    found[order] = np.minimum.accumulate(descending * (n / np.arange(n, 0, -1)))
    adjusted = values.copy()
    adjusted[tested] = found
    if isinstance(p, xr.DataArray):
        return p.copy(data=adjusted)
    return pd.Series(adjusted, p.index, name=p.name) if isinstance(p, pd.Series) else adjusted
