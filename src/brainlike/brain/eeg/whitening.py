"""Multivariate noise normalisation of epochs.

Unlike `rdm.noise`, it gives the symmetric root, so that each output still belongs to its electrode and
channels can be chosen afterwards.
"""

import numpy as np

from ...core.errors import InputError

# Each reference, removed component and interpolated channel leaves a direction that holds only rounding.
_LEAST_VARIANCE = 1e-10
_SAMPLES_PER_CHANNEL = 10


def noise_whitener(trials: np.ndarray, groups: np.ndarray, method: str) -> np.ndarray:
    """(channel, channel), from what trials (trial, channel, time) of the same group differ by.

    `pooled` inverts the covariance of all residuals, on the directions that hold any. `epoch` averages
    Ledoit-Wolf estimates of each group and time (Guggenmos et al. 2018), and so whitens less.
    """
    _, n_channels, n_times = trials.shape
    total, weight, dof = np.zeros((n_channels, n_channels)), 0, 0
    for group in np.flatnonzero(np.bincount(groups) > 1):
        residuals = np.ascontiguousarray(trials[groups == group].transpose(2, 0, 1), np.float64)
        residuals -= residuals.mean(1, keepdims=True)
        own_dof = (residuals.shape[1] - 1) * n_times
        total += _shrunk_sum(residuals) if method == "epoch" else _scatter(residuals)
        weight += n_times if method == "epoch" else own_dof
        dof += own_dof
    if dof < _SAMPLES_PER_CHANNEL * n_channels or not total.any():
        raise InputError("Too few trials repeat a condition to estimate the noise from; turn whiten off.")
    variances, axes = np.linalg.eigh(total / weight)
    kept = variances > _LEAST_VARIANCE * variances[-1]
    return (axes[:, kept] / np.sqrt(variances[kept])) @ axes[:, kept].T


def _scatter(residuals: np.ndarray) -> np.ndarray:
    rows = residuals.reshape(-1, residuals.shape[-1])
    return rows.T @ rows


def _shrunk_sum(residuals: np.ndarray) -> np.ndarray:
    """Over the times of (time, trial, channel): covariances that are each shrunk towards their diagonal."""
    _, count, n_channels = residuals.shape
    variances = np.einsum("tnc,tnc->tc", residuals, residuals) / count
    standard = residuals / np.sqrt(np.where(variances > 0, variances, 1))[:, None]
    products = standard @ standard.mT if count < n_channels else standard.mT @ standard
    squares = np.einsum("tij,tij->t", products, products) / count**2
    lengths = np.vecdot(standard, standard)
    error = ((lengths**2).mean(1) - squares) / count
    distance = squares - lengths.mean(1) ** 2 / n_channels
    shrinkage = np.clip(np.divide(error, distance, out=np.zeros_like(error), where=distance > 0), 0, 1)
    kept = _scatter(residuals * np.sqrt((1 - shrinkage) / count)[:, None, None])
    return kept + np.diag(shrinkage @ variances)
