"""Which row names the columns, and which rows are data."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import dropwhile

from .errors import InputError, warn
from .labels import as_label
from .table_cells import Row, filled
from .table_numbers import is_number, stands_for_no_number

_OF_IMAGES = re.compile(
    r"(image|img|stim|stimulus|stimuli|condition|file|name|path|id)s?( ?(file|name|path|id)s?){0,2}"
)


def name_key(name: str) -> str:
    """Column names match whatever their letter case and spacing."""
    return " ".join(name.casefold().replace("_", " ").split())


def names_images(name: str) -> bool:
    """Whether a column or a variable is called as lists of images usually are."""
    return bool(_OF_IMAGES.fullmatch(name_key(name)))


def bare_rows(rows: list[Row], source: str) -> list[Row]:
    """The rows of a table of numbers, less the comments above them; none if the first is a header."""
    rows = list(dropwhile(lambda row: str(row.cells[0]).startswith("#"), rows))
    if not rows:
        return []
    rows = rows[_header_index(rows) :]
    first, *rest = (as_label(cell) for cell in rows[0].cells[: filled(rows[0])[-1] + 1])
    if not all(is_number(cell) or stands_for_no_number(cell) for cell in rest or [first]):
        return []
    # pandas and R name columns by counting them.
    counted = len(rest) > 2 and counts_up(rest)
    unnamed = first == "" and any(row.cells[0] != "" for row in rows)
    if unnamed or names_images(first):
        return []
    if counted and not is_number(first):
        warn(f"{source}, row {rows[0].number}: was taken for a header, since its numbers count the columns.")
    return [] if counted else rows


def counts_up(labels: Sequence[str]) -> bool:
    """Whether these are 0, 1, 2, ... or 1, 2, 3, ..."""
    return any(list(labels) == [str(start + step) for step in range(len(labels))] for start in (0, 1))


def split_header(rows: list[Row], source: str, ragged: bool) -> tuple[dict[int, str], list[Row]]:
    """Names by position, and the rows below them. With `ragged`, any row may run past the header."""
    start = _header_index(rows)
    header = rows[start].cells
    # Logs that were joined repeat their header.
    body = [row for row in rows[start + 1 :] if row.cells != header or len(header) == 1]
    if _has_row_numbers(rows[start], body):
        header = ["", *header]
    names = {index: as_label(cell) for index, cell in enumerate(header) if cell != ""}
    for row in body:
        used = filled(row)
        if not ragged and used[-1] >= len(header):
            raise InputError(
                f"{source}, row {row.number}: has {used[-1] + 1} cells, but the header (row "
                f"{rows[start].number}) has {len(header)}; quote any cell that holds the separator."
            )
        names |= {index: f"column {index + 1}" for index in used if index not in names}
    return dict(sorted(names.items())), body


def _header_index(rows: list[Row]) -> int:
    """The first row that spans the table; titles and notes above it are narrower."""
    counts = Counter(index for row in rows for index in filled(row))
    last = max((index for index, count in counts.items() if 2 * count >= len(rows)), default=0)

    def spans(index: int) -> bool:
        used = filled(rows[index])
        # The first column of a saved DataFrame has no name.
        named = len(used) + (used[0] > min(counts))
        if named < min(2, len(counts)):
            return False
        if str(rows[index].cells[0]).startswith("#") and index + 1 < len(rows):
            return any(map(is_number, rows[index + 1].cells))  # Otherwise a comment above the header.
        if used[-1] >= last or _has_row_numbers(rows[index], rows[index + 1 :]):
            return True
        # A header that lacks its last names must not be skipped in favour of the first row of data.
        below = rows[index + 1].cells if index + 1 < len(rows) else []
        return any(map(is_number, below[last:])) and not any(map(is_number, rows[index].cells))

    return next(filter(spans, range(len(rows))), 0)


def _has_row_numbers(header: Row, body: list[Row]) -> bool:
    """R's `write.table` numbers the rows in a column that the header leaves out."""
    return bool(body) and all(
        len(row.cells) == len(header.cells) + 1 and row.cells[0] == str(number) and row.cells[-1] != ""
        for number, row in enumerate(body, 1)
    )


def under_names(rows: list[Row], names: Sequence[str], source: str) -> list[Row]:
    """The rows of a log whose columns the user names, less any title or header of its own."""
    keys = [name_key(name) for name in names]
    body = [row for row in rows if [name_key(str(cell)) for cell in row.cells if cell != ""] != keys]
    while len(body) > 1 and len(names) > 1 and len(body[0].cells) == 1:
        del body[0]
    while len(body) > 1 and _is_heading(body[0], body[1:]):
        skipped = body.pop(0)
        warn(f"{source}, row {skipped.number}: skipped as a heading; it has no number where others do.")
    width = max((filled(row)[-1] + 1 for row in body), default=0)
    if body and not width <= len(names) <= max(len(row.cells) for row in body):
        widest = max(body, key=lambda row: filled(row)[-1])
        raise InputError(
            f"{source}, row {widest.number}: has {width} cells, but {len(names)} column names were given."
        )
    return body


def _is_heading(row: Row, below: list[Row]) -> bool:
    if any(map(is_number, row.cells)):
        return False
    numeric = [index for index, cell in enumerate(below[-1].cells) if is_number(cell)]
    words = [i for i in numeric if i < len(row.cells) and not stands_for_no_number(row.cells[i])]
    if len(filled(row)) == 1 and len(below[-1].cells) > 1:  # A title, if a header follows.
        return len(below) > 1 and len(filled(below[0])) > 1 and _is_heading(below[0], below[1:])
    return any(
        all(is_number(cell) or stands_for_no_number(cell) for r in below for cell in r.cells[i : i + 1])
        for i in words
    )
