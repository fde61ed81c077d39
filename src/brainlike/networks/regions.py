"""The units of a layer that lie in a region of the image."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import prod

import numpy as np
import torch

from ..core.atomic import PathLike
from ..core.errors import InputError
from ..stimuli.boxes import Box
from ..stimuli.images import open_image
from .loading import Network, NetworkLike, load_network
from .preprocessing import Preprocess
from .taps import Layers, Tap, choose_taps, trace_example
from .tokens import Reduce, as_grid

Regions = Mapping[str, Box] | None


@dataclass(frozen=True, eq=False)
class Part:
    """The units of one tap that are analysed together."""

    tap: Tap
    regions: tuple[int, ...]
    """The regions, by position, for which these units stand: all of them if the layer is not split."""
    crop: Reduce
    units: int

    def indices(self) -> np.ndarray:
        """Where the units lie in the layer's flattened output."""
        if self.units == self.tap.units:
            return np.arange(self.units)
        return self.crop(torch.arange(self.tap.units).reshape(1, *self.tap.call.shape)).reshape(-1).numpy()


def region_units(
    network: NetworkLike,
    region: Box,
    *,
    layers: Layers = None,
    preprocess: Preprocess | None = None,
    image: PathLike | None = None,
) -> dict[str, np.ndarray]:
    """By layer, the units whose cells lie wholly in `region`, as positions in its flattened output.

    A vector, or one of the module's `latent_layers`, gives all its units. An example `image` is
    needed only if `preprocess` does not resize.
    """
    regions = {"region": region}
    check_regions(regions, "all")
    loaded = load_network(network, preprocess)
    traced = trace_example(loaded, None if image is None else open_image(image))
    parts = split_taps(loaded, choose_taps(loaded, traced, layers, "all"), traced.input_shape, regions)
    return {part.tap.label: part.indices() for part in parts}


def check_regions(regions: Regions, tokens: str) -> None:
    if regions is None:
        return
    if not isinstance(regions, Mapping) or not regions or not all(isinstance(name, str) for name in regions):
        raise InputError(f"regions must map one or more names to boxes; got {regions!r}.")
    for box in regions.values():
        if not isinstance(box, Box):
            raise InputError(f"A region must be a Box, such as a quadrant(...); got {box!r}.")
    if tokens != "all":
        raise InputError(f"tokens={tokens!r} leaves no positions to split, so regions need tokens='all'.")


def split_taps(
    network: Network, taps: Sequence[Tap], input_shape: tuple[int, ...], regions: Regions
) -> list[Part]:
    """One part for each tap and region, or one for the whole tap if it cannot be split."""
    latent = tuple(f"{name}." for name in getattr(network.module, "latent_layers", ()))
    parts = []
    for tap in taps:
        shape = tap.call.shape
        if not regions or max(shape, default=1) == prod(shape) or f"{tap.call.module}.".startswith(latent):
            parts.append(Part(tap, tuple(range(len(regions or [None]))), lambda units: units, tap.units))
        else:
            parts += [
                _cropped(network, tap, input_shape, number, name, box)
                for number, (name, box) in enumerate(regions.items())
            ]
    return parts


def _cropped(
    network: Network, tap: Tap, input_shape: tuple[int, ...], number: int, name: str, box: Box
) -> Part:
    grid, axis = as_grid(tap.call, network.module, input_shape)
    blank = torch.empty(1, *tap.call.shape, device="meta")
    height, width = grid(blank).shape[axis : axis + 2]
    cells = (slice(None),) * axis + tuple(box.slices(height, width))
    units = grid(blank)[cells].numel()
    if units == 0:
        raise InputError(
            f"No unit of layer {tap.label!r}, a {height} x {width} map, lies wholly in {name!r}; leave the "
            "layer out, or name it in the module's latent_layers to use it whole."
        )
    return Part(tap, (number,), lambda outputs: grid(outputs)[cells], units)
