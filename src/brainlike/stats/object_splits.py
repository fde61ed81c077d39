"""Halves of the objects for fitting and testing, and the units that the jackknife leaves out."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..core.errors import InputError
from ..fit.experiment import Experiment
from ..fit.resamples import evened

# A cell must keep an object in each half when one is left out.
LEAST_OBJECTS = 4
# Beyond this many, objects are left out in bundles, so that time does not grow with their square.
_MOST_UNITS, _LEAST_BUNDLES = 120, 8
_PARTICIPANT_FOLDS = 4
_GROUPS = 32
_ATTEMPTS = 200


@dataclass(frozen=True)
class ObjectSplits:
    unit_of_image: np.ndarray
    """(image,) the object, or bundle of objects, that each image belongs to."""
    strata: np.ndarray
    """(unit,)."""
    sides: np.ndarray
    """(split, unit) 0 or 1."""
    folds: np.ndarray
    """(split, participant) codes from 0."""
    groups: np.ndarray
    """(group, stratum) units that are also left out together, which shows how they interact."""
    used: np.ndarray
    """(split, image) those that are averaged: in each half, equally many of every cell."""

    @classmethod
    def draw(cls, experiment: Experiment, n_splits: int, rng: np.random.Generator) -> "ObjectSplits":
        shown = np.zeros((len(experiment.objects), len(experiment.cells)), bool)
        shown[experiment.object_of_image, experiment.cell_of_image] = True
        if shown.sum(0).min() < LEAST_OBJECTS:
            raise InputError(
                f"Generalising over objects needs at least {LEAST_OBJECTS} in every cell; "
                f"{experiment.cells[shown.sum(0).argmin()]!r} has {shown.sum(0).min()}."
            )
        units, strata = _units(experiment, shown, rng)
        covered = np.zeros((len(strata), shown.shape[1]), bool)
        np.logical_or.at(covered, units, shown)
        sides = [_halves(strata, covered, rng) for _ in range(n_splits)]
        folds = [rng.permutation(len(experiment.subjects)) % _PARTICIPANT_FOLDS for _ in range(n_splits)]
        members = [np.flatnonzero(strata == stratum) for stratum in range(strata.max() + 1)]
        groups = np.transpose([rng.permutation(np.resize(each, _GROUPS)) for each in members])
        of_image = units[experiment.object_of_image]
        used = [
            evened(experiment, side[of_image] == 0, of_image, rng)
            | evened(experiment, side[of_image] == 1, of_image, rng)
            for side in sides
        ]
        return cls(of_image, strata, np.array(sides), np.array(folds), groups, np.array(used))

    def weights(self, split: int, side: int, without: Sequence[int] = ()) -> np.ndarray:
        """(image,): 1 for the images of one half."""
        kept = 1.0 * (self.sides[split] == side)
        kept[list(without)] = 0
        return kept[self.unit_of_image] * self.used[split]


def _units(experiment: Experiment, shown: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    """Each object's unit, and each unit's stratum. The draws belong to names, not to the table's order."""
    by_name = np.argsort(experiment.objects)
    categories = experiment.category_of_object
    # Where objects belong to cells, such as each to one background, they are sampled within those.
    kinds = np.unique(np.column_stack([categories, shown]), axis=0, return_inverse=True)[1].ravel()
    if np.bincount(kinds).min() < LEAST_OBJECTS:
        kinds = categories
    if (sizes := np.bincount(kinds)).min() < 2:
        raise InputError(f"The category {experiment.categories[sizes.argmin()]!r} has only one object.")
    most = max(_MOST_UNITS // len(sizes), _LEAST_BUNDLES)
    units, strata = np.empty(len(kinds), np.intp), np.empty(0, np.intp)
    for stratum, kind in enumerate(dict.fromkeys(kinds[by_name])):
        members = rng.permutation(by_name[kinds[by_name] == kind])
        units[members] = len(strata) + np.arange(len(members)) % most
        strata = np.append(strata, [stratum] * min(len(members), most))
    return units, strata


def _halves(strata: np.ndarray, covered: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each unit's side, such that every cell has two units on both. `covered` is (unit, cell)."""
    for _ in range(_ATTEMPTS):
        sides = np.empty(len(strata), np.intp)
        sides[np.lexsort((rng.random(len(strata)), strata))] = np.arange(len(strata)) % 2
        if min(covered[sides == side].sum(0).min() for side in (0, 1)) >= LEAST_OBJECTS // 2:
            return sides
    raise InputError("The objects cannot be halved so that every cell has two in each half; use fewer cells.")
