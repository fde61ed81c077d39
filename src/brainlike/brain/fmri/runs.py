"""A participant's runs, as the time courses of a mask's voxels."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from ...core.tables import TableLike
from ..volumes import Mask


@dataclass(frozen=True)
class RunFiles:
    """Events and confounds that are not given are looked for where BIDS and fMRIPrep keep them."""

    bold: Path
    events: TableLike | None = None
    confounds: Path | None = None
    label: str = ""
    tr: float | None = None
    """In place of the one that is stated for all runs."""


@dataclass(frozen=True)
class Run:
    values: np.ndarray
    """(time, voxel). Drifts are still in them."""
    tr: float
    times: np.ndarray
    """Of each row, in seconds on the events' clock."""
    nuisance: np.ndarray
    """(time, term): an orthonormal basis of the constant, the drifts and the confounds."""
    events: pd.DataFrame | None = None
    label: str = ""
    source: str = ""
    dropped: int = 0
    motion: np.ndarray | None = None
    """(time, 6): shifts along x, y and z in millimetres, then turns about them in radians."""

    def of_voxels(self, kept: np.ndarray) -> "Run":
        return self if kept.all() else replace(self, values=self.values.compress(kept, 1))


@dataclass(frozen=True)
class Scans:
    runs: list[Run]
    mask: Mask
    hrf: str = "spm"
    steps: list[str] = field(default_factory=list)
    """What was done, in sentences."""
    notes: list[str] = field(default_factory=list)
    quality: dict[str, float] = field(default_factory=dict)
    """Measures of any motion correction and registration, by name."""

    def within(self, mask: Mask) -> "Scans":
        kept = mask.among(self.mask)
        return replace(self, runs=[run.of_voxels(kept) for run in self.runs], mask=self.mask.where(kept))
