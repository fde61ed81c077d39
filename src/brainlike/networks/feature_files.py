"""Features that were extracted elsewhere, by any framework."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from ..core.atomic import PathLike
from ..core.errors import InputError, check_choice, listing, suggestion
from ..core.image_files import Images, bare_name
from ..core.labels import as_label, as_labels, check_unique, natural_sorted, positions
from ..core.name_lists import read_names
from ..core.paths import on_disk
from ..core.table_cells import WORKBOOKS
from ..core.table_matching import match_names
from ..rdm.files.rows import Stated, positional_labels, stated_conditions
from ..rdm.metrics import PLAIN_METRICS
from ..rdm.rdms import RDMs
from .feature_layouts import from_arrays, from_table
from .feature_pca import pca_scores
from .gram_rdms import block_distances
from .grouping import Grouping

_TABLES = (".csv", ".tsv", ".txt", *WORKBOOKS)


def read_features(
    path: PathLike,
    *,
    names: PathLike | Sequence[str] | None = None,
    layers: Sequence[str] | None = None,
    images: Images | None = None,
) -> dict[str, xr.DataArray]:
    """By layer, an (image, unit) array, from a NumPy, MATLAB, HDF5 or safetensors file, or from a table.

    Rows are named by `names` (a list, or a file of them), by the file itself, or by a `file_names.txt`
    beside it. Failing those they follow the names of `images`, which also selects rows.
    """
    file, stated = on_disk(path), stated_conditions(images, None)
    given = read_names(names) if isinstance(names, str | os.PathLike) else names
    given = None if given is None else as_labels(given, "names")
    beside = file.with_name("file_names.txt")
    listed = given or (read_names(beside) if beside.is_file() else [])
    known = [*map(bare_name, listed)] or (stated.names if stated else ())
    arrays, own = from_table(file) if file.suffix.lower() in _TABLES else from_arrays(file, known)
    if given and own and [*map(bare_name, own)] != known and set(map(bare_name, own)) & set(known):
        raise InputError(f"{file}: names its own rows, and `names` lists them otherwise; leave `names` out.")
    listed, notes = given or own or listed, []
    if not listed:
        listed, note = positional_labels(len(next(iter(arrays.values()))), stated)
        notes = [f"{file.name} {note}."]
    labels, rows = _rows(file, listed, stated)
    features = {}
    for layer in _chosen(file, list(arrays), layers):
        values = arrays[layer]
        if len(values) != len(listed):
            hint = " Transpose it." if values.shape[-1] == len(listed) else ""
            raise InputError(
                f"{file}: {layer!r} is {values.shape}; it needs {len(listed)} rows, one per image.{hint}"
            )
        flat = values.reshape(len(listed), -1)[rows]
        if flat.dtype.kind == "c" or not np.isfinite(flat).all():
            raise InputError(f"{file}: {layer!r} holds NaN, infinity or complex numbers.")
        flat = flat.astype(np.result_type(flat, np.float32), copy=False)
        features[layer] = xr.DataArray(flat, {"image": labels}, ("image", "unit"), layer, {"notes": notes})
    return features


def _rows(file: Path, listed: Sequence[str], stated: Stated | None) -> tuple[list[str], np.ndarray]:
    """The images' labels in the order of the result, and each one's row. They match as in tables."""
    bare = [bare_name(name) for name in listed]
    check_unique(listed if stated else bare, f"{file}: the images' names")
    if not stated:
        labels = natural_sorted(bare)
        return labels, positions(bare, labels, "images", ("", ""))
    folded = Counter(name.casefold() for name in bare)
    if absent := [name for name in stated.names if bare_name(name).casefold() not in folded]:
        raise InputError(f"{file}: has no row for the images {listing(absent)}.")
    files = stated.files or {}
    wanted = [as_label(files[name]) if folded[name.casefold()] > 1 else name for name in stated.names]
    rows = match_names(wanted, listed, lambda _: str(file))
    check_unique([listed[row] for row in rows], f"{file}: the rows that the images match")
    return list(stated.names), rows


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
    check_choice("metric", metric, PLAIN_METRICS)
    if not isinstance(features, Mapping) or not features:
        raise InputError("features must map at least one layer's name to its (image, unit) array.")
    own = {layer: _image_labels(layer, array) for layer, array in features.items()}
    first = next(iter(own))
    images = natural_sorted(own[first])
    grouping = None if conditions is None else Grouping.of(images, conditions)
    distances, notes = [], []
    for layer, array in features.items():
        notes += array.attrs.get("notes", [])
        rows = positions(own[layer], images, "images", (f"layer {layer!r}", f"layer {first!r}"))
        values = array.transpose("image", ...).values[rows].reshape(len(images), -1)
        if values.dtype.kind not in "biuf" or not values.size or not np.isfinite(values).all():
            raise InputError(f"Layer {layer!r} must hold finite real numbers, with no NaN.")
        if components is not None:
            values = pca_scores(values, components)
        distances.append(block_distances([values], len(images), slice(None), metric, grouping))
    labels = grouping.conditions if grouping else images
    return RDMs.trusted(np.array(distances), labels, {"layer": np.array(list(features))}, metric, notes)


def _image_labels(layer: str, array: xr.DataArray) -> tuple[str, ...]:
    if not isinstance(array, xr.DataArray) or "image" not in array.indexes:
        raise InputError(f"Layer {layer!r} must be a DataArray whose axis 'image' holds the images' names.")
    labels = as_labels(array["image"].values, "images")
    check_unique(labels, f"The images of layer {layer!r}")
    return labels
