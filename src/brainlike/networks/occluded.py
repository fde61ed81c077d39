"""A network's response to grey, occluded scenes, in each part of the image."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import xarray as xr
from PIL import Image

from ..core.atomic import PathLike
from ..core.image_files import Images, find_images
from ..stimuli.boxes import Box, Occluder, quadrant
from .extract import network_features
from .loading import Network, NetworkLike, load_network
from .preprocessing import Preprocessing
from .taps import Layers

PARTS = {"occluded": quadrant("lower-right", 0.25), "visible": quadrant("lower-left", 0.25)}
_OCCLUDER = Occluder()
# Of a part's largest activation. Fast convolutions work on tiles, whose rounding can carry this much across.
_ROUNDING = 1e-5


@dataclass(frozen=True)
class Occluding(Preprocessing):
    """The occluder comes after the resizing, which would otherwise blur the scene into it."""

    occluder: Occluder | None = None

    def resized(self, image: Image.Image) -> np.ndarray:
        return np.asarray(_covered(self._scaled(image.convert("L")), self.occluder))


def _covered(grey: Image.Image, occluder: Occluder | None) -> Image.Image:
    return (occluder.apply(grey) if occluder else grey).convert("RGB")


def occluding(network: NetworkLike, occluder: Occluder | None = _OCCLUDER) -> Network:
    """The network with a preprocessing that makes every image grey, and paints the occluder on it.

    A custom preprocessing gets the occluded image at its own size.
    """
    loaded = load_network(network)
    steps = loaded.preprocess
    if isinstance(steps, Preprocessing):
        covering = Occluding(steps.height, steps.width, steps.interpolation, steps.mean, steps.sd, occluder)
        return replace(loaded, preprocess=covering)
    return replace(loaded, preprocess=lambda image: steps(_covered(image.convert("L"), occluder)))


def blind_taps(
    network: NetworkLike,
    images: Images,
    *,
    regions: Mapping[str, Box] = PARTS,
    occluder: Occluder = _OCCLUDER,
    layers: Layers = None,
    batch_statistics: int | None = None,
) -> list[tuple[str, str]]:
    """Each (layer, region) whose units are the same for all the occluded images, up to rounding."""
    options: dict[str, Any] = {"layers": layers, "regions": regions, "batch_statistics": batch_statistics}
    features = network_features(occluding(network, occluder), images, center=False, **options)
    return [
        key
        for key, units in features.items()
        if np.ptp(units.values, 0).max() <= _ROUNDING * np.abs(units.values).max()
    ]


def occluded_scores(
    network: NetworkLike,
    images: Images,
    *,
    components: int,
    reference: Images | None = None,
    regions: Mapping[str, Box] = PARTS,
    occluder: Occluder = _OCCLUDER,
    layers: Layers = None,
    batch_statistics: int | None = None,
    scratch: PathLike | None = None,
) -> dict[tuple[str, str], xr.DataArray]:
    """By (layer, region), the (image, component) scores of intact `images`, once grey and occluded.

    The components are those of the `reference` images, occluded alike. They are nested: the first columns
    are the scores for any smaller count. A part with fewer units gives that many, and a blind one zeros.
    """
    loaded, scenes = load_network(network), list(find_images(images).values())
    options: dict[str, Any] = {"layers": layers, "regions": regions, "batch_statistics": batch_statistics}
    blind = blind_taps(loaded, scenes, occluder=occluder, **options)
    options |= {"components": components, "reference": reference, "scratch": scratch}
    scores = network_features(occluding(loaded, occluder), scenes, always_reduce=True, **options)
    return {key: xr.zeros_like(one) if key in blind else one for key, one in scores.items()}
