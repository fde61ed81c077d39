"""The pix2pix U-Net of Svanera et al. (2020), its patch discriminator, and the VGG16 it is set against."""

from collections import OrderedDict
from itertools import pairwise
from typing import Any

import torch
from torch import nn

from ..core.errors import InputError, check_count
from ..core.limits import MOST_SIDE, MOST_WIDTH
from .architecture import Architecture
from .preprocessing import Preprocessing

VGG16_LAYERS = ("features.3", "features.8", "features.15", "features.22", "features.29")
"""conv1_2, conv2_2, conv3_3, conv4_3 and conv5_3 of `vgg16.tv_in1k`, after their ReLUs."""

_LEAK = 0.2
_DROPPING_DECODERS = 3
_LEAST_SPATIAL_SIDE = 8
_LEAST_SIZE = 32  # The discriminator leaves nothing of a smaller picture.


def inpainter(*, width: int = 128, size: int = 256) -> "Inpainter":
    """An untrained U-Net that halves a picture of `size` pixels down to one. Values run from -1 to 1."""
    check_count("width", width, 1, MOST_WIDTH)
    check_count("size", size, _LEAST_SIZE, MOST_SIDE)
    if size & (size - 1):
        raise InputError(f"size must be a power of two, such as 64, 128 or 256; got {size}.")
    return Inpainter(int(width), int(size))


def discriminator(*, width: int = 128) -> "Discriminator":
    """An untrained judge of patches: from an input and its completion to logits that the latter is real."""
    check_count("width", width, 1, MOST_WIDTH)
    return Discriminator(int(width))


def _draw(weight: torch.Tensor, mean: float) -> None:
    if not weight.is_meta:  # There it would draw nothing, and import torch's compiler for a second.
        nn.init.normal_(weight, mean, 0.02)


def _step(
    activation: nn.Module | None, conv: nn.Conv2d | nn.ConvTranspose2d, norm: bool, dropout: bool = False
) -> nn.Sequential:
    """A step ends before its nonlinearity, which is where taps and skips both read."""
    _draw(conv.weight, 0)
    parts: dict[str, nn.Module] = {"activation": activation} if activation else {}
    parts["conv"] = conv
    if norm:
        parts["norm"] = batch_norm = nn.BatchNorm2d(conv.out_channels)
        _draw(batch_norm.weight, 1)
    if dropout:
        parts["dropout"] = nn.Dropout(0.5)
    return nn.Sequential(OrderedDict(parts))


def _down(inputs: int, outputs: int, first: bool, norm: bool, stride: int = 2) -> nn.Sequential:
    conv = nn.Conv2d(inputs, outputs, 4, stride, 1, bias=False)
    return _step(None if first else nn.LeakyReLU(_LEAK), conv, norm)


class Inpainter(Architecture):
    """`encoder_k` gives maps 2**k times smaller than the picture, and `decoder_k` undoes that step."""

    def __init__(self, width: int, size: int) -> None:
        super().__init__()
        self.name, self.width, self.size = "Inpainter", width, size
        self.preprocessing = Preprocessing(size, size, "box", (0.5,) * 3, (0.5,) * 3)
        self._levels = levels = size.bit_length() - 1
        widths = [3, *(width * min(2**level, 8) for level in range(levels))]
        for level, ends in enumerate(pairwise(widths), 1):
            self.add_module(f"encoder_{level}", _down(*ends, first=level == 1, norm=level > 1))
        for level in range(levels, 0, -1):
            inputs = widths[level] * (1 if level == levels else 2)
            conv = nn.ConvTranspose2d(inputs, widths[level - 1], 4, 2, 1, bias=False)
            dropout = level > levels - _DROPPING_DECODERS
            self.add_module(f"decoder_{level}", _step(nn.ReLU(), conv, level > 2, dropout))

        encoders = {f"encoder_{level}": size >> level for level in range(1, levels + 1)}
        decoders = {f"decoder_{level}": size >> (level - 1) for level in range(levels, 1, -1)}
        self.groups = {
            name: "latent" if side < _LEAST_SPATIAL_SIDE else f"spatial {name.partition('_')[0]}"
            for name, side in (encoders | decoders).items()
        }
        """Each tap's group: spatial encoder, latent or spatial decoder."""
        self.default_layers = tuple(self.groups)
        self.latent_layers = tuple(name for name, group in self.groups.items() if group == "latent")

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        skips = [images]
        for level in range(1, self._levels + 1):
            skips.append(self.get_submodule(f"encoder_{level}")(skips[-1]))
        maps = self.get_submodule(f"decoder_{self._levels}")(skips.pop())
        for level in range(self._levels - 1, 0, -1):
            maps = self.get_submodule(f"decoder_{level}")(torch.cat([maps, skips.pop()], 1))
        return maps.tanh()

    def arguments(self) -> dict[str, Any]:
        return {"width": self.width, "size": self.size}


class Discriminator(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        widths = [6, width, 2 * width, 4 * width, 8 * width, 1]
        self.layers = nn.Sequential(
            *(
                _down(*ends, first=index == 0, norm=0 < index < 4, stride=2 if index < 3 else 1)
                for index, ends in enumerate(pairwise(widths))
            )
        )

    def forward(self, inputs: torch.Tensor, pictures: torch.Tensor) -> torch.Tensor:
        return self.layers(torch.cat([inputs, pictures], 1))
