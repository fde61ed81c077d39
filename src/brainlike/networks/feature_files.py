"""Features that were extracted elsewhere, by any framework."""

import os
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from ..core.atomic import PathLike
from ..core.errors import InputError, check_choice, listing, suggestion
from ..core.image_files import Images
from ..core.labels import check_unique, natural_sorted
from ..core.name_lists import read_names
from ..core.tables import read_table
from ..rdm.files.read import read_variables
from ..rdm.files.rows import bare_name, positional_labels, stated_conditions, texts_in
from ..rdm.files.variables import Unreadable, is_numeric
from ..rdm.rdms import RDMs
from .feature_pca import pca_scores
from .gram_rdms import METRICS, block_distances
from .grouping import Grouping

_NAME_KEYS = ("images", "names", "file_names", "stimuli", "conditions")
_TABLES = (".csv", ".tsv", ".txt", ".xlsx")


def read_features(
    path: PathLike,
    *,
    names: PathLike | Sequence[str] | None = None,
    layers: Sequence[str] | None = None,
    images: Images | None = None,
) -> dict[str, xr.DataArray]:
    """By layer, an (image, unit) array, from a `.npy`, `.npz` or MATLAB file, or from a table.

    Rows are named by `names` (a list, or a file with one to a line), by the file itself, or by a
    `file_names.txt` beside it. Failing those they follow the names of `images`, which also selects rows.
    """
    file = Path(path).expanduser()
    arrays, own = _from_table(file) if file.suffix.lower() in _TABLES else _from_arrays(file)
    if names is None and not own and file.with_name("file_names.txt").is_file():
        names = file.with_name("file_names.txt")
    listed = own if names is None else read_names(names) if isinstance(names, str | os.PathLike) else names
    rows, notes = [bare_name(str(name)) for name in listed], []
    check_unique(rows, f"{file}: the images' names")
    stated = stated_conditions(images, None)
    if not rows:
        labels, note = positional_labels(len(next(iter(arrays.values()))), stated)
        rows, notes = list(labels), [f"{file.name} {note}."]
    if stated and (absent := [name for name in stated.names if name not in set(rows)]):
        raise InputError(f"{file}: has no row for the images {listing(absent)}.")
    features = {}
    for layer in _chosen(file, list(arrays), layers):
        values = arrays[layer]
        if len(values) != len(rows):
            raise InputError(
                f"{file}: {layer!r} has shape {values.shape}; it needs {len(rows)} rows, one per image."
            )
        if values.dtype.kind == "c" or not np.isfinite(values).all():
            raise InputError(f"{file}: {layer!r} holds NaN, infinity or complex numbers.")
        flat = values.reshape(len(rows), -1).astype(np.result_type(values, np.float32), copy=False)
        array = xr.DataArray(flat, {"image": rows}, ("image", "unit"), layer, {"notes": notes})
        features[layer] = array.sel(image=list(stated.names) if stated else natural_sorted(rows))
    return features


def _from_table(file: Path) -> tuple[dict[str, np.ndarray], Sequence[str]]:
    table = read_table(file)
    if len(table.columns) < 2:
        raise InputError(f"{file}: needs a column of image names, then one for each feature.")
    values = np.column_stack([table.numbers(column) for column in table.columns[1:]])
    return {file.stem: values}, table.text(table.columns[0])


def _from_arrays(file: Path) -> tuple[dict[str, np.ndarray], Sequence[str]]:
    try:
        variables = read_variables(file)
    except InputError as error:
        raise InputError(f"{file}: {error}") from error
    for key, variable in variables.items():
        if isinstance(variable, Unreadable) and variable.may_hold_rdms:
            raise InputError(f"{file}: {key!r} {variable.reason}.")
    keys = [key for key in variables if key.lower() in _NAME_KEYS and len(variables) > 1]
    keys = keys or [key for key, variable in variables.items() if len(texts_in(variable)) > 1]
    if len(keys) > 1:
        raise InputError(f"{file}: any of {listing(keys)} could name the rows; keep one.")
    arrays = {k: one for k, one in variables.items() if k not in keys and is_numeric(one) and one.ndim > 1}
    arrays = {key: one for key, one in arrays.items() if one.size > 1}
    if not arrays:
        raise InputError(f"{file}: holds no array with a row for each image.")
    listed: Any = variables[keys[0]] if keys else np.empty(0)
    return arrays, texts_in(listed) or [f"{number:g}" for number in listed.ravel()]


def _chosen(file: Path, known: list[str], patterns: Sequence[str] | None) -> list[str]:
    chosen = []
    for pattern in [patterns] if isinstance(patterns, str) else patterns or ["*"]:
        if not (found := [layer for layer in known if fnmatchcase(layer, pattern)]):
            raise InputError(f"{file}: has no layer {pattern!r}. {suggestion(pattern, known)}")
        chosen += found
    return list(dict.fromkeys(chosen))


def feature_rdms(
    features: Mapping[str, xr.DataArray],
    *,
    metric: str = "correlation",
    components: int | None = None,
    conditions: Mapping[Any, Any] | None = None,
) -> RDMs:
    """What `network_rdms` makes of a network, from its features by layer. Units are centred."""
    check_choice("metric", metric, METRICS)
    images = natural_sorted(next(iter(features.values()))["image"].values.tolist())
    grouping = None if conditions is None else Grouping.of(images, conditions)
    distances, notes = [], []
    for array in features.values():
        notes += array.attrs.get("notes", [])
        values = array.sel(image=images).transpose("image", ...).values
        if components:
            values = pca_scores(values, components)
        distances.append(block_distances([values], len(images), slice(None), metric, grouping))
    labels = grouping.conditions if grouping else images
    return RDMs.trusted(np.array(distances), labels, {"layer": np.array(list(features))}, metric, notes)
