"""The two-factor bootstrap over participants and conditions (Schütt et al. 2023)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

LEAST_CONDITIONS = 5
LEAST_DRAWS = 20
COVERS = {
    "subject condition": "new participants and new stimuli",
    "subject": "new participants, for these stimuli only",
    "condition": "new stimuli, for these participants only",
}
# Scores are good to about this; a smaller difference is none.
_NEGLIGIBLE = 1e-12


def draw_counts(rng: np.random.Generator, n_draws: int, n_items: int, least_distinct: int = 1) -> np.ndarray:
    """How often each item occurs (draw, item) in draws with replacement that hold enough distinct items."""
    counts = np.zeros((n_draws, n_items), np.int32)
    while (short := np.count_nonzero(counts, axis=1) < least_distinct).any():
        counts[short] = rng.multinomial(n_items, np.full(n_items, 1 / n_items), short.sum())
    return counts


def covariance(samples: np.ndarray) -> np.ndarray:
    """Across the rows of (sample, statistic)."""
    centred = samples - samples.mean(0)
    return centred.T @ centred / max(len(samples) - 1, 1)


def resampled_covariances(scores: np.ndarray) -> np.ndarray:
    """How mean scores covary when participants, conditions, or both are resampled: (3, statistic, statistic).

    `scores` (draw, statistic, subject) starts with the data as they are, followed by any draws of
    conditions. Resampling participants needs no draws: a mean's bootstrap variance has a closed form.
    """
    n_subjects = scores.shape[2]
    means = scores.mean(2)
    deviations = (scores - means[..., None]) / n_subjects
    subjects = deviations[0] @ deviations[0].T
    if len(scores) == 1:
        return np.stack([subjects, np.zeros_like(subjects), subjects])
    conditions = covariance(means[1:])
    within = np.tensordot(deviations[1:], deviations[1:], ([0, 2], [0, 2])) / (len(scores) - 1)
    return np.stack([subjects, conditions, conditions + within])


@dataclass(frozen=True)
class Population:
    """What inference generalises over: the number sampled of each factor, or None where it is fixed."""

    n_subjects: int | None
    n_conditions: int | None

    @property
    def dof(self) -> int:
        return min(n for n in (self.n_subjects, self.n_conditions) if n) - 1

    @property
    def factors(self) -> str:
        sampled = {"subject": self.n_subjects, "condition": self.n_conditions}
        return " ".join(name for name, n in sampled.items() if n)

    @property
    def covers(self) -> str:
        return COVERS[self.factors]

    def condition_counts(
        self, rng: np.random.Generator, conditions: Sequence[str], n_boot: int
    ) -> np.ndarray:
        """Copies (draw, condition): the data as they are, then any draws. They belong to labels, not rows."""
        drawn = draw_counts(rng, n_boot if self.n_conditions else 0, len(conditions), least_distinct=3)
        counts = np.concatenate([np.ones((1, len(conditions)), np.int32), drawn])
        return counts[:, np.argsort(np.argsort(conditions))]

    def _sem(self, variances: np.ndarray) -> np.ndarray:
        """Standard errors from the variances (3, ...) of resampling participants, conditions and both."""
        subjects, conditions, both = np.maximum(variances, 0)
        both = np.maximum(both, np.maximum(subjects, conditions))  # Only chance makes it less.
        a, b = (n / (n - 1) if n else 0 for n in (self.n_subjects, self.n_conditions))
        if not (a and b):
            return np.sqrt(a * subjects + b * conditions)
        # Resampling both counts the noise that belongs to neither factor three times.
        corrected = a * subjects + b * conditions - a * b * (both - subjects - conditions)
        return np.sqrt(np.minimum(np.maximum(corrected, np.maximum(a * subjects, b * conditions)), both))

    def sem(self, covariances: np.ndarray) -> np.ndarray:
        """(statistic,), from `resampled_covariances`."""
        return self._sem(np.diagonal(covariances, axis1=1, axis2=2))

    def sem_of_differences(self, covariances: np.ndarray) -> np.ndarray:
        """(statistic, statistic), from `resampled_covariances`."""
        variances = np.diagonal(covariances, axis1=1, axis2=2)
        return self._sem(variances[:, :, None] + variances[:, None, :] - 2 * covariances)

    def p_above_zero(self, effect: np.ndarray, sem: np.ndarray) -> np.ndarray:
        """One-sided. With neither an effect nor any spread there is no evidence, so p is 1."""
        p = stdtr(self.dof, -effect / np.maximum(sem, _NEGLIGIBLE))
        return np.where((np.abs(effect) < _NEGLIGIBLE) & (sem < np.sqrt(_NEGLIGIBLE)), 1.0, p)

    def p_not_zero(self, effect: np.ndarray, sem: np.ndarray) -> np.ndarray:
        """Two-sided."""
        return np.minimum(2 * self.p_above_zero(np.abs(effect), sem), 1)

    def margin(self, sem: np.ndarray) -> np.ndarray:
        """Half the width of a 95% interval."""
        return stdtrit(self.dof, 0.975) * sem
