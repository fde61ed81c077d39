"""From images and a network to each layer's RDM or features."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

import numpy as np
import xarray as xr

from ..core.atomic import PathLike
from ..core.errors import InputError, check_choice, check_count, listing, warn
from ..core.image_files import Images
from ..rdm.metrics import PLAIN_METRICS
from ..rdm.pairs import pair_count
from ..rdm.rdms import RDMs
from .batch_statistics import batch_note
from .gram_rdms import block_distances
from .grouping import Grouping
from .image_rows import ImageRows, image_rows
from .loading import NetworkLike, load_network
from .passes import unit_blocks
from .pca import Decomposition, decomposition_bytes, decomposition_seconds
from .preprocessing import Preprocess
from .products import product_seconds, unit_means, working_bytes
from .reader import Reader
from .regions import Part, Regions, check_regions, split_taps
from .taps import Layers

Components = int | Iterable[int] | None


def network_rdms(
    network: NetworkLike,
    images: Images,
    *,
    layers: Layers = None,
    metric: str = "correlation",
    center: bool = True,
    components: Components = None,
    reference: Images | None = None,
    preprocess: Preprocess | None = None,
    tokens: str = "all",
    regions: Regions = None,
    batch_statistics: int | None = None,
    scratch: PathLike | None = None,
    conditions: Mapping[Any, Any] | None = None,
) -> RDMs:
    """One RDM per layer, over the images' file stems in natural order.

    `network` is a timm name, a checkpoint or a `torch.nn.Module`, which is left as it was. `images` and
    `reference` are folders or lists of paths. `layers` are names or glob patterns; by default, the blocks.
    `metric` is `correlation`, `cosine` or `sqeuclidean` (per unit).

    Each unit is centred on the reference images' mean if there are any, else on the stimuli's.
    `components` reduces each layer by exact PCA on the same images. `preprocess` turns a PIL image
    into a tensor, in place of the weights' own resizing and normalisation. `tokens` keeps `all` of a
    layer, its class token (`cls`) or the `mean` over its patches.

    `regions` maps names to boxes, and adds a `region` axis; a list of `components` adds a `components`
    axis. With `batch_statistics`, batch normalisation uses batches of that size instead of its stored
    statistics. A `scratch` folder holds the activations that would otherwise need further passes.
    `conditions` gives each image's condition, within which the patterns are averaged.
    """
    check_choice("metric", metric, PLAIN_METRICS)
    check_regions(regions, tokens)
    counts = _counts(components)
    rows = image_rows(images, reference, center, counts, batch_statistics)
    if len(rows.labels) < 2:
        raise InputError(f"An RDM needs at least 2 images; got only {rows.paths[0]}.")
    grouping = None if conditions is None else Grouping.of(rows.labels, conditions)
    labels = grouping.conditions if grouping else rows.labels
    if metric == "sqeuclidean" and not center:  # The same distances, with less cancellation.
        rows = replace(rows, origin=rows.stimuli)
    loaded = load_network(network, preprocess)
    reader = Reader(loaded, layers, tokens, rows.paths, rows.decode(loaded.preprocess), any_order=True)
    distances = np.zeros(
        (len(reader.taps), len(regions or [None]), len(counts) or 1, pair_count(len(labels)))
    )
    for part, blocks in _parts(reader, rows, regions, counts, batch_statistics, scratch):
        for index, rdm in enumerate(_part_rdms(part, blocks, rows, counts, metric, grouping)):
            distances[reader.taps.index(part.tap), part.regions, index] = rdm
    coords = {"layer": np.array([tap.label for tap in reader.taps])}
    places = [[f"{layer} ({name})" for name in regions] if regions else [layer] for layer in coords["layer"]]
    notes = [batch_note(batch_statistics)] if batch_statistics else []
    constant, gappy = ~distances.any(-1), np.isnan(distances.sum(-1))
    for flaw, flawed in {
        "the RDM is constant": constant,
        f"some patterns are flat and have no {metric}, so their cells are missing": gappy,
    }.items():
        if flawed.any():
            where = listing(np.array(places)[flawed.any(-1)])
            notes.append(warn(f"In layer {where} of {reader.network.name}, {flaw}."))
    if regions:
        coords["region"] = np.array(list(regions))
    if _is_list(components):
        coords["components"] = np.array(counts)
    values = distances.reshape(*map(len, coords.values()), -1)
    return RDMs.trusted(values, labels, coords, metric, notes)


def network_features(
    network: NetworkLike,
    images: Images,
    *,
    layers: Layers = None,
    center: bool = True,
    components: Components = None,
    reference: Images | None = None,
    preprocess: Preprocess | None = None,
    tokens: str = "all",
    regions: Regions = None,
    batch_statistics: int | None = None,
    scratch: PathLike | None = None,
    always_reduce: bool = False,
) -> dict[Any, xr.DataArray]:
    """The patterns that `network_rdms` compares: by layer, an (image, unit) or (image, component) array.

    Units are labelled by their place in the layer's flattened output, and are centred unless
    `center=False`. With `regions`, the keys are (layer, region). Components are nested, so of several
    counts the largest is returned. A layer with fewer units is kept whole, or with `always_reduce` gives
    as many components as it has units.
    """
    check_regions(regions, tokens)
    counts = sorted(_counts(components))[-1:]
    rows = image_rows(images, reference, center, counts, batch_statistics)
    loaded = load_network(network, preprocess)
    reader = Reader(loaded, layers, tokens, rows.paths, rows.decode(loaded.preprocess))
    attrs = {"batch_statistics": batch_statistics} if batch_statistics else {}
    features = {}
    for part, blocks in _parts(reader, rows, regions, counts, batch_statistics, scratch):
        if most := min(*counts, part.units) if counts and always_reduce else _most_components(part, counts):
            values, axis, labels = _scores(part, blocks, rows, most), "component", np.arange(most)
        else:
            values, axis, labels = _centred(part, blocks, rows, reader.dtype), "unit", part.indices()
        coords = {"image": list(rows.labels), axis: labels}
        array = xr.DataArray(values, coords, ("image", axis), part.tap.label, attrs)
        for region in part.regions:
            features[part.tap, region] = array if region == part.regions[0] else array.copy()
    if not regions:
        return {tap.label: features[tap, 0] for tap in reader.taps}
    return {(tap.label, name): features[tap, i] for tap in reader.taps for i, name in enumerate(regions)}


def _is_list(components: Any) -> bool:
    return np.iterable(components) and not isinstance(components, str | Mapping)


def _counts(components: Any) -> list[int]:
    if components is None:
        return []
    counts = list(components) if _is_list(components) else [components]
    for count in counts:
        check_count("components", count, 1)
    counts = [int(count) for count in counts]
    if not counts or len(set(counts)) < len(counts):
        raise InputError(f"components must be one or more different counts; got {counts}.")
    return counts


def _most_components(part: Part, counts: Sequence[int]) -> int:
    """The largest count to which the part is reduced, or 0 if it is always kept whole."""
    return max((count for count in counts if count <= part.units), default=0)


def _pca_shape(rows: ImageRows) -> tuple[int, int]:
    """How many images are fitted, and how many others are scored."""
    references = len(rows.paths) - len(rows.labels)
    return (references, len(rows.labels)) if references else (len(rows.labels), 0)


def _parts(
    reader: Reader,
    rows: ImageRows,
    regions: Regions,
    counts: Sequence[int],
    batch_statistics: int | None,
    scratch: PathLike | None,
) -> Iterator[tuple[Part, Iterator[np.ndarray]]]:
    """Each layer, or each region of it, with its (image, unit) blocks."""

    def seconds(part: Part) -> float:
        if _most_components(part, counts):
            return decomposition_seconds(*_pca_shape(rows), part.units)
        return product_seconds(len(rows.labels) ** 2 * part.units)

    parts = split_taps(reader.network, reader.taps, reader.input_shape, regions)
    if batch_statistics:
        reader.use_batch_statistics(rows.sets, batch_statistics)
    reserved = working_bytes(len(rows.labels))
    if counts:
        reserved += decomposition_bytes(*_pca_shape(rows), max(counts))
    blocks = unit_blocks(reader, parts, reserved, seconds, scratch)
    for part, group in groupby(blocks, lambda block: block.part):
        yield part, (block.values for block in group)


def _centred(part: Part, blocks: Iterable[np.ndarray], rows: ImageRows, dtype: np.dtype) -> np.ndarray:
    values, start = np.empty((len(rows.labels), part.units), dtype), 0
    for block in blocks:
        out = values[:, start : start + block.shape[1]]
        np.subtract(block[rows.stimuli], unit_means(block, rows.origin), out=out)
        start += block.shape[1]
    return values


def _scores(part: Part, blocks: Iterable[np.ndarray], rows: ImageRows, components: int) -> np.ndarray:
    fitted, others = _pca_shape(rows)
    decomposition = Decomposition(fitted, others, part.units)
    for block in blocks:
        decomposition.add(block[others:], block[:others] if others else None)
    if (scores := decomposition.scores(components)) is None:
        raise InputError(f"Layer {part.tap.label!r} gives values too large to square.")
    return scores


def _part_rdms(
    part: Part,
    blocks: Iterable[np.ndarray],
    rows: ImageRows,
    counts: Sequence[int],
    metric: str,
    grouping: Grouping | None,
) -> Iterator[np.ndarray]:
    """The RDM for each count of components, from one fit; with none, that of the units."""
    count, most = len(rows.labels), _most_components(part, counts)
    if not counts:
        yield block_distances(blocks, count, rows.origin, metric, grouping)
        return
    if part.units < max(counts):  # Needed twice, and narrower than the images are many.
        blocks = [block.copy() for block in blocks]
    scores = _scores(part, blocks, rows, most) if most else np.empty((count, 0))
    for kept in counts:
        if kept <= most:
            yield block_distances([scores[:, :kept]], count, None, metric, grouping)
        else:
            yield block_distances(blocks, count, rows.origin, metric, grouping)
