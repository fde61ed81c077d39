"""The simplest model of an occluded scene: the pixels that can be seen."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import xarray as xr
from PIL import Image

from ..core.image_files import Images, find_images, image_paths
from ..stimuli.boxes import Box
from ..stimuli.images import open_image
from .feature_pca import pca_scores

SIDE = 64


def visible_pixel_scores(
    images: Images, hidden: Box, *, components: int, reference: Images | None = None
) -> xr.DataArray:
    """(image, component) scores of the grey pixels outside `hidden`, at 64 x 64."""
    scenes = find_images(images)
    pixels = xr.DataArray(_visible(scenes.values(), hidden), {"image": list(scenes)}, ("image", "unit"))
    others = None if reference is None else _visible(image_paths(reference), hidden)
    return pca_scores(pixels, min(components, pixels.shape[1]), reference=others)


def _visible(paths: Iterable[Path], hidden: Box) -> np.ndarray:
    # A pixel that the box only touches is dropped too: it averages in what is hidden.
    edges = np.arange(SIDE) / SIDE
    rows = (edges + 1 / SIDE > hidden.top) & (edges < hidden.bottom)
    columns = (edges + 1 / SIDE > hidden.left) & (edges < hidden.right)
    seen = ~np.outer(rows, columns)
    small = (open_image(path).convert("L").resize((SIDE, SIDE), Image.Resampling.BOX) for path in paths)
    return np.array([np.asarray(one)[seen] for one in small], float)
