"""The image patches to which each channel of a layer responds most."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import prod
from threading import Lock
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import torch

from ..core.errors import InputError, check_count
from ..core.image_files import Images, image_paths
from ..stimuli.images import BACKGROUND, open_image
from .each_image import as_picture, each_output
from .loading import NetworkLike, load_network
from .preprocessing import Preprocess
from .reader import Reader
from .receptive_fields import ReceptiveField, call_fields

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_DRAWN_CHANNELS = 16


@dataclass(frozen=True, eq=False)
class TopPatches:
    layer: str
    table: pd.DataFrame = field(repr=False)
    """By channel and rank: the activation, the image's path, the unit, and its field inside the image."""
    receptive_field: ReceptiveField
    _preprocess: Preprocess = field(repr=False)

    def pictures(self, channel: int) -> np.ndarray:
        """A channel's patches as (rank, y, x, 3) uint8, as the network saw them; grey beyond the image."""
        rows = self.table[self.table["channel"] == channel]
        if rows.empty:
            last = self.table["channel"].max()
            raise InputError(f"Layer {self.layer!r} has channels 0 to {last}; got {channel!r}.")
        sizes, limits = self.receptive_field.size, self.receptive_field.image_size
        shape = [min(size, limit) for size, limit in zip(sizes, limits, strict=True)]
        patches = np.full((len(rows), *shape, 3), BACKGROUND, np.uint8)
        for patch, row in zip(patches, rows.itertuples(), strict=True):
            seen = as_picture(self._preprocess(open_image(row.path)), self._preprocess)
            part = seen[row.top : row.bottom, row.left : row.right]
            left, top, _, _ = self.receptive_field.box(row.row, row.column)
            y = np.clip(row.top - top, 0, shape[0] - part.shape[0])
            x = np.clip(row.left - left, 0, shape[1] - part.shape[1])
            patch[y : y + part.shape[0], x : x + part.shape[1]] = part
        return patches

    def plot(self, channels: Sequence[int] | None = None, figure: "Figure | None" = None) -> "Figure":
        """A row of patches for each channel (the first 16 by default), each under its activation."""
        from ..plot.pictures import picture_grid

        by_channel = self.table.groupby("channel")["activation"]
        drawn = (
            range(min(len(by_channel), _DRAWN_CHANNELS)) if channels is None else np.ravel(channels).tolist()
        )
        if not drawn:
            raise InputError("channels is empty.")
        rows = [list(self.pictures(channel)) for channel in drawn]
        titles = [[f"{value:.3g}" for value in by_channel.get_group(channel)] for channel in drawn]
        names = [f"{self.layer} channel {channel}" for channel in drawn]
        return picture_grid(rows, names, titles, figure, side=0.7, blocks=2 if len(rows[0]) <= 6 else 1)


def top_patches(
    network: NetworkLike, images: Images, layer: str, *, count: int = 5, preprocess: Preprocess | None = None
) -> TopPatches:
    """For each channel, its `count` largest responses over the images and the fields in which they arose.

    An image gives a channel at most one patch, its best, so that one object does not fill the list.
    Only the leaders are kept: memory does not grow with the number of images.
    """
    check_count("count", count, 1)
    paths = image_paths(images)
    reader = Reader(load_network(network, preprocess), layer, "all", paths)
    call = reader.taps[0].call
    fields = call_fields(reader.network, [call], reader.input_shape)[call.label]
    if fields.is_global and max(call.shape, default=1) != prod(call.shape):
        raise InputError(
            f"Each unit of {call.label!r} sees the whole image, through a global pool or normalisation, "
            "so it has no patch. Choose an earlier layer, or a pooled one for whole images."
        )
    # (negated activation, image, position) x rank x channel. Sorting puts ties in the images' order.
    leaders = np.full((3, min(count, len(paths)), prod(call.shape) // prod(fields.shape)), np.inf)
    lock = Lock()

    def enter(index: int, output: torch.Tensor) -> None:
        maps = output if fields.is_global else output.movedim(fields.axes, (-2, -1))
        values, positions = maps.reshape(leaders.shape[2], -1).max(1)
        entry = np.array([-values.double().numpy(), np.full(len(values), index), positions.numpy()])
        with lock:
            entries = np.concatenate([leaders, entry[:, None]], 1)
            order = np.lexsort(entries[1::-1], axis=0)
            leaders[:] = np.take_along_axis(entries, order[None, :-1], 1)

    each_output(reader, enter)
    negated, image, position = leaders.transpose(0, 2, 1).reshape(3, -1)
    channel, rank = np.divmod(np.arange(len(image)), leaders.shape[1])
    row, column = np.divmod(position.astype(int), fields.shape[1])
    table = pd.DataFrame({"channel": channel, "rank": rank + 1, "activation": -negated})
    table = table.assign(path=[str(paths[int(index)]) for index in image], row=row, column=column)
    units = list(zip(row.tolist(), column.tolist(), strict=True))
    boxes = {unit: fields.box(*unit, clip=True) for unit in set(units)}
    table[["left", "top", "right", "bottom"]] = [boxes[unit] for unit in units]
    return TopPatches(call.label, table, fields, reader.network.preprocess)
