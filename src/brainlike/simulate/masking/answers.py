"""What a simulated participant answers."""

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from .brain import STATES

_ACCURACY = {
    "segmented": (0.98, 0.91),
    "low": (0.97, 0.84),
    "medium": (0.97, 0.73),
    "high": (0.97, 0.70),
}
"""Unmasked and masked: the means of the 40 public logs of Seijdel et al. (2021)."""
_FLAT = 0.9
_SKILL_SD = 0.5


def planted_accuracy(plant: str) -> dict[str, dict[str, float]]:
    """A typical participant's, by background and state. It is flat where the mask does nothing."""
    flat = plant in ("depth", "null")
    return {
        background: dict(zip(STATES, (_FLAT, _FLAT) if flat else means, strict=True))
        for background, means in _ACCURACY.items()
    }


def answered(trials: pd.DataFrame, plant: str, rng: np.random.Generator) -> pd.DataFrame:
    """A trial list with each trial's `response` and whether it is `correct`."""
    accuracy = planted_accuracy(plant)
    typical = [
        accuracy[level][state] for level, state in zip(trials["background"], trials["mask"], strict=True)
    ]
    correct = rng.random(len(trials)) < expit(logit(typical) + rng.normal(0, _SKILL_SD))
    right, categories = pd.factorize(trials["category"], sort=True)
    slips = np.where(correct, 0, rng.integers(1, len(categories), len(trials)))
    return trials.assign(response=categories[(right + slips) % len(categories)], correct=correct.astype(int))
