"""From a picture to the tensor that a set of weights expects."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from PIL import Image

from ..core.errors import check_count
from ..core.limits import MOST_SIDE

Preprocess = Callable[[Image.Image], torch.Tensor]
"""From an RGB picture to (channel, y, x)."""


@dataclass(frozen=True)
class Preprocessing:
    """Resize the whole picture, with no crop, and normalise each channel's values in 0..1."""

    height: int
    width: int
    interpolation: str
    mean: tuple[float, ...]
    sd: tuple[float, ...]

    def __post_init__(self) -> None:
        for side in (self.height, self.width):
            check_count("The side of a network's input", side, 1, MOST_SIDE)

    @classmethod
    def from_timm(cls, config: Mapping[str, Any]) -> Self:
        _, height, width = config["input_size"]
        return cls(height, width, config["interpolation"], tuple(config["mean"]), tuple(config["std"]))

    def __call__(self, image: Image.Image) -> torch.Tensor:
        resized = image.resize((self.width, self.height), Image.Resampling[self.interpolation.upper()])
        pixels = np.asarray(resized).transpose(2, 0, 1).astype(np.float32, order="C")
        mean, sd = np.array([self.mean, self.sd], np.float32)[..., None, None]
        return torch.from_numpy((pixels / 255 - mean) / sd)

    def __str__(self) -> str:
        mean, sd = (", ".join(f"{value:.4g}" for value in values) for values in (self.mean, self.sd))
        return (
            f"resized whole to {self.width} x {self.height} pixels ({self.interpolation}) "
            f"and normalised per channel (mean {mean}; SD {sd})"
        )
