"""One layer's output for each image in turn, and tensors as pictures again."""

from collections.abc import Callable

import numpy as np
import torch

from ..core.errors import InputError, listing
from ..core.progress import progress
from .preprocessing import Preprocess, Preprocessing
from .reader import Reader
from .taps import Tap


def each_output(reader: Reader, receive: Callable[[int, torch.Tensor], None]) -> None:
    """Show `receive` each image's position and output once, from several threads and in no order."""
    if len(reader.taps) != 1:
        raise InputError(f"Name one layer; got {listing(tap.label for tap in reader.taps)}.")

    def keep(tap: Tap, rows: slice, outputs: torch.Tensor) -> None:
        outputs = outputs.cpu()
        reader.check_finite(tap, rows, reader.as_array(tap, outputs))
        for index, output in enumerate(outputs, rows.start):
            receive(index, output)

    reader.check()
    with progress(reader.network.name, len(reader.paths)) as advance:
        reader.read(reader.taps, keep, advance)


def as_picture(pixels: torch.Tensor, preprocess: Preprocess) -> np.ndarray:
    """(channel, y, x) as (y, x, 3) uint8. What a custom function made is stretched from black to white."""
    values = np.moveaxis(np.asarray(pixels, np.float32), 0, -1)
    if isinstance(preprocess, Preprocessing):
        values = values * preprocess.sd + preprocess.mean
    else:
        values = values if values.shape[2] == 3 else values.mean(2, keepdims=True).repeat(3, 2)
        values = (values - values.min()) / (np.ptp(values) or 1)
    return np.rint(values.clip(0, 1) * 255).astype(np.uint8)
