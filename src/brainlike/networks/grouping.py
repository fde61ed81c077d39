"""Averaging images' patterns within conditions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ..core.errors import InputError, listing
from ..core.labels import as_label, encode
from .products import unit_means


@dataclass(frozen=True)
class Grouping:
    conditions: tuple[str, ...]
    of_image: np.ndarray

    @classmethod
    def of(cls, images: Sequence[str], conditions: Mapping[Any, Any]) -> Self:
        if not isinstance(conditions, Mapping):
            raise InputError(
                f"conditions maps each image's name to its condition; got {type(conditions).__name__}."
            )
        known = {as_label(image): as_label(name) for image, name in conditions.items()}
        if absent := [image for image in images if image not in known]:
            raise InputError(f"No condition is given for the images {listing(absent)}.")
        grouping = cls(*encode([known[image] for image in images]))
        if len(grouping.conditions) < 2:
            raise InputError(f"An RDM needs at least 2 conditions; got {listing(grouping.conditions)}.")
        return grouping

    def means(self, values: np.ndarray, origin: slice | None) -> np.ndarray:
        """(condition, unit) from rows that start with the images, centred on the `origin` rows."""
        own = (values[np.flatnonzero(self.of_image == index)] for index in range(len(self.conditions)))
        return np.stack([unit_means(rows, slice(None)) for rows in own]) - unit_means(values, origin)
