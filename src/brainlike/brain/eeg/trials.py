"""What goes into preprocessing, and what comes out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd
import xarray as xr

from ...core.tables import TableLike
from .quality import Quality


@dataclass(frozen=True)
class EEGRecording:
    """One session or run, and what is known to have gone wrong in it."""

    data: Any
    """A file, or MNE's Raw or Epochs."""
    log: TableLike | None = None
    bad: Sequence[str] = ()
    lost: Any = ()
    """The log's rows that have no trigger, counted from 1; or `start` or `end`."""
    extra: Any = ()
    """The triggers of trials that have no row, likewise."""
    labels: Mapping[str, str] = field(default_factory=dict)
    """Such as its `session`. They become columns of the trials' table."""


@dataclass(frozen=True)
class CleanTrials:
    data: xr.DataArray
    """float32 (trial, channel, time in seconds). The table's columns are its coordinates."""
    table: pd.DataFrame
    """The kept trials' rows of the log, as text, with their `event` and `log_row`."""
    labels: pd.DataFrame
    """The same trials' `condition` and `level`, within which noise was estimated."""
    quality: Quality
