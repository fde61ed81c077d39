"""What a voxel's time course is explained with: responses to events, slow drifts and confounds."""

import numpy as np
import pandas as pd

from ...core.errors import InputError, check_choice
from ...core.labels import natural_sorted
from .settings import HIGHPASS, HRFS


def _response(onsets: np.ndarray, durations: np.ndarray, times: np.ndarray, hrf: str) -> np.ndarray:
    from nilearn.glm.first_level import compute_regressor

    check_choice("hrf", hrf, HRFS)
    # nilearn forgets events that begin over 24 s before the first volume, even if they are still going on.
    earliest = min(-24.0, onsets.min() - times[0] - 1)
    events = onsets, durations, np.ones(len(onsets))
    return compute_regressor(events, hrf, times, min_onset=earliest)[0][:, 0]


def regressors(events: pd.DataFrame, times: np.ndarray, hrf: str = "spm") -> pd.DataFrame:
    """(time, condition), from `onset`, `duration` and `trial_type`. A sustained stimulus levels off at 1."""
    times = np.asarray(times, float)
    if len(unknown := events["trial_type"][events["duration"].isna()]):
        raise InputError(f"An event of {unknown.iloc[0]!r} has no duration.")
    columns = {
        str(name): _response(own["onset"].to_numpy(float), own["duration"].to_numpy(float), times, hrf)
        for name, own in events.groupby("trial_type")
    }
    return pd.DataFrame({name: columns[name] for name in natural_sorted(columns)}, times)


def response_matrix(n: int, tr: float, times: np.ndarray | None = None, hrf: str = "spm") -> np.ndarray:
    """(time, frame): the response to each of `n` frames that are shown for one `tr` in turn.

    `times` are those of the volumes, one `tr` apart; by default, the frames' onsets.
    """
    first, count = (0.0, n) if times is None else (times[0], len(times))
    shift, phase = divmod(first + 1e-9, tr)
    lags = int(shift) + np.arange(count)[:, None] - np.arange(n)
    length = int(32 / tr) + 4  # The response is over after 32 s.
    once = _response(np.zeros(1), np.full(1, tr - 1e-6), phase - 1e-9 + tr * np.arange(length), hrf)
    return np.where((lags >= 0) & (lags < length), once[np.clip(lags, 0, length - 1)], 0.0)


def drift_terms(n: int, tr: float, highpass: float | None = HIGHPASS) -> np.ndarray:
    """(time, term): the constant, then the cosines up to `highpass` Hz. They are orthonormal."""
    if highpass and highpass * tr >= 0.5:
        raise InputError(
            f"highpass = {highpass:g} Hz would remove everything at a TR of {tr:g} s; "
            f"for a period of {highpass:g} s, write {1 / highpass:.3g}."
        )
    orders = np.arange(int(2 * n * (highpass or 0) * tr) + 1)
    terms = np.cos(np.pi / n * np.outer(np.arange(n) + 0.5, orders))
    return terms / np.linalg.norm(terms, axis=0)


def nuisance_terms(
    n: int, tr: float, highpass: float | None = HIGHPASS, confounds: np.ndarray | None = None
) -> np.ndarray:
    """An orthonormal basis (time, term) of the drifts and the confounds, which may repeat each other."""
    drifts = drift_terms(n, tr, highpass)
    if confounds is None or not np.size(confounds):
        return drifts
    varying = confounds[:, np.ptp(confounds, axis=0) > 0]
    centred = varying - varying.mean(0)
    centred /= np.linalg.norm(centred, axis=0)
    basis, sizes, _ = np.linalg.svd(centred - drifts @ (drifts.T @ centred), full_matrices=False)
    return np.hstack([drifts, basis[:, sizes > 1e-7]])
