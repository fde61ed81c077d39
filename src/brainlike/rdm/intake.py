"""Checking the values and labels that users hand in."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ..core.errors import InputError
from ..core.labels import as_label, as_labels, check_unique, positions
from .pairs import pair_count, pair_indices, triangles

# Relative to the largest cell: what float32 arithmetic or six printed digits leave behind.
_ROUNDING = 1e-5


def as_numbers(values: Any, what: str) -> np.ndarray:
    """A float64 view or copy, with masked entries as NaN."""
    try:
        if np.iscomplexobj(values):
            raise TypeError("they are complex")
        if np.ma.isMaskedArray(values):
            return np.ma.filled(values.astype(np.float64), np.nan)
        return np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{what} must be an array of real numbers ({error}).") from error


def by_label(values: Any, conditions: tuple[str, ...], dims: Mapping[str, Any]) -> tuple[Any, dict[str, Any]]:
    """RDM values that carry labels of their own, put in the stated order, and each leading axis's labels."""
    ticks = dict(dims)
    if isinstance(values, pd.DataFrame):
        coords = {
            f"axis {i}": axis.to_numpy()
            for i, axis in enumerate(values.axes)
            if not isinstance(axis, pd.RangeIndex)
        }
        values = xr.DataArray(values.to_numpy(), coords, ("axis 0", "axis 1"))
    if not isinstance(values, xr.DataArray):
        return values, ticks
    if set(dims) <= set(values.dims):
        values = values.transpose(*dims, ...)
    square = values.ndim == len(dims) + 2
    array = values.values
    for axis, name in enumerate([*dims, *["conditions"] * (2 * square)][: values.ndim]):
        if values.dims[axis] not in values.coords:
            continue
        own, stated = values[values.dims[axis]].values, conditions if axis >= len(dims) else dims[name]
        if stated is None:
            ticks[name] = own
        else:
            sides = "the values' own labels", "those stated"
            array = array.take(
                positions(as_labels(own, name), as_labels(stated, name), f"labels of {name!r}", sides), axis
            )
    return array, ticks


def positions_of(known: np.ndarray, wanted: Any) -> np.ndarray:
    """Where a label, a list of labels, a slice of them (ends included) or a mask lies along an axis."""
    numeric = known.dtype.kind in "iuf"
    text = {label: index for index, label in enumerate(as_labels(known, "labels"))}

    @cache
    def slack() -> float:
        """3 x 0.1 s is the sample at 0.3 s."""
        return 1e-6 * np.diff(np.sort(known)).min() if len(known) > 1 else 1e-12

    def find(label: Any) -> int:
        if (name := as_label(label)) in text or not numeric:
            return text[name]
        return int(np.flatnonzero(np.abs(known - label) <= slack()).item())

    if isinstance(wanted, slice):
        start, stop = wanted.start, wanted.stop
        if numeric:
            low, high = -np.inf if start is None else start, np.inf if stop is None else stop
            return np.flatnonzero((known >= low - slack()) & (known <= high + slack()))[:: wanted.step]
        ends = None if start is None else find(start), None if stop is None else find(stop) + 1
        return np.arange(len(known))[slice(*ends, wanted.step)]
    labels = np.asarray(wanted)
    if labels.dtype == bool and labels.shape == known.shape:
        return np.flatnonzero(labels)
    return np.array([find(label) for label in labels.ravel().tolist()], np.intp).reshape(labels.shape)


def axis_labels(name: str, labels: Any, size: int) -> np.ndarray:
    if size == 0:
        raise InputError(f"Axis {name!r} is empty.")
    if labels is None:
        return np.arange(size)
    array = np.array(labels if hasattr(labels, "ndim") or isinstance(labels, str) else list(labels))
    if array.shape != (size,):
        raise InputError(f"Axis {name!r} has length {size}, but {array.size} labels.")
    if array.dtype.kind not in "iuf":
        array = np.array(as_labels(array, name))
    elif not array.dtype.isnative:
        array = array.astype(array.dtype.newbyteorder())
    check_unique(array.tolist(), f"The labels of axis {name!r}")
    return array


def condense(
    values: np.ndarray, conditions: tuple[str, ...], dims: tuple[str, ...], copy: bool
) -> np.ndarray:
    n = len(conditions)
    cells = values.shape[len(dims) :]
    if cells == (pair_count(n),):
        condensed = values.copy() if copy else values
    elif cells == (n, n):
        condensed = _upper_triangle(values, conditions)
    else:
        raise InputError(
            f"RDM values of shape {values.shape} do not fit {n} conditions and the leading axes {dims}: "
            f"after the axes named in dims, the shape must be ({n}, {n}) or ({pair_count(n)},)."
        )
    if np.count_nonzero(np.isinf(condensed)):
        raise InputError("RDM values include infinity; mark a missing cell with NaN.")
    return condensed


def _upper_triangle(square: np.ndarray, conditions: tuple[str, ...]) -> np.ndarray:
    upper, lower = triangles(square)
    if not np.count_nonzero(square.diagonal(0, -2, -1)) and not np.count_nonzero(upper != lower):
        return upper
    slack = _ROUNDING * np.fmax.reduce(np.abs(upper), axis=-1, keepdims=True)
    with np.errstate(invalid="ignore"):
        unequal = (np.abs(upper - lower) > slack) | (np.isnan(upper) != np.isnan(lower))
    if unequal.any():
        where = tuple(np.argwhere(unequal)[0])
        a, b = (conditions[side[where[-1]]] for side in pair_indices(len(conditions)))
        raise InputError(
            f"The matrix is not symmetric: ({a}, {b}) is {upper[where]:.6g} "
            f"but ({b}, {a}) is {lower[where]:.6g}."
        )
    # A diagonal that tops its matrix would turn the sign of every score.
    diagonal = np.fmin.reduce(np.diagonal(square, axis1=-2, axis2=-1), axis=-1, keepdims=True)
    largest = np.fmax.reduce(upper, axis=-1, keepdims=True)
    smallest = np.fmin.reduce(upper, axis=-1, keepdims=True)
    if ((diagonal > slack) & (diagonal > (largest + smallest) / 2 + slack)).any():
        raise InputError(
            "The matrix has large values on its diagonal, so it seems to hold similarities; "
            "give dissimilarities, such as 1 - r."
        )
    return upper
