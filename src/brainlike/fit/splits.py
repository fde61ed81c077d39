"""Dividing participants, conditions, runs or stimuli into training and test sets."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import compress, product
from typing import Any

import numpy as np

from ..core.errors import InputError, check_count, listing
from ..core.labels import as_label, encode
from .solve import LEAST_IN_FOLD

Selection = dict[str, tuple[str, ...]]
"""For each factor that is restricted, the labels in use."""


@dataclass(frozen=True)
class HoldOut:
    """How to hold out one factor: `subject`, `condition`, an axis such as `run`, or a column of `Trials`.

    Either in `folds`, or one random `test` set per repeat (a number of groups, or a fraction). By
    default there are 5 folds, or fewer where the labels are few.

    `groups` and `strata` map each label to a name. A group stays on one side, such as an object on
    its several backgrounds. Each stratum, such as a category, is spread evenly over the sides.
    """

    factor: str
    folds: int | None = None
    test: int | float | None = None
    groups: Mapping[Any, Any] | None = None
    strata: Mapping[Any, Any] | None = None

    def __post_init__(self) -> None:
        if self.folds is not None:
            check_count("folds", self.folds, 2)
            if self.test is not None:
                raise InputError(f"Hold out {self.factor!r} either in `folds` or as a `test` set, not both.")
        elif self.test is not None and not (isinstance(self.test, float) and 0 < self.test < 1):
            check_count("test (unless a fraction between 0 and 1)", self.test, 1)

    def test_sets(self, labels: Sequence[str], rng: np.random.Generator) -> list[np.ndarray]:
        """One repeat's test sets, as masks over the labels."""
        least = LEAST_IN_FOLD if self.factor == "condition" else 1
        group = encode(labels if self.groups is None else self._look_up(self.groups, labels, "groups"))[1]
        n_groups = group.max() + 1
        place = self._deal(group, labels, rng)
        if self.test is None:
            n_folds = self.folds or (default_folds(len(labels)) if least > 1 else 5)
            n_folds = self.folds or max(2, min(n_folds, n_groups))
            sets = [place % n_folds == fold for fold in range(n_folds)]
            need = n_folds * least
        else:
            size = round(self.test * n_groups) if isinstance(self.test, float) else self.test
            # Evenly spaced along the deal, which takes each stratum's share.
            start = rng.integers(n_groups)
            sets = [(place * size + start) % n_groups < size]
            need = least + max(size, least)
        if any(min(test.sum(), (~test).sum()) < least for test in sets):
            grouped = "" if self.groups is None else f" in {n_groups} groups"
            raise InputError(
                f"Holding out {self.factor!r} this way needs at least {need} of them, with {least} or more "
                f"on each side of every split; got {len(labels)}{grouped}."
            )
        return sets

    def _deal(self, group: np.ndarray, labels: Sequence[str], rng: np.random.Generator) -> np.ndarray:
        """Each label's place in a random order of the groups that keeps each stratum together."""
        stratum = np.zeros(group.max() + 1, np.intp)
        if self.strata is not None:
            of_label = encode(self._look_up(self.strata, labels, "strata"))[1]
            stratum[group] = of_label
            if (mixed := stratum[group] != of_label).any():
                raise InputError(
                    f"A group of {self.factor!r} must lie in one stratum, but that of "
                    f"{labels[mixed.argmax()]!r} spans several."
                )
        order = np.lexsort((rng.permutation(len(stratum)), rng.permutation(stratum.max() + 1)[stratum]))
        return np.argsort(order)[group]

    def _look_up(self, mapping: Mapping[Any, Any], labels: Sequence[str], what: str) -> list[str]:
        if not hasattr(mapping, "items"):
            raise InputError(
                f"{what} must map each label to a name (a dict or a Series); got {type(mapping).__name__}."
            )
        names = {as_label(label): name for label, name in mapping.items()}
        if absent := [label for label in labels if label not in names]:
            raise InputError(f"The {what} of {self.factor!r} lack {listing(absent)}.")
        return [as_label(names[label]) for label in labels]


def default_folds(n_conditions: int) -> int:
    """Up to 5 folds, of at least 8 conditions where there are enough: smaller RDMs give noisy scores."""
    return min(5, max(2, n_conditions // 8))


@dataclass(frozen=True)
class Split:
    train: Selection
    test: Selection


def make_splits(
    hold_out: Sequence[HoldOut], levels: Mapping[str, Sequence[str]], repeats: int, seed: int
) -> list[Split]:
    """For each repeat, every combination of the factors' test sets."""
    rng = np.random.default_rng(seed)
    splits = []
    for _ in range(repeats):
        for masks in product(*(rule.test_sets(levels[rule.factor], rng) for rule in hold_out)):
            train: Selection = {}
            test: Selection = {}
            for rule, tested in zip(hold_out, masks, strict=True):
                train[rule.factor] = tuple(compress(levels[rule.factor], ~tested))
                test[rule.factor] = tuple(compress(levels[rule.factor], tested))
            splits.append(Split(train, test))
    return splits
