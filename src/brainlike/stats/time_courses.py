"""What the analyses over time share: checked, labelled curves, and the form of their results."""

from collections.abc import Collection
from typing import Any

import numpy as np
import xarray as xr

from ..core.errors import InputError, listing, warn
from ..core.labelled import labelled
from ..core.labels import check_unique, positions
from ..rdm.intake import as_numbers
from .bootstrap import COVERS

# Relative to the largest score: a smaller difference is rounding, which a t value would magnify.
_NEGLIGIBLE = 1e-12
Labels = dict[Any, np.ndarray]


class TimeResult:
    """`data` holds everything, as an xarray Dataset."""

    covers = COVERS["subject"]
    """What the result generalises over."""

    def __init__(self, data: xr.Dataset) -> None:
        self.data = data
        data.attrs["covers"] = self.covers


def effects(
    scores: xr.DataArray, other: xr.DataArray | None, chance: float, reserved: Collection[str]
) -> xr.DataArray:
    """Scores less `other`, or else less chance: (subject, *further axes, time).

    Times ascend, and participants are sorted, so that random draws belong to labels. `reserved`
    holds the names that the result needs for itself.
    """
    own, coords = _checked(scores, "scores")
    if not np.isfinite(chance) or (other is not None and chance != 0):
        raise InputError(f"chance is a finite number, and only for scores without `other`; got {chance!r}.")
    if other is None and chance == 0 and str(scores.attrs.get("method")).endswith("cosine"):
        warn("A cosine is above zero by chance unless the brain's distances are cross-validated.")
    baseline = None
    if other is not None:
        baseline, labels = _checked(other, "other")
        baseline = _aligned(baseline, labels, own, coords)
        coords |= {dim: ticks for dim, ticks in labels.items() if dim not in coords}
    if taken := [dim for dim in coords if dim in reserved]:
        raise InputError(f"The axis name {listing(taken)} is needed for the results; rename that axis.")
    dims = ["subject", *(dim for dim in coords if dim not in ("subject", "time")), "time"]
    values = own.set_dims(dims).values
    difference = values - (chance if baseline is None else baseline.set_dims(dims).values)
    difference[np.abs(difference) <= _NEGLIGIBLE * np.abs(values).max((0, -1), keepdims=True)] = 0
    for axis in (0, -1):
        order = coords[dims[axis]].argsort()
        difference, coords[dims[axis]] = difference.take(order, axis), coords[dims[axis]][order]
    return labelled(difference, {dim: coords[dim] for dim in dims}, None, scores.attrs)


def _checked(scores: xr.DataArray, name: str) -> tuple[xr.Variable, Labels]:
    if not isinstance(scores, xr.DataArray):
        raise InputError(f"{name} must be a DataArray, as `compare` returns; got {type(scores).__name__}.")
    if not {"subject", "time"} <= set(scores.dims) or not scores.size:
        raise InputError(
            f"{name} needs a 'subject' and a 'time' axis, and no empty one; got {dict(scores.sizes)}."
        )
    if scores.attrs.get("shared_weights"):
        raise InputError(
            f"The participants in {name} trained each other's weights or chose each other's layer, so their "
            "scores are not independent and this analysis would be too confident. Use each participant's own "
            "weights, single layers' scores, or `permutation_test`."
        )
    known = scores.coords.variables  # `scores[dim]` would build a DataArray around each.
    coords = {dim: known[dim].values if dim in known else np.arange(n) for dim, n in scores.sizes.items()}
    if coords["time"].dtype.kind not in "iuf" or not np.isfinite(coords["time"]).all():
        raise InputError(f"The times of {name} must be finite numbers; got {listing(coords['time'])}.")
    for dim, labels in coords.items():
        check_unique(labels.tolist(), f"The labels of axis {dim!r}")
    values = as_numbers(scores.values, name)
    if not np.isfinite(values).all():
        gaps = np.argwhere(~np.isfinite(values))
        place = ", ".join(f"{dim} {coords[dim][i]}" for dim, i in zip(coords, gaps[0], strict=True))
        raise InputError(
            f"{name} has {len(gaps)} missing or infinite values, the first at {place}. Leave out those "
            "participants or times, as with .dropna('subject') or .dropna('time')."
        )
    return xr.Variable(scores.dims, values, scores.attrs, fastpath=True), coords


def _aligned(other: xr.Variable, labels: Labels, scores: xr.Variable, wanted: Labels) -> xr.Variable:
    methods = {side.attrs["method"] for side in (scores, other) if "method" in side.attrs}
    if len(methods) > 1:
        raise InputError(f"scores and other come from different methods: {listing(sorted(methods))}.")
    for dim in other.dims:
        if dim in scores.dims:
            sides = labels[dim].tolist(), wanted[dim].tolist()
            other = other.isel({dim: positions(*sides, f"labels of axis {dim!r}", ("other", "scores"))})
    return other
