"""Layers' reweighted components, fitted in one half of the runs and scored in the other."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr

from ..core.errors import InputError, check_choice, check_count
from ..core.labels import as_labels, check_unique, positions
from ..rdm.comparison import compare
from ..rdm.halves import train_and_test
from ..rdm.rdms import RDMs
from ..rdm.scoring import METHODS
from .components import component_rdms, is_blind, layer_rows
from .left_out import predict_left_out


def left_out_scores(
    features: Mapping[str, Any],
    halves: RDMs,
    *,
    components: int | Sequence[int] | None = None,
    method: str = "tau-a",
) -> xr.Dataset:
    """Each layer's `score` (layer, components) for one participant and region, as in Svanera et al. (2020).

    `features` maps layers to labelled (condition, component) scores, and `halves` is from `split_rdms`.
    In each split, `predict_left_out` fits the first `components` components' RDMs to the training half,
    and its prediction is compared with the test half (`by_split`). A layer with fewer components uses all
    that it has (`used`). A `blind` layer, whose features are the same for all conditions, scores 0.
    """
    check_choice("method", method, METHODS)
    train, test = train_and_test(halves)
    layers = layer_rows(features)
    for layer, (_, conditions) in layers.items():
        positions(conditions, halves.conditions, "conditions", (f"layer {layer!r}", "the brain RDMs"))
    widths = [values.shape[1] for values, _ in layers.values()]
    counts = _counts(max(widths) if components is None else components)
    used = np.minimum.outer(widths, counts)
    blind = [is_blind(values) for values, _ in layers.values()]

    by_split = np.zeros((*used.shape, train.sizes["split"]))
    for row, (values, conditions) in enumerate(layers.values()):
        for count in () if blind[row] else np.unique(used[row]):
            predicted = predict_left_out(component_rdms(values[:, :count], conditions), train)
            by_split[row, used[row] == count] = compare(predicted, test, method=method).values
    dims = ("layer", "components", "split")
    return xr.Dataset(
        {
            "score": (dims[:2], by_split.mean(-1)),
            "by_split": (dims, by_split),
            "used": (dims[:2], used),
            "blind": ("layer", blind),
        },
        {"layer": list(as_labels(layers, "layers")), "components": counts, "split": train.coords["split"]},
        {"method": method},
    )


def _counts(components: Any) -> list[int]:
    counts = list(components) if np.ndim(components) else [components]
    if not counts:
        raise InputError("components is empty; give at least one count.")
    for count in counts:
        check_count("components", count, 1)
    check_unique(counts, "The counts of components")
    return sorted(map(int, counts))
