"""The images of a comparison, and what its stimulus table says about them."""

from pathlib import Path

import numpy as np
import pandas as pd

from ...core.errors import InputError
from ...core.image_files import find_images
from ...core.name_lists import read_names
from ...core.tables import Table
from ...rdm.attributes import attribute_rdms
from ...rdm.rdms import RDMs
from ..stimulus_steps import check_pixels, read_stimuli
from .design import Design
from .settings import Stimuli


def design(folder: Path, stimuli: Stimuli | None, order: Path | None) -> Design:
    files, notes = find_images(folder), list[str]()
    conditions = {name: name for name in files}
    shown, stated = list(files), None
    if stimuli:
        table, files, notes = read_stimuli(folder, stimuli)
        conditions = _conditions(table, list(files), stimuli)
        shown = stated = list(dict.fromkeys(conditions.values()))
        if (sizes := pd.Series(conditions).value_counts()).nunique() > 1:
            notes.append(
                f"Conditions hold from {sizes.min()} to {sizes.max()} images. An average of fewer lies "
                "further from the others, in a brain and in a network alike, which can raise every score."
            )
        attributes = _attributes(table, stimuli, conditions)
        if stimuli.categories:
            first_seen = pd.factorize(attributes.iloc[:, 0])[0]
            shown = attributes.index[np.argsort(first_seen, kind="stable")].tolist()
    sha256, identical = check_pixels(files)
    return Design(conditions, shown, read_names(order) if order else stated, sha256, notes + identical)


def controls(folder: Path, stimuli: Stimuli) -> RDMs:
    table, files, _ = read_stimuli(folder, stimuli)
    conditions = _conditions(table, list(files), stimuli)
    return attribute_rdms(_attributes(table, stimuli, conditions).rename_axis("_condition"), "_condition")


def _conditions(table: Table, images: list[str], stimuli: Stimuli) -> dict[str, str]:
    return dict(zip(images, table.text(stimuli.condition) if stimuli.condition else images, strict=True))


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
