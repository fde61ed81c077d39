"""The conditions that a file's rows stand for: its own labels, or else a stated order."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ...core.errors import InputError, listing
from ...core.image_files import Images, bare_name, find_images, is_image_name
from ...core.labels import as_label, as_labels, check_unique, positions
from .variables import Unreadable, Variables, is_cell, is_numeric, is_text

# Meadows writes `stimuli` (`stimuli_<participant>` in a group's export), Net2Brain `stimuli_name`.
_LABEL_NAMES = ("stimuli", "stimuli_name", "conditions")
_MAYBE_LABELS = re.compile("stim|cond|label|image|file", re.IGNORECASE)


@dataclass(frozen=True)
class Stated:
    """The conditions that the caller names. `files` is set when they come from images alone."""

    names: tuple[str, ...]
    files: dict[str, Path] | None

    @property
    def source(self) -> str:
        return "images" if self.files else "stated conditions"


def stated_conditions(images: Images | None, conditions: Iterable[Any] | None) -> Stated | None:
    files = None if images is None else find_images(images)
    if conditions is None:
        return None if files is None else Stated(tuple(files), files)
    names = image_labels(as_labels(conditions, "conditions"))
    check_unique(names, "Conditions")
    if files is not None:
        positions(names, tuple(files), "conditions and images", ("the conditions", "the images"))
    return Stated(names, None)


def is_label_name(key: str) -> bool:
    return key.rpartition(".")[2].lower() in _LABEL_NAMES


def own_labels(variables: Variables, key: str, stated: Stated | None) -> tuple[str, ...] | None:
    """The labels that the file carries for the rows of one RDM set, if it carries any."""
    for name in _label_variables(variables, key):
        if (labels := _labels_in(name, variables[name])) is not None:
            return labels
    if stated is None:
        return None
    # A list under any other name counts if it names the caller's conditions.
    orders = {}
    for name, variable in variables.items():
        suspect = stated.files and _MAYBE_LABELS.search(name) and isinstance(variable, Unreadable)
        lists = variable.flat if is_cell(variable) and not texts_in(variable) else [variable]
        if suspect or any(len(texts_in(entry)) == len(stated.names) for entry in lists):
            labels = _labels_in(name, variable) or ()
            if len(set(labels)) == len(stated.names) and set(labels) & set(stated.names):
                orders[labels] = name
    if len(orders) > 1:
        raise InputError(
            f"{listing(orders.values())} list the conditions in different orders; keep only one."
        )
    return next(iter(orders), None)


def _label_variables(variables: Variables, key: str) -> list[str]:
    """The variables that are named as labels for `key`, those of its own struct first."""
    parts = key.split(".")
    scopes = ["".join(f"{part}." for part in parts[:depth]) for depth in range(len(parts), -1, -1)]
    wanted = [key.replace("rdmutv", "stimuli", 1)] if key.startswith("rdmutv") else []
    wanted += [scope + name for scope in scopes for name in _LABEL_NAMES]
    return [name for label in wanted for name in variables if name.lower() == label.lower() and name != key]


def _labels_in(name: str, variable: object) -> tuple[str, ...] | None:
    if isinstance(variable, Unreadable):
        raise InputError(f"{name!r} seems to label the conditions, but it {variable.reason}.")
    if is_cell(variable) and variable.size and all(np.size(entry) > 1 for entry in variable.flat):
        orders = {_labels_in(name, entry) for entry in variable.flat}
        if len(orders) > 1:
            raise InputError(f"The entries of {name!r} list different conditions, or in different orders.")
        return orders.pop()
    if is_numeric(variable) and variable.ndim == 1 and variable.size > 1:
        return as_labels(variable, name)
    texts = texts_in(variable)
    return tuple(map(bare_name, texts)) if len(texts) > 1 else None


def texts_in(variable: object) -> list[str]:
    """The entries of a list of text, and none for anything else."""
    if is_text(variable):
        return [as_label(text) for text in variable.ravel().tolist()]
    if is_cell(variable) and all(is_text(entry) and entry.size == 1 for entry in variable.flat):
        return [as_label(entry.item()) for entry in variable.ravel("F")]
    return []


def image_labels(labels: tuple[str, ...]) -> tuple[str, ...]:
    """The same labels, with those that name an image file as that image's condition."""
    return tuple(bare_name(label) if is_image_name(label) else label for label in labels)


def positional_labels(n_rows: int, stated: Stated | None) -> tuple[tuple[str, ...], str]:
    """Labels for the rows of an unlabelled file, and a note that says where they come from."""
    if stated is None:
        # Not "1", "2", ...: those would match images of such names in an order that nobody stated.
        names = tuple(f"row {row}" for row in range(1, n_rows + 1))
        return names, "has no condition labels; pass images or conditions to compare it with anything"
    if stated.files:
        _check_one_order(stated.files)
    order = "the order of the image names" if stated.files else "the stated order of the conditions"
    return (
        stated.names,
        f"has no condition labels; its rows were taken to follow {order} ({listing(stated.names, 3)})",
    )


def _check_one_order(files: dict[str, Path]) -> None:
    """Whichever way the file's author sorted the images, the order must be the same."""
    sortings: dict[str, Callable[[str], Any]] = {
        "alphabetically": str,
        "without regard to letter case": str.casefold,
        "with their folders and extensions": lambda label: as_label(files[label].as_posix()),
    }
    for how, sort_key in sortings.items():
        for natural, other in zip(files, sorted(files, key=sort_key), strict=True):
            if natural != other:
                raise InputError(
                    f"The file has no condition labels, and the order of the images is uncertain: "
                    f"{natural!r} comes before {other!r} in natural order, but after it when sorted {how}. "
                    "State the order of the rows: conditions=[...] in Python, or --conditions FILE "
                    "(`order` in a study file) with one name per line."
                )
