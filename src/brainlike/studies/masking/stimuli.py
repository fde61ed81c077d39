"""The stimuli of a masking study, under the names that all its later steps use."""

from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import ImageOps

from ...core.image_files import find_images, image_paths
from ...report.masking.trial import MASK_ROW
from ...stimuli.images import open_image
from ..stimulus_steps import check_pixels, read_stimuli
from .plan import Design
from .settings import Stimuli

_EXAMPLES, _FRAMES, _PIXELS = 5, 5, 192


def design(folder: Path, stimuli: Stimuli, states: dict[str, str]) -> Design:
    table, files, notes = read_stimuli(folder, stimuli)
    images = list(files)
    factors = [table.text(name) for name in stimuli.background or ()]
    columns = {
        "image": images,
        "object": list(table.text(stimuli.object)) if stimuli.object else images,
        "category": list(table.text(stimuli.category)),
        "background": [" / ".join(row) for row in zip(*factors, strict=True)] or ["all"] * len(images),
    }
    sha256, identical = check_pixels(files)
    notes += identical
    sizes = pd.DataFrame(columns).value_counts(["category", "background"])
    if sizes.max() > sizes.min():
        notes.append(
            f"Cells hold from {sizes.min()} to {sizes.max()} images. Each split averages equally many "
            "of every cell, drawn at random, since unequal cells would give any network a score above zero."
        )
    return Design(columns, states, sha256, notes)


def examples(table: pd.DataFrame, folder: Path, masks: Path | None) -> dict[str, dict[str, np.ndarray]]:
    """One object of each of the first categories on every background, and the first frames of the mask."""
    files, order, rows = find_images(folder), table["background"].unique(), {}
    for category, own in list(table.groupby("category", sort=False))[:_EXAMPLES]:
        first = own.sort_values("object", key=lambda names: names != names.iloc[0], kind="stable")
        images = first.groupby("background")["image"].first()
        rows[str(category)] = {level: _small(files[images[level]]) for level in order if level in images}
    if masks:
        patterned = (frame for frame in map(_small, image_paths(masks)) if np.ptp(frame))
        if frames := {str(number): frame for number, frame in enumerate(islice(patterned, _FRAMES), 1)}:
            rows[MASK_ROW] = frames
    return rows


def _small(path: Path) -> np.ndarray:
    return np.asarray(ImageOps.pad(open_image(path), (_PIXELS, _PIXELS), color="white"))
