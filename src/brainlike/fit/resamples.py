"""Resamples of an experiment that hold out participants and stimuli at once."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..core.errors import InputError, check_choice, check_count
from ..core.limits import MOST_REPEATS
from .experiment import Experiment
from .splits import HoldOut, make_splits


@dataclass(frozen=True)
class Resamples:
    """Masks (split, subject or image). Where cells are held out or unequal, an image can be on no side."""

    test_subjects: np.ndarray
    train_images: np.ndarray
    test_images: np.ndarray


def draw_resamples(
    experiment: Experiment,
    count: int,
    test_subjects: float,
    test_stimuli: float,
    split_by: str,
    test_cells: float | None,
    seed: int,
) -> Resamples:
    check_count("resamples", count, 1, MOST_REPEATS)
    check_count("seed", seed, 0)
    if len(experiment.subjects) < 2:
        raise InputError("Holding out participants needs at least 2 of them; got 1.")
    rules = [HoldOut("subject", test=test_subjects), stimulus_rule(experiment, test_stimuli, split_by)]
    if test_cells is not None:
        rules.append(HoldOut("condition", test=test_cells))
    if any(rule.test is None for rule in rules):
        raise InputError("test_subjects and test_stimuli must each be a number, or a fraction below 1.")
    levels = {"subject": experiment.subjects, "image": experiment.images, "condition": experiment.cells}
    splits = make_splits(rules, levels, count, seed)
    tested = {
        rule.factor: np.array([np.isin(levels[rule.factor], split.test[rule.factor]) for split in splits])
        for rule in rules
    }
    train, test = ~tested["image"], tested["image"]
    if test_cells is not None:
        in_test_cell = tested["condition"][:, experiment.cell_of_image]
        train, test = train & ~in_test_cell, test & in_test_cell
    rng = np.random.default_rng([seed, 1])
    sides = (
        [evened(experiment, images, experiment.object_of_image, rng) for images in side]
        for side in (train, test)
    )
    return Resamples(tested["subject"], *map(np.array, sides))


def evened(
    experiment: Experiment, chosen: np.ndarray, groups: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """The mask `chosen` (image,), thinned at random until its cells hold equally many images.

    An average of fewer is noisier, and so further from the other cells, in a brain and in a network alike:
    unrelated RDMs would correlate. A cell keeps as many of its `groups` (image,) as it can.
    """
    by_name = np.argsort(experiment.images)
    order = rng.permutation(by_name[chosen[by_name]])
    images = pd.DataFrame({"cell": experiment.cell_of_image[order], "group": groups[order]}, order)
    images = images.iloc[np.argsort(images.groupby(["cell", "group"]).cumcount().to_numpy(), kind="stable")]
    kept = images.groupby("cell").head(min(images["cell"].value_counts(), default=0))
    return np.isin(np.arange(len(chosen)), kept.index)


def stimulus_rule(experiment: Experiment, test: float, split_by: str) -> HoldOut:
    """Hold out whole objects, or single images, evenly from each category."""
    check_choice("split_by", split_by, ("object", "image"))
    cell, stratum = experiment.cell_of_image, experiment.category_of_image
    image = np.arange(len(cell))
    group = experiment.object_of_image if split_by == "object" else image
    placed = np.unique(np.column_stack([group, cell]), axis=0)
    if len(placed) == group.max() + 1 and np.bincount(placed[:, 1]).min() > 1:
        # No group spans cells, so a split of the category alone could leave a cell on one side.
        stratum = stratum * len(experiment.cells) + cell
    # Groups are named by label, so that the order of the table's rows does not change the split.
    names = np.array(experiment.images)
    return HoldOut(
        "image",
        test=test,
        groups=dict(zip(names, _first_names(names, group), strict=True)),
        strata=dict(zip(names, _first_names(names, stratum), strict=True)),
    )


def _first_names(names: np.ndarray, group: np.ndarray) -> np.ndarray:
    """For each name, the alphabetically first of its group."""
    order = np.argsort(names)
    _, first, inverse = np.unique(group[order], return_index=True, return_inverse=True)
    return names[order][first][inverse][np.argsort(order)]
