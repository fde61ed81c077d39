"""A retinotopic mapping run: what was shown, and what was measured."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ...core.errors import InputError
from .design import nuisance_terms, response_matrix
from .settings import HIGHPASS

if TYPE_CHECKING:
    from .runs import Run

# Of a time course's own size: what rounding leaves of a constant one.
_FLAT = 1e-12


@dataclass(frozen=True, eq=False)
class MappingRun:
    values: np.ndarray
    """(time, voxel)"""
    apertures: np.ndarray
    """(frame, row, column), with row 0 at the top."""
    response: np.ndarray
    """(time, frame): the signal that each frame evokes, which is the HRF and any temporal smoothing."""
    nuisance: np.ndarray
    """(time, term): an orthonormal basis of what is taken out of both data and predictions."""

    def __post_init__(self) -> None:
        expected = len(self.values), len(self.apertures)
        if self.values.ndim != 2 or self.response.shape != expected or len(self.nuisance) != expected[0]:
            raise InputError(
                "A mapping run has values (time, voxel), a response (time, frame) and nuisance terms "
                f"(time, term); got {self.values.shape}, {self.response.shape} and {self.nuisance.shape} "
                f"for {expected[1]} frames."
            )

    def cleaned(self, courses: np.ndarray) -> np.ndarray:
        """Time courses (time, any) without the nuisance terms."""
        return courses - self.nuisance @ (self.nuisance.T @ courses)


def mapping_run(
    values: np.ndarray,
    apertures: np.ndarray,
    tr: float,
    *,
    hrf: str = "spm",
    delay: float = 0,
    highpass: float | None = HIGHPASS,
    confounds: np.ndarray | None = None,
) -> MappingRun:
    """From values (time, voxel) and an aperture for each volume, shown for `tr` seconds from its start."""
    if not 0 < tr < np.inf:
        raise InputError(f"tr is a number of seconds above 0; got {tr!r}.")
    _check_lengths("The run", len(values), len(apertures))
    response = response_matrix(len(apertures), tr, tr * np.arange(len(values)) - delay, hrf)
    return MappingRun(
        np.asarray(values), apertures, response, nuisance_terms(len(values), tr, highpass, confounds)
    )


def with_apertures(run: "Run", apertures: np.ndarray, hrf: str, delay: float = 0) -> MappingRun:
    """From a run that was read from a file. The apertures cover its dropped volumes too."""
    _check_lengths(run.source, len(run.values) + run.dropped, len(apertures))
    return MappingRun(
        run.values, apertures, response_matrix(len(apertures), run.tr, run.times - delay, hrf), run.nuisance
    )


def _check_lengths(name: object, volumes: int, frames: int) -> None:
    if volumes != frames:
        raise InputError(f"{name} has {volumes} volumes, but {frames} apertures; give one for each volume.")


def voxel_count(runs: Sequence[MappingRun]) -> int:
    counts = [run.values.shape[1] for run in runs]
    if len(set(counts)) != 1:
        raise InputError(f"Give one or more mapping runs of the same voxels; their counts are {counts}.")
    return counts[0]


def projected(
    runs: Sequence[MappingRun], courses: np.ndarray, voxels: slice
) -> tuple[np.ndarray, np.ndarray]:
    """The voxels' products (course, voxel) with cleaned `courses` (time of all runs, course), and their
    cleaned sums of squares. Both are NaN for a voxel that is flat or has a gap."""
    parts = [run.values[:, voxels].astype(float) for run in runs]
    with np.errstate(invalid="ignore"):
        size = sum(np.einsum("tv,tv->v", part, part) for part in parts)
        cleaned = np.concatenate([run.cleaned(part) for run, part in zip(runs, parts, strict=True)])
        total = np.einsum("tv,tv->v", cleaned, cleaned)
        usable = total > _FLAT**2 * size
        return np.where(usable, courses.T @ cleaned, np.nan), np.where(usable, total, np.nan)
