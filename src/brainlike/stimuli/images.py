"""Image files as the RGB pictures that a viewer would show."""

import hashlib
import os
import struct
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from ..core.atomic import PathLike
from ..core.each import for_each
from ..core.errors import InputError
from ..core.limits import MOST_PIXELS
from ..core.paths import on_disk

BACKGROUND = (128, 128, 128)
"""What shows through transparent pixels."""

_DEEP = ("I;16", "I;16L", "I;16B", "I;16N", "I", "F")  # Pillow would clip these modes at 255.
_WHITE_IS_ZERO = 0
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_TYPICAL_BYTES = 4_000_000

Picture: TypeAlias = PathLike | Image.Image | np.ndarray


def open_image(path: PathLike) -> Image.Image:
    """Decode a file to 8-bit RGB: upright by its EXIF tag, and on mid-grey where it is transparent."""
    with _decoded(path) as image:
        return _as_rgb(image)


def pixels(picture: Picture) -> np.ndarray:
    """A picture as (y, x), or (y, x, channel) with RGB or RGBA. Grey files keep their bit depth."""
    if isinstance(picture, str | os.PathLike):
        with _decoded(picture) as image:
            return _as_array(image)
    if isinstance(picture, Image.Image):
        picture.load()  # This turns a TIFF upright, and removes its tag.
        return _as_array(_upright(picture))
    values = np.asarray(picture)
    if values.ndim == 3 and values.shape[2] == 1:
        values = values[..., 0]
    if values.ndim < 2 or values.shape[2:] not in ((), (3,), (4,)) or not values.size:
        raise InputError(f"A picture's array is (y, x), (y, x, 3) or (y, x, 4); got shape {values.shape}.")
    if values.dtype.kind not in "buif" or not np.isfinite(values).all() or values.min() < 0:
        raise InputError("A picture's values must be finite numbers, none of them negative.")
    return values


def unit_pixels(picture: Picture) -> np.ndarray:
    """`pixels` from 0 to 1."""
    if isinstance(picture, str | os.PathLike):
        with _decoded(picture) as image:
            return unit_range(_as_array(image))
    return unit_range(pixels(picture))


def unit_range(values: np.ndarray) -> np.ndarray:
    """Pixels from 0 to 1. White is 65535 in 16 bits or more, 1 in floats that stay within it, else 255."""
    top = values.max()
    if values.dtype.kind in "bf" and top <= 1:
        return values.astype(float)
    sixteen_bits = values.dtype.str[1:] == "u2"
    if sixteen_bits and 0 < top <= 255:
        raise InputError(
            f"A picture of 16 bits whose values stop at {top} would be black; "
            "save it in 8 bits, or scale white to 65535."
        )
    white = 65535 if sixteen_bits or (values.dtype.kind != "f" and top > 255) else 255
    if top > white:
        raise InputError(f"A picture's values run from 0 to 1 or to {white}; got up to {top:g}.")
    return values / white


def shorter_side(path: PathLike) -> int:
    """In pixels, from the header alone."""
    with _opened(path) as image:
        return min(image.size)


def _as_array(image: Image.Image) -> np.ndarray:
    if image.has_transparency_data:
        return np.asarray((_as_eight_bits(image) if image.mode in _DEEP else image).convert("RGBA"))
    return pixels(np.asarray(image if image.mode in (*_DEEP, "L") else image.convert("RGB")))


@contextmanager
def _opened(path: PathLike) -> Iterator[Image.Image]:
    try:
        with Image.open(on_disk(path)) as image:
            if image.format == "EPS":  # Pillow would have Ghostscript run it.
                raise ValueError("it is a PostScript program; convert it to PNG")
            if image.width * image.height > MOST_PIXELS:
                raise Image.DecompressionBombError
            yield image
    except UnidentifiedImageError as error:
        raise InputError(f"{path}: cannot be read as an image (its format is not recognised).") from error
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        raise InputError(f"{path}: is over the limit of {MOST_PIXELS:,} pixels for one image.") from error
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        cause = str(getattr(error, "strerror", None) or error).rstrip(".")
        raise InputError(f"{path}: cannot be read as an image ({cause}).") from error


@contextmanager
def _decoded(path: PathLike) -> Iterator[Image.Image]:
    with _opened(path) as image:
        image.load()
        yield _upright(image)


def _upright(image: Image.Image) -> Image.Image:
    """`ImageOps.exif_transpose` also rewrites the other tags, and fails where a camera got one wrong."""
    turn = None
    with suppress(SyntaxError, struct.error):  # Viewers pass over a damaged EXIF block too.
        turn = _TURNS.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    if image.mode in _DEEP:
        image = _as_stated(image)
    if turn is not None:
        image = image.transpose(turn)
        image.info = {key: value for key, value in image.info.items() if key == "transparency"}
    return image


def _as_stated(image: Image.Image) -> Image.Image:
    """Apply what a deep grey file says of its black and white, which Pillow leaves out."""
    if image.format == "PPM" and image.mode == "I":
        return Image.fromarray(np.asarray(image).astype(np.uint16))
    tags = getattr(image, "tag_v2", {})
    if tags.get(ExifTags.Base.BitsPerSample) == (12,):
        return Image.fromarray(np.rint(np.asarray(image) * (65535 / 4095)).astype(np.uint16))
    if tags.get(ExifTags.Base.PhotometricInterpretation) == _WHITE_IS_ZERO:
        values = np.asarray(image)
        return Image.fromarray(1 - values if image.mode == "F" else 65535 - values)
    return image


def _as_rgb(image: Image.Image) -> Image.Image:
    if image.mode in _DEEP:
        image = _as_eight_bits(image)
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, BACKGROUND), image.convert("RGBA"))
    return image.convert("RGB")


def _as_eight_bits(image: Image.Image) -> Image.Image:
    values = pixels(np.asarray(image))
    grey = Image.fromarray(np.rint(255 * unit_range(values)).astype(np.uint8))
    if "transparency" in image.info:
        grey.putalpha(Image.fromarray(values != image.info["transparency"]))
    return grey


def pixel_digest(image: Image.Image) -> str:
    return hashlib.sha256(repr(image.size).encode() + image.tobytes()).hexdigest()


def check_images(paths: Iterable[Path], keep: Callable[[Image.Image], Any] = pixel_digest) -> list[Any]:
    """Decode every file, so that a bad one fails before long work. Returns what to `keep` of each."""
    return for_each("Checking images", lambda path: keep(open_image(path)), list(paths), _TYPICAL_BYTES)


def check_apart(paths: Sequence[Path], digests: Sequence[str | None], n_stimuli: int) -> None:
    """That no reference image has a stimulus's pixels. The stimuli come first."""
    shown = dict(zip(digests[:n_stimuli], paths, strict=False))
    for path, digest in zip(paths[n_stimuli:], digests[n_stimuli:], strict=True):
        if digest in shown:
            raise InputError(f"{path}: this reference image is also the stimulus {shown[digest]}.")
