"""The general linear model of one run."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ...core.errors import InputError, check_choice, listing
from ...core.threads import spread
from .settings import NOISE_MODELS

# Autocorrelations are cut to hundredths, as in nilearn, so that voxels can share one solution.
_STEPS = 100
# A mix of regressors that keeps less than this of its length beside the other terms has no usable beta.
_LEAST_OWN = 1e-4


@dataclass(frozen=True)
class RunFit:
    conditions: tuple[str, ...]
    betas: np.ndarray
    """(condition, voxel)"""
    residuals: np.ndarray | None
    """(time, voxel), with the autocorrelation taken out."""
    dof: int
    label: str = ""
    covariances: np.ndarray | None = None
    """(group, condition, condition): that of the betas, for noise of unit variance. Ready betas have none."""
    groups: np.ndarray | None = None
    """Each voxel's group of equal autocorrelation."""

    def of_voxels(self, kept: np.ndarray) -> "RunFit":
        def cut(values: np.ndarray | None) -> np.ndarray | None:
            return None if values is None else values.compress(kept, -1)

        betas = self.betas.compress(kept, -1)
        return replace(self, betas=betas, residuals=cut(self.residuals), groups=cut(self.groups))

    def variance(self, weights: np.ndarray) -> np.ndarray:
        """Of a weighted sum of the betas, in each voxel."""
        if self.covariances is None or self.residuals is None:
            raise InputError("A t contrast needs BOLD runs; ready betas come without their design.")
        noise = np.einsum("tv,tv->v", self.residuals, self.residuals, dtype=float) / self.dof
        return noise * (self.covariances @ weights @ weights)[self.groups]


def fit_glm(
    values: np.ndarray, regressors: pd.DataFrame, nuisance: np.ndarray, noise: str = "ar1", label: str = ""
) -> RunFit:
    """Fit finite values (time, voxel) with a named regressor per condition, and orthonormal `nuisance`."""
    check_choice("noise", noise, NOISE_MODELS)
    if not len(values) == len(regressors) == len(nuisance):
        raise InputError(f"There are {len(values)} volumes, but the design has {len(regressors)} rows.")
    names = tuple(map(str, regressors.columns))
    design = np.hstack([regressors.to_numpy(float), nuisance])
    _check_design(design, names, nuisance)
    n_times, n_voxels = values.shape
    # In an orthonormal basis, the normal equations stay well conditioned whatever the design.
    basis, triangle = np.linalg.qr(design)
    to_betas = np.linalg.inv(triangle)[: len(names)]
    weights, residuals = np.empty((n_voxels, len(triangle))), np.empty(values.shape, np.float32)
    steps = np.zeros(n_voxels, np.intp)
    model = _Autoregression(basis)

    def fit(part: slice) -> None:
        rest = values[:, part].astype(float)
        own = basis.T @ rest
        rest -= basis @ own
        if noise == "ar1":
            steps[part] = _autocorrelation_steps(rest)
            own += model.refit(rest, steps[part])
        weights[part], residuals[:, part] = own.T, rest

    spread(fit, n_voxels, 24 * n_times, least=2000)
    levels, groups = np.unique(steps, return_inverse=True)
    # Betas hardly depend on the exact autocorrelation, but their variance does.
    levels = model.unbiased(levels) if noise == "ar1" else levels
    covariances = np.array([to_betas @ model.inverse(step) @ to_betas.T for step in levels])
    return RunFit(names, to_betas @ weights.T, residuals, n_times - len(triangle), label, covariances, groups)


def _autocorrelation_steps(residuals: np.ndarray) -> np.ndarray:
    n = len(residuals)
    power = np.einsum("tv,tv->v", residuals, residuals) / n
    lagged = np.einsum("tv,tv->v", residuals[1:], residuals[:-1]) / (n - 1)
    rho = np.divide(lagged, power, out=np.zeros_like(power), where=power > 0)
    return np.clip((rho * _STEPS).astype(np.intp), 1 - _STEPS, _STEPS - 1)


class _Autoregression:
    """Least squares after the filter x[t] - rho x[t - 1], as a correction to the ordinary fit.

    The filtered normal equations are quadratic in rho, so no design is ever filtered.
    """

    def __init__(self, basis: np.ndarray) -> None:
        self._basis = basis
        self._neighbours = np.zeros_like(basis)
        self._neighbours[1:] += basis[:-1]
        self._neighbours[:-1] += basis[1:]
        self._linear, self._square = basis.T @ self._neighbours, basis[:-1].T @ basis[:-1]
        self._inverses: dict[int, np.ndarray] = {}

    def inverse(self, step: int) -> np.ndarray:
        if step not in self._inverses:
            rho = step / _STEPS
            normal = np.eye(len(self._linear)) - rho * self._linear + rho**2 * self._square
            self._inverses[step] = np.linalg.inv(normal)
        return self._inverses[step]

    def unbiased(self, steps: np.ndarray) -> np.ndarray:
        """The autocorrelations of noise that leaves these in its residuals, where the design lowers them.

        A quadratic form's mean is a polynomial in rho, with its matrix's diagonal sums as coefficients.
        """
        n, true = len(self._basis), np.arange(1 - _STEPS, _STEPS)
        spectrum = np.fft.rfft(self._basis, 2 * n, 0).conj()

        def mean_change(other: np.ndarray) -> np.ndarray:
            sums = np.fft.irfft((np.fft.rfft(other, 2 * n, 0) * spectrum).real.sum(1))[:n]
            return 2 * np.polyval(sums[::-1], true / _STEPS) - sums[0]

        power = (n - mean_change(self._basis)) / n
        lagged = true / _STEPS + mean_change(self._basis @ self._linear - 2 * self._neighbours) / (2 * n - 2)
        # The ratio of the two is low by 2 rho / n besides, and the steps were cut towards zero.
        seen = np.maximum.accumulate(_STEPS * lagged / power - 2 * true / n)
        return np.rint(np.interp(steps + np.sign(steps) / 2, seen, true)).astype(np.intp)

    def refit(self, residuals: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """The change (term, voxel) to the ordinary weights. The ordinary residuals become filtered ones."""
        rho = steps / _STEPS
        change = -rho * (self._neighbours.T @ residuals) - np.outer(self._basis[-1], rho**2 * residuals[-1])
        for step in np.unique(steps):
            alike = np.flatnonzero(steps == step)
            change[:, alike] = self.inverse(step) @ change[:, alike]
        residuals -= self._basis @ change
        residuals[1:] -= rho * residuals[:-1]
        return change


def _check_design(design: np.ndarray, names: tuple[str, ...], nuisance: np.ndarray) -> None:
    if not names:
        raise InputError("There is no event to model.")
    if len(design) - design.shape[1] < 2:
        raise InputError(
            f"{len(design)} volumes are too few for {len(names)} conditions and "
            f"{nuisance.shape[1]} drifts and confounds."
        )
    own = design[:, : len(names)]
    lengths = np.linalg.norm(own, axis=0)
    least = max(1e-3 * lengths.max(), 1e-9)
    if silent := [name for name, length in zip(names, lengths, strict=True) if length < least]:
        raise InputError(f"The response to {listing(silent)} falls outside the run's volumes.")
    _, sizes, mixes = np.linalg.svd((own - nuisance @ (nuisance.T @ own)) / lengths, full_matrices=False)
    if sizes[-1] < _LEAST_OWN:
        involved = [name for name, share in zip(names, mixes[-1], strict=True) if abs(share) > 0.05]
        raise InputError(
            f"The responses to {listing(involved)} cannot be told from each other, or from drifts and "
            "confounds; list rest periods under baseline, or lower highpass."
        )
