"""Naming the columns of a DataFrame, or of any mapping of them."""

from collections.abc import Collection, Sequence
from typing import Any

from .errors import InputError, suggestion
from .labels import check_unique

Names = str | Sequence[str]


def as_names(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def check_column(columns: Collection[Any], name: str, owner_has: str = "There is") -> None:
    """`owner_has` begins the message."""
    if name not in columns:
        raise InputError(f"{owner_has} no column {name!r}. {suggestion(str(name), list(map(str, columns)))}")


def check_columns(table: Any, names: Sequence[str]) -> None:
    check_unique(table.columns, "The table's column names")
    for name in names:
        check_column(table.columns, name)
