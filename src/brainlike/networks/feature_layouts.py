"""Where a file of features keeps its numbers, and where the names of its rows."""

import re
from collections.abc import Collection
from pathlib import Path

import numpy as np

from ..core.errors import InputError, listing, warn
from ..core.image_files import bare_name
from ..core.labels import as_labels
from ..core.table_header import counts_up, names_images
from ..core.table_numbers import is_number, stands_for_no_number
from ..core.tables import Table, read_table
from ..rdm.array_files import read_arrays
from ..rdm.files.rows import texts_in
from ..rdm.files.variables import Unreadable, Variables, is_numeric

Layout = tuple[dict[str, np.ndarray], list[str]]
"""Arrays by layer, and their rows' names if the file has any."""
_ROW_NUMBERS = re.compile(r"column 1|unnamed: 0.*|index|row|number|no\.?|#|\.\.\.1", re.IGNORECASE)


def from_table(file: Path) -> Layout:
    table = read_table(file, numeric=True)
    # Row numbers, as pandas and R write them, are no feature; and as names they would match by position.
    counters = [name for name in table.columns if _ROW_NUMBERS.fullmatch(name)]
    counters = [name for name in counters if counts_up(table.text(name, optional=True))]
    columns = [name for name in table.columns if name not in counters]
    words = [name for name in columns if _holds_words(table, name)]
    named = _name_column(table, columns, words)
    if unused := [name for name in words if name != named]:
        warn(f"{file}: the columns {listing(unused)} hold no numbers, and were left out.")
    skipped = {named, *words}
    if not (units := [table.numbers(name) for name in columns if name not in skipped]):
        raise InputError(f"{file}: needs a column of image names, then one for each feature.")
    return {file.stem: np.column_stack(units)}, list(table.text(named)) if named else []


def _holds_words(table: Table, column: str) -> bool:
    cells = table.cells(column)
    return not any(map(is_number, cells)) and not all(map(stands_for_no_number, cells))


def _name_column(table: Table, columns: list[str], words: list[str]) -> str | None:
    """The one that is called so; else the first, unless it holds measurements; else one of words."""
    called = ["image"] if "image" in table else list(filter(names_images, columns))
    if called:
        first = table.name(next((name for name in called if name in words), called[0]))
        first = columns[0] if columns[0] in words and first not in words and first != "image" else first
        if others := [name for name in columns if name != first and name not in words and names_images(name)]:
            raise InputError(f"{table.source}: {listing(others)} would count as features; remove or rename.")
        return first
    labels = table.text(columns[0], optional=True) if columns else ()
    if not all(is_number(label) or stands_for_no_number(label) for label in labels):
        return columns[0]
    if labels and all(map(str.isdecimal, labels)) and len(set(labels)) == len(labels):
        warn(f"{table.source}: its first column was taken to name the images; if it does, call it 'image'.")
        return columns[0]
    return words[0] if words else None


def from_arrays(file: Path, known: Collection[str]) -> Layout:
    """`known` are the images' names as far as the caller has them."""
    variables = read_arrays(file)
    for key, variable in variables.items():
        if isinstance(variable, Unreadable) and variable.may_hold_rdms:
            raise InputError(f"{file}: {key!r} {variable.reason}.")
    numeric = {key: one for key, one in variables.items() if is_numeric(one) and one.size > 1}
    if _is_one_for_each_image(numeric, set(known)):
        return {file.stem: np.stack(list(numeric.values()))}, list(numeric)
    called = [key for key in variables if _names_rows(key, variables)]
    arrays = {key: one for key, one in numeric.items() if key not in called and one.ndim > 1}
    if not arrays:
        raise InputError(f"{file}: holds no array with a row for each image.")
    lists = {key: _entries(variables[key]) for key in called} or {
        key: texts for key, one in variables.items() if len(texts := texts_in(one)) > 1
    }
    # Beside the names there may be lists of the rows' categories, or of layers.
    lengths = {len(one) for one in arrays.values()}
    lists = {key: one for key, one in lists.items() if len(one) == len(set(one)) in lengths} or lists
    if len({tuple(map(bare_name, one)) for one in lists.values()}) > 1:
        if "images" not in lists:
            raise InputError(f"{file}: any of {listing(lists)} could name the rows; call that one 'images'.")
        return arrays, lists["images"]
    return arrays, next(iter(lists.values()), [])


def _is_one_for_each_image(arrays: dict[str, np.ndarray], known: set[str]) -> bool:
    """As in thingsvision's `.mat`, or a saved dictionary."""
    if len(arrays) < 2 or len({one.shape for one in arrays.values()}) > 1:
        return False
    are_vectors = next(iter(arrays.values())).ndim == 1
    are_files = all(bare_name(key) != re.split(r"[/\\]", key)[-1] for key in arrays)
    return are_vectors or are_files or (bool(known) and known <= set(map(bare_name, arrays)))


def _names_rows(key: str, variables: Variables) -> bool:
    one = variables[key]
    is_matrix = is_numeric(one) and one.squeeze().ndim > 1
    return (
        len(variables) > 1
        and names_images(re.split("[./]", key)[-1])
        and not is_matrix
        and bool(_entries(one))
    )


def _entries(variable: object) -> list[str]:
    return list(as_labels(variable.ravel(), "names")) if is_numeric(variable) else texts_in(variable)
