"""rsatoolbox's RDMs: a flat list with descriptors, in a file or in memory."""

import json
from collections.abc import Mapping
from math import prod
from typing import Any

import numpy as np

from ...core.errors import InputError, listing
from ...core.labels import as_labels
from ..pairs import condition_count
from ..rdms import RDMs
from .descriptors import crossed
from .rows import Stated, image_labels, positional_labels
from .variables import Described

_MEASURES = {"sqeuclidean": "squared euclidean", "mahalanobis": "squared mahalanobis"}
_METRICS = {measure: metric for metric, measure in _MEASURES.items()}
_LABEL_WORDS = ("cond", "stim", "image", "name", "label")
FIELDS = ("dissimilarities", "dissimilarity_measure", "descriptors", "rdm_descriptors", "pattern_descriptors")


def as_fields(rdms: RDMs) -> dict[str, Any]:
    """The arguments of rsatoolbox's `RDMs`, which are also the members of its files."""
    if "index" in rdms.dims:
        raise InputError("rsatoolbox keeps the name 'index' for itself; rename that axis.")
    values = rdms.values.reshape(-1, rdms.values.shape[-1])
    grids = np.meshgrid(*rdms.coords.values(), indexing="ij")
    return {
        "dissimilarities": values,
        "dissimilarity_measure": _MEASURES.get(rdms.metric or "", rdms.metric),
        "descriptors": {"brainlike": json.dumps({"dims": rdms.dims, "notes": rdms.notes})},
        "rdm_descriptors": {dim: grid.ravel() for dim, grid in zip(rdms.dims, grids, strict=True)}
        | {"index": np.arange(len(values))},
        "pattern_descriptors": {"conds": np.array(rdms.conditions), "index": np.arange(len(rdms.conditions))},
    }


def to_object(rdms: RDMs) -> Any:
    try:
        from rsatoolbox.rdm import RDMs as ToolboxRDMs
    except ImportError as error:
        raise InputError("to_rsatoolbox needs the extra 'rsatoolbox': pip install rsatoolbox") from error

    fields = as_fields(rdms)
    return ToolboxRDMs(**fields | {"dissimilarities": fields["dissimilarities"].copy()})


def described(fields: Mapping[str, Any]) -> Described:
    values = np.atleast_2d(fields["dissimilarities"])
    n_conditions = condition_count(values.shape[-1])
    if values.ndim != 2 or not n_conditions or not values.size:
        raise InputError(f"Its dissimilarities have shape {values.shape}, not (RDMs, pairs of conditions).")
    measure = fields.get("dissimilarity_measure")
    own = json.loads((fields.get("descriptors") or {}).get("brainlike", "{}"))
    return Described(
        values,
        _per_entry(fields.get("rdm_descriptors") or {}, len(values)),
        _per_entry(fields["pattern_descriptors"], n_conditions),
        _METRICS.get(measure, measure) if isinstance(measure, str) else None,
        own.get("dims"),
        own.get("notes", []),
    )


def _per_entry(descriptors: Mapping[str, Any], count: int) -> dict[str, np.ndarray]:
    """The descriptors that give each entry a label. Others, such as noise matrices, name nothing."""
    found = {}
    for name, entries in descriptors.items():
        if type(entries) is np.ndarray and entries.shape == (count,) and entries.dtype.kind in "iU":
            found[name] = entries if entries.dtype.kind == "i" else np.array(as_labels(entries, name))
            continue
        entries = [entries] if isinstance(entries, str) or not np.iterable(entries) else list(entries)
        if len(entries) == count and all(entry is not None and np.size(entry) == 1 for entry in entries):
            labels = np.array([np.asarray(entry).item() for entry in entries])
            if labels.dtype.kind not in "iuf":
                found[name] = np.array(as_labels(labels, name))
            elif np.isfinite(labels).all():
                found[name] = labels
    return found


def interpret(entries: Described, stated: Stated | None, source: str) -> RDMs:
    """`source` names the file or object in notes. The result may keep the entries' values."""
    labels, notes = _conditions(entries, stated)
    descriptors = {name: one for name, one in entries.per_rdm.items() if name != "index"}
    places, coords, gaps = crossed(descriptors, len(entries.values), entries.values.shape[1], entries.dims)
    shape = [len(own) for own in coords.values()]
    values = entries.values
    if values.dtype != np.float64 or not np.array_equal(places, np.arange(prod(shape))):
        values = np.full((prod(shape), values.shape[1]), np.nan)
        values[places] = entries.values
    notes = [*entries.notes, *(f"{source} {note}." for note in notes + gaps)]
    return RDMs.owning(values.reshape(*shape, -1), labels, coords, entries.metric, notes)


def _conditions(entries: Described, stated: Stated | None) -> tuple[tuple[str, ...], list[str]]:
    count = condition_count(entries.values.shape[1]) or 0
    lists = {name: as_labels(one, name) for name, one in entries.per_condition.items() if name != "index"}
    if entries.dims is None:
        lists = {name: image_labels(labels) for name, labels in lists.items()}
    lists = {name: labels for name, labels in lists.items() if len(set(labels)) == count}
    if not lists:
        if (np.diff(entries.per_condition.get("index", np.arange(count))) <= 0).any():
            raise InputError(
                "Its conditions were reordered or resampled, and no pattern descriptor names each of them."
            )
        if stated and len(stated.names) != count:
            raise InputError(f"It has {count} conditions, but there are {len(stated.names)} {stated.source}.")
        labels, note = positional_labels(count, stated)
        return labels, [note]
    fitting = {name: labels for name, labels in lists.items() if stated and set(labels) == set(stated.names)}
    if len(set(fitting.values())) > 1:
        raise InputError(f"{listing(fitting)} list the conditions in different orders; keep only one.")

    def doubt(name: str) -> tuple[bool, bool]:
        is_named = any(word in name.lower() for word in _LABEL_WORDS)
        return entries.per_condition[name].dtype.kind != "U", not is_named

    chosen = min(fitting or lists, key=doubt)
    if fitting or len(lists) == 1:
        return lists[chosen], []
    return lists[chosen], [f"could be labelled by {listing(lists)}; {chosen!r} was taken"]
