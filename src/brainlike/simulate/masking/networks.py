"""Small ResNets trained on drawn objects, and the two layers whose geometry is planted."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ...networks.extract import network_features
from ...networks.resnets import BLOCKS
from ...networks.training.runs import train
from ..training import training_room
from .objects import CATEGORIES, write_photographs
from .sizes import Size

EARLY = "maxpool"


def deep_layer(depth: int) -> str:
    """The last convolution."""
    stages = BLOCKS[depth]
    return f"layer{len(stages)}.{stages[-1] - 1}.conv2"


def train_networks(out: Path, size: Size, rng: np.random.Generator) -> dict[int, list[Path]]:
    """Checkpoints by depth. They learn from objects that are not among the stimuli."""
    with training_room(out.parent) as photographs:
        count = size.examples * len(CATEGORIES)
        write_photographs(photographs, count, size.pixels, rng, by_category=True)
        paths = train(
            "classify",
            photographs,
            out,
            depths=size.depths,
            seeds=range(size.seeds),
            width=size.width,
            size=size.pixels,
            classes=CATEGORIES,
            epochs=size.epochs,
            batch_size=32,
            rate=0.05,
            rate_step=0.8 * size.epochs,
            min_crop=0.8,
            figures=False,
        )
    return {depth: paths[i * size.seeds : (i + 1) * size.seeds] for i, depth in enumerate(size.depths)}


def planted_scores(
    checkpoints: dict[int, list[Path]], images: Sequence[Path], reference: Path, components: int
) -> tuple[np.ndarray, np.ndarray]:
    """(image, component) of the early layer of all networks, and of the deep layer of the deepest ones.

    The networks' scores stand side by side with equal weight, so that no seed is the brain's favourite.
    """
    deepest = max(checkpoints)
    found: dict[str, list[np.ndarray]] = {EARLY: [], deep_layer(deepest): []}
    for depth, paths in checkpoints.items():
        layers = list(found) if depth == deepest else [EARLY]
        for path in paths:
            features = network_features(
                path, images, layers=layers, components=components, reference=reference
            )
            for layer in layers:
                scores = features[layer].sel(image=[image.stem for image in images]).to_numpy().astype(float)
                scores -= scores.mean(1, keepdims=True)  # As a correlation distance does.
                found[layer].append(scores / np.linalg.norm(scores))
    early, deep = map(np.hstack, found.values())
    return early, deep
