"""Lists of names: a text file with one to a line, or a table's column of them."""

from pathlib import Path

from .atomic import PathLike
from .errors import InputError, listing
from .labels import as_label
from .paths import on_disk
from .table_cells import WORKBOOKS, file_rows, file_text, filled
from .table_header import names_images
from .tables import read_table


def read_names(path: PathLike) -> list[str]:
    file = on_disk(path)
    if file.suffix.lower() in (".csv", ".tsv", *WORKBOOKS):
        return _of_table(file)
    names = [as_label(line.strip()) for line in file_text(file).splitlines() if line.strip()]
    if not names:
        raise InputError(f"{path}: holds no names; give one per line.")
    return names


def _of_table(file: Path) -> list[str]:
    rows = file_rows(file)[0]
    if all(len(filled(row)) == 1 for row in rows):
        names = [as_label(row.cells[filled(row)[0]]) for row in rows]
        return names[1:] if len(names) > 1 and names_images(names[0]) else names
    table = read_table(file)
    found = ["image"] if "image" in table else list(filter(names_images, table.columns))
    if len(found) != 1:
        raise InputError(
            f"{file}: has the columns {listing(table.columns)}; call the one with the names 'image', "
            "or give a .txt file with one name per line."
        )
    return list(table.text(found[0]))
