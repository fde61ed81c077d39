"""A participant's betas and residuals, run by run, and contrasts over those runs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import stdtr

from ...core.errors import InputError, listing, suggestion
from ...core.labels import as_label, as_labels, natural_sorted
from ...rdm.compute import compute_rdms
from ...rdm.metrics import WHITENED_METRICS
from ...rdm.noise import Residuals
from ...rdm.rdms import RDMs
from ..volumes import Mask
from .glm import RunFit


@dataclass(frozen=True)
class Contrast:
    """One value per voxel. `p` is one-sided, for an effect above zero, and uncorrected."""

    effect: np.ndarray
    t: np.ndarray
    p: np.ndarray
    dof: int


@dataclass(frozen=True)
class FitRecord:
    """What a report says of a participant's `Fits`."""

    steps: list[str]
    n_runs: int
    n_voxels: int
    dof: int
    quality: dict[str, float]


@dataclass(frozen=True)
class Fits:
    runs: list[RunFit]
    mask: Mask
    steps: list[str] = field(default_factory=list)
    """What was done, in sentences."""
    notes: list[str] = field(default_factory=list)
    quality: dict[str, float] = field(default_factory=dict)
    """As in `Scans`."""

    @property
    def conditions(self) -> list[str]:
        return natural_sorted({name for run in self.runs for name in run.conditions})

    def record(self) -> FitRecord:
        dof = sum(run.dof for run in self.runs)
        return FitRecord(self.steps, len(self.runs), self.mask.count, dof, self.quality)

    def within(self, mask: Mask) -> "Fits":
        kept = mask.among(self.mask)
        return replace(self, runs=[run.of_voxels(kept) for run in self.runs], mask=self.mask.where(kept))

    def betas(self, conditions: Sequence[str] | None = None, missing_ok: bool = False) -> np.ndarray:
        """(run, condition, voxel). With `missing_ok`, a condition that a run lacks is NaN there."""
        wanted = self.conditions if conditions is None else as_labels(conditions, "conditions")
        betas = np.full((len(self.runs), len(wanted), self.mask.count), np.nan)
        for own, run in zip(betas, self.runs, strict=True):
            if (absent := [name for name in wanted if name not in run.conditions]) and not missing_ok:
                raise InputError(f"Run {run.label} has no event of {listing(absent)}.")
            for row, name in enumerate(wanted):
                if name not in absent:
                    own[row] = run.betas[run.conditions.index(name)]
        return betas

    def residuals(self, runs: Sequence[int] | None = None) -> Residuals | None:
        """Of the runs at these positions, or of all, with the sum of their degrees of freedom."""
        chosen = self.runs if runs is None else [self.runs[index] for index in runs]
        parts = [Residuals(run.residuals, run.dof) for run in chosen if run.residuals is not None]
        return Residuals.pooled(parts) if parts else None

    def noise_for(self, metric: str) -> Residuals | None:
        return self.residuals() if metric in WHITENED_METRICS else None

    def rdms(self, conditions: Sequence[str] | None = None, metric: str = "crossnobis") -> RDMs:
        """The RDM of these conditions, or of all. The whitened metrics take the noise from the residuals."""
        wanted = self.conditions if conditions is None else as_labels(conditions, "conditions")
        self._check_known(wanted)
        shown = [
            (beta, name, number)
            for number, run in enumerate(self.runs)
            for name, beta in zip(run.conditions, run.betas, strict=True)
            if name in wanted
        ]
        betas, labels, runs = zip(*shown, strict=True)
        return compute_rdms(
            np.array(betas), labels, metric=metric, runs=runs, residuals=self.noise_for(metric)
        )

    def t_contrast(self, weights: Mapping[str, float]) -> Contrast:
        """A weighted sum of conditions, as a fixed effect over the runs that hold them all."""
        named = {as_label(name): float(weight) for name, weight in weights.items() if weight}
        if not named or not np.isfinite(list(named.values())).all():
            raise InputError(f"A contrast needs finite weights that are not all zero; got {dict(weights)}.")
        self._check_known(list(named))
        if not (runs := [run for run in self.runs if set(named) <= set(run.conditions)]):
            raise InputError(f"No run holds all of {listing(named)}, so they cannot be contrasted.")
        effect, variance = np.zeros((2, self.mask.count))
        for run in runs:
            vector = np.array([named.get(name, 0.0) for name in run.conditions])
            effect += vector @ run.betas
            variance += run.variance(vector)
        dof = sum(run.dof for run in runs)
        t = np.divide(effect, np.sqrt(variance), out=np.full_like(effect, np.nan), where=variance > 0)
        return Contrast(effect / len(runs), t, stdtr(dof, -t), dof)

    def _check_known(self, names: Sequence[str]) -> None:
        known = self.conditions
        for name in names:
            if name not in known:
                raise InputError(f"No run has an event of {name!r}. {suggestion(name, known)}")
