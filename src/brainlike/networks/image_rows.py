"""The images of one extraction: the stimuli, then any reference images."""

from dataclasses import dataclass
from pathlib import Path

from ..core.errors import InputError, check_count
from ..core.image_files import Images, find_images, image_paths
from ..stimuli.images import check_images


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


def image_rows(images: Images, reference: Images | None, center: bool, components: int | None) -> ImageRows:
    """List and check the images, and the options that depend on them."""
    if center not in (True, False):
        raise InputError(f"center must be True or False; got {center!r}.")
    if not center and (components is not None or reference is not None):
        raise InputError("components and reference both centre the units, so they need center=True.")
    stimuli = find_images(images)
    others = [] if reference is None else image_paths(reference)
    if center and len(stimuli) + len(others) == 1:
        raise InputError("One image centred on itself is all zeros; give reference images or center=False.")
    if components is not None:
        check_count("components", components, 1)
        count, kind = (len(others), "reference images") if others else (len(stimuli), "stimuli")
        if components >= count:
            raise InputError(f"{count} {kind} give at most {count - 1} components; got {components}.")
    paths = [*stimuli.values(), *others]
    digests = check_images(paths)
    shown = dict(zip(digests, stimuli.values(), strict=False))
    for path, digest in zip(others, digests[len(stimuli) :], strict=True):
        if digest in shown:
            raise InputError(f"{path}: this reference image is also the stimulus {shown[digest]}.")
    origin = slice(len(stimuli) if others else 0, len(paths))
    return ImageRows(tuple(stimuli), paths, origin if center else None)
