"""Tidy frames as the page's tables."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import pandas as pd

from .page import Table

Columns = Mapping[str, str | tuple[Any, ...]]
"""By heading: a column shown as text, or a function and the columns that it is given."""


_MOST_UNFOLDED = 20


def table_of(
    caption: str, frame: pd.DataFrame, columns: Columns, folded: bool | None = None
) -> Iterator[Table]:
    """Nothing, if the frame is empty. Empty columns are left out, and by default a long table is folded."""
    folded = len(frame) > _MOST_UNFOLDED if folded is None else folded
    if not frame.empty:
        cells = [_cells(frame, *((str, how) if isinstance(how, str) else how)) for how in columns.values()]
        kept = {heading: texts for heading, texts in zip(columns, cells, strict=True) if any(texts)}
        yield Table(caption, list(kept), list(zip(*kept.values(), strict=True)), folded)


def _cells(frame: pd.DataFrame, show: Callable[..., str], *names: str) -> list[str]:
    return [show(*values) for values in zip(*(frame[name] for name in names), strict=True)]
