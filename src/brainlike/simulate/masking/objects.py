"""Drawn objects in five categories, each in a scene of its own."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage

from ...stimuli.cutouts import Cutout
from ...stimuli.scrambling import as_bytes

CATEGORIES = ("ring", "cross", "triangle", "star", "comb")
_GREY = 128


def _inside(category: str, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Roughly the distance from the outline, positive within it. Shapes have a radius of about 1."""
    radius, angle = np.hypot(x, y), np.arctan2(x, -y)
    far, near = np.maximum(abs(x), abs(y)), np.minimum(abs(x), abs(y))
    return {
        "ring": lambda: 0.2 - abs(radius - 0.75),
        "cross": lambda: np.minimum(1 - far, 0.22 - near),
        "triangle": lambda: np.minimum(0.6 - y, 0.55 + 0.5 * y - 0.87 * abs(x)),
        "star": lambda: 0.5 * (0.72 + 0.33 * np.cos(7 * angle) - radius),
        "comb": lambda: np.minimum(0.85 - far, np.maximum(0.1 * np.cos(9 * x), y - 0.5)),
    }[category]()


def draw_object(name: str, category: str, pixels: int, rng: np.random.Generator) -> Cutout:
    """Objects differ in place, size, slant, proportions and shading, and scenes in grain and contrast."""
    down, across = np.mgrid[-1 : 1 : pixels * 1j, -1 : 1 : pixels * 1j] - rng.uniform(-0.15, 0.15, (2, 1, 1))
    radius, slant, stretch = rng.uniform(0.5, 0.68), rng.uniform(-0.45, 0.45), rng.uniform(0.88, 1.12)
    x = (across * np.cos(slant) + down * np.sin(slant)) / (radius * stretch)
    y = (down * np.cos(slant) - across * np.sin(slant)) * stretch / radius
    alpha = np.clip(0.5 + _inside(category, x, y) * radius * pixels / 2, 0, 1)
    # Were all objects bright, a category's mean image would show its shape, and depth would add nothing.
    contrast = rng.choice([-1, 1]) * rng.uniform(65, 105)
    grey = _GREY + contrast + rng.normal(0, 10) * x + rng.normal(0, 10) * y

    clutter = rng.uniform()
    grain = pixels * (0.06 - 0.04 * clutter)
    texture = ndimage.gaussian_filter(rng.standard_normal((pixels, pixels)), grain, mode="wrap")
    scene = _GREY + (8 + 55 * clutter) * (texture - texture.mean()) / texture.std()
    return Cutout(name, category, as_bytes(grey), alpha, as_bytes(scene))


def draw_objects(count: int, pixels: int, rng: np.random.Generator) -> Iterator[Cutout]:
    """`count` of them, the categories taking turns."""
    for index in range(count):
        number, category = divmod(index, len(CATEGORIES))
        yield draw_object(f"{CATEGORIES[category]}_{number + 1:02d}", CATEGORIES[category], pixels, rng)


def write_photographs(
    folder: Path, count: int, pixels: int, rng: np.random.Generator, *, by_category: bool = False
) -> None:
    """New objects in their scenes; one in four is on plain grey."""
    for index, drawn in enumerate(draw_objects(count, pixels, rng)):
        place = folder / drawn.category if by_category else folder
        place.mkdir(parents=True, exist_ok=True)
        behind = drawn.scene if index % 4 and drawn.scene is not None else _GREY
        Image.fromarray(drawn.on(behind)).save(place / f"other_{drawn.name}.png", compress_level=1)
