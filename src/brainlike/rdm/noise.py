"""Multivariate noise normalisation."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..core.errors import InputError

# Keeps the covariance invertible when the estimated shrinkage is nil.
_LEAST_SHRINKAGE = 1e-10


@dataclass(frozen=True)
class Whitener:
    """A map after which the noise has identity covariance.

    It is held as a channel scaling and a low-rank correction, so that 50,000 voxels never need a
    50,000 x 50,000 matrix.
    """

    scale: np.ndarray  # (channel,), zero for channels without noise
    directions: np.ndarray  # (channel, rank), orthogonal
    gains: np.ndarray  # (rank,)
    shrinkage: float

    def __call__(self, patterns: np.ndarray) -> np.ndarray:
        """Whiten patterns (..., channel)."""
        rows = patterns.reshape(-1, len(self.scale))
        if len(rows) > len(self.scale) and 2 * len(self.gains) > len(self.scale):  # One product is cheaper.
            return (rows @ self._matrix).reshape(patterns.shape)
        return self._apply(rows).reshape(patterns.shape)

    @cached_property
    def _matrix(self) -> np.ndarray:
        return self._apply(np.eye(len(self.scale)))

    def _apply(self, rows: np.ndarray) -> np.ndarray:
        scaled = rows * self.scale
        return scaled / np.sqrt(self.shrinkage) + (scaled @ self.directions * self.gains) @ self.directions.T


def fit_whitener(residuals: np.ndarray, dof: int) -> Whitener:
    """Estimate the noise from zero-mean residuals (sample, channel) with `dof` degrees of freedom.

    Correlations shrink towards zero by the amount of Schäfer and Strimmer (2005), and variances
    stay, so the result does not depend on any channel's unit.
    """
    n_samples, n_channels = residuals.shape
    deviation = np.sqrt(np.einsum("sc,sc->c", residuals, residuals) / dof)
    if not deviation.any():
        raise InputError("The residuals are all zero, so the noise cannot be estimated.")
    scale = np.divide(1, deviation, out=np.zeros(n_channels), where=deviation > 0)
    standard = residuals * scale
    wide = n_channels > n_samples
    product = standard @ standard.T if wide else standard.T @ standard

    # Both sums run over pairs of different channels.
    squares = standard**2
    fourth = (squares.sum(1) ** 2).sum() - np.vdot(squares, squares)
    second = np.vdot(product, product) - (squares.sum(0) ** 2).sum()
    shrinkage = 1.0
    if second > 1e-12 * np.vdot(product, product):
        estimate = n_samples / dof**2 * (dof * fourth / second - 1)
        shrinkage = float(np.clip(estimate, _LEAST_SHRINKAGE, 1))

    eigenvalues, directions = np.linalg.eigh(product)
    kept = eigenvalues > 1e-12 * eigenvalues[-1]
    eigenvalues, directions = eigenvalues[kept], directions[:, kept]
    if wide:
        directions = standard.T @ (directions / np.sqrt(eigenvalues))
    gains = (shrinkage + (1 - shrinkage) * eigenvalues / dof) ** -0.5 - shrinkage**-0.5
    return Whitener(scale, directions, gains, shrinkage)
