"""From images and a network to each layer's RDM or features."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby

import numpy as np
import xarray as xr

from ..core.errors import InputError, check_choice, listing, warn
from ..core.image_files import Images
from ..rdm.distances import gram_distances
from ..rdm.pairs import pair_count
from ..rdm.rdms import RDMs
from .image_rows import ImageRows, image_rows
from .loading import NetworkLike, load_network
from .passes import unit_blocks
from .pca import principal_scores
from .preprocessing import Preprocess
from .products import Products, unit_means, working_bytes
from .reader import Reader
from .taps import Layers, Tap

METRICS = ("correlation", "cosine", "sqeuclidean")


def network_rdms(
    network: NetworkLike,
    images: Images,
    *,
    layers: Layers = None,
    metric: str = "correlation",
    center: bool = True,
    components: int | None = None,
    reference: Images | None = None,
    preprocess: Preprocess | None = None,
    tokens: str = "all",
) -> RDMs:
    """One RDM per layer, over the images' file stems in natural order.

    `network` is a timm name or a `torch.nn.Module`, which is left as it was. `images` and `reference`
    are folders or lists of paths. `layers` are names or glob patterns; by default, the blocks.
    `metric` is `correlation`, `cosine` or `sqeuclidean` (per unit).

    Each unit is centred on the reference images' mean if there are any, else on the stimuli's.
    `components` reduces each layer by exact PCA on the same images. `preprocess` turns a PIL image
    into a tensor, in place of the weights' own resizing and normalisation. `tokens` keeps `all` of a
    layer, its class token (`cls`) or the `mean` over its patches.
    """
    check_choice("metric", metric, METRICS)
    rows = image_rows(images, reference, center, components)
    count = len(rows.labels)
    if count < 2:
        raise InputError(f"An RDM needs at least 2 images; got only {rows.paths[0]}.")
    if metric == "sqeuclidean" and not center:  # The same distances, with less cancellation.
        rows = replace(rows, origin=rows.stimuli)
    reader = Reader(load_network(network, preprocess), layers, tokens, rows.paths[0], any_order=True)
    distances = np.zeros((len(reader.taps), pair_count(count)))
    for tap, blocks, origin in _patterns(reader, rows, components):
        distances[reader.taps.index(tap)] = _distances(blocks, count, origin, metric)
    labels = np.array([tap.label for tap in reader.taps])
    notes = []
    for flaw, flawed in {
        "the RDM is constant": ~distances.any(1),
        f"some patterns are flat and have no {metric}, so their cells are missing": np.isnan(distances).any(
            1
        ),
    }.items():
        if flawed.any():
            notes.append(warn(f"In layer {listing(labels[flawed])} of {reader.network.name}, {flaw}."))
    return RDMs.trusted(distances, rows.labels, {"layer": labels}, metric, notes)


def network_features(
    network: NetworkLike,
    images: Images,
    *,
    layers: Layers = None,
    center: bool = True,
    components: int | None = None,
    reference: Images | None = None,
    preprocess: Preprocess | None = None,
    tokens: str = "all",
) -> dict[str, xr.DataArray]:
    """The patterns that `network_rdms` compares: by layer, an (image, unit) or (image, component) array.

    Units are in the order of the layer's flattened output, and are centred unless `center=False`.
    """
    rows = image_rows(images, reference, center, components)
    reader = Reader(load_network(network, preprocess), layers, tokens, rows.paths[0])
    features = {}
    for tap, blocks, origin in _patterns(reader, rows, components):
        if _is_reduced(tap, components):
            values, axis = next(blocks), "component"
        else:
            values, axis = np.empty((len(rows.labels), tap.units), reader.dtype), "unit"
            start = 0
            for block in blocks:
                part = values[:, start : start + block.shape[1]]
                np.subtract(block[rows.stimuli], unit_means(block, origin), out=part)
                start += block.shape[1]
        coords = {"image": list(rows.labels), axis: np.arange(values.shape[1])}
        features[tap] = xr.DataArray(values, coords, ("image", axis), tap.label)
    return {tap.label: features[tap] for tap in reader.taps}


def _is_reduced(tap: Tap, components: int | None) -> bool:
    return components is not None and tap.units >= components


def _patterns(
    reader: Reader, rows: ImageRows, components: int | None
) -> Iterator[tuple[Tap, Iterator[np.ndarray], slice | None]]:
    """Each tap's (image, unit or component) blocks, and the rows on which they are still to be centred."""
    reserved = working_bytes(len(rows.paths if components else rows.labels))
    for tap, group in groupby(unit_blocks(reader, rows.paths, reserved), lambda block: block.tap):
        blocks = (block.values for block in group)
        if components and rows.origin and _is_reduced(tap, components):
            products = Products(len(rows.paths), rows.origin)
            for block in blocks:
                products.add(block)
            yield tap, iter([principal_scores(products.gram, rows.origin, rows.stimuli, components)]), None
        else:
            yield tap, blocks, rows.origin


def _distances(blocks: Iterator[np.ndarray], count: int, origin: slice | None, metric: str) -> np.ndarray:
    products = Products(count, origin)
    varies = False
    for block in blocks:
        products.add(block)
        varies = varies or any((row != block[0]).any() for row in block[1:count])
    if not varies:
        return np.zeros(pair_count(count))
    gram = products.covariances() if metric == "correlation" else products.gram
    return gram_distances(gram[None], angular=metric != "sqeuclidean", scale=1 / products.units)[0]
