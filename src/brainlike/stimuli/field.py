"""The visual field in degrees: x runs to the right and y upwards, from fixation."""

from dataclasses import dataclass
from math import hypot, isfinite

import numpy as np

from ..core.errors import InputError, check_count
from ..core.limits import MOST_SIDE
from .boxes import Box

Shape = tuple[int, int]
"""A picture's rows and columns."""


def check_degrees(what: str, degrees: float) -> None:
    if not (isfinite(degrees) and degrees > 0):
        raise InputError(f"{what} must be a number of degrees above 0; got {degrees!r}.")


@dataclass(frozen=True)
class Rectangle:
    left: float
    right: float
    bottom: float
    top: float

    def holds(self, x: np.ndarray, y: np.ndarray, reach: np.ndarray | float = 0) -> np.ndarray:
        """Whether circles of radius `reach` lie wholly inside. Those with a NaN do not."""
        across = (x - reach >= self.left) & (x + reach <= self.right)
        return across & (y - reach >= self.bottom) & (y + reach <= self.top)

    def contains(self, other: "Rectangle") -> bool:
        return bool(
            self.holds(np.array([other.left, other.right]), np.array([other.bottom, other.top])).all()
        )

    def overlaps(self, other: "Rectangle") -> bool:
        """Whether they share more than an edge."""
        across = self.left < other.right and other.left < self.right
        return across and self.bottom < other.top and other.bottom < self.top


@dataclass(frozen=True)
class Screen:
    """The extent of a picture that is centred on fixation. All its pixels span the same angle."""

    width: float = 19.5
    height: float = 14.7

    def __post_init__(self) -> None:
        check_degrees("The field's width", self.width)
        check_degrees("The field's height", self.height)

    @property
    def radius(self) -> float:
        """The eccentricity of a corner."""
        return hypot(self.width, self.height) / 2

    def shape(self, columns: int) -> Shape:
        """That of a picture with square pixels."""
        check_count("A picture's width in pixels", columns, 2, MOST_SIDE)
        rows = max(2, round(columns * self.height / self.width))
        check_count("A picture's height in pixels", rows, 2, MOST_SIDE)
        return rows, columns

    def edges(self, shape: Shape) -> tuple[np.ndarray, np.ndarray]:
        """The x of the columns' borders, and the y of the rows', which falls."""
        rows, columns = shape
        x, y = np.linspace(-0.5, 0.5, columns + 1), np.linspace(0.5, -0.5, rows + 1)
        return x * self.width, y * self.height

    def centres(self, shape: Shape) -> tuple[np.ndarray, np.ndarray]:
        """The x of each column, and the y of each row."""
        x, y = self.edges(shape)
        return (x[1:] + x[:-1]) / 2, (y[1:] + y[:-1]) / 2

    def rectangle(self, box: Box) -> Rectangle:
        return Rectangle(
            (box.left - 0.5) * self.width,
            (box.right - 0.5) * self.width,
            (0.5 - box.bottom) * self.height,
            (0.5 - box.top) * self.height,
        )


SCREEN = Screen()
"""That of Svanera et al. (2020)."""


def polar_angle(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Degrees anticlockwise from the right horizontal meridian, from 0 to 360."""
    return np.degrees(np.arctan2(y, x)) % 360


def turn(angle: np.ndarray, start: np.ndarray | float) -> np.ndarray:
    """The shorter way round from `start` to `angle`, from -180 to below 180 degrees."""
    return (angle - start + 180) % 360 - 180
