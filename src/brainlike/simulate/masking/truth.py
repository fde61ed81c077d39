"""The masking effect that the planted signals imply, on the scale on which it is analysed.

It uses none of the code that is to recover it.
"""

import numpy as np
import pandas as pd
from scipy.optimize import nnls

from .brain import SOURCES, STATES, TIMES, Brain
from .noise import epoch_basis, epoch_noise

_HALVES, _PARTICIPANTS = 12, 16
_TIMES = TIMES[(TIMES >= 0) & (TIMES <= 0.4)]


def _standard(values: np.ndarray) -> np.ndarray:
    centred = values - values.mean(-1, keepdims=True)
    return centred / np.maximum(np.linalg.norm(centred, axis=-1, keepdims=True), 1e-30)


def _rdms(patterns: np.ndarray) -> np.ndarray:
    """From (..., cell, channel) to (..., pair), centred and of unit length."""
    unit = _standard(patterns)
    first, second = np.triu_indices(unit.shape[-2], 1)
    return _standard(-(unit @ unit.swapaxes(-1, -2))[..., first, second])


def expected_scores(brain: Brain, objects: np.ndarray, rng: np.random.Generator) -> pd.DataFrame:
    """By `time`, each state's score and their difference, the `effect`, for ideal recordings.

    The score is the mean Pearson r between a participant's RDM over half of the objects and the best
    non-negative sum of the planted layers' RDMs. `objects` gives each image's, as a code.
    """
    scores = np.zeros((len(STATES), len(_TIMES)))
    courses, basis, extra = brain.courses(_TIMES), epoch_basis(_TIMES), brain.mask_noise(_TIMES)
    for _ in range(_HALVES):
        turn = rng.permutation(objects.max() + 1)[objects]
        averaging = np.zeros((brain.cells.max() + 1, len(objects)), np.float32)
        for cell, row in enumerate(averaging):
            members = np.flatnonzero(brain.cells == cell)
            half = members[np.argsort(turn[members])[: len(members) // 2]]
            row[half] = 1 / len(half)
        shape, spread = (_PARTICIPANTS, len(averaging), SOURCES), np.sqrt(averaging.max())
        patterns = np.stack(
            [np.tensordot(averaging, brain.patterns(SOURCES, rng), 1) for _ in range(shape[0])]
        )
        # The states share their noise, so that their difference is smooth, and 0 where nothing is planted.
        data = patterns @ courses[:, None, None] + spread * epoch_noise(shape, basis, rng)
        if len(extra):
            data[1] += spread * epoch_noise(shape, extra, rng)
        means = _rdms(np.moveaxis(data, -1, 2)).mean(1)  # (state, time, pair)
        layers = np.stack([_rdms(averaging @ brain.features[wave]) for wave in ("feedforward", "late")], 1)
        for place in np.ndindex(scores.shape):
            scores[place] += _standard(layers @ nnls(layers, means[place])[0]) @ means[place] / _HALVES
    curves = pd.DataFrame({"time": _TIMES} | dict(zip(STATES, scores, strict=True)))
    return curves.assign(effect=scores[0] - scores[1])


def landmarks(times: np.ndarray, effect: np.ndarray) -> dict[str, float] | None:
    """The `height` and time of the `peak`, and when the effect last rises through half of it before then."""
    peak = int(effect.argmax())
    if effect[peak] <= 0:
        return None
    last = np.flatnonzero(effect[:peak] < effect[peak] / 2)[-1]
    half = np.interp(effect[peak] / 2, effect[last : last + 2], times[last : last + 2])
    return {"half_peak": float(half), "peak": float(times[peak]), "height": float(effect[peak])}
