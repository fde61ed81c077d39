"""A run's tables: its events and its confounds."""

import os
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np
import pandas as pd

from ...core.errors import InputError, suggestion
from ...core.paths import on_disk
from ...core.table_header import name_key
from ...core.tables import TableLike, read_table
from ..volumes import has_format

_USUAL = ("trans_[xyz]", "rot_[xyz]", "non_steady_state_outlier*")
_BLANK = "n/a"


def read_events(events: TableLike, tr: float, stimulus: str, baseline: Sequence[str]) -> pd.DataFrame:
    """`onset` and `duration` in seconds, and `trial_type` from the column `stimulus`, less the baseline.

    The other columns stay, as text, and the table's own `trial_type` as `written_trial_type`.
    """
    source = on_disk(events) if isinstance(events, str | os.PathLike) else None
    if source and has_format(source, ".prt"):
        from .brainvoyager import read_prt

        events, stimulus = read_prt(source, tr), "trial_type"
    table = read_table(events)
    names = np.array([name or _BLANK for name in table.text(stimulus, optional=True)])
    unmodelled = {name.casefold() for name in baseline}
    kept = np.flatnonzero([name.casefold() not in unmodelled for name in names])
    if not len(kept):
        raise InputError(f"{source or table.source}: has no event but the baseline.")
    table = table.rows(kept)
    # BIDS allows an unknown duration, as button presses often have.
    numbers = {"onset": table.numbers("onset"), "duration": table.numbers("duration", optional=True)}
    replaced = [table.name(name) for name in (*numbers, "trial_type") if name in table]
    frame = table.frame.drop(columns=replaced).assign(**numbers)
    if (frame["duration"] < 0).any():
        raise InputError(f"{source or table.source}: has an event that ends before it begins.")
    if "trial_type" in table:
        frame["written_trial_type"] = table.text("trial_type", optional=True)
    return frame.assign(trial_type=names[kept])


def read_confounds(path: Path, columns: bool | Sequence[str], count: int) -> pd.DataFrame:
    """By default fMRIPrep's motion and unsteady volumes, or else all columns. Bare numbers need no header."""
    table = read_table(path, numeric=True)
    if len(table) != count:
        raise InputError(f"{path}: has {len(table)} rows, but its run has {count} volumes.")
    if isinstance(columns, bool):
        columns = _USUAL if "trans_x" in table else ["*"]
    else:
        columns = [wanted if "*" in wanted else table.name(wanted) for wanted in columns]
    names = [
        name
        for name in table.columns
        if any(name == one or fnmatchcase(name_key(name), name_key(one)) for one in columns)
    ]
    if not names:
        raise InputError(
            f"{path}: has no column like {columns[0]!r}. {suggestion(columns[0], table.columns)}"
        )
    later, found = table.rows(range(1, count)), {}
    for name in names:  # A change from the previous volume has no value in the first.
        rest, first = later.numbers(name), table.numbers(name, optional=True)[0]
        found[name] = np.r_[rest.mean() if np.isnan(first) else first, rest]
    return pd.DataFrame(found)
