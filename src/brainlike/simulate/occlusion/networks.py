"""A narrow inpainter and a stand-in for VGG16, trained on drawn scenes, and the layers that are planted."""

from pathlib import Path
from typing import Any

import numpy as np
import torch

from ...core.errors import InputError, check_choice
from ...networks.inpainting import inpainter
from ...networks.occluded import occluded_scores
from ...networks.training.runs import train
from ..training import training_room
from .scenes import CATEGORIES, write_scenes
from .sizes import Size


def planted_layers(plant: str, size: Size, occluded: str | None, visible: str | None) -> dict[str, str]:
    """By part, the inpainter's tap. Unless named: the first spatial decoder, and the last spatial encoder."""
    if plant != "layers":
        if occluded or visible:
            raise InputError(f"The plant {plant!r} has no layer, so it cannot go with {occluded or visible}.")
        return {}
    with torch.device("meta"):
        groups = inpainter(width=1, size=size.pixels).groups
    encoders = [tap for tap, group in groups.items() if group == "spatial encoder"]
    decoders = [tap for tap, group in groups.items() if group == "spatial decoder"]
    layers = {"occluded": occluded or decoders[0], "visible": visible or encoders[-1]}
    for part, layer in layers.items():
        check_choice(part, layer, groups)
    if occluded in encoders:
        raise InputError(f"{occluded} sees only the occluder in that quadrant, so it has nothing to plant.")
    return layers


def train_networks(out: Path, size: Size, rng: np.random.Generator) -> Path:
    """Train both on scenes that are not stimuli, and return the inpainter's checkpoint."""
    with training_room(out.parent) as scenes:
        write_scenes(scenes, size.examples * len(CATEGORIES), size.pixels, rng, by_category=True)
        shared: dict[str, Any] = {"width": size.width, "size": size.pixels, "epochs": size.epochs}
        (painter,) = train("inpaint", scenes, out, batch_size=8, rate=0.002, figures=False, **shared)
        train(
            "classify",
            scenes,
            out,
            depths=6,
            batch_size=16,
            rate=0.05,
            rate_step=0.8 * size.epochs,
            min_crop=0.8,
            figures=False,
            **shared,
        )
    return painter


def planted_scores(
    checkpoint: Path, layers: dict[str, str], folder: Path, scenes: list[str], components: int
) -> dict[str, np.ndarray]:
    """By part, the (scene, component) scores of its layer's units in that quadrant."""
    scores = occluded_scores(
        checkpoint,
        folder / "scenes",
        layers=sorted(set(layers.values())),
        components=components,
        reference=folder / "reference",
    )
    return {part: scores[layer, part].sel(image=scenes).to_numpy() for part, layer in layers.items()}
