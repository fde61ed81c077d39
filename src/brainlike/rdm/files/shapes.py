"""Which axes of a stored array run over the conditions."""

from typing import NamedTuple

import numpy as np

from ...core.errors import InputError
from ..pairs import condition_count

# Two conditions are one pair, which would make every axis of length 1 a condensed RDM.
_FEWEST_CONDITIONS = 3


class Reading(NamedTuple):
    """One way to see an array as RDMs: square over two axes, or condensed along one."""

    axes: tuple[int, ...]
    n_conditions: int

    @property
    def is_square(self) -> bool:
        return len(self.axes) == 2

    def moved_last(self, values: np.ndarray) -> np.ndarray:
        return np.moveaxis(values, self.axes, range(-len(self.axes), 0))

    def __str__(self) -> str:
        place = " and ".join(str(axis + 1) for axis in self.axes)
        form = "square over axes" if self.is_square else "condensed along axis"
        return f"{self.n_conditions} conditions ({form} {place})"


def square_readings(shape: tuple[int, ...]) -> list[Reading]:
    return [Reading((i, i + 1), shape[i]) for i in range(len(shape) - 1) if shape[i] == shape[i + 1]]


def readings(values: np.ndarray) -> list[Reading]:
    """Every reading that the shape allows; only the symmetric ones, where there are any."""
    shape = values.shape
    if not shape or not values.size:
        return []
    found = square_readings(shape)
    found += [Reading((i,), condition_count(shape[i]) or 0) for i in sorted({0, len(shape) - 1})]
    found = [reading for reading in found if reading.n_conditions >= _FEWEST_CONDITIONS]
    return [reading for reading in found if is_symmetric(values, reading)] or found


def is_symmetric(values: np.ndarray, reading: Reading) -> bool:
    """Whether nearly all cells mirror. This only finds the axes: `RDMs` then checks every cell."""
    if not reading.is_square:
        return False
    square = reading.moved_last(values)
    off_diagonal = ~np.eye(reading.n_conditions, dtype=bool)
    # Missing cells, as of a participant who is all NaN, are evidence for no pair of axes.
    present = off_diagonal & ~np.isnan(square)
    mirrored = np.isclose(square, square.swapaxes(-1, -2), rtol=1e-3, atol=0)
    return bool(np.count_nonzero(mirrored & present) > 0.99 * np.count_nonzero(present))


def choose_reading(values: np.ndarray, n_conditions: int | None, source: str, n_axes: int | None) -> Reading:
    """The one reading that fits the `n_conditions` which `source` names, and the number of other axes."""
    possible = readings(values)
    if not possible:
        raise InputError(
            f"Shape {values.shape} is not that of RDMs: it is neither square nor condensed "
            f"(n(n-1)/2 values) for {_FEWEST_CONDITIONS} or more conditions."
        )
    fitting = [reading for reading in possible if n_conditions in (None, reading.n_conditions)]
    if not fitting:
        raise InputError(
            f"Shape {values.shape} holds RDMs of {' or '.join(map(str, possible))}, "
            f"but there are {n_conditions} {source}."
        )
    expected = (0, 1) if n_axes is None else (n_axes,)
    fitting = [reading for reading in fitting if values.ndim - len(reading.axes) in expected] or fitting
    if len(fitting) > 1:
        by_count = len({reading.n_conditions for reading in fitting}) > 1
        remedy = "pass images or conditions" if by_count else "wrap the array as RDMs(...) and save that"
        raise InputError(
            f"Shape {values.shape} is ambiguous: it may hold RDMs of {' or '.join(map(str, fitting))}, and "
            f"no reading is the only symmetric one; {remedy}."
        )
    return fitting[0]
