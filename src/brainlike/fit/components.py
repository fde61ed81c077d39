"""One RDM per feature, so that a layer's features can be reweighted."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ..core.errors import InputError
from ..core.labels import as_labels, check_unique, encode, positions
from ..rdm.intake import as_numbers, axis_labels
from ..rdm.pairs import pair_indices
from ..rdm.rdms import RDMs


def component_rdms(features: Any, conditions: Iterable[Any] | None = None) -> RDMs:
    """The squared differences in each column of features (condition, component), along `component`.

    They add up to the squared Euclidean distance. A DataFrame or DataArray, such as a layer
    from `network_features`, brings its own labels. Conditions come out in natural order.
    """
    values = as_numbers(features, "features")
    if values.ndim != 2 or len(values) < 2 or np.isinf(values).any():
        raise InputError(
            f"features must be finite, (condition, component), with 2 or more rows; got {values.shape}."
        )
    components = None
    if isinstance(features, pd.DataFrame) and not isinstance(features.index, pd.RangeIndex):
        features = xr.DataArray(values, {"condition": features.index.to_numpy()}, ("condition", "component"))
    if isinstance(features, xr.DataArray):
        if features.dims[0] in ("component", "unit"):
            features, values = features.T, values.T
        rows, components = (features[dim].values if dim in features.coords else None for dim in features.dims)
        if rows is not None:
            if conditions is not None:
                positions(
                    as_labels(rows, "rows"),
                    as_labels(conditions, "conditions"),
                    "conditions",
                    ("the features", "`conditions`"),
                )
            conditions = rows
    if conditions is None:
        raise InputError("The features have no labels; give each row's condition with `conditions`.")
    labels = as_labels(conditions, "conditions")
    if len(labels) != len(values):
        raise InputError(f"The features have {len(values)} rows, but there are {len(labels)} conditions.")
    check_unique(labels, "Conditions")
    ordered, position = encode(labels)
    columns = np.ascontiguousarray(values[np.argsort(position)].T)
    first, second = pair_indices(len(labels))
    differences = columns.take(first, 1)
    differences -= columns.take(second, 1)
    coords = {"component": axis_labels("component", components, len(columns))}
    return RDMs.trusted(np.square(differences, out=differences), ordered, coords, "squared difference")
