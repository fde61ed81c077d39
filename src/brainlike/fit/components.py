"""One RDM per feature, so that a layer's features can be reweighted."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ..core.errors import InputError
from ..core.labels import as_labels, check_unique, encode, positions
from ..rdm.intake import as_numbers, axis_labels
from ..rdm.metrics import plain_distances
from ..rdm.pairs import pair_count, pair_indices
from ..rdm.rdms import RDMs
from ..rdm.stacking import stack

# Features that vary by less than this share of their size differ by float32's rounding alone.
_ROUNDING = 1e-6


def component_rdms(features: Any, conditions: Iterable[Any] | None = None) -> RDMs:
    """The squared differences in each column of features (condition, component), along `component`.

    They add up to the squared Euclidean distance. A DataFrame or DataArray, such as a layer
    from `network_features`, brings its own labels. Conditions come out in natural order.
    """
    values, ordered, components = feature_rows(features, conditions)
    columns = np.ascontiguousarray(values.T)
    first, second = pair_indices(len(ordered))
    differences = columns.take(first, 1)
    differences -= columns.take(second, 1)
    coords = {"component": axis_labels("component", components, len(columns))}
    return RDMs.trusted(np.square(differences, out=differences), ordered, coords, "squared difference")


def unweighted_rdms(features: Mapping[str, Any]) -> RDMs:
    """Each layer's squared Euclidean distances per column, along `layer`; zeros for a blind layer.

    `features` maps layers to labelled (condition, component or unit) arrays.
    """
    rdms = {}
    for layer, (values, conditions) in layer_rows(features).items():
        distances = np.zeros((1, pair_count(len(conditions))))
        if not is_blind(values):
            plain_distances(values[None].copy(), "sqeuclidean", distances)
        rdms[layer] = RDMs.trusted(distances[0], conditions, {}, "sqeuclidean")
    return stack(rdms, "layer")


def is_blind(values: np.ndarray) -> bool:
    """Whether features (condition, column) are the same for all conditions."""
    return bool(np.ptp(values, axis=0).max() <= _ROUNDING * np.abs(values).max())


def layer_rows(features: Mapping[str, Any]) -> dict[str, tuple[np.ndarray, tuple[str, ...]]]:
    """Each layer's values (condition, column) and conditions, in natural order."""
    if not isinstance(features, Mapping) or not features:
        raise InputError("features must map at least one layer's name to its (condition, component) array.")
    layers = {}
    for layer, one in features.items():
        if not isinstance(one, pd.DataFrame | xr.DataArray):
            raise InputError(f"Layer {layer!r} needs labelled rows: give a DataArray or a DataFrame.")
        values, conditions, _ = feature_rows(one, None)
        if not values.size or np.isnan(values).any():
            raise InputError(f"Layer {layer!r} has missing features (NaN), or none at all.")
        layers[layer] = values, conditions
    return layers


def feature_rows(
    features: Any, conditions: Iterable[Any] | None
) -> tuple[np.ndarray, tuple[str, ...], np.ndarray | None]:
    """The values (condition, column) in natural order, those conditions, and any labels of the columns."""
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
                own, stated = as_labels(rows, "rows"), as_labels(conditions, "conditions")
                positions(own, stated, "conditions", ("the features", "`conditions`"))
            conditions = rows
    if conditions is None:
        raise InputError("The features have no labels; give each row's condition with `conditions`.")
    labels = as_labels(conditions, "conditions")
    if len(labels) != len(values):
        raise InputError(f"The features have {len(values)} rows, but there are {len(labels)} conditions.")
    check_unique(labels, "Conditions")
    ordered, position = encode(labels)
    return values[np.argsort(position)], ordered, components
