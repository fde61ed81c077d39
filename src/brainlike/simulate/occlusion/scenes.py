"""Drawn grey scenes in six categories, whose lines and textures run on behind any occluder."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

from ...stimuli.scrambling import as_bytes

_OVERSAMPLING = 2
_MEAN, _CONTRAST = 128, 48


class _Canvas:
    """Places are shares of the side, from the upper-left corner. Greys run from 0 to 1."""

    def __init__(self, side: int, rng: np.random.Generator) -> None:
        self.side, self.rng, self.between = side, rng, rng.uniform
        self.horizon = rng.uniform(0.25, 0.7)
        self.image = Image.new("F", (side, side), rng.uniform(0.3, 0.9))
        self._pen = ImageDraw.Draw(self.image)
        self.below([self.horizon] * 2)

    def polygon(self, x: list[float], y: list[float], grey: float | None = None) -> None:
        corners = [(across * self.side, down * self.side) for across, down in zip(x, y, strict=True)]
        self._pen.polygon(corners, self.between() if grey is None else grey)

    def box(self, left: float, top: float, right: float, bottom: float, grey: float | None = None) -> None:
        self.polygon([left, right, right, left], [top, top, bottom, bottom], grey)

    def blob(self, x: float, y: float, wide: float, tall: float, grey: float | None = None) -> None:
        turn = np.linspace(0, 2 * np.pi, 16)
        self.polygon(list(x + wide * np.cos(turn)), list(y + tall * np.sin(turn)), grey)

    def below(self, heights: list[float]) -> None:
        """Fill what lies under a line across the picture."""
        self.polygon([*np.linspace(0, 1, len(heights)), 1, 0], [*heights, 1, 1])


def _beach(canvas: _Canvas) -> None:
    for level in np.sort(canvas.between(canvas.horizon, 1, 5)):
        swell = 0.02 * np.sin(np.linspace(0, canvas.between(5, 20), 24) + canvas.between(0, 7))
        canvas.below(list(level + swell + canvas.between(-0.2, 0.2) * np.linspace(0, 1, 24)))
    canvas.blob(canvas.between(), canvas.between(0, canvas.horizon), 0.07, 0.07, 1)


def _buildings(canvas: _Canvas) -> None:
    for left in canvas.between(-0.1, 0.9, 6):
        wide, top, storey = canvas.between((0.15, 0.05, 0.08), (0.35, 0.6, 0.16))
        wall = canvas.between()
        canvas.box(left, top, left + wide, 0.95, wall)
        for level in np.arange(top + 0.04, 0.9, storey):
            canvas.box(left + 0.03, level, left + wide - 0.03, level + storey / 3, (wall + 0.5) % 1)


def _forest(canvas: _Canvas) -> None:
    for x in canvas.between(size=9):
        half, lean, foot = canvas.between((0.01, -0.08, 0.75), (0.04, 0.08, 1.05))
        canvas.polygon([x - half, x + half, x + lean + half, x + lean - half], [foot, foot, 0, 0])
        canvas.blob(x + lean, canvas.between(0, 0.25), 0.14, 0.1)


def _highway(canvas: _Canvas) -> None:
    far, near, half = canvas.between((0.2, 0.2, 0.3), (0.8, 0.8, 0.8))
    depth = [canvas.horizon, 1, 1]
    canvas.polygon([far, near + half, near - half], depth)
    for lane in near + half * np.array([-1, -0.33, 0.33, 1]):
        canvas.polygon([far, lane + 0.025, lane - 0.025], depth, 1)


def _industry(canvas: _Canvas) -> None:
    for x in canvas.between(size=4):
        top = canvas.between(0.15, 0.4)
        canvas.box(x - 0.02, top, x + 0.02, 0.9)
        canvas.blob(x + 0.08, top - 0.07, 0.12, 0.05)
    for x, y, radius in canvas.between((0, 0.6, 0.08), (1, 0.9, 0.2), (4, 3)):
        canvas.blob(x, y, radius, radius)


def _mountains(canvas: _Canvas) -> None:
    for level in (0.3, 0.55, 0.8):
        canvas.below(list(level + canvas.between(-0.22, 0.22, canvas.rng.integers(4, 9))))


_DRAW: dict[str, Callable[[_Canvas], None]] = {
    "beach": _beach,
    "buildings": _buildings,
    "forest": _forest,
    "highway": _highway,
    "industry": _industry,
    "mountains": _mountains,
}
CATEGORIES = tuple(_DRAW)


def draw_scene(category: str, pixels: int, rng: np.random.Generator) -> Image.Image:
    """A square picture. All have one mean and contrast, so that layers do not agree on brightness alone."""
    canvas = _Canvas(_OVERSAMPLING * pixels, rng)
    _DRAW[category](canvas)
    grey = np.asarray(canvas.image.reduce(_OVERSAMPLING))
    grain = ndimage.gaussian_filter(rng.standard_normal(grey.shape), pixels / 64)
    grey = grey + 0.03 * grain / grain.std()
    return Image.fromarray(as_bytes(_MEAN + _CONTRAST * (grey - grey.mean()) / grey.std()))


def write_scenes(
    folder: Path,
    count: int,
    pixels: int,
    rng: np.random.Generator,
    *,
    prefix: str = "",
    by_category: bool = False,
) -> list[str]:
    """Write `count` intact scenes, the categories taking turns. Returns their sorted names."""
    names = []
    for index in range(count):
        number, turn = divmod(index, len(CATEGORIES))
        category = CATEGORIES[turn]
        name, place = f"{prefix}{category}_{number + 1:02d}", folder / category if by_category else folder
        place.mkdir(parents=True, exist_ok=True)
        draw_scene(category, pixels, rng).save(place / f"{name}.png", compress_level=1)
        names.append(name)
    return sorted(names)
