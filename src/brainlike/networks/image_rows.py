"""The images of one extraction: the stimuli, then any reference images."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from ..core.errors import InputError, check_count
from ..core.image_files import Images, find_images, image_paths
from ..core.memory import budget
from ..stimuli.images import check_apart, check_images, pixel_digest
from .pca import check_components
from .preprocessing import Preprocess, is_standard

_KEPT_SHARE = 1 / 8
"""Of the memory budget, for resized images that then need not be decoded again."""


@dataclass(frozen=True)
class ImageRows:
    labels: tuple[str, ...]
    """Of the stimuli."""
    paths: list[Path]
    origin: slice | None
    """The rows on which units are centred and components are fitted."""

    @property
    def stimuli(self) -> slice:
        return slice(len(self.labels))

    @property
    def sets(self) -> list[range]:
        """The rows of the stimuli, and those of the reference images."""
        return [range(len(self.labels)), range(len(self.labels), len(self.paths))]

    def decode(self, preprocess: Preprocess | None = None) -> dict[Path, np.ndarray]:
        """Check every file. Returns the images as `preprocess` resizes them, if they are worth keeping."""
        count, steps = len(self.labels), preprocess if is_standard(preprocess) else None
        if steps and 3 * steps.height * steps.width * len(self.paths) > _KEPT_SHARE * budget():
            steps = None

        def keep(image: Image.Image) -> tuple[str | None, np.ndarray | None]:
            digest = pixel_digest(image) if len(self.paths) > count else None
            return digest, steps.resized(image) if steps else None

        digests, resized = zip(*check_images(self.paths, keep), strict=True)
        check_apart(self.paths, digests, count)
        return dict(zip(self.paths, resized, strict=True)) if steps else {}


def image_rows(
    images: Images, reference: Images | None, center: bool, counts: Sequence[int], batch: int | None
) -> ImageRows:
    """List the images, and check the options that depend on them."""
    if center not in (True, False):
        raise InputError(f"center must be True or False; got {center!r}.")
    if not center and (counts or reference is not None):
        raise InputError("components and reference both centre the units, so they need center=True.")
    stimuli = find_images(images)
    others = [] if reference is None else image_paths(reference)
    if center and len(stimuli) + len(others) == 1:
        raise InputError("One image centred on itself is all zeros; give reference images or center=False.")
    for components in counts:
        check_components(components, len(others or stimuli), "reference images" if others else "stimuli")
    if batch is not None:
        check_count("batch_statistics", batch, 1)
        for kind, count in {"stimuli": len(stimuli), "reference images": len(others)}.items():
            if 0 < count < batch:
                raise InputError(f"batch_statistics={batch} needs at least {batch} {kind}; got {count}.")
    paths = [*stimuli.values(), *others]
    origin = slice(len(stimuli) if others else 0, len(paths))
    return ImageRows(tuple(stimuli), paths, origin if center else None)
