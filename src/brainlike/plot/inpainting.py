"""What an inpainter saw, what it painted and what was there."""

from collections.abc import Sequence
from math import ceil

import numpy as np
from matplotlib.figure import Figure

from ..core.errors import InputError
from .pictures import picture_grid

_ROWS = ("input", "output", "target")
_MOST_COLUMNS = 8


def plot_inpainting(
    inputs: np.ndarray,
    outputs: np.ndarray,
    targets: np.ndarray,
    labels: Sequence[str] | None = None,
    figure: Figure | None = None,
) -> Figure:
    """Draw three (image, y, x, 3) uint8 arrays, each image's input above its output and its target."""
    arrays = [np.asarray(array) for array in (inputs, outputs, targets)]
    shape = arrays[0].shape
    if len(shape) != 4 or shape[3] != 3 or 0 in shape or any(a.shape != shape for a in arrays):
        shapes = ", ".join(str(array.shape) for array in arrays)
        raise InputError(f"inputs, outputs and targets must share a shape (image, y, x, 3); got {shapes}.")
    for name, array in zip(_ROWS, arrays, strict=True):
        if array.dtype != np.uint8:
            raise InputError(f"{name}s must be uint8, from 0 to 255; got {array.dtype}.")
    if labels is not None and len(labels) != shape[0]:
        raise InputError(f"There are {shape[0]} images but {len(labels)} labels.")
    bands = ceil(shape[0] / _MOST_COLUMNS)
    step = ceil(shape[0] / bands)
    parts = [slice(start, start + step) for start in range(0, shape[0], step)]
    rows = [list(array[part]) for part in parts for array in arrays]
    titles = [row for part in parts for row in ([] if labels is None else list(labels[part]), [], [])]
    return picture_grid(rows, _ROWS * len(parts), titles, figure)
