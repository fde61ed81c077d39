"""Tables with a row for each pair of conditions, and a column for each other axis."""

import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pandas as pd

from ...core.errors import InputError, listing
from ...core.memory import check_size
from ...core.table_header import name_key
from ...core.table_numbers import Cell
from ...core.tables import Table
from ..pairs import pair_count, pairs_among
from ..rdms import RDMs
from .descriptors import crossed, role_of
from .rows import image_labels

PAIR_COLUMNS = ("condition_1", "condition_2", "dissimilarity")
"""As they are written."""
_VALUES = ("dissimilarity", "distance", "similarity")
_SIDE = re.compile(r"(.+?) ?([12])")


def _sides(names: Sequence[str]) -> list[tuple[str, str]]:
    """Columns such as `condition_1` and `condition_2`."""
    found = {match.groups(): name for name in names if (match := _SIDE.fullmatch(name_key(name)))}
    return [
        (name, found[stem, "2"]) for (stem, n), name in found.items() if n == "1" and (stem, "2") in found
    ]


def is_pair_header(cells: Sequence[Cell]) -> bool:
    names = [str(cell) for cell in cells]
    return any(name_key(name) in _VALUES for name in names) and bool(_sides(names))


def read_pairs(table: Table, source: str) -> RDMs:
    value = next(name for name in _VALUES if name in table)
    if value == "similarity":
        raise InputError("Holds similarities; give a column of dissimilarities, such as 1 - r.")
    sides = _sides(table.columns)
    # rsatoolbox's `to_df` adds indices, and other descriptors that do not name each condition.
    named = [pair for pair in sides if "index" not in name_key(pair[0])] or sides
    first, second = max(named, key=lambda pair: len({*table.text(pair[0]), *table.text(pair[1])}))
    codes, conditions = pd.factorize(np.array([table.text(first), table.text(second)], object).T.ravel())
    codes, values = codes.reshape(-1, 2), table.numbers(value, optional=True)
    apart = codes[:, 0] != codes[:, 1]
    if (values[~apart] > np.fmax.reduce(values[apart], initial=0) / 2 + 1e-12).any():
        raise InputError("Conditions are far from themselves, so it seems to hold similarities.")

    taken = {table.name(value), *(name for pair in sides for name in pair)}
    others = [name for name in table.columns if name not in taken and name != "column 1"]
    others = [name for name in others if name != "rdm_index"] or others
    texts = pd.DataFrame({name: table.text(name) for name in others}, index=range(len(table)), dtype=object)
    which = texts.groupby(others, sort=False).ngroup().to_numpy() if others else np.zeros(len(table), int)
    starts = np.unique(which, return_index=True)[1]
    descriptors = {name: _typed(table.rows(starts), name) for name in others}
    n_pairs = pair_count(len(conditions))
    is_own = table.columns[-3:] == PAIR_COLUMNS
    if len(starts) > 1 and len(starts) * n_pairs > 20 * len(table):
        raise InputError(
            f"Its columns {listing(others)} part the rows into {len(starts)} nearly empty RDMs; keep only "
            "those that say whose RDM a row is of."
        )
    check_size(f"{len(starts):,} RDMs of {len(conditions):,} conditions", 8 * len(starts) * n_pairs)
    places, coords, notes = crossed(descriptors, len(starts), n_pairs, _as_named(others) if is_own else None)

    shape = [len(labels) for labels in coords.values()]
    rows = np.flatnonzero(apart)
    cells = places[which[rows]] * n_pairs + pairs_among(codes[rows], len(conditions))[:, 0]
    result = np.full(int(np.prod(shape)) * n_pairs, np.nan)
    result[cells] = values[rows]
    if (clash := ~np.isclose(result[cells], values[rows], rtol=1e-5, atol=0, equal_nan=True)).any():
        raise InputError(
            f"{table.where(rows[clash][0], value)}: this pair has another value in a later row; average "
            "them, or add a column such as session."
        )
    notes = [f"{source} {note}." for note in notes]
    return RDMs(result.reshape(*shape, n_pairs), image_labels(tuple(conditions)), coords, notes=notes)


def _as_named(columns: list[str]) -> list[str] | None:
    """In the layout that we write, each column is an axis; `participant` is someone else's word."""
    return None if any(role_of(name) not in (None, name) for name in columns) else columns


def _typed(table: Table, column: str) -> np.ndarray:
    """Times are numbers, and so are labels that lose nothing by it: 7, but not 007."""
    if role_of(column) == "time":
        with suppress(InputError):
            return table.numbers(column)
    texts = table.text(column)
    return np.array(texts, int if all(re.fullmatch(r"0|[1-9][0-9]{0,17}", text) for text in texts) else str)
