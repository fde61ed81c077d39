"""Numbers as tables spell them, with either decimal mark."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

Cell = str | float
"""Text as it was typed, or a number that a workbook or DataFrame stored as one."""

_NO_NUMBER = {"", "n/a", "na", "#n/a", "nan", "<na>", "none", "null", "-", "\N{EN DASH}", "\N{EM DASH}", "."}
_SPACES = " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{RIGHT SINGLE QUOTATION MARK}"
_GROUPING = {".": "," + _SPACES, ",": "." + _SPACES}
_SPELLING = {
    mark: re.compile(
        rf"[+-]?(?=[{mark}]?\d)(\d*|[1-9]\d{{0,2}}([{grouping}]\d{{3}})+)([{mark}]\d*)?([eE][+-]?\d+)?",
        re.ASCII,
    )
    for mark, grouping in _GROUPING.items()
}
_PLAIN = re.compile(r"[-+.0-9eE]*")
_TO_PYTHON = {mark: str.maketrans(mark, ".", grouping) for mark, grouping in _GROUPING.items()}


def readings(cell: Cell) -> dict[str, float]:
    """A cell's value under each decimal mark with which it is a number: '1,234' has two."""
    if not isinstance(cell, str):
        return dict.fromkeys(_SPELLING, float(cell))
    text = cell.replace("\N{MINUS SIGN}", "-")
    return {
        mark: float(text.translate(_TO_PYTHON[mark]))
        for mark, spelling in _SPELLING.items()
        if spelling.fullmatch(text)
    }


def plain_numbers(cells: Sequence[Cell]) -> np.ndarray | None:
    """At once, a column of finite numbers as programs write them. None if any cell needs a closer look."""
    text = "".join(cell for cell in cells if isinstance(cell, str))
    if not _PLAIN.fullmatch(text) or ("." in text and all(len(readings(cell)) != 1 for cell in cells)):
        return None
    try:
        values = np.array([float(cell) for cell in cells])
    except ValueError:
        return None
    return values if np.isfinite(values).all() else None


def is_number(cell: Cell) -> bool:
    return bool(readings(cell))


def stands_for_no_number(cell: Cell) -> bool:
    return isinstance(cell, str) and cell.casefold() in _NO_NUMBER


def marks_shown(cells: Iterable[Cell]) -> set[str]:
    """The decimal marks of those cells that can be read in only one way."""
    return {mark for found in map(readings, set(cells)) if len(found) == 1 for mark in found}
