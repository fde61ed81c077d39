"""The cells of a text file or a workbook, before it is known which row is the header."""

import csv
import io
import re
from collections import Counter
from itertools import dropwhile, islice
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np
from bs4 import UnicodeDammit

from .errors import InputError, listing, suggestion, warn
from .memory import check_size, unpacked_bytes
from .table_numbers import Cell, is_number

MOST_BYTES = 500_000_000
MOST_CELLS = 50_000_000
WORKBOOKS = (".xlsx", ".xlsm")
FORMULA = re.compile(r"'*\s*[=+\-@]")
"""What a spreadsheet would run; with apostrophes too, so that a label keeps its own."""
_SEPARATORS = "\t;,|"  # Among equals the first wins: commas often stand inside cells, tabs hardly ever.
_SAMPLE_ROWS = 200


class Row(NamedTuple):
    number: int
    """As an editor or a spreadsheet shows it."""
    cells: list[Cell]


def as_cell(value: Any) -> Cell:
    if isinstance(value, int | float | np.integer | np.floating) and not isinstance(value, bool):
        return cast(float, value)
    text = "" if value is None else (value.decode() if isinstance(value, bytes) else str(value)).strip()
    # Undo the apostrophe with which `write_csv` disarms a formula.
    return text[1:].strip() if text[:1] == "'" and FORMULA.match(text) else text


def filled(row: Row) -> list[int]:
    return [index for index, cell in enumerate(row.cells) if cell != ""]


def is_workbook(path: Path) -> bool:
    return path.suffix.lower() in WORKBOOKS


def file_rows(path: Path, sheet: str | None = None) -> tuple[list[Row], str]:
    """Of a text file or a workbook: the rows that are not empty, and any separator."""
    if sheet is not None and not is_workbook(path):
        raise InputError(f"{path}: is no xlsx workbook, so it has no sheet {sheet!r}.")
    rows, separator = (workbook_rows(path, sheet), "") if is_workbook(path) else text_rows(path)
    if not rows:
        raise InputError(f"{path}: is empty.")
    return rows, separator


def file_text(path: Path) -> str:
    try:
        if path.stat().st_size > MOST_BYTES:
            raise InputError(f"{path}: is over {MOST_BYTES // 10**6} MB, the largest table that is read.")
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: cannot be read as a table ({error.strerror}).") from error
    text = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"]).unicode_markup
    if text is None or "\0" in text:
        raise InputError(f"{path}: is not a table, or holds a zero byte; save it as CSV (UTF-8) or xlsx.")
    return text


def text_rows(path: Path) -> tuple[list[Row], str]:
    """The rows that are not empty, and the separator."""
    text = file_text(path)
    separator = _separator(text)
    if separator != " " and text.count(separator) > MOST_CELLS:
        raise InputError(f"{path}: has over {MOST_CELLS:,} cells, the most read.")
    return _split(text, separator, path), separator


def _reader(text: str, separator: str) -> Any:
    lines = io.StringIO(text, newline=None)
    if separator == " ":
        return csv.reader(map(str.strip, lines), delimiter=" ", skipinitialspace=True)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _split(text: str, separator: str, path: Path) -> list[Row]:
    reader, rows, line = _reader(text, separator), [], 1
    try:
        for cells in reader:
            if reader.line_num > line or "\n" in "".join(cells[-1:]):
                _check_quotes(cells, separator, f"{path}, row {line}")
            rows.append(Row(line, [as_cell(cell) for cell in cells]))
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, row {line}: {error}; is a quotation mark left open?") from error
    return [row for row in rows if filled(row)]


def _check_quotes(cells: list[str], separator: str, where: str) -> None:
    """A cell may hold several lines, but not whole rows: an open quotation mark would swallow them."""
    for cell in cells:
        lines = cell.splitlines()
        if len(lines) > 1 and all(
            line.count(separator) >= len(cells) - 1 for line in lines[1:-1] or lines[1:]
        ):
            raise InputError(f"{where}: a quotation mark is left open, so the next rows are inside it.")


def _separator(text: str) -> str:
    """The one that cuts the most rows into the same number of cells."""
    # Whole lines, and several of them: one row of features can be longer than all of a log.
    lines = io.StringIO(text, newline=None)
    start = "".join([*lines.readlines(100_000), *islice(lines, 3)])

    def sample(separator: str) -> list[list[str]]:
        rows = (row for row in _reader(start, separator) if "".join(row).strip())
        try:
            return list(islice(rows, _SAMPLE_ROWS))
        except csv.Error:  # It leaves a cell too long to be one.
            return []

    def agreement(separator: str) -> int:
        rows = sample(separator)
        widths = Counter(len(row) for row in rows if len(row) > 1)
        if 2 * widths.total() < len(rows) and widths.total() < 3:
            return 0
        if separator == "," and len(rows) > 1 and len(rows[0]) == 1 and _one_number_each(rows[1:]):
            return 0
        return max(widths.values(), default=0)

    best = max(_SEPARATORS, key=agreement)
    if agreement(best):
        return best
    # Spaces also stand inside labels, so they separate only an even grid with numbers in it.
    rows = list(dropwhile(lambda row: row[0].startswith("#"), sample(" ")))
    short = start.startswith('"')  # R quotes its header, and gives the rows' names no heading.
    even = len({len(row) for row in rows[1:] or rows}) == 1 and len(rows[0]) + short >= len(rows[-1])
    return " " if even and len(rows[-1]) > 1 and any(map(is_number, rows[-1])) else "\t"


def _one_number_each(rows: list[list[str]]) -> bool:
    """Whether these are a single column with decimal commas."""
    return all(len(row) <= 2 and is_number(",".join(row)) for row in rows)


def workbook_rows(path: Path, sheet: str | None) -> list[Row]:
    """The rows that are not empty, of the named sheet or else of the first one with any."""
    from openpyxl import load_workbook

    try:
        check_size(f"{path}: unpacked, it", unpacked_bytes(path))
        with path.open("rb") as file:
            book = load_workbook(file, read_only=True, data_only=True)
            if sheet is not None and sheet not in book.sheetnames:
                raise InputError(f"{path}: has no sheet {sheet!r}. {suggestion(sheet, book.sheetnames)}")
            pages = [book[sheet]] if sheet else [p for p in book.worksheets if p.sheet_state == "visible"]
            used = {page.title: rows for page in pages if (rows := _sheet_rows(page, path))}
    except InputError:
        raise
    except Exception as error:  # The zip, XML and workbook readers share no error class.
        raise InputError(f"{path}: cannot be read as an xlsx workbook ({error}).") from error
    names = list(used)
    if len(names) > 1:
        warn(f"{path}: read sheet {names[0]!r} and not {listing(names[1:])}; give sheet=, or reorder them.")
    return used[names[0]] if names else []


def _sheet_rows(page: Any, path: Path) -> list[Row]:
    page.reset_dimensions()  # Some programs state a wrong size, at which reading would stop.
    rows, count = [], 0
    for number, cells in enumerate(page.iter_rows(), 1):
        count += len(cells)
        if count > MOST_CELLS:
            raise InputError(f"{path}: sheet {page.title!r} has over {MOST_CELLS:,} cells, the most read.")
        rows.append(Row(number, [_as_shown(cell) for cell in cells]))
    return [row for row in rows if filled(row)]


def _as_shown(cell: Any) -> Cell:
    """A 7 with the format 000 is the label 007."""
    if type(cell.value) is int and re.fullmatch("00+", cell.number_format):
        return str(cell.value).zfill(len(cell.number_format))
    return as_cell(cell.value)
