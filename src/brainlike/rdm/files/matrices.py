"""RDMs in text files and workbooks: a matrix with labels on both sides, on one or on none."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ...core.errors import InputError, listing
from ...core.labels import as_label, check_unique, positions
from ...core.memory import check_size, unpacked_bytes
from ...core.table_cells import Row, filled, text_rows, workbook_rows
from ...core.table_header import counts_up
from ...core.table_numbers import Cell, is_number, stands_for_no_number
from ...core.tables import Table, read_table
from ..rdms import RDMs
from .pair_tables import is_pair_header, read_pairs
from .rows import image_labels
from .triangles import completed
from .variables import Unreadable, Variable, Variables


def read_text(path: Path) -> Variables:
    rows, separator = text_rows(path)
    return {path.stem: _rdms_in(rows, separator, path, None)}


def read_workbook(path: Path) -> Variables:
    """Each sheet is a set, and one with no numbers is skipped."""
    from openpyxl import load_workbook

    check_size("Unpacked, it", unpacked_bytes(path))
    with path.open("rb") as file:
        pages = load_workbook(file, read_only=True).worksheets
        names = [page.title for page in pages if page.sheet_state == "visible"]
    sheets = {name: workbook_rows(path, name) for name in names}
    sheets = {
        name: rows for name, rows in sheets.items() if sum(any(map(is_number, r.cells)) for r in rows) > 1
    } or sheets
    if len(sheets) == 1:
        ((name, rows),) = sheets.items()
        return {path.stem: _rdms_in(rows, "", path, name)}
    variables: Variables = {}
    for name, rows in sheets.items():
        try:
            variables[name] = _rdms_in(rows, "", path, name)
        except InputError as error:  # With a key, the other sheets do not matter.
            cause = str(error).removeprefix(str(path)).strip(",:. ")
            variables[name] = Unreadable(f"is no RDM ({cause}); name another sheet as the key", True)
    return variables


def _rdms_in(rows: list[Row], separator: str, path: Path, sheet: str | None) -> Variable:
    if not rows or (len(rows) == 1 and any(map(_is_word, rows[0].cells))):
        raise InputError("Is empty, or holds only a header.")
    if any(is_pair_header(row.cells) for row in rows[:10]):
        return read_pairs(read_table(path, sheet=sheet), path.name)
    header, labels, body = _layout(_labels_first(_trimmed(rows)))
    width = len(header) if header else max(len(row.cells) for row in body)
    if long := [row for row in body if len(row.cells) > width]:
        raise InputError(f"Row {long[0].number} has {len(long[0].cells)} values, but {width} are named.")
    check_size(f"A matrix of {len(body):,} x {width:,}", 16 * len(body) * width)
    names = header or tuple(str(number + bool(labels)) for number in range(1, width + 1))
    check_unique(names, "The labels of the columns")
    cells = [[row.cells[index] if index < len(row.cells) else "" for row in body] for index in range(width)]
    table = Table(str(path), names, cells, [row.number for row in body], separator)
    values = np.stack([table.numbers(name, optional=True) for name in names], axis=1)
    if not labels and 1 in values.shape:
        return values.ravel()
    return _labelled(values, header, labels, path.name if sheet is None else f"{path.name}:{sheet}")


def _is_word(cell: Cell) -> bool:
    return not is_number(cell) and not stands_for_no_number(cell)


def _trimmed(rows: list[Row]) -> list[Row]:
    """Less empty margins, the titles above, and the notes below."""
    used = [filled(row) for row in rows]
    left = min(own[0] for own in used)
    rows = [Row(row.number, row.cells[left : own[-1] + 1]) for row, own in zip(rows, used, strict=True)]
    width = max(len(row.cells) for row in rows)
    widest = next((at for at, own in enumerate(used) if len(own) >= max(2, width - 1)), 0)
    if any(map(_is_word, rows[widest].cells[1:])) and widest < len(rows) - 2:
        rows = rows[widest:]
    while len(rows) > 1 and len(rows[0].cells) == 1 and _is_word(rows[0].cells[0]):
        rows = rows[1:]
    while len(rows) > 1 and len(rows[-1].cells) == 1 and _is_word(last := rows[-1].cells[0]):
        if last in rows[0].cells:  # The last row of an upper triangle.
            break
        rows = rows[:-1]
    return rows


def _labels_first(rows: list[Row]) -> list[Row]:
    """The column that repeats the header's names, then the numbers; less other text, such as categories."""
    top, *body = rows
    width = max(len(row.cells) for row in rows)
    if len(body) < 3 or not len(body) < len(top.cells) == width:
        return rows
    names = {as_label(cell).casefold() for cell in top.cells}
    padded = [[*row.cells, *[""] * (width - len(row.cells))] for row in rows]
    columns = list(zip(*padded[1:], strict=True))
    labels = [
        at
        for at, cells in enumerate(columns)
        if all(as_label(cell).casefold() in names for cell in cells) and any(map(_is_word, cells))
    ]
    if len(labels) != 1:
        return rows
    others = [
        at for at, cells in enumerate(columns) if any(map(is_number, cells)) or not any(map(_is_word, cells))
    ]
    kept = [*labels, *(at for at in others if at not in labels)]
    return [Row(row.number, [cells[at] for at in kept]) for row, cells in zip(rows, padded, strict=True)]


def _layout(rows: list[Row]) -> tuple[tuple[str, ...], tuple[str, ...], list[Row]]:
    """The labels of the columns and of the rows, where there are any, and the rows of values."""
    top, width = rows[0].cells, max(len(row.cells) for row in rows)
    side = [row.cells[0] for row in rows[1:]]
    if len(rows) == 1 or width == 1:
        return (), (), rows
    has_header, has_labels = any(map(_is_word, top[1:])), any(map(_is_word, side))
    if len(rows) == width + 1:
        has_header = has_header or _are_numerals(top)
    elif len(rows) == width - 1:
        has_labels = has_labels or _are_numerals([top[0], *side])
    elif has_header or has_labels or _has_corner(rows):
        both = len(rows) == width
        has_labels = has_labels or both or (has_header and top[0] == "")
        has_header = has_header or both
    body = rows[has_header:]
    labels = _labels([row.cells[0] for row in body], "rows") if has_labels else ()
    # R leaves out the corner's cell.
    cornered = has_labels and not (len(top) == len(body) and set(map(as_label, top)) == set(labels))
    header = _labels(top[cornered:], "columns") if has_header else ()
    return header, labels, [Row(row.number, row.cells[has_labels:]) for row in body]


def _labels(cells: Sequence[Cell], what: str) -> tuple[str, ...]:
    if "" in cells:
        raise InputError(f"Number {cells.index('') + 1} of the {what} has no label, but others have one.")
    return image_labels(tuple(map(as_label, cells)))


def _is_whole(cell: Cell) -> bool:
    return as_label(cell).isdecimal()


def _are_numerals(cells: Sequence[Cell]) -> bool:
    return all(map(_is_whole, cells)) and len(set(cells)) == len(cells)


def _has_corner(rows: list[Row]) -> bool:
    """Whether the first row and column of a square of numbers are labels, such as 1, 2, 3."""
    top, side = rows[0].cells, [row.cells[0] for row in rows[1:]]
    if len(top) == len(side) and set(top) == set(side):
        return True
    if len(top) != len(rows):
        return False
    diagonal = [cell for at, row in enumerate(rows) for cell in row.cells[at : at + 1]][1:]
    if _is_word(top[0]) or (not is_number(top[0]) and any(map(is_number, diagonal))):
        return True
    if not (_are_numerals(top[1:]) and set(top[1:]) == set(side)):
        return False
    all_whole = all(_is_whole(cell) for row in rows[1:] for cell in row.cells if is_number(cell))
    if is_number(top[0]) == all_whole:
        return not all_whole
    raise InputError(
        "The first row and column may be labels or values; write 'condition' in the corner if they are "
        "labels, and add labels if they are values."
    )


def _are_made_up(labels: tuple[str, ...], others: tuple[str, ...]) -> bool:
    """Whether these are the numbers that pandas, R and MATLAB give to unnamed rows or columns."""
    return counts_up([re.sub("^(Var|V)", "", label) for label in labels]) and not set(labels) & set(others)


def _labelled(values: np.ndarray, header: tuple[str, ...], labels: tuple[str, ...], source: str) -> Variable:
    spelling = {label.casefold(): label for label in labels}
    header = tuple(name if name in labels else spelling.get(name.casefold(), name) for name in header)
    if len(values) != values.shape[1]:
        odd = sorted(set(header) ^ set(labels)) if header and labels else []
        hint = "a table of pairs needs the columns condition_1, condition_2 and dissimilarity"
        raise InputError(
            f"Holds {len(values)} rows of {values.shape[1]} values, so it is not a square matrix; "
            + (f"{listing(odd)} label a row or a column, but not both." if odd else f"{hint}.")
        )
    if header and labels and set(header) != set(labels):
        if header[1:] == labels[:-1] and header[0] not in labels:  # A lower triangle with no diagonal.
            header = labels = (header[0], *labels)
            values = np.pad(values, ((1, 0), (0, 1)), constant_values=np.nan)
        elif header[:-1] == labels[1:] and labels[0] not in header:
            header = labels = (labels[0], *header)
            values = np.pad(values, ((0, 1), (1, 0)), constant_values=np.nan)
    header, labels = (
        () if _are_made_up(header, labels) else header,
        () if _are_made_up(labels, header) else labels,
    )
    if header and labels:
        check_unique(labels, "The labels of the rows")
        values = values[:, positions(header, labels, "labels", ("the columns", "the rows"))]
    if not (conditions := labels or header):
        return values
    values, notes = completed(values, len(conditions))
    return RDMs(values, conditions, notes=[f"{source} {note}." for note in notes])
