"""What the reader of every format hands on: named variables, not yet interpreted."""

from dataclasses import dataclass
from typing import TypeGuard

import numpy as np

from ..rdms import RDMs


@dataclass(frozen=True)
class RDMStruct:
    """A MATLAB struct array with an `RDM` field: that field and `name`, as cell arrays."""

    entries: np.ndarray
    names: np.ndarray | None


@dataclass(frozen=True)
class Unreadable:
    """A variable that we do not decode. `reason` completes "it ..." and says how to convert it."""

    reason: str
    may_hold_rdms: bool


@dataclass(frozen=True)
class Described:
    """rsatoolbox's RDMs: (RDM, pair) values, and lists of labels for each RDM and each condition."""

    values: np.ndarray
    per_rdm: dict[str, np.ndarray]
    per_condition: dict[str, np.ndarray]
    metric: str | None
    dims: list[str] | None
    """The axes, if brainlike wrote them."""
    notes: list[str]


# An array holds numbers, text, or (as a cell array) other arrays.
Variable = np.ndarray | RDMStruct | Unreadable | Described | RDMs
Variables = dict[str, Variable]


def is_numeric(variable: object) -> TypeGuard[np.ndarray]:
    return isinstance(variable, np.ndarray) and variable.dtype.kind in "biufc"


def is_text(variable: object) -> TypeGuard[np.ndarray]:
    return isinstance(variable, np.ndarray) and variable.dtype.kind in "SU"


def is_cell(variable: object) -> TypeGuard[np.ndarray]:
    return isinstance(variable, np.ndarray) and variable.dtype == object
