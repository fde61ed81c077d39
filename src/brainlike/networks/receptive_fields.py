"""The part of the image that each unit of a convolutional network can see."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import torch

from ..core.errors import InputError
from .extents import PIXELS, Extent
from .field_rules import Field, FieldTracker, Local, Lost
from .loading import Network, NetworkLike, load_network
from .preprocessing import Preprocess
from .running import evaluating, observe, replicate
from .taps import Layers, choose_taps, trace_example
from .trace import Call


@dataclass(frozen=True, eq=False)
class ReceptiveField:
    """The fields of one layer, in pixels of the network's input. Every pair is (vertical, horizontal)."""

    size: tuple[int, ...]
    """Not clipped to the image. Where upsampling makes units differ, the largest."""
    stride: tuple[float, ...]
    shape: tuple[int, ...]
    """The rows and columns of units."""
    is_global: bool
    """Whether every unit depends on the whole image. The layer then counts as one position."""
    image_size: tuple[int, ...]
    axes: tuple[int, ...] = field(default=(), repr=False)
    """Where the rows and columns are among the axes of the layer's output."""
    _extents: tuple[Extent, ...] = field(default=(), repr=False)

    def box(self, row: int, column: int, clip: bool = False) -> tuple[int, int, int, int]:
        """A unit's field as Pillow's (left, top, right, bottom), without the right and bottom pixels."""
        if row not in range(self.shape[0]) or column not in range(self.shape[1]):
            raise InputError(f"There is no unit at {(row, column)} in a map of shape {self.shape}.")
        if self.is_global:
            return 0, 0, self.image_size[1], self.image_size[0]
        spans = [e.at(np.array(int(unit))) for e, unit in zip(self._extents, (row, column), strict=True)]
        edges = np.array([(first, last + 1) for first, last in spans])
        if not np.isfinite(edges).all():  # In a gap that a transposed convolution leaves.
            return 0, 0, 0, 0
        if clip:
            edges = edges.clip(0, np.array(self.image_size)[:, None])
        (top, bottom), (left, right) = edges.astype(int).tolist()
        return left, top, right, bottom

    def centre(self, row: int, column: int) -> tuple[float, float]:
        """(y, x) from the image's upper-left corner."""
        left, top, right, bottom = self.box(row, column)
        return (top + bottom) / 2, (left + right) / 2


def receptive_fields(
    network: NetworkLike, *, layers: Layers = None, preprocess: Preprocess | None = None
) -> dict[str, ReceptiveField]:
    """Each layer's theoretical receptive fields: they follow from the operations, not from the weights."""
    loaded = load_network(network, preprocess)
    traced = trace_example(loaded)
    calls = [tap.call for tap in choose_taps(loaded, traced, layers, "all")]
    return call_fields(loaded, calls, traced.input_shape)


def call_fields(network: Network, calls: Sequence[Call], shape: tuple[int, ...]) -> dict[str, ReceptiveField]:
    """The fields of some calls, for an input of `shape` (channel, y, x)."""
    if len(shape) != 3:
        raise InputError(f"Receptive fields need an input of shape (channel, y, x); got {shape}.")
    tracker, replica = FieldTracker(), replicate(network.module)
    found: dict[tuple[str, int], Field | None] = {}

    def begin(_: torch.nn.Module, inputs: tuple[torch.Tensor, ...]) -> None:
        tracker.fields[inputs[0]] = Local((PIXELS, PIXELS))

    def keep(name: str, number: int, output: torch.Tensor) -> bool:
        found[name, number] = tracker.fields.get(output)
        return all((call.module, call.number) in found for call in calls)

    replica.register_forward_pre_hook(begin, prepend=True)
    with evaluating(network.module), tracker:
        observe(replica, torch.zeros(shape), {call.module for call in calls}, keep)
    return {c.label: _described(found.get((c.module, c.number)), c, shape[1:], network.name) for c in calls}


def _described(found: Field | None, call: Call, image: tuple[int, ...], name: str) -> ReceptiveField:
    if found is None:
        raise InputError(
            f"Layer {call.label!r} of {name} does not follow from the image by torch operations."
        )
    if isinstance(found, Lost):
        raise InputError(
            f"Layer {call.label!r} of {name} has no receptive field to state: its units' places in "
            f"the image are lost at the operation {found.operation!r}. Choose an earlier layer."
        )
    if not isinstance(found, Local):
        return ReceptiveField(image, (0.0, 0.0), (1, 1), True, image)
    size = tuple(extent.size for extent in found.extents)
    stride = tuple(float(extent.stride) for extent in found.extents)
    shape = tuple(call.shape[axis] for axis in found.axes)
    return ReceptiveField(size, stride, shape, False, image, found.axes, found.extents)
