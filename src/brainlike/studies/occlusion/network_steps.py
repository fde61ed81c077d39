"""The steps that run one network of an occlusion study."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from ...core.errors import InputError
from ...core.image_files import find_images, image_paths
from ...networks.feature_files import read_features
from ...stimuli.boxes import Box, Occluder
from ..network_plan import NetworkFacts
from ..network_settings import NetworkSettings
from ..network_steps import loaded, ready_components
from .networks import WHOLE, Traits, View

Scores = dict[str, dict[str, xr.DataArray]]
"""By part and then by layer, (image, component)."""

_CHANNELS, _PATCHES, _MOST_LAYERS = 2, 5, 8


def traits(settings: NetworkSettings, facts: NetworkFacts, images: Path, view: View, fitted: int) -> Traits:
    """What the long steps will ask of it is tried on the scenes. The PCA will take `fitted` images."""
    from ...networks.image_rows import image_rows
    from ...networks.inpainting import VGG16_LAYERS, Inpainter
    from ...networks.occluded import blind_taps, occluding
    from ...networks.pca import decomposition_seconds
    from ...networks.reader import Reader
    from ...networks.regions import split_taps

    listed = image_rows(images, settings.reference, True, [], view.batch_statistics)
    listed.decode()
    scenes = listed.labels
    with loaded(settings, facts) as network:
        module = network.module
        is_vgg16 = getattr(module, "pretrained_cfg", {}).get("architecture") == "vgg16"
        layers = list(VGG16_LAYERS) if is_vgg16 and not settings.layers else facts.layers
        blind = blind_taps(network, images, layers=layers, **view.options())
        reader = Reader(occluding(network, view.occluder), layers, "all", image_paths(images))
        reader.check()  # It also times the network.
        parts = split_taps(network, reader.taps, reader.input_shape, view.regions)
        groups = module.groups if isinstance(module, Inpainter) else {}
        rows = [
            {
                "layer": tap.label,
                "section": groups.get(tap.label, ""),
                "shape": " x ".join(map(str, tap.call.shape[1:] or tap.call.shape)),
                "units": tap.units,
                "split": sum(part.tap is tap for part in parts) == len(view.regions),
                "field_pixels": _field_width(network, tap.label),
                "blind_in": [part for layer, part in blind if layer == tap.label],
            }
            for tap in reader.taps
        ]
    notes = []
    if network.occluder and network.occluder != view.occluder:
        notes.append(f"{facts.name} was trained with another occluder than the one that it is shown here.")
    return Traits(
        rows,
        notes,
        inpaints=isinstance(module, Inpainter),
        input_width=reader.input_shape[-1],
        units=sum(part.units for part in parts),
        image_seconds=max(reader.seconds.values()),
        unit_seconds=decomposition_seconds(fitted, len(scenes), 10**6) / 10**6,
    )


def _field_width(network: Any, layer: str) -> float:
    from ...networks.receptive_fields import receptive_fields

    with suppress(InputError):
        field = receptive_fields(network, layers=[layer])[layer]
        return np.nan if field.is_global else float(field.size[1])
    return np.nan


def ready_traits(settings: NetworkSettings, files: Mapping[str, Path], images: Path) -> Traits:
    parts = {part: _ready(settings, file, images) for part, file in files.items()}
    first, *others = parts.values()
    if any(list(one) != list(first) for one in others):
        raise InputError("its files do not hold the same layers, in the same order.")
    rows = [
        {
            "layer": layer,
            "section": "",
            "shape": str(values.shape[1]),
            "units": values.shape[1],
            "split": len(set(files.values())) > 1,
            "field_pixels": np.nan,
            "blind_in": [part for part, own in parts.items() if not np.ptp(own[layer].values, 0).any()],
        }
        for layer, values in first.items()
    ]
    notes = {note: None for own in parts.values() for one in own.values() for note in one.attrs["notes"]}
    return Traits(rows, list(notes))


def _ready(settings: NetworkSettings, file: Path, images: Path) -> dict[str, xr.DataArray]:
    return read_features(file, names=settings.names, layers=settings.layers, images=images)


def ready_scores(settings: NetworkSettings, files: Mapping[str, Path], images: Path, count: int) -> Scores:
    return {part: ready_components(_ready(settings, file, images), count) for part, file in files.items()}


def scores(
    settings: NetworkSettings,
    facts: NetworkFacts,
    images: Path,
    view: View,
    layers: list[str],
    components: int,
    scratch: str | None,
    untrained: int | None = None,
) -> Scores:
    """`untrained` seeds fresh weights in place of its own."""
    from ...networks.occluded import occluded_scores
    from ...networks.scores import untrained_copy

    with loaded(settings, facts) as network:
        found = occluded_scores(
            network if untrained is None else untrained_copy(network, untrained),
            images,
            components=components,
            reference=settings.reference,
            layers=layers,
            scratch=scratch,
            **view.options(),
        )
    return {part: {layer: found[layer, part] for layer in layers} for part in view.regions}


def pixel_scores(images: Path, hidden: Box, components: int) -> Scores:
    from ...networks.visible_pixels import visible_pixel_scores

    return {WHOLE: {"pixels": visible_pixel_scores(images, hidden, components=components)}}


def completions(settings: NetworkSettings, facts: NetworkFacts, images: Path, occluder: Occluder) -> Any:
    from ...networks.completions import inpaint
    from ...networks.occluded import occluding

    with loaded(settings, facts) as network:
        found = inpaint(occluding(network, None), list(find_images(images).values())[:24], occluder=occluder)
    return found.inputs, found.outputs, found.targets, found.labels


def patches(
    settings: NetworkSettings,
    facts: NetworkFacts,
    images: Path,
    occluder: Occluder,
    layers: list[str],
    most: int,
    seed: int,
) -> dict[str, np.ndarray]:
    """By layer and channel, the patches that drive it most, among `most` of the images drawn at random."""
    from ...networks.occluded import occluding
    from ...networks.patches import top_patches

    rng, paths, rows = np.random.default_rng(seed), image_paths(images), {}
    paths = [paths[index] for index in rng.permutation(len(paths))[:most]]
    spaced = np.unique(np.linspace(0, len(layers) - 1, _MOST_LAYERS).round().astype(int))
    with loaded(settings, facts) as network:
        for layer in (layers[index] for index in spaced):
            top = top_patches(occluding(network, occluder), paths, layer, count=_PATCHES)
            for channel in sorted(rng.permutation(top.table["channel"].unique())[:_CHANNELS]):
                rows[f"{layer} channel {channel}"] = top.pictures(channel)
    return rows
