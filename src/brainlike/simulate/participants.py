"""Participants whose true geometry is known."""

import numpy as np

from ..rdm.rdms import RDMs

SIMULATED = "simulated participants"
"""How the note on simulated RDMs starts. It travels with their files, so any report can announce them."""


def simulate_participants(
    truth: RDMs,
    source: str,
    rng: np.random.Generator,
    *,
    n_subjects: int = 12,
    noise: float = 1.5,
    times: np.ndarray | None = None,
) -> RDMs:
    """Copies of one RDM, which `source` names, with independent noise of `noise` times its spread.

    With `times`, in seconds, the signal is absent until 0 and peaks at 0.15 s.
    """
    signal = (truth.values - truth.values.mean()) / truth.values.std()
    dims = {"subject": np.arange(1, n_subjects + 1)}
    if times is not None:
        rise = np.maximum(times, 0) / 0.15
        signal = signal * (rise**2 * np.exp(2 - 2 * rise))[:, None]
        dims["time"] = times
    values = 1 + 0.1 * (signal + noise * rng.standard_normal((n_subjects, *signal.shape)))
    return RDMs(values, truth.conditions, dims, notes=[f"{SIMULATED}, who are noisy copies of {source}."])
