"""Rectangular parts of an image, at any resolution."""

from dataclasses import astuple, dataclass
from math import ceil, floor

from PIL import Image, ImageColor

from ..core.errors import InputError, check_choice

QUADRANTS = ("upper-left", "upper-right", "lower-left", "lower-right")
# An edge that falls on a cell's border must not lose that cell to rounding.
_SLACK = 1e-9


@dataclass(frozen=True)
class Box:
    """Edges as shares of the image's width and height, from its upper-left corner."""

    left: float
    top: float
    right: float
    bottom: float

    def __post_init__(self) -> None:
        if not (0 <= self.left < self.right <= 1 and 0 <= self.top < self.bottom <= 1):
            raise InputError(
                "A box is (left, top, right, bottom) in shares of the image from 0 to 1, with left < right "
                f"and top < bottom; got {astuple(self)}."
            )

    def slices(self, height: int, width: int) -> tuple[slice, slice]:
        """The rows and columns of a grid over the image whose cells lie wholly inside. They may be empty."""
        return _inside(self.top, self.bottom, height), _inside(self.left, self.right, width)

    def share_in(self, other: "Box") -> float:
        """How much of it lies in the other, from 0 to 1."""
        width = max(min(self.right, other.right) - max(self.left, other.left), 0)
        height = max(min(self.bottom, other.bottom) - max(self.top, other.top), 0)
        return round(width * height / (self.right - self.left) / (self.bottom - self.top), 9)

    def inset(self, margin: float) -> "Box":
        """The box less the share `margin` of its side at each edge that is not the image's."""
        x, y = margin * (self.right - self.left), margin * (self.bottom - self.top)
        left, top = self.left + x * (self.left > 0), self.top + y * (self.top > 0)
        return Box(left, top, self.right - x * (self.right < 1), self.bottom - y * (self.bottom < 1))


def _inside(start: float, stop: float, cells: int) -> slice:
    first = ceil(start * cells - _SLACK)
    return slice(first, max(first, floor(stop * cells + _SLACK)))


def quadrant(name: str, margin: float = 0) -> Box:
    """A quarter of the image, less the share `margin` of its side at both inner edges."""
    check_choice("quadrant", name, QUADRANTS)
    if not 0 <= margin < 1:
        raise InputError(f"margin is a share of the quadrant's side, from 0 to below 1; got {margin!r}.")
    side = (1 - margin) / 2
    top, bottom = (0, side) if name.startswith("upper") else (1 - side, 1)
    left, right = (0, side) if name.endswith("left") else (1 - side, 1)
    return Box(left, top, right, bottom)


@dataclass(frozen=True)
class Occluder:
    """A uniform patch that hides part of an image."""

    box: Box = quadrant("lower-right")  # noqa: RUF009 (a Box is immutable)
    grey: int = 128

    def __post_init__(self) -> None:
        if self.grey not in range(256):
            raise InputError(f"An occluder's grey is a whole number from 0 to 255; got {self.grey!r}.")

    def apply(self, image: Image.Image) -> Image.Image:
        """A copy of an 8-bit image with the patch on it."""
        rows, columns = self.box.slices(image.height, image.width)
        hidden = image.copy()
        colour = ImageColor.getcolor("#" + f"{int(self.grey):02x}" * 3, image.mode)
        hidden.paste(colour, (columns.start, rows.start, columns.stop, rows.stop))
        return hidden
