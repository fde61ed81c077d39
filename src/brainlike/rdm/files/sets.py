"""Which of a file's variables are RDM sets, faulty ones included, and which are plainly something else."""

import numpy as np

from ..rdms import RDMs
from .rows import is_label_name
from .shapes import Reading, is_symmetric, readings
from .variables import RDMStruct, Unreadable, Variables, is_cell, is_numeric


def rdm_keys(variables: Variables, n_conditions: int | None) -> list[str]:
    if len(variables) == 1:
        return list(variables)
    arrays = {key: _numeric_arrays(variable) for key, variable in variables.items() if not is_label_name(key)}
    found = {key: [(array, readings(array)) for array in group] for key, group in arrays.items()}
    counts = {
        reading.n_conditions
        for key, group in found.items()
        for array, possible in group
        for reading in possible
        if isinstance(variables[key], RDMStruct) or is_symmetric(array, reading)
    } | ({n_conditions} if n_conditions else set())
    lengths = {size for group in arrays.values() for array in group if array.ndim > 1 for size in array.shape}
    return [
        key
        for key, variable in variables.items()
        if isinstance(variable, RDMs | RDMStruct)
        or (isinstance(variable, Unreadable) and variable.may_hold_rdms and not is_label_name(key))
        or any(_is_rdm_shaped(key, *candidate, counts, lengths) for candidate in found.get(key, []))
    ]


def _numeric_arrays(variable: object) -> list[np.ndarray]:
    if isinstance(variable, RDMStruct):
        variable = variable.entries
    if is_cell(variable):
        return [array for entry in variable.flat for array in _numeric_arrays(entry)]
    return [variable] if is_numeric(variable) else []


def _is_rdm_shaped(
    key: str, values: np.ndarray, possible: list[Reading], counts: set[int], lengths: set[int]
) -> bool:
    """`counts` are the numbers of conditions in play; `lengths` those of the axes of the file's arrays."""
    if values.size < 3:
        return False
    if values.ndim == 1 and _is_evenly_spaced(values):
        return False
    if "rdm" in key.rpartition(".")[2].lower() or any(reading.n_conditions in counts for reading in possible):
        return True
    # What is left has a wrong number of conditions, or is not an RDM.
    if squares := [reading for reading in possible if reading.is_square]:
        return any(is_symmetric(values, square) or _has_empty_diagonal(values, square) for square in squares)
    is_colour = values.shape == (3,)
    per_condition = any(size in counts for size in values.shape)
    per_subject_or_time = bool(counts) and values.ndim == 1 and values.size in lengths
    return bool(possible) and not (is_colour or per_condition or per_subject_or_time)


def _is_evenly_spaced(vector: np.ndarray) -> bool:
    """As times and participant numbers are."""
    if not np.isfinite(vector).all():
        return False
    steps = np.diff(vector.real.astype(float))
    return bool(steps[0]) and np.allclose(steps, steps[0], rtol=1e-3, atol=0)


def _has_empty_diagonal(values: np.ndarray, square: Reading) -> bool:
    return np.allclose(np.nan_to_num(values.diagonal(0, *square.axes)), 0)
