"""The scenes of an occlusion study."""

from pathlib import Path

import numpy as np
from PIL import Image

from ...core.errors import InputError
from ...core.image_files import find_images
from ...stimuli.boxes import QUADRANTS, Box, quadrant
from ...stimuli.images import open_image
from ..stimulus_steps import check_pixels
from .plan import Scenes

_EXAMPLE_WIDTH = 256


def scenes(folder: Path, hidden: Box) -> Scenes:
    files = find_images(folder)
    sha256, notes = check_pixels(files, "scenes")

    def covered(box: Box) -> bool:
        return all(_is_plain(open_image(path), box) for path in files.values())

    if covered(hidden):
        notes.append("The scenes' files are occluded already, so the completions have no true target.")
    elif others := [
        one for one in QUADRANTS if not quadrant(one).share_in(hidden) and covered(quadrant(one))
    ]:
        raise InputError(
            f"{folder}: every scene is blank in its {others[0]} quadrant, but field.occluder lies elsewhere."
        )
    return Scenes(list(files), sha256, notes)


def _is_plain(image: Image.Image, box: Box) -> bool:
    inside = np.asarray(image.convert("L"))[box.inset(0.1).slices(image.height, image.width)]
    return inside.size > 0 and not np.ptp(inside)


def example(folder: Path) -> np.ndarray:
    """The first scene, grey and small."""
    first = open_image(next(iter(find_images(folder).values()))).convert("L")
    return np.asarray(first.resize((_EXAMPLE_WIDTH, _EXAMPLE_WIDTH), Image.Resampling.BILINEAR))
