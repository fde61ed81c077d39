"""From a picture to the tensor that a set of weights expects."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, TypeGuard

import numpy as np
import torch
from PIL import Image

from ..core.errors import InputError, check_count
from ..core.limits import MOST_SIDE
from ..stimuli.images import open_image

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
        return self.normalised([self.resized(image)])[0]

    def resized(self, image: Image.Image) -> np.ndarray:
        """(y, x, channel), still in 8 bits."""
        return np.asarray(self._scaled(image))

    def normalised(self, resized: Sequence[np.ndarray]) -> torch.Tensor:
        """(image, channel, y, x)."""
        pixels = np.array([picture.transpose(2, 0, 1) for picture in resized], np.float32, order="C")
        mean, sd = np.array([self.mean, self.sd], np.float32)[..., None, None]
        pixels /= 255
        pixels -= mean
        pixels /= sd
        return torch.from_numpy(pixels)

    def _scaled(self, image: Image.Image) -> Image.Image:
        return image.resize((self.width, self.height), Image.Resampling[self.interpolation.upper()])

    def __str__(self) -> str:
        mean, sd = (", ".join(f"{value:.4g}" for value in values) for values in (self.mean, self.sd))
        return (
            f"resized whole to {self.width} x {self.height} pixels ({self.interpolation}) "
            f"and normalised per channel (mean {mean}; SD {sd})"
        )


def is_standard(preprocess: Preprocess | None) -> TypeGuard[Preprocessing]:
    """Whether it only resizes and normalises, and so is repeatable and gives all images one size."""
    return isinstance(preprocess, Preprocessing) and type(preprocess).__call__ is Preprocessing.__call__


def network_input(
    preprocess: Preprocess, paths: Sequence[Path], resized: Mapping[Path, np.ndarray]
) -> torch.Tensor:
    """(image, channel, y, x), from the files or from what has been `resized` already."""
    if is_standard(preprocess):
        missing = {
            path: preprocess.resized(open_image(path)) for path in dict.fromkeys(paths) if path not in resized
        }
        return preprocess.normalised([missing[path] if path in missing else resized[path] for path in paths])
    images = [torch.as_tensor(preprocess(open_image(path))) for path in paths]
    for path, image in zip(paths, images, strict=True):
        if image.shape != images[0].shape:
            raise InputError(f"{path}: unlike {paths[0]}; preprocess must give all images one size.")
    return torch.stack(images) if len(images) > 1 else images[0][None]
