"""The one reader and writer of tables: stimuli, trials, logs and events."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import takewhile
from operator import eq
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from .atomic import PathLike, replacing_file
from .errors import InputError, check_choice, listing, suggestion
from .image_files import SUFFIXES
from .labels import as_label, as_labels, check_unique
from .table_cells import MOST_BYTES, WORKBOOKS, as_cell, text_rows, workbook_rows
from .table_header import name_key, split_header, under_names
from .table_numbers import Cell, marks_shown, readings, stands_for_no_number

_NO_TEXT = ("", "n/a", "#n/a")


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """Cells as they were written. A column becomes text or numbers only when it is asked for as such."""

    source: str
    columns: tuple[str, ...]
    _cells: Sequence[Sequence[Cell]]
    """By column, then row."""
    _row_names: Sequence[object]
    _separator: str = ""
    _decimal: str | None = None

    def __len__(self) -> int:
        return len(self._row_names)

    def __contains__(self, column: str) -> bool:
        return name_key(as_label(column)) in map(name_key, self.columns)

    def __repr__(self) -> str:
        return f"<Table {self.source}: {len(self)} rows; columns {listing(self.columns)}>"

    def name(self, column: str) -> str:
        """The table's own spelling of a column's name."""
        wanted = as_label(column)
        found = [name for name in self.columns if name == wanted]
        found = found or [name for name in self.columns if name_key(name) == name_key(wanted)]
        if not found:
            raise InputError(f"{self.source}: has no column {wanted!r}. {suggestion(wanted, self.columns)}")
        if len(found) > 1:
            raise InputError(
                f"{self.source}: {len(found)} columns are called {wanted!r}; rename all but one."
            )
        return found[0]

    def where(self, row: int, column: str) -> str:
        """The start of a message about a cell. `row` counts the rows of data from 0."""
        return f"{self.source}, row {self._row_names[row]}, column {self.name(column)!r}"

    def text(self, column: str, *, optional: bool = False) -> tuple[str, ...]:
        """A column's labels. An empty cell or `n/a` is an error, or '' if `optional`."""
        labels = tuple(map(_as_text, self._column(column)))
        if not optional and "" in labels:
            raise InputError(f"{self.where(labels.index(''), column)}: has no value.")
        return labels

    def numbers(self, column: str, *, optional: bool = False) -> np.ndarray:
        """A column's numbers. An empty cell, `n/a`, `NA` or `NaN` is an error, or NaN if `optional`."""
        cells = self._column(column)
        distinct = dict.fromkeys(cells, np.nan)
        mark = None
        for cell in distinct:
            found = readings(cell)
            if len(set(found.values())) > 1:
                mark = mark or self._decimal_mark(cells)
                found = {mark: found[mark]} if mark else {}
                fault = f"{cell!r} may hold a decimal mark or a thousands mark; give decimal='.' or ','"
            else:
                fault = "has no value" if stands_for_no_number(cell) else f"{cell!r} is not a finite number"
            distinct[cell] = next(iter(found.values()), np.nan)
            if not np.isfinite(distinct[cell]) and not (optional and stands_for_no_number(cell)):
                raise InputError(f"{self.where(cells.index(cell), column)}: {fault}.")
        return np.array([distinct[cell] for cell in cells], dtype=np.float64)

    def rows(self, kept: Iterable[int]) -> "Table":
        """The table with these rows only, counted from 0."""
        kept = list(kept)
        cells = [[column[row] for row in kept] for column in self._cells]
        return replace(self, _cells=cells, _row_names=[self._row_names[row] for row in kept])

    @property
    def frame(self) -> pd.DataFrame:
        """A copy with every cell as text, and '' where there is no value."""
        texts = {index: list(map(_as_text, cells)) for index, cells in enumerate(self._cells)}
        return pd.DataFrame(texts, dtype=str).set_axis(list(self.columns), axis=1)

    def _column(self, column: str) -> Sequence[Cell]:
        return self._cells[self.columns.index(self.name(column))]

    @cached_property
    def _marks(self) -> set[str]:
        return set().union(*map(marks_shown, self._cells))

    def _decimal_mark(self, cells: Sequence[Cell]) -> str | None:
        """How to read 1,234 or 1.234: as its column shows, else as the table's other numbers do."""
        if self._decimal:
            return self._decimal
        own = marks_shown(cells)
        if own:
            return own.pop() if len(own) == 1 else None
        # Other columns can confirm a decimal mark, but never turn it into a thousands mark.
        written = {mark for cell in cells if isinstance(cell, str) for mark in ".," if mark in cell}
        usual = self._marks or {"," if self._separator == ";" else "."}
        return written.pop() if len(written) == 1 and written <= usual else None


TableLike: TypeAlias = PathLike | pd.DataFrame | Table


def _as_text(cell: Cell) -> str:
    label = as_label(cell)
    return "" if label.casefold() in _NO_TEXT else label


def read_table(
    table: TableLike,
    *,
    columns: Sequence[str] | None = None,
    sheet: str | None = None,
    decimal: str | None = None,
) -> Table:
    """Read a text file or an xlsx workbook, or take a DataFrame.

    `columns` names every column, in order, of a log with no usable header. `sheet` chooses a workbook's
    sheet. `decimal` is '.' or ',', and is needed only where nothing in the table tells what 1,234 means.
    """
    if decimal is not None:
        check_choice("decimal", decimal, (".", ","))
    given = None if columns is None else as_labels(columns, "columns")
    check_unique(given or (), "Column names")
    if isinstance(table, Table):
        return table
    if isinstance(table, pd.DataFrame):
        return _from_frame(table, given, decimal)
    if not isinstance(table, str | os.PathLike):
        raise InputError(f"A table is a file or a pandas DataFrame; got {type(table).__name__}.")
    path = Path(table).expanduser()
    is_workbook = path.suffix.lower() in WORKBOOKS
    try:
        if path.stat().st_size > MOST_BYTES:
            raise InputError(f"{path}: is over {MOST_BYTES // 10**6} MB, the largest table that is read.")
        rows, separator = (workbook_rows(path, sheet), "") if is_workbook else text_rows(path)
    except OSError as error:
        raise InputError(f"{path}: cannot be read as a table ({error.strerror}).") from error
    if not rows:
        raise InputError(f"{path}: is empty.")
    if given is None:
        names, body = split_header(rows, str(path), is_workbook)
    else:
        names, body = dict(enumerate(given)), under_names(rows, given, str(path))
    if not body:
        raise InputError(f"{path}: has a header but no rows.")
    cells = [[row.cells[index] if index < len(row.cells) else "" for row in body] for index in names]
    return Table(str(path), tuple(names.values()), cells, [row.number for row in body], separator, decimal)


def _from_frame(frame: pd.DataFrame, given: tuple[str, ...] | None, decimal: str | None) -> Table:
    row_names = list(frame.index)
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    if levels and given is None:
        frame = frame.reset_index(levels)
    if given is not None and len(given) != frame.shape[1]:
        raise InputError(f"The table has {frame.shape[1]} columns, but {len(given)} column names were given.")
    names = given or tuple(as_label(name).strip() for name in frame.columns)
    cells = [
        ["" if absent else as_cell(value) for value, absent in zip(values.array, values.isna(), strict=True)]
        for _, values in frame.items()
    ]
    kept = [row for row in range(len(frame)) if any(column[row] != "" for column in cells)]
    if not kept:
        raise InputError("The table has no rows.")
    cells = [[column[row] for row in kept] for column in cells]
    return Table("The table", names, cells, [row_names[row] for row in kept], _decimal=decimal)


def match_images(table: Table, column: str, images: Iterable[PathLike]) -> np.ndarray:
    """For each row, the position in `images` (paths or condition labels) of the one that it names.

    Folder and extension may be there or not on either side. They, and letter case, count only where
    several images have the same name, or the label's folder is one that holds some of the images.
    """
    known = [as_label(os.fspath(image)) for image in images]
    by_stem = defaultdict(list)
    for position, name in enumerate(known):
        by_stem[_parts(name)[0].casefold()].append(position)
    folders = {folder for name in known for folder in _parts(name)[1:2]}
    labels = table.text(column)
    found: dict[str, int] = {}
    claims: dict[int, str] = {}
    for row, label in enumerate(labels):
        if label in found:
            continue
        stem = _parts(label)[0]
        fits = {position: _fit(label, known[position]) for position in by_stem.get(stem.casefold(), ())}
        if folders.intersection(_parts(label)[1:2]):  # `faces/9` is not `houses/9` where both folders exist.
            fits = {
                position: fit for position, fit in fits.items() if _shared_folders(label, known[position])
            }
        if not fits:
            hint = suggestion(stem, dict.fromkeys(_parts(name)[0] for name in known))
            raise InputError(f"{table.where(row, column)}: there is no image {label!r}. {hint}")
        closest = max(fits.values())
        best = [position for position, fit in fits.items() if fit == closest]
        if len(best) > 1:
            raise InputError(
                f"{table.where(row, column)}: {label!r} could be any of {listing(known[i] for i in best)}."
            )
        rival = claims.get(best[0], label)
        if _shared_folders(label, rival) < min(len(_parts(label)), len(_parts(rival))) - 1:
            raise InputError(
                f"{table.where(row, column)}: {rival!r} and {label!r} are in different folders, "
                f"but both would be the image {known[best[0]]!r}."
            )
        claims[best[0]] = max(rival, label, key=lambda name: len(_parts(name)))
        found[label] = best[0]
    return np.array([found[label] for label in labels], dtype=np.intp)


def _parts(name: str) -> list[str]:
    """The stem, then the folders from the inside out. Only an image's extension is one: `v1.5` is a stem."""
    *folders, last = re.split(r"[/\\]", name)
    stem = last.rpartition(".")[0] if last.lower().endswith(SUFFIXES) else last
    return [stem, *(folder.casefold() for folder in reversed(folders) if folder not in ("", ".", ".."))]


def _shared_folders(first: str, second: str) -> int:
    return sum(takewhile(bool, map(eq, _parts(first)[1:], _parts(second)[1:])))


def _fit(label: str, name: str) -> tuple[int, ...]:
    same_extension = label.rpartition(".")[2].lower() == name.rpartition(".")[2].lower()
    return label == name, _shared_folders(label, name), _parts(label)[0] == _parts(name)[0], same_extension


def write_csv(frame: pd.DataFrame, path: PathLike) -> None:
    """Write UTF-8 with no index. A leading apostrophe keeps spreadsheets from running labels as formulas."""
    safe = frame.rename(columns=_disarmed)
    for index, dtype in enumerate(frame.dtypes):
        if not pd.api.types.is_numeric_dtype(dtype):
            values = [_disarmed(value) for value in frame.iloc[:, index]]
            safe.isetitem(index, np.array(values, dtype=object))
    with replacing_file(path) as draft:
        safe.to_csv(draft, index=False)


def _disarmed(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and re.match(r"\s*[=+\-@]|[\t\r]", value) else value
