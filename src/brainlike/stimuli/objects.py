"""Cut-outs from the files that labs have: COCO annotations, mask images or transparent pictures."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import ndimage

from ..core.atomic import PathLike
from ..core.each import for_each
from ..core.errors import InputError, check_count, listing, suggestion
from ..core.image_files import find_images, image_paths
from ..core.labels import as_label, as_labels, check_unique, natural_sorted
from ..core.limits import MOST_SIDE
from ..core.memory import check_size
from ..core.paths import on_disk
from .coco import Instance, Photograph, read_coco
from .cutouts import Cutout, bounds, cut_out, square_scene

CATEGORIES = ("bird", "cat", "fire hydrant", "frisbee", "suitcase")
PER_CATEGORY = 24
_ONE_PIECE = 0.95
_PHOTOGRAPH_BYTES = 50_000_000


@dataclass(frozen=True)
class MarkedObject:
    """An object in a photograph. Without a mask, the photograph's alpha marks it."""

    category: str
    photograph: Path
    mask: Path | Instance | None = None

    @property
    def name(self) -> str:
        stem = as_label(self.photograph.stem)
        whole = stem if stem.casefold().startswith(self.category.casefold()) else f"{self.category}_{stem}"
        return re.sub(r'[\s/\\:*?"<>|,]+', "_", whole).lstrip(".=+-@")


def coco_objects(
    file: PathLike,
    images: PathLike | None = None,
    *,
    categories: Sequence[str] = CATEGORIES,
    per_category: int = PER_CATEGORY,
    min_pixels: int = 64,
) -> list[MarkedObject]:
    """Each category's largest whole objects, no two from one photograph.

    Whole means in one piece, clear of the photograph's edges, and at least `min_pixels` long.
    """
    check_count("per_category", per_category, 1)
    check_count("min_pixels", min_pixels, 1)
    coco = read_coco(file, images, categories)
    offers: dict[str, list[tuple[Instance, Photograph]]] = {category: [] for category in coco.categories}
    for photograph in coco.photographs:
        if photograph.instances and photograph.path.is_file():
            for instance in photograph.instances:
                if not instance.crowd:
                    offers[instance.category].append((instance, photograph))
    chosen: dict[str, list[MarkedObject]] = {category: [] for category in offers}
    used = set()
    for category in sorted(offers, key=lambda name: (len(offers[name]), name)):  # The rarest chooses first.
        for instance, photograph in sorted(offers[category], key=lambda offer: -offer[0].area):
            if photograph.name not in used and _is_whole(instance.mask(), min_pixels):
                used.add(photograph.name)
                chosen[category].append(MarkedObject(category, photograph.path, instance))
                if len(chosen[category]) == per_category:
                    break
    _check_enough(file, chosen, per_category, f"whole objects of {min_pixels} pixels or more")
    return [found for group in chosen.values() for found in group]


def _is_whole(mask: np.ndarray, min_pixels: int) -> bool:
    if not mask.any():
        return False
    start, stop = bounds(mask)
    # Outlines drawn along an edge often stop a pixel or two short of it.
    if start.min() <= 2 or (mask.shape - stop).min() <= 2 or (stop - start).max() < min_pixels:
        return False
    pieces = np.bincount(ndimage.label(mask, np.ones((3, 3)))[0][mask])
    return bool(pieces.max() >= _ONE_PIECE * pieces.sum())


def folder_objects(
    folder: PathLike,
    masks: PathLike | None = None,
    *,
    categories: Sequence[str] | None = None,
    per_category: int | None = None,
) -> list[MarkedObject]:
    """The pictures in a folder's subfolders, one for each category, in natural order.

    A picture's mask has its name, with or without `_mask`, in `masks` or in the same subfolder of it.
    """
    if per_category is not None:
        check_count("per_category", per_category, 1)
    root = on_disk(folder).absolute()
    mask_root = None if masks is None else on_disk(masks).absolute()
    mask_of = _mask_finder(mask_root)
    found: dict[str, list[Path]] = {}
    paths = {as_label(path): path for path in image_paths(root)}
    for name in natural_sorted(paths):
        path = paths[name]
        beside = mask_root == root and path.stem.endswith("_mask")
        if beside or (mask_root in path.parents and mask_root not in (root, *root.parents)):
            continue
        if path.parent == root:
            raise InputError(f"{path}: has no category; put each category's pictures in a subfolder.")
        found.setdefault(as_label(path.relative_to(root).parts[0]), []).append(path)
    wanted = natural_sorted(found) if categories is None else as_labels(categories, "categories")
    check_unique(wanted, "Categories")
    for category in wanted:
        if category not in found:
            raise InputError(f"{root}: has no category {category!r}. {suggestion(category, found)}")
    chosen = {
        category: [
            MarkedObject(category, path, mask_of(path, path.relative_to(root)))
            for path in found[category][:per_category]
        ]
        for category in wanted
    }
    if per_category is not None:
        _check_enough(root, chosen, per_category, "pictures")
    objects = [entry for group in chosen.values() for entry in group]
    check_unique((entry.mask for entry in objects if entry.mask), "The pictures' masks")
    return objects


def _mask_finder(folder: Path | None) -> Callable[[Path, Path], Path | None]:
    if folder is None:
        return lambda picture, relative: None
    known: dict[str, list[Path]] = {}
    for path in image_paths(folder):
        known.setdefault(as_label(path.relative_to(folder).with_suffix("")), []).append(path)

    def find(picture: Path, relative: Path) -> Path:
        for stem in (as_label(relative.with_suffix("")), as_label(relative.stem)):
            paths = [path for end in ("", "_mask") for path in known.get(stem + end, ()) if path != picture]
            if len(paths) > 1:
                raise InputError(f"{picture}: its mask could be any of {listing(paths)}.")
            if paths:
                return paths[0]
        raise InputError(f"{picture}: has no mask of its name in {folder}.")

    return find


def _check_enough(source: PathLike, chosen: dict[str, list[MarkedObject]], count: int, what: str) -> None:
    if short := [f"{name!r} has {len(group)}" for name, group in chosen.items() if len(group) < count]:
        raise InputError(f"{source}: each category needs {count} {what}, but {', '.join(short)}.")


def cut_objects(
    objects: Sequence[MarkedObject], *, size: int = 512, object_size: float | None = 0.6
) -> list[Cutout]:
    """`cut_out` for each object."""
    check_count("size", size, 8, MOST_SIDE)
    check_size(f"{len(objects):,} cut-outs of {size:,} pixels a side", 6 * len(objects) * size**2)

    def cut(one: MarkedObject) -> Cutout:
        mask = one.mask.mask() if isinstance(one.mask, Instance) else one.mask
        return cut_out(
            one.photograph, mask, name=one.name, category=one.category, size=size, object_size=object_size
        )

    return for_each("Cutting out objects", cut, objects, _PHOTOGRAPH_BYTES)


def read_scenes(folder: PathLike, size: int = 512) -> dict[str, np.ndarray]:
    """A folder's photographs as grey squares, by name."""
    return {name: square_scene(path, size) for name, path in find_images(folder).items()}
