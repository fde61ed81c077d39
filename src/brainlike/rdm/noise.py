"""Multivariate noise normalisation."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..core.errors import InputError

# Keeps the covariance invertible when the estimated shrinkage is nil.
_LEAST_SHRINKAGE = 1e-10


class Residuals(NamedTuple):
    """What a model leaves over (sample, channel), and the samples less the terms that it fitted."""

    values: Any
    dof: int

    @classmethod
    def pooled(cls, parts: Sequence["Residuals"]) -> "Residuals":
        return cls(np.concatenate([part.values for part in parts]), sum(part.dof for part in parts))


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


def fit_whitener(residuals: np.ndarray, dof: float) -> Whitener:
    """Estimate the noise from zero-mean residuals (sample, channel) with `dof` degrees of freedom.

    Correlations shrink towards zero by the amount of Schäfer and Strimmer (2005), and variances
    stay, so the result does not depend on any channel's unit.
    """
    residuals = np.asarray(residuals, np.float64)
    n_samples, n_channels = residuals.shape
    scale = unit_scale(residuals, dof)
    if not scale.any():
        raise InputError("The residuals are all zero, so the noise cannot be estimated.")
    standard = residuals * scale
    wide = n_channels > n_samples
    product = standard @ standard.T if wide else standard.T @ standard

    squares = standard**2
    fourth = (squares.sum(1) ** 2).sum() - np.vdot(squares, squares)
    shrinkage = noise_shrinkage(product, squares.sum(0), fourth, n_samples, dof)

    eigenvalues, directions = np.linalg.eigh(product)
    kept = eigenvalues > 1e-12 * eigenvalues[-1]
    eigenvalues, directions = eigenvalues[kept], directions[:, kept]
    if wide:
        directions = standard.T @ (directions / np.sqrt(eigenvalues))
    gains = (shrinkage + (1 - shrinkage) * eigenvalues / dof) ** -0.5 - shrinkage**-0.5
    return Whitener(scale, directions, gains, shrinkage)


def unit_scale(residuals: np.ndarray, dof: float) -> np.ndarray:
    """What gives each channel of residuals (sample, channel) unit variance; zero where it has no noise."""
    deviation = np.sqrt(np.einsum("sc,sc->c", residuals, residuals) / dof)
    return np.divide(1, deviation, out=np.zeros(len(deviation)), where=deviation > 0)


def whiten_each(patterns: np.ndarray, standard: np.ndarray, dof: int) -> np.ndarray:
    """Whiten patterns (set, row, channel), each set by its own residuals (set, channel, sample).

    Both have been multiplied by `unit_scale`. Distances equal those after `fit_whitener`, whose result
    differs by a rotation; with few channels, a Cholesky factor costs a fraction of its eigenvectors.
    """
    product = standard @ standard.mT
    squares = standard**2
    by_sample, flat = squares.sum(1), squares.reshape(len(squares), -1)
    fourth = np.vecdot(by_sample, by_sample) - np.vecdot(flat, flat)
    total, diagonal = np.vecdot(product, product).sum(1), np.einsum("bcc->bc", product)
    shrinkage = _shrinkage(fourth, total - np.vecdot(diagonal, diagonal), total, standard.shape[2], dof)
    product *= ((1 - shrinkage) / dof)[:, None, None]
    diagonal += shrinkage[:, None]
    return np.ascontiguousarray(np.linalg.solve(np.linalg.cholesky(product), patterns.mT).mT)


def _shrinkage(
    fourth: np.ndarray, second: np.ndarray, total: np.ndarray, n_samples: int, dof: float
) -> np.ndarray:
    """`total` is `second` with each channel's product with itself."""
    with np.errstate(divide="ignore", invalid="ignore"):
        estimate = n_samples / dof**2 * (dof * fourth / second - 1)
    return np.where(second > 1e-12 * total, np.clip(estimate, _LEAST_SHRINKAGE, 1), 1.0)


def noise_shrinkage(
    product: np.ndarray, squares: np.ndarray, fourth: float, n_samples: int, dof: float
) -> float:
    """How far correlations shrink, from sums of the standardised residuals.

    `product` is their Gram matrix, of samples or of channels, and `squares` each channel's sum of squares.
    `fourth` sums the squared products of different channels over the samples.
    """
    total = np.vdot(product, product)
    return float(_shrinkage(np.asarray(fourth), total - (squares**2).sum(), total, n_samples, dof))
