"""The scenes and the reference images of an occlusion study."""

from pathlib import Path

import numpy as np
from PIL import Image

from ...core.errors import InputError, listing
from ...core.image_files import find_images, image_paths
from ...stimuli.boxes import QUADRANTS, Box, quadrant
from ...stimuli.images import check_images, open_image
from ..engine.digests import joint_sha256
from .plan import Scenes

_EXAMPLE_WIDTH = 256


def scenes(folder: Path, hidden: Box) -> Scenes:
    files = find_images(folder)
    pixels = dict(zip(files, check_images(files.values()), strict=True))
    alike: dict[str, list[str]] = {}
    for name, digest in pixels.items():
        alike.setdefault(digest, []).append(name)
    notes = [f"The scenes {listing(names)} are identical." for names in alike.values() if len(names) > 1]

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
    return Scenes(list(files), joint_sha256(pixels), notes)


def _is_plain(image: Image.Image, box: Box) -> bool:
    inside = np.asarray(image.convert("L"))[box.inset(0.1).slices(image.height, image.width)]
    return inside.size > 0 and not np.ptp(inside)


def reference_size(reference: Path, images: Path) -> int:
    """How many reference images there are, once each is known to be readable and no scene."""
    shown, others = image_paths(images), image_paths(reference)
    known = dict(zip(check_images(shown), shown, strict=True))
    for path, digest in zip(others, check_images(others), strict=True):
        if digest in known:
            raise InputError(f"{path}: this reference image is also the scene {known[digest]}.")
    return len(others)


def example(folder: Path) -> np.ndarray:
    """The first scene, grey and small."""
    first = open_image(next(iter(find_images(folder).values()))).convert("L")
    return np.asarray(first.resize((_EXAMPLE_WIDTH, _EXAMPLE_WIDTH), Image.Resampling.BILINEAR))
