"""Stimuli that need no download: striped shapes on plain backgrounds."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

SIDE = 64


def draw_shapes(folder: Path, count: int, rng: np.random.Generator) -> None:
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
