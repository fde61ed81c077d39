"""A photograph taken apart into its object and the scene behind it."""

import os
from dataclasses import dataclass

import numpy as np
from PIL import Image
from scipy import ndimage

from ..core.errors import InputError, check_count
from ..core.limits import MOST_SIDE
from ..core.memory import check_size
from .images import Picture, pixels, unit_pixels
from .scrambling import as_bytes

_LUMA = (0.299, 0.587, 0.114)
_MOST_LABELS = 64
_RIM = 2  # Outlines are inexact, so this many pixels around the object leave the scene with it.

Square = tuple[float, float, float]
"""Top, left and side, in the photograph's pixels."""


@dataclass(frozen=True, eq=False)
class Cutout:
    name: str
    category: str
    grey: np.ndarray
    """(y, x), levels from 0 to 255."""
    alpha: np.ndarray
    """(y, x), from 0 outside the object to 1 inside."""
    scene: np.ndarray | None = None
    """The photograph without the object, if that leaves anything."""

    def on(self, background: np.ndarray | int) -> np.ndarray:
        """The object on a picture of its own size, or on a grey level."""
        return as_bytes(self.alpha * self.grey + (1 - self.alpha) * background)


def cut_out(
    picture: Picture,
    mask: Picture | None = None,
    *,
    name: str,
    category: str,
    size: int = 512,
    object_size: float | None = 0.6,
) -> Cutout:
    """Cut the object that `mask` marks, or else the picture's alpha, into a grey square of `size` pixels.

    The object is centred, with its longer side at the share `object_size` of the square's. With None, it
    keeps its place and size in the largest square of the photograph around it.
    """
    check_count("size", size, 8, MOST_SIDE)
    if object_size is not None and not 0 < object_size <= 1:
        raise InputError(f"object_size is a share of the side, above 0 and up to 1; got {object_size!r}.")
    source = picture if isinstance(picture, str | os.PathLike) else name
    grey, alpha = _grey_and_alpha(picture)
    if mask is not None:
        alpha = _coverage(mask, source)
    if alpha is None:
        raise InputError(f"{source}: has no transparent pixels, so it needs a mask that marks the object.")
    if alpha.shape != grey.shape:
        sizes = [f"{width} x {height}" for height, width in (grey.shape, alpha.shape)]
        raise InputError(f"{source}: is {sizes[0]} pixels, but its mask is {sizes[1]}.")
    if alpha.max() < 0.5:
        raise InputError(f"{source}: its mask marks no object.")
    start, stop = bounds(alpha >= 0.5)
    centre, longest = (start + stop) / 2, (stop - start).max()
    side = max(min(grey.shape), longest)
    slack = np.subtract(grey.shape, side)
    top, left = np.where(slack < 0, slack / 2, np.clip(centre - side / 2, 0, np.maximum(slack, 0)))
    around = frame = (top, left, side)
    if object_size is not None:
        side = longest / object_size
        check_size(f"{source}: the square around an object_size of {object_size:g}", 4 * side**2)
        frame = (centre[0] - side / 2, centre[1] - side / 2, side)
    # Resampling grey times alpha keeps the scene from bleeding into the outline.
    cover, covered = _resampled(alpha, frame, size), _resampled(alpha * grey, frame, size)
    levels = as_bytes(covered / np.maximum(cover, 1e-3))
    hole = ndimage.maximum_filter(alpha > 0, 2 * _RIM + 1)
    return Cutout(name, category, levels, np.clip(cover, 0, 1), _scene(grey, hole, around, size))


def square_scene(picture: Picture, size: int = 512) -> np.ndarray:
    """The largest central square of a picture, in grey."""
    check_count("size", size, 8, MOST_SIDE)
    grey, alpha = _grey_and_alpha(picture)
    (height, width), side = grey.shape, min(grey.shape)
    hole = np.zeros(grey.shape, bool) if alpha is None else alpha == 0
    scene = _scene(grey, hole, ((height - side) / 2, (width - side) / 2, side), size)
    return np.zeros((size, size), np.uint8) if scene is None else scene


def bounds(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The (y, x) at which a mask's box starts, and those at which it stops."""
    rows, columns = np.flatnonzero(mask.any(1)), np.flatnonzero(mask.any(0))
    return np.array([rows[0], columns[0]]), np.array([rows[-1], columns[-1]]) + 1


def _grey_and_alpha(picture: Picture) -> tuple[np.ndarray, np.ndarray | None]:
    values = unit_pixels(picture)
    if values.ndim == 2:
        return 255 * values, None
    transparent = values.shape[2] == 4 and values[..., 3].min() < 1
    return 255 * values[..., :3] @ _LUMA, values[..., 3] if transparent else None


def _coverage(mask: Picture, source: object) -> np.ndarray:
    """A mask's alpha, or else 1 where it is bright or holds a label."""
    values = pixels(mask)
    if values.ndim == 3:
        if values.shape[2] == 4 and np.ptp(values[..., 3]):
            return values[..., 3] / values[..., 3].max()
        values = _labels_or_brightness(values[..., :3])
    labelled = values.dtype.kind != "f" and values.max() < _MOST_LABELS
    marked = values > (0 if labelled else values.max() / 2)  # Half of white drops JPEG's ringing.
    if np.concatenate([marked[0], marked[-1], marked[:, 0], marked[:, -1]]).mean() > 0.9:
        raise InputError(f"{source}: its mask marks the whole border; the object must be white on black.")
    return marked.astype(float)


def _labels_or_brightness(colours: np.ndarray) -> np.ndarray:
    """A few flat colours are labels, however dark some are. Anything else is a picture of a mask."""
    coloured = colours.dtype == np.uint8 and (colours != colours[..., :1]).any()
    labels = Image.fromarray(colours).getcolors(_MOST_LABELS) if coloured else None
    on_black = any(colour == (0, 0, 0) for _, colour in labels or ())
    return colours.max(2) > 0 if on_black else colours.max(2)


def _scene(grey: np.ndarray, hole: np.ndarray, square: Square, size: int) -> np.ndarray | None:
    rest = grey[~hole]
    if not rest.size or np.ptp(rest) < 0.5:
        return None
    return as_bytes(rest.mean() + _resampled(np.where(hole, 0, grey - rest.mean()), square, size))


def _resampled(plane: np.ndarray, square: Square, size: int) -> np.ndarray:
    """A square of a plane, which is 0 beyond its edges."""
    top, left, side = square
    x, y, span = int(np.floor(left)), int(np.floor(top)), int(np.ceil(side)) + 1
    if min(x, y) >= 0 and top + side <= plane.shape[0] and left + side <= plane.shape[1]:
        x, y, image = 0, 0, Image.fromarray(plane.astype(np.float32))
    else:
        image = Image.fromarray(plane.astype(np.float32)).crop((x, y, x + span, y + span))
    box = (left - x, top - y, left - x + side, top - y + side)
    return np.asarray(image.resize((size, size), Image.Resampling.BICUBIC, box))
