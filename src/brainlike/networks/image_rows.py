"""The images of one extraction: the stimuli, then any reference images."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..core.errors import InputError, check_count
from ..core.image_files import Images, find_images, image_paths
from ..stimuli.images import check_images
from .batch_statistics import batches
from .pca import check_components


@dataclass(frozen=True)
class ImageRows:
    labels: tuple[str, ...]
    """Of the stimuli."""
    paths: list[Path]
    origin: slice | None
    """The rows on which units are centred and components are fitted."""
    batch: int = 1

    @property
    def stimuli(self) -> slice:
        return slice(len(self.labels))

    def batches(self) -> list[tuple[list[int], int]]:
        """The rows that go through together, and how many of them are new. Stimuli keep to themselves."""
        rows = range(len(self.paths))
        sets = rows[self.stimuli], rows[len(self.labels) :]
        return [batch for own in sets for batch in batches(own, self.batch)]


def image_rows(
    images: Images, reference: Images | None, center: bool, counts: Sequence[int], batch: int | None
) -> ImageRows:
    """List and check the images, and the options that depend on them."""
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
    digests = check_images(paths)
    shown = dict(zip(digests, stimuli.values(), strict=False))
    for path, digest in zip(others, digests[len(stimuli) :], strict=True):
        if digest in shown:
            raise InputError(f"{path}: this reference image is also the stimulus {shown[digest]}.")
    origin = slice(len(stimuli) if others else 0, len(paths))
    return ImageRows(tuple(stimuli), paths, origin if center else None, batch or 1)
