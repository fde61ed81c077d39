"""Image files as the RGB pictures that a viewer would show."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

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


def open_image(path: PathLike) -> Image.Image:
    """Decode a file to 8-bit RGB: upright by its EXIF tag, and on mid-grey where it is transparent."""
    try:
        with Image.open(path) as image:
            image.load()
            ImageOps.exif_transpose(image, in_place=True)
            return _as_rgb(image)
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
