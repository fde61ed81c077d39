"""What an inpainter paints behind its occluder."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np
import torch
from PIL import Image

from ..core.errors import InputError
from ..core.image_files import Images, image_paths
from ..core.labels import as_label, natural_sorted
from ..stimuli.boxes import Occluder
from ..stimuli.images import open_image
from .each_image import as_picture, each_output
from .loading import NetworkLike, load_network
from .preprocessing import Preprocessing
from .reader import Reader
from .running import WHOLE

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False)
class Completions:
    """Three (image, y, x, 3) uint8 arrays, and the images' file stems."""

    labels: tuple[str, ...]
    inputs: np.ndarray = field(repr=False)
    outputs: np.ndarray = field(repr=False)
    targets: np.ndarray = field(repr=False)

    def plot(self, most: int = 24, figure: "Figure | None" = None) -> "Figure":
        """The first `most` images, each input above its output and its target."""
        from ..plot.inpainting import plot_inpainting

        shown = slice(most)
        return plot_inpainting(
            self.inputs[shown], self.outputs[shown], self.targets[shown], self.labels[shown], figure
        )


def inpaint(network: NetworkLike, images: Images, *, occluder: Occluder | None = None) -> Completions:
    """Resize intact images, occlude them and let the network complete them.

    The occluder is the one that the network was trained with, else a grey lower-right quadrant.
    """
    loaded = load_network(network)
    steps, cover = loaded.preprocess, occluder or loaded.occluder or Occluder()
    if not isinstance(steps, Preprocessing):
        raise InputError(f"{loaded.name}: outputs cannot be turned into pictures after a custom preprocess.")
    by_name = {str(path): path for path in image_paths(images)}
    paths = [by_name[name] for name in natural_sorted(by_name)]

    def resized(image: Image.Image) -> Image.Image:
        return Image.fromarray(as_picture(steps(image), steps))

    occluding = replace(loaded, preprocess=lambda image: steps(cover.apply(resized(image))))
    reader = Reader(occluding, WHOLE, "all", paths)
    if (shape := reader.taps[0].call.shape) != (1, *reader.input_shape):
        raise InputError(
            f"{loaded.name} is not an inpainter: its output has shape {shape}, unlike its input."
        )
    inputs, outputs, targets = np.empty((3, len(paths), steps.height, steps.width, 3), np.uint8)

    def keep(index: int, output: torch.Tensor) -> None:
        target = resized(open_image(paths[index]))
        inputs[index], targets[index] = np.asarray(cover.apply(target)), np.asarray(target)
        outputs[index] = as_picture(output[0], steps)

    each_output(reader, keep)
    return Completions(tuple(as_label(path.stem) for path in paths), inputs, outputs, targets)
