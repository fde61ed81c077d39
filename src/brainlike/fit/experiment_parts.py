"""One participant's trials and one network's scores, checked against the stimulus table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ..core.columns import check_column
from ..core.errors import InputError, listing
from ..core.labels import as_labels, check_unique, positions
from ..rdm.intake import as_numbers
from ..rdm.patterns import as_patterns, without_gaps


@dataclass(frozen=True)
class LayerScores:
    """One network: each layer's scores (image, component), from the first layer to the last.

    Rows with labels are matched to the stimulus table; those of a plain array follow its order.
    Networks of one `family`, such as ResNet-10, differ in their `seed` only.
    """

    layers: Mapping[Any, Any]
    family: str
    depth: float
    seed: int | str = 0

    def __post_init__(self) -> None:
        if not isinstance(self.layers, Mapping) or not self.layers:
            raise InputError(f"The layers of {self.family!r} must map each layer's name to its scores.")
        if not isinstance(self.depth, Real) or not np.isfinite(self.depth):
            raise InputError(f"The depth of {self.family!r} must be a number; got {self.depth!r}.")


@dataclass(frozen=True)
class Recording:
    values: np.ndarray  # (trial, channel, time), finite
    times: np.ndarray
    image: np.ndarray  # each trial's row of the stimulus table
    state: np.ndarray  # each trial's state, as text
    state_order: tuple[str, ...]
    notes: list[str]


def column_levels(columns: Any, name: str, what: str) -> tuple[tuple[str, ...], np.ndarray]:
    """A column's levels, in categorical order or else as they appear, and each row's position among them."""
    check_column(columns, name, f"{what} has")
    column = columns[name]
    codes, entries = pd.factorize(np.asarray(column))
    if (codes < 0).any():
        raise InputError(f"{what} has empty entries in its column {name!r}.")
    found = as_labels(entries, name)
    levels = list(dict.fromkeys(found))
    if isinstance(getattr(column, "dtype", None), pd.CategoricalDtype):
        levels = [level for level in as_labels(column.dtype.categories, name) if level in levels]
    return tuple(levels), pd.Index(levels).get_indexer(list(found))[codes]


def read_recording(
    trials: Any, table: Any, times: Any, images: Sequence[str], image: str, state: str | None
) -> Recording:
    data = as_patterns(trials, "trials")
    if data.values.ndim != 3:
        raise InputError(f"Trials must be (trial, channel, time); got the axes {listing(data.coords)} too.")
    if len(data.sensor_types) > 1:
        raise InputError(f"The channels mix types with different units ({listing(data.sensor_types)}).")
    values, (n_trials, _, n_times) = data.values, data.values.shape
    if table is not None and len(table) != n_trials:
        raise InputError(f"There are {n_trials} trials, but their table has {len(table)} rows.")
    columns = data.columns if table is None else table
    if table is None and not columns:
        raise InputError("The trials do not say what was shown; give their rows in `tables`.")
    shown, code = column_levels(columns, image, "The trial table")
    row = pd.Index(images).get_indexer(shown)
    if (row < 0).any():
        raise InputError(f"The stimulus table lacks the images {listing(np.array(shown)[row < 0])}.")
    row = row[code]
    order, code = column_levels(columns, state, "The trial table") if state else (("all",), 0 * row)
    states = np.array(order)[code]
    if not (state and isinstance(getattr(columns[state], "dtype", None), pd.CategoricalDtype)):
        order = tuple(sorted(order, key=lambda name: name != "unmasked"))

    timed = "time" in trials.coords if isinstance(trials, xr.DataArray) else hasattr(trials, "times")
    if not timed and times is None and n_times > 1:
        raise InputError("The trials have no time labels; give each sample's time in seconds with `times`.")
    own = data.coords["time"] if timed else [0.0] if times is None else times
    own = np.atleast_1d(as_numbers(own, "times"))
    if own.shape != (n_times,) or not np.isfinite(own).all() or (np.diff(own) <= 0).any():
        raise InputError(f"The times must be {n_times} rising numbers, one for each sample.")

    notes: list[str] = []
    if not np.isfinite(values.sum()):
        kept, values, _ = without_gaps(values, None, notes)
        row, states = row[kept], states[kept]
    return Recording(np.ascontiguousarray(values), own, row, states, order, notes)


def stack_layers(
    network: LayerScores, images: Sequence[str], least: int
) -> list[tuple[list[int], np.ndarray]]:
    """The positions of each set of equally wide layers, with their scores (image, component, layer)."""
    by_width: dict[int, dict[int, np.ndarray]] = {}
    for position, (name, scores) in enumerate(network.layers.items()):
        values = _in_table_order(scores, images, f"layer {name!r}")
        if values.shape[1] < least:
            raise InputError(f"Layer {name!r} has {values.shape[1]} components; the metric needs {least}.")
        if not np.isfinite(values).all():
            raise InputError(f"The scores of layer {name!r} include NaN or infinity.")
        by_width.setdefault(values.shape[1], {})[position] = values
    return [(list(layers), np.stack(list(layers.values()), -1)) for layers in by_width.values()]


def _in_table_order(scores: Any, images: Sequence[str], what: str) -> np.ndarray:
    if np.ndim(scores) != 2:
        raise InputError(f"The scores of {what} must be (image, component); got shape {np.shape(scores)}.")
    rows = None
    if isinstance(scores, xr.DataArray):
        if scores.dims[0] in ("component", "unit") or scores.dims[1] == "image":
            scores = scores.T
        rows = scores[scores.dims[0]].values if scores.dims[0] in scores.coords else None
        scores = scores.values
    elif isinstance(scores, pd.DataFrame) and not isinstance(scores.index, pd.RangeIndex):
        rows = scores.index
    values = as_patterns(scores, f"The scores of {what}").values[..., 0]
    if rows is None:
        if len(values) != len(images):
            raise InputError(f"There are {len(images)} images, but {what} has {len(values)} rows.")
        return values
    if np.asarray(rows).tolist() == list(images):
        return values
    labels = as_labels(rows, "images")
    check_unique(labels, f"The images of {what}")
    return values[positions(labels, images, "images", (what, "the stimulus table"))]
