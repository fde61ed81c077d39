"""Matrices of which only one triangle is filled in."""

import numpy as np

from ...core.errors import InputError
from .shapes import is_symmetric, square_readings


def completed(values: np.ndarray, n_conditions: int | None) -> tuple[np.ndarray, list[str]]:
    """The values, mirrored if one triangle of every matrix is empty, and a note that says so."""
    found = []
    for reading in square_readings(values.shape):
        if n_conditions in (None, reading.n_conditions) and reading.n_conditions > 2:
            square, upper = reading.moved_last(values), ~np.tri(reading.n_conditions, dtype=bool)
            empty = np.isnan(square) | (square == 0)
            has_upper, has_lower = (not empty[..., half].all() for half in (upper, upper.T))
            if has_upper != has_lower:
                found.append((reading, upper if has_upper else upper.T, "upper" if has_upper else "lower"))
    if len(found) != 1 or any(
        is_symmetric(values, other) for other in square_readings(values.shape) if other != found[0][0]
    ):
        return values, []
    ((reading, half, side),) = found
    square = reading.moved_last(values)
    if (np.abs(square.diagonal(0, -2, -1)) > 1e-5 * np.nanmax(np.abs(square))).any():
        raise InputError(
            f"Only the {side} triangle is filled in, and the diagonal is not zero: either these are "
            "similarities (give dissimilarities, such as 1 - r), or the row and column of one condition "
            "were left out (add them, with a zero on the diagonal)."
        )
    whole = np.moveaxis(np.where(half, square, square.swapaxes(-1, -2)), (-2, -1), reading.axes)
    return whole, [f"holds only the {side} triangle, which was mirrored"]
