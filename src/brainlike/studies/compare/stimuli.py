"""The images of a comparison, and what its stimulus table says about them."""

from pathlib import Path

import numpy as np
import pandas as pd

from ...core.errors import InputError, listing
from ...core.image_files import find_images
from ...core.labels import check_unique
from ...core.name_lists import read_names
from ...core.tables import Table, match_images
from ...rdm.attributes import attribute_rdms
from ...rdm.rdms import RDMs
from ...stimuli.images import check_images
from ..engine.digests import joint_sha256
from .plan import Design
from .settings import Stimuli


def design(folder: Path, stimuli: Stimuli | None, order: Path | None) -> Design:
    files, notes = find_images(folder), []
    conditions = {name: name for name in files}
    shown, stated = list(files), None
    if stimuli:
        table, conditions = _read(folder, stimuli)
        shown = stated = list(dict.fromkeys(conditions.values()))
        if unused := [name for name in files if name not in conditions]:
            notes.append(f"The images {listing(unused)} are not in the stimulus table, and were left out.")
        if (sizes := pd.Series(conditions).value_counts()).nunique() > 1:
            notes.append(
                f"Conditions hold from {sizes.min()} to {sizes.max()} images. An average of fewer lies "
                "further from the others, in a brain and in a network alike, which can raise every score."
            )
        attributes = _attributes(table, stimuli, conditions)
        if stimuli.categories:
            first_seen = pd.factorize(attributes.iloc[:, 0])[0]
            shown = attributes.index[np.argsort(first_seen, kind="stable")].tolist()
    pixels = dict(zip(conditions, check_images(files[name] for name in conditions), strict=True))
    alike: dict[str, list[str]] = {}
    for name, digest in pixels.items():
        alike.setdefault(digest, []).append(name)
    notes += [f"The images {listing(names)} are identical." for names in alike.values() if len(names) > 1]
    return Design(conditions, shown, read_names(order) if order else stated, joint_sha256(pixels), notes)


def controls(folder: Path, stimuli: Stimuli) -> RDMs:
    table, conditions = _read(folder, stimuli)
    return attribute_rdms(_attributes(table, stimuli, conditions).rename_axis("_condition"), "_condition")


def _read(folder: Path, stimuli: Stimuli) -> tuple[Table, dict[str, str]]:
    """The table, and each of its images' condition, in its order."""
    table, files = stimuli.read(), find_images(folder)
    if stimuli.image not in table:
        raise InputError(
            f"{table.source}: has no column {stimuli.image!r}. Set stimuli.image to the one that names "
            f"the images, among {listing(table.columns)}."
        )
    labels = list(files)
    images = [labels[index] for index in match_images(table, stimuli.image, files.values())]
    check_unique(images, f"{table.source}: its images")
    return table, dict(
        zip(images, table.text(stimuli.condition) if stimuli.condition else images, strict=True)
    )


def _attributes(table: Table, stimuli: Stimuli, conditions: dict[str, str]) -> pd.DataFrame:
    """One row per condition. Numbers are averaged within it, and its images must share any category."""
    columns = {}
    for name in dict.fromkeys([*stimuli.categories, *stimuli.controls]):
        is_category = name in stimuli.categories
        try:
            values = table.text(name, optional=True) if is_category else table.numbers(name, optional=True)
        except InputError as error:
            hint = " If it holds categories, list it under categories." if name in table else ""
            raise InputError(f"{error}{hint}") from error
        groups = pd.Series(values).replace("", None).groupby(list(conditions.values()), sort=False)
        if is_category and (mixed := groups.nunique() > 1).any():
            raise InputError(f"{table.source}: {name!r} differs within the condition {mixed.idxmax()!r}.")
        columns[name] = groups.first() if is_category else groups.mean()
    return pd.DataFrame(columns)
