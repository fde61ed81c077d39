"""Small networks with seeded random weights."""

from collections import OrderedDict
from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import nn

from ..networks.loading import Network
from ..networks.preprocessing import Preprocessing
from .shapes import SIDE


def untrained_network(name: str, widths: Sequence[int], seed: int) -> Network:
    """Layers `stage1`, `stage2`, ... with `widths` channels, each half the size of the last, then `pool`."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        layers: dict[str, nn.Module] = {
            f"stage{depth}": nn.Sequential(nn.Conv2d(*channels, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2))
            for depth, channels in enumerate(pairwise([3, *widths]), 1)
        }
    module = nn.Sequential(OrderedDict(layers, pool=nn.AdaptiveAvgPool2d(1))).eval()
    return Network(name, module, Preprocessing(SIDE, SIDE, "bilinear", (0.5,) * 3, (0.25,) * 3))
