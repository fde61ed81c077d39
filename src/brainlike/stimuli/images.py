"""Image files as the RGB pictures that a viewer would show."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from ..core.atomic import PathLike
from ..core.errors import InputError
from ..core.progress import progress
from ..core.threads import spread

BACKGROUND = (128, 128, 128)
"""What shows through transparent pixels."""

# Pillow would clip these modes at 255, so each is scaled by the value that means white in it.
_WHITE = {"I;16": 65535, "I;16L": 65535, "I;16B": 65535, "I;16N": 65535, "I": 65535, "F": 1}
_TYPICAL_BYTES = 4_000_000

Picture: TypeAlias = PathLike | Image.Image | np.ndarray


def open_image(path: PathLike) -> Image.Image:
    """Decode a file to 8-bit RGB: upright by its EXIF tag, and on mid-grey where it is transparent."""
    with _decoded(path) as image:
        return _as_rgb(image)


def pixels(picture: Picture) -> np.ndarray:
    """A picture as (y, x), or (y, x, channel) with RGB or RGBA. Grey files keep their bit depth."""
    if isinstance(picture, str | os.PathLike):
        with _decoded(Path(picture).expanduser()) as image:
            return _as_array(image)
    if isinstance(picture, Image.Image):
        return _as_array(ImageOps.exif_transpose(picture))
    values = np.asarray(picture)
    if values.ndim == 3 and values.shape[2] == 1:
        values = values[..., 0]
    if values.ndim < 2 or values.shape[2:] not in ((), (3,), (4,)) or not values.size:
        raise InputError(f"A picture's array is (y, x), (y, x, 3) or (y, x, 4); got shape {values.shape}.")
    if values.dtype.kind not in "buif" or not np.isfinite(values).all() or values.min() < 0:
        raise InputError("A picture's values must be finite numbers, none of them negative.")
    return values


def unit_range(values: np.ndarray) -> np.ndarray:
    """Pixels from 0 to 1. White is 65535 in 16 bits or more, 1 in floats that stay within it, else 255."""
    top = values.max()
    if values.dtype.kind in "bf" and top <= 1:
        return values.astype(float)
    white = 65535 if values.dtype.str[1:] == "u2" or (values.dtype.kind != "f" and top > 255) else 255
    if top > white:
        raise InputError(f"A picture's values run from 0 to 1 or to {white}; got up to {top:g}.")
    return values / white


def _as_array(image: Image.Image) -> np.ndarray:
    if image.has_transparency_data:
        return np.asarray((_as_eight_bits(image) if image.mode in _WHITE else image).convert("RGBA"))
    return pixels(np.asarray(image if image.mode in (*_WHITE, "L") else image.convert("RGB")))


@contextmanager
def _decoded(path: PathLike) -> Iterator[Image.Image]:
    try:
        with Image.open(path) as image:
            image.load()
            ImageOps.exif_transpose(image, in_place=True)
            yield image
    except UnidentifiedImageError as error:
        raise InputError(f"{path}: cannot be read as an image (its format is not recognised).") from error
    except (OSError, ValueError, SyntaxError, EOFError, Image.DecompressionBombError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"{path}: cannot be read as an image ({cause}).") from error


def _as_rgb(image: Image.Image) -> Image.Image:
    if image.mode in _WHITE:
        image = _as_eight_bits(image)
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, BACKGROUND), image.convert("RGBA"))
    return image.convert("RGB")


def _as_eight_bits(image: Image.Image) -> Image.Image:
    values, white = np.asarray(image), _WHITE[image.mode]
    if not (values.min() >= 0 and values.max() <= white):
        raise ValueError(f"its values run from {values.min():g} to {values.max():g}, outside 0 to {white}")
    grey = Image.fromarray(np.rint(values * (255 / white)).astype(np.uint8))
    if "transparency" in image.info:
        grey.putalpha(Image.fromarray(values != image.info["transparency"]))
    return grey


def check_images(paths: Iterable[Path]) -> list[str]:
    """Decode every file, so that a bad one fails before long work. Returns a digest of each one's pixels."""
    files = list(paths)
    digests = [""] * len(files)
    with progress("Checking images", len(files)) as advance:

        def check(part: slice) -> None:
            for index in range(part.start, part.stop):
                image = open_image(files[index])
                digests[index] = hashlib.sha256(repr(image.size).encode() + image.tobytes()).hexdigest()
                advance(1)

        spread(check, len(files), _TYPICAL_BYTES)
    return digests
