"""The part of an image that a network sees: random in training, fixed in validation."""

import math
from dataclasses import dataclass
from random import Random

from PIL import Image

from ..preprocessing import Preprocessing

_Box = tuple[float, float, float, float]
_LOG_ASPECT = math.log(4 / 3)
_CENTRE = 224 / 256
_JITTER = 256 / 286


@dataclass(frozen=True)
class View:
    """pix2pix's: resize whole to 286/256 of the size, crop and flip at random. Validation sees it whole."""

    preprocessing: Preprocessing

    def __call__(self, image: Image.Image, random: Random | None) -> Image.Image:
        box = self._random_box(*image.size, random) if random else self._fixed_box(*image.size)
        size = self.preprocessing.width, self.preprocessing.height
        seen = image.resize(size, Image.Resampling[self.preprocessing.interpolation.upper()], box)
        return seen.transpose(Image.Transpose.FLIP_LEFT_RIGHT) if random and random.random() < 0.5 else seen

    def _random_box(self, width: int, height: int, random: Random) -> _Box:
        return _placed(width, height, _JITTER * width, _JITTER * height, random.random(), random.random())

    def _fixed_box(self, width: int, height: int) -> _Box:
        return 0, 0, width, height


@dataclass(frozen=True)
class ImageNetView(View):
    """A crop of random area and shape, flipped at random. Validation sees the central 224/256."""

    min_crop: float

    def _random_box(self, width: int, height: int, random: Random) -> _Box:
        for _ in range(10):
            area = width * height * random.uniform(self.min_crop, 1)
            aspect = math.exp(random.uniform(-_LOG_ASPECT, _LOG_ASPECT))
            across, down = math.sqrt(area * aspect), math.sqrt(area / aspect)
            if across <= width and down <= height:
                return _placed(width, height, across, down, random.random(), random.random())
        return _placed(width, height, min(width, height * 4 / 3), min(height, width * 4 / 3), 0.5, 0.5)

    def _fixed_box(self, width: int, height: int) -> _Box:
        side = _CENTRE * min(width, height)
        return _placed(width, height, side, side, 0.5, 0.5)


def _placed(width: int, height: int, across: float, down: float, x: float, y: float) -> _Box:
    left, top = x * (width - across), y * (height - down)
    return left, top, min(left + across, width), min(top + down, height)
