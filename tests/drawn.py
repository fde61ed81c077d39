"""Drawn shapes and small networks with seeded random weights."""

from collections import OrderedDict
from itertools import pairwise

import numpy as np
import torch
from PIL import Image, ImageDraw
from torch import nn

from brainlike.networks.loading import Network
from brainlike.networks.preprocessing import Preprocessing

SIDE = 64


def draw_shapes(folder, count, rng):
    """Write PNG files that differ in outline, place, colour and texture."""
    folder.mkdir(parents=True, exist_ok=True)
    y, x = np.mgrid[:SIDE, :SIDE]
    for index in range(1, count + 1):
        angle, period = rng.uniform(0, np.pi), rng.uniform(4, 14)
        stripes = np.sin(2 * np.pi * (x * np.cos(angle) + y * np.sin(angle)) / period)
        fill = rng.uniform(60, 195, 3) + 60 * stripes[..., None]
        outline = Image.new("L", (SIDE, SIDE))
        circle = (*rng.uniform(0.35 * SIDE, 0.65 * SIDE, 2), rng.uniform(0.22, 0.35) * SIDE)
        corners, turn = int(rng.choice([3, 4, 5, 40])), int(rng.integers(360))
        ImageDraw.Draw(outline).regular_polygon(circle, corners, turn, fill=255)
        picture = Image.new("RGB", (SIDE, SIDE), (128, 128, 128))
        picture.paste(Image.fromarray(fill.astype(np.uint8)), mask=outline)
        picture.save(folder / f"shape_{index:0{len(str(count))}d}.png")


def untrained_network(name, widths, seed):
    """Layers `stage1`, `stage2`, ... with `widths` channels, each half the size of the last, then `pool`."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        layers = {
            f"stage{depth}": nn.Sequential(nn.Conv2d(*channels, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2))
            for depth, channels in enumerate(pairwise([3, *widths]), 1)
        }
    module = nn.Sequential(OrderedDict(layers, pool=nn.AdaptiveAvgPool2d(1))).eval()
    return Network(name, module, Preprocessing(SIDE, SIDE, "bilinear", (0.5,) * 3, (0.25,) * 3))
