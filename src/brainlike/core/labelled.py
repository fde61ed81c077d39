"""Results as xarray objects, without the checks and alignment that cost more than a small analysis."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np
import xarray as xr
from xarray.indexes import PandasIndex


@lru_cache(maxsize=32)
def _axis(dim: str, dtype: np.dtype, labels: bytes) -> tuple[xr.Variable, PandasIndex]:
    array = np.frombuffer(labels, dtype)  # Read-only, as it must be for results to share it.
    index = PandasIndex(array, dim, dtype)
    return index.create_variables()[dim], index


def _axes(coords: Mapping[str, np.ndarray]) -> tuple[dict[Any, Any], dict[Any, Any]]:
    variables: dict[Any, Any] = {}
    indexes: dict[Any, Any] = {}
    for dim, labels in coords.items():
        if labels.dtype.hasobject:  # A cache would take 1, 1.0 and True for one label.
            own = xr.Coordinates({dim: labels})
            variable, indexes[dim] = own.variables[dim], own.xindexes[dim]
        else:
            variable, indexes[dim] = _axis(dim, labels.dtype, labels.tobytes())
        variables[dim] = variable.copy(deep=False)  # With attributes of its own.
    return variables, indexes


def labelled(
    values: np.ndarray, coords: Mapping[str, np.ndarray], name: str | None, attrs: Mapping[str, Any]
) -> xr.DataArray:
    """`values` has one axis for each of `coords`, in their order and of their lengths."""
    variables, indexes = _axes(coords)
    data = xr.Variable(tuple(coords), values, attrs, fastpath=True)
    return xr.DataArray(data, variables, name=name, indexes=indexes, fastpath=True)


def coordinates(coords: Mapping[str, np.ndarray]) -> xr.Coordinates:
    """The coordinates of a Dataset, with their indexes ready."""
    return xr.Coordinates(*_axes(coords))
