"""The one reader and writer of tables: stimuli, trials, logs and events."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from .atomic import PathLike, replacing_file
from .errors import InputError, check_choice, listing, suggestion
from .labels import as_label, as_labels, check_unique
from .memory import check_size
from .paths import on_disk
from .table_cells import FORMULA, as_cell, file_rows, filled, is_workbook
from .table_header import bare_rows, name_key, split_header, under_names
from .table_matching import match_names
from .table_numbers import Cell, marks_shown, plain_numbers, readings, stands_for_no_number

_NO_TEXT = ("", "n/a", "#n/a")


class MissingColumn(InputError):
    """Unlike most faults of a table, this one is usually the study file's, and so the same for everyone."""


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
        return name_key(as_label(column)) in self._places

    def __repr__(self) -> str:
        return f"<Table {self.source}: {len(self)} rows; columns {listing(self.columns)}>"

    def name(self, column: str) -> str:
        """The table's own spelling of a column's name."""
        return self.columns[self._place(column)]

    @cached_property
    def _places(self) -> dict[str, list[int]]:
        places = defaultdict(list)
        for place, name in enumerate(self.columns):
            places[name_key(name)].append(place)
        return dict(places)

    def _place(self, column: str) -> int:
        wanted = as_label(column)
        alike = self._places.get(name_key(wanted), [])
        found = [place for place in alike if self.columns[place] == wanted] or alike
        if not found:
            hint = suggestion(wanted, self.columns)
            if any(map(readings, self.columns)) or "column 2" in self.columns:
                hint += " If it has no usable header, name its columns with `columns`."
            raise MissingColumn(f"{self.source}: has no column {wanted!r}. {hint}")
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
        labels = tuple(map(_as_text, self.cells(column)))
        if not optional and "" in labels:
            raise InputError(f"{self.where(labels.index(''), column)}: has no value.")
        return labels

    def numbers(self, column: str, *, optional: bool = False) -> np.ndarray:
        """A column's numbers. An empty cell, `n/a`, `NA` or `NaN` is an error, or NaN if `optional`."""
        cells = self.cells(column)
        if self._decimal != "," and (plain := plain_numbers(cells)) is not None:
            return plain
        distinct = dict.fromkeys(cells, np.nan)
        mark = None
        for cell in distinct:
            found = readings(cell)
            if len(set(found.values())) > 1:
                mark = mark or self._decimal_mark(cells)
                found = {mark: found[mark]} if mark else {}
                fault = (
                    f"{cell!r} may hold a decimal mark or a thousands mark; give decimal='.' or ',', or "
                    "save the table with decimal points and no thousands marks"
                )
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

    def cells(self, column: str) -> Sequence[Cell]:
        """A column as it is stored: text, or a workbook's numbers."""
        return self._cells[self._place(column)]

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
    numeric: bool = False,
) -> Table:
    """Read a text file or an xlsx workbook, or take a DataFrame.

    `columns` names every column, in order, of a log with no usable header. `sheet` chooses a workbook's
    sheet. `decimal` is '.' or ',', and is needed only where nothing in the table tells what 1,234 means.
    A `numeric` table holds numbers, after any column of names, and may lack a header: 1, 2, ... stand in.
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
    path = on_disk(table)
    rows, separator = file_rows(path, sheet)
    if given is None and numeric and (body := bare_rows(rows, str(path))):
        names = {index: str(index + 1) for index in sorted({at for row in body for at in filled(row)})}
    elif given is None:
        names, body = split_header(rows, str(path), is_workbook(path))
    else:
        names, body = dict(enumerate(given)), under_names(rows, given, str(path))
    if not body:
        raise InputError(f"{path}: has a header but no rows.")
    check_size(f"{path}: its {len(body):,} rows of {len(names):,} cells", 8 * len(body) * len(names))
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
    """For each row, the position in `images` of the one that it names: see `match_names`."""
    return match_names(table.text(column), images, lambda row: table.where(row, column))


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
    return (
        f"'{value}"
        if isinstance(value, str) and (FORMULA.match(value) or value.startswith(("\t", "\r")))
        else value
    )
