"""Results as xarray objects, without the checks and alignment that cost more than a small analysis."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr
from xarray.indexes import PandasIndex


def _axes(coords: Mapping[str, np.ndarray]) -> tuple[dict[Any, Any], dict[Any, Any]]:
    indexes = {dim: PandasIndex(labels.copy(), dim, labels.dtype) for dim, labels in coords.items()}
    return {dim: index.create_variables()[dim] for dim, index in indexes.items()}, indexes


def labelled(
    values: np.ndarray, coords: Mapping[str, np.ndarray], name: str, attrs: Mapping[str, Any]
) -> xr.DataArray:
    """`values` has one axis for each of `coords`, in their order and of their lengths."""
    variables, indexes = _axes(coords)
    data = xr.Variable(tuple(coords), values, attrs, fastpath=True)
    return xr.DataArray(data, variables, name=name, indexes=indexes, fastpath=True)


def coordinates(coords: Mapping[str, np.ndarray]) -> xr.Coordinates:
    """The coordinates of a Dataset, with their indexes ready."""
    return xr.Coordinates(*_axes(coords))
