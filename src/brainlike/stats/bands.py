"""Simultaneous bands and family-wise p values for one curve, from the largest t of null draws."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, stdtr, stdtrit

N_DRAWS = 3999
# A t field with more degrees of freedom is as smooth as a normal one.
_MOST_DOF = 40
# Scores pass through float32 RDMs; a smaller effect or error is rounding.
_NEGLIGIBLE = 1e-6


@dataclass(frozen=True)
class Curve:
    """An estimate over time and its uncertainty. All is NaN at times where there is no estimate."""

    estimate: np.ndarray
    deviations: np.ndarray
    """(unit, time), whose cross-products are the estimate's covariance."""
    dof: np.ndarray

    @property
    def sem(self) -> np.ndarray:
        return np.sqrt(np.square(self.deviations).sum(0))

    @property
    def p(self) -> np.ndarray:
        """Two-sided, for each time by itself."""
        size = np.where(abs(self.estimate) < _NEGLIGIBLE, 0, abs(self.estimate))
        return 2 * stdtr(self.dof, -size / np.maximum(self.sem, _NEGLIGIBLE))

    def errors(self, rng: np.random.Generator) -> np.ndarray:
        """Normal draws (draw, time) with the estimate's covariance."""
        factor = np.linalg.qr(np.nan_to_num(self.deviations)).R
        # Fixed signs keep the draws from jumping when rounding differs, unless some times are collinear.
        factor *= np.where(np.diagonal(factor) < 0, -1, 1)[:, None]
        return rng.standard_normal((N_DRAWS, len(factor))) @ factor

    def draws(self, rng: np.random.Generator) -> np.ndarray:
        """Curves (draw, time) around the estimate, of which 95% lie within each time's t interval."""
        return self.estimate + self.errors(rng) * stdtrit(self.dof, 0.975) / ndtri(0.975)


def simultaneous(
    curve: Curve, tested: np.ndarray, alpha: float, rng: np.random.Generator, n_curves: int = 1
) -> tuple[np.ndarray, np.ndarray]:
    """Half the width of a band that holds at all `tested` times at once, and the p values that go with it.

    `n_curves` that are one family share `alpha` equally.
    """
    margin, p = np.full((2, len(tested)), np.nan)
    tested = tested & np.isfinite(curve.estimate)
    if not tested.any():
        return margin, p
    curve = Curve(curve.estimate[tested], curve.deviations[:, tested], curve.dof[tested])
    errors = curve.errors(rng)
    # A t field is rougher than a normal one, so each draw gets a denominator, from the draws after it.
    dof = int(np.clip(np.median(curve.dof), 1, _MOST_DOF))
    running = np.square(np.concatenate([errors, errors[:dof]])).cumsum(0)
    variances = np.maximum((running[dof:] - running[:-dof]) / dof, _NEGLIGIBLE**2)
    # Times differ in their degrees of freedom, so they are compared by p, not by t.
    smallest = np.sort(2 * stdtr(dof, -(abs(errors) / np.sqrt(variances)).max(1)))
    beaten = np.searchsorted(smallest, curve.p, "right")
    p[tested] = np.minimum(n_curves * np.maximum((1 + beaten) / (N_DRAWS + 1), curve.p), 1)
    level = min(smallest[max(int(alpha / n_curves * (N_DRAWS + 1)), 1) - 1], alpha / n_curves)
    margin[tested] = -stdtrit(curve.dof, level / 2) * curve.sem
    return margin, p
