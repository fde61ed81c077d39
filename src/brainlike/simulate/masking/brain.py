"""The planted response: which geometry is present when, and what the mask does to it."""

from dataclasses import dataclass

import numpy as np

from ...core.errors import check_choice
from ..sizes import check_snr
from .noise import epoch_basis, epoch_noise

PLANTS = {
    "masking": "the mask weakens a late signal that has a deep layer's geometry",
    "noise": "the mask leaves every signal as it is, and only adds noise",
    "depth": "a late signal has a deep layer's geometry, and the mask does nothing",
    "null": "every signal has an early layer's geometry, and the mask does nothing",
}
STATES = ("unmasked", "masked")
TIMES = np.arange(-26, 154) / 256
SOURCES = 22
SNR = 2.0

WAVES = {"feedforward": (0.04, 0.16), "late": (0.11, 0.29), "unexplained": (0.04, 0.40)}
"""When each signal starts and ends, in seconds. It is a raised cosine in between."""
LEFT_BY_MASK = 0.3
"""The share of the late signal's amplitude that a mask leaves, if it weakens it."""
_UNEXPLAINED, _UNEXPLAINED_FEATURES = 0.6, 4
_EVOKED = 0.6
_MASK_NOISE, _MASK_SPAN = 1.3, (0.033, 0.533)


def check_plant(plant: str, snr: float) -> None:
    check_choice("plant", plant, PLANTS)
    check_snr(snr)


def _bump(times: np.ndarray, start: float, end: float) -> np.ndarray:
    return np.sin(np.pi * np.clip((times - start) / (end - start), 0, 1)) ** 2


@dataclass(frozen=True, eq=False)
class Brain:
    """What all participants share. Amplitudes are in SDs of one trial's background noise."""

    plant: str
    features: dict[str, np.ndarray]
    """By wave, (image, feature)."""
    cells: np.ndarray
    """(image,) codes from 0."""

    @classmethod
    def planted(
        cls,
        plant: str,
        early: np.ndarray,
        deep: np.ndarray,
        cells: np.ndarray,
        snr: float,
        rng: np.random.Generator,
    ) -> "Brain":
        """`early` and `deep` are layers' (image, component) scores.

        `snr` is a wave's peak over the noise in a cell's average, so smaller designs get cleaner trials.
        """
        check_plant(plant, snr)
        members = np.eye(cells.max() + 1)[cells]
        amplitude = snr / np.sqrt(members.sum(0).mean())

        def scaled(scores: np.ndarray, size: float = 1) -> np.ndarray:
            means = members.T @ scores / members.sum(0)[:, None]
            return scores * size * amplitude / np.sqrt(np.square(means).sum(1).mean())

        # Without a geometry that no network has, a weaker signal could not be told from more noise.
        # A null study has none, since the networks with more layers would fit it better by chance.
        other = rng.standard_normal((members.shape[1], _UNEXPLAINED_FEATURES))[cells]
        features = {
            "feedforward": scaled(early),
            "late": scaled(early if plant == "null" else deep),
            "unexplained": scaled(other, 0 if plant == "null" else _UNEXPLAINED),
            "evoked": scaled(np.ones((len(cells), 1)), _EVOKED),
        }
        return cls(plant, features, cells)

    def courses(self, times: np.ndarray) -> np.ndarray:
        """(state, wave, time), with the waves of `features`."""
        evoked = _bump(times, 0.05, 0.15) - _bump(times, 0.12, 0.23) + 0.6 * _bump(times, 0.2, 0.55)
        courses = np.array([[*(_bump(times, *span) for span in WAVES.values()), evoked]] * len(STATES))
        if self.plant == "masking":
            courses[1, list(WAVES).index("late")] *= LEFT_BY_MASK
        return courses.astype(np.float32)

    def patterns(self, sources: int, rng: np.random.Generator) -> np.ndarray:
        """One participant's (image, source, wave): each has their own random projection of the features."""
        projected = [one @ rng.standard_normal((one.shape[1], sources)) for one in self.features.values()]
        return np.stack(projected, -1).astype(np.float32)

    def mask_noise(self, times: np.ndarray) -> np.ndarray:
        """The (wave, time) basis of what a mask adds to each source in each trial; it may have no waves."""
        if self.plant != "noise":
            return np.zeros((0, len(times)), np.float32)
        start, end = _MASK_SPAN
        gate = np.clip(np.minimum(times - start, end - times) / 0.03, 0, 1)
        return (_MASK_NOISE * gate * epoch_basis(times, baseline=False)).astype(np.float32)

    def responses(
        self,
        images: np.ndarray,
        states: np.ndarray,
        times: np.ndarray,
        sources: int,
        rng: np.random.Generator,
    ) -> np.ndarray:
        """A new participant's (trial, source, time), without the background noise. Trials are codes."""
        responses = self.patterns(sources, rng)[images] @ self.courses(times)[states]
        if len(basis := self.mask_noise(times)):
            responses[states == 1] += epoch_noise((int((states == 1).sum()), sources), basis, rng)
        return responses
