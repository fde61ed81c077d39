"""Objects on backgrounds of graded complexity, with masks: the design of Loke et al. (2022)."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import partial

import numpy as np
import pandas as pd

from ..core.each import for_each
from ..core.errors import InputError, check_count, listing
from ..core.labels import natural_sorted
from ..core.limits import MOST_REPEATS
from ..core.memory import check_size
from .complexity import complexity_levels, image_complexity
from .cutouts import Cutout
from .draws import draws_for
from .scrambling import mask_patterns, phase_scramble
from .sets import StimulusSet, check_file_names

UNIFORM = "segmented"
LEVELS = ("low", "medium", "high")


def masking_stimuli(
    cutouts: Sequence[Cutout],
    *,
    scenes: Mapping[str, np.ndarray] | None = None,
    levels: Sequence[str] = LEVELS,
    grey: int = 128,
    match_mean: bool = False,
    masks: int = 100,
    seed: int = 0,
    pixel_mm: float = 0.35,
    distance_mm: float = 1000,
) -> StimulusSet:
    """Put every object on uniform `grey`, and on one scrambled scene from each of the `levels` of complexity.

    `scenes` are grey pictures of the cut-outs' size; by default, the objects' own. `match_mean` moves
    each background's mean to `grey`. `masks` is the number of patterns that trials can draw from.
    """
    check_count("masks", masks, 0, MOST_REPEATS)
    check_count("grey", grey, 0)
    if grey > 255:
        raise InputError(f"grey is a level from 0 to 255; got {grey!r}.")
    check_file_names((UNIFORM, *levels), "Levels")
    check_file_names((cutout.name for cutout in cutouts), "Objects")
    scenes = _checked_scenes(cutouts, scenes, len(levels))
    count, shape = masks + len(scenes) + len(cutouts) * (len(levels) + 1), cutouts[0].grey.shape
    check_size(f"{count:,} pictures of {shape} pixels", count * cutouts[0].grey.size)
    mean = grey if match_mean else None
    backgrounds = {
        name: phase_scramble(scenes[name], draws_for(seed, "scene", name), mean) for name in scenes
    }
    complexity = _graded(backgrounds, levels, pixel_mm, distance_mm)

    behind = {UNIFORM: [""] * len(cutouts)}
    for level in levels:
        ranked = complexity[complexity["background"] == level].sort_values("score", kind="stable")["scene"]
        behind[level] = list(ranked.iloc[_dealt(cutouts, len(ranked), draws_for(seed, "level", level))])
    rows, images = [], {}
    for level, names in behind.items():
        for cutout, scene in zip(cutouts, names, strict=True):
            image = f"{cutout.name}_{level}"
            images[image] = cutout.on(backgrounds[scene] if scene else grey)
            rows.append((image, f"images/{image}.png", cutout.name, cutout.category, level, scene))
    table = pd.DataFrame(rows, columns=["image", "file", "object", "category", "background", "scene"])
    check_file_names(table["image"], "Images")
    for measure in ("ce", "sc"):
        table[f"background_{measure}"] = table["scene"].map(complexity.set_index("scene")[measure])

    patterns = mask_patterns(scenes.values(), masks, draws_for(seed, "masks"), grey)
    named = {f"mask_{number:03d}": pattern for number, pattern in enumerate(patterns, 1)}
    return StimulusSet(table, images, named, backgrounds, complexity, grey)


def _checked_scenes(
    cutouts: Sequence[Cutout], scenes: Mapping[str, np.ndarray] | None, levels: int
) -> dict[str, np.ndarray]:
    if not cutouts:
        raise InputError("There are no objects.")
    if scenes is None:
        scenes = {cutout.name: cutout.scene for cutout in cutouts if cutout.scene is not None}
        if bare := [cutout.name for cutout in cutouts if cutout.scene is None]:
            raise InputError(f"There is no scene around {listing(bare)}; give photographs of scenes.")
    check_file_names(scenes, "Scenes")
    if len(scenes) < max(levels, 1):
        raise InputError(f"Each level of complexity needs a scene; got {len(scenes)} for {levels}.")
    shapes = {cutout.grey.shape for cutout in cutouts} | {scene.shape for scene in scenes.values()}
    if len(shapes) > 1:
        raise InputError(f"Objects and scenes must be grey and of one size; got {listing(sorted(shapes))}.")
    if odd := [name for name, scene in scenes.items() if scene.dtype != np.uint8]:
        raise InputError(f"Scenes are arrays of uint8, but {listing(odd)} are not.")
    return {name: scenes[name] for name in natural_sorted(scenes)}


def _graded(
    backgrounds: dict[str, np.ndarray], levels: Sequence[str], pixel_mm: float, distance_mm: float
) -> pd.DataFrame:
    measure = partial(image_complexity, pixel_mm=pixel_mm, distance_mm=distance_mm)
    pictures = list(backgrounds.values())
    found = for_each("Measuring backgrounds", measure, pictures, 100 * pictures[0].size)
    table = pd.DataFrame(
        [{"scene": name} | asdict(one) for name, one in zip(backgrounds, found, strict=True)]
    )
    if len(flat := table["scene"][table["sc"].isna()]):
        raise InputError(f"The scenes {listing(flat)} have too little contrast to make backgrounds.")
    table["mean_grey"] = [picture.mean() for picture in pictures]
    table["score"], groups = complexity_levels(table["ce"].to_numpy(), table["sc"].to_numpy(), len(levels))
    table.insert(1, "background", [levels[group] if levels else "" for group in groups])
    return table


def _dealt(cutouts: Sequence[Cutout], count: int, rng: np.random.Generator) -> np.ndarray:
    """For each object, one of `count` ranked backgrounds.

    They go round the categories like cards, so that all are used about equally often, and neither a
    background nor its complexity tells the category.
    """
    categories = natural_sorted({cutout.category for cutout in cutouts})
    turn = {}
    for category, seat in zip(categories, rng.permutation(len(categories)), strict=True):
        names = natural_sorted(cutout.name for cutout in cutouts if cutout.category == category)
        for name, hand in zip(names, rng.permutation(len(names)), strict=True):
            turn[name] = ((hand + (seat + 0.5) / len(categories)) / len(names), seat)
    place = {name: index for index, name in enumerate(sorted(turn, key=turn.__getitem__))}
    return np.array([(2 * place[cutout.name] + 1) * count // (2 * len(cutouts)) for cutout in cutouts])
