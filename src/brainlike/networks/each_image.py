"""One layer's output for each image in turn, and tensors as pictures again."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch

from ..core.each import for_each
from ..core.errors import InputError, listing
from .preprocessing import Preprocess, Preprocessing
from .reader import Reader
from .running import evaluating


def each_output(reader: Reader, paths: Sequence[Path], receive: Callable[[int, torch.Tensor], None]) -> None:
    """Show `receive` each image's position and output, from several threads and in no order."""
    if len(reader.taps) != 1:
        raise InputError(f"Name one layer; got {listing(tap.label for tap in reader.taps)}.")
    (tap,) = reader.taps

    def read(index: int) -> None:
        def keep(_: object, units: torch.Tensor) -> None:
            if not units.isfinite().all():
                raise InputError(
                    f"{paths[index]}: layer {tap.label!r} of {reader.network.name} gives NaN or infinity."
                )
            receive(index, units.reshape(tap.call.shape).cpu())

        reader.read(paths[index], [tap], keep)

    with evaluating(reader.network.module):
        for_each(reader.network.name, read, range(len(paths)), reader.image_bytes)


def as_picture(pixels: torch.Tensor, preprocess: Preprocess) -> np.ndarray:
    """(channel, y, x) as (y, x, 3) uint8. What a custom function made is stretched from black to white."""
    values = np.moveaxis(np.asarray(pixels, np.float32), 0, -1)
    if isinstance(preprocess, Preprocessing):
        values = values * preprocess.sd + preprocess.mean
    else:
        values = values if values.shape[2] == 3 else values.mean(2, keepdims=True).repeat(3, 2)
        values = (values - values.min()) / (np.ptp(values) or 1)
    return np.rint(values.clip(0, 1) * 255).astype(np.uint8)
