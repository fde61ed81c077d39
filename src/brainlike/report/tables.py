"""Tidy frames as the page's tables."""

from collections.abc import Callable, Iterator, Mapping
from math import isnan
from typing import Any

import pandas as pd

from .page import Table
from .wording import ABSENT

Columns = Mapping[str, str | tuple[Any, ...]]
"""By heading: a column shown as text, or a function and the columns that it is given."""


def table_of(caption: str, frame: pd.DataFrame, columns: Columns, folded: bool = False) -> Iterator[Table]:
    """Nothing, if the frame is empty."""
    if not frame.empty:
        cells = [_cells(frame, *((str, how) if isinstance(how, str) else how)) for how in columns.values()]
        kept = {heading: texts for heading, texts in zip(columns, cells, strict=True) if any(texts)}
        yield Table(caption, list(kept), list(zip(*kept.values(), strict=True)), folded)


def _cells(frame: pd.DataFrame, show: Callable[..., str], *names: str) -> list[str]:
    return [show(*values) for values in zip(*(frame[name] for name in names), strict=True)]


def statistic(value: float) -> str:
    return ABSENT if isnan(value) else f"{value:z.2f}"
