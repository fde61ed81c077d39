"""One participant's continuous EEG, as a Biosemi amplifier would save it."""

from pathlib import Path

import edfio
import numpy as np
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from .brain import SOURCES, Brain
from .noise import continuous_noise

MOVED = {"F5": "I1", "F6": "I2"}
"""Leads that keep their label in the file, but sit elsewhere."""
EOG, MASTOIDS = ("EXG1", "EXG2", "EXG3", "EXG4"), ("EXG5", "EXG6")
_EXTERNAL = [
    *([-0.07, 0.07, -0.04], [0.07, 0.07, -0.04], [-0.03, 0.092, -0.02], [-0.03, 0.088, -0.06]),
    *([-0.072, -0.025, -0.057], [0.072, -0.025, -0.057]),
]
"""Metres: beside the eyes, above and below the left one, and behind the ears."""
_EYES = np.array([[-0.03, 0.085, -0.04], [0.03, 0.085, -0.04]])

_SPREAD, _EYE_SPREAD = 0.025, 0.04
"""Metres over which a potential falls to 1/e."""
_BACKGROUND_UV, _SENSOR_UV, _OFFSET_UV, _BLINK_UV, _GAZE_UV = 8, 0.5, 5000, 200, 80
_BLINKS_PER_SECOND, _BLINK_SECONDS, _SACCADES_PER_SECOND = 0.25, 0.3, 0.4
_RESPONSE_SECONDS, _TRIAL_SECONDS, _MARGIN_SECONDS, _TRIGGER_SECONDS = 0.6, (0.8, 1.0), 4, 0.01
_DIGITAL = (-(2**23), 2**23 - 1)
_RANGE_UV = (-262144, 262143)
_AMPLIFIER_FLAGS = 1 << 20
"""The Status channel's high bits are no triggers."""


def electrodes() -> tuple[list[str], np.ndarray]:
    """The labels in the file, and (channel, 3) positions in metres."""
    from mne.channels import make_standard_montage

    places = make_standard_montage("biosemi64").get_positions()["ch_pos"]
    for label, degrees in zip(MOVED, (-18, 18), strict=True):
        places[label] = Rotation.from_euler("z", degrees, degrees=True).apply(places["Iz"])
    return [*places, *EOG, *MASTOIDS], np.array([*places.values(), *_EXTERNAL])


def write_recording(
    path: Path,
    brain: Brain,
    images: np.ndarray,
    states: np.ndarray,
    triggers: np.ndarray,
    rate: int,
    rng: np.random.Generator,
) -> None:
    """The trials are codes, in the order shown.

    There is a source of background noise under each electrode, and those under the parietal and occipital
    ones also carry the responses. Every source reaches every electrode.
    """
    labels, places = electrodes()
    gaps = rng.uniform(*_TRIAL_SECONDS, len(images))
    onsets = np.rint(rate * (_MARGIN_SECONDS + np.cumsum(gaps))).astype(int)
    samples = rate * (int(onsets[-1]) // rate + _MARGIN_SECONDS)

    sources = continuous_noise(len(labels), samples, rate, rng)
    posterior = [i for i, label in enumerate(labels) if MOVED.get(label, label)[0] in "POI"]
    times = np.arange(int(_RESPONSE_SECONDS * rate)) / rate
    status = np.full(samples, _AMPLIFIER_FLAGS, np.int32)
    for onset, response, trigger in zip(
        onsets, brain.responses(images, states, times, SOURCES, rng), triggers, strict=True
    ):
        sources[posterior, onset : onset + len(times)] += response
        status[onset : onset + round(_TRIGGER_SECONDS * rate)] |= trigger

    reach = np.exp(-cdist(places, places) / _SPREAD)
    reach *= _BACKGROUND_UV / np.linalg.norm(reach, axis=1, keepdims=True)
    eyes = np.stack([_blinks(samples, rate, rng), _gaze(samples, rate, rng)]).astype(np.float32)
    nearness = np.exp(-cdist(places, _EYES) / _EYE_SPREAD)
    eye_fields = nearness @ [[_BLINK_UV, -_GAZE_UV], [_BLINK_UV, _GAZE_UV]]
    eye_fields[labels.index(EOG[3]), 0] *= -0.5  # A blink is positive above the eye, and negative below.
    potentials = np.hstack([reach, eye_fields]).astype(np.float32) @ np.vstack([sources, eyes])
    signals = []
    for label, potential in zip(labels, potentials, strict=True):
        microvolts = potential + rng.normal(rng.normal(0, _OFFSET_UV), _SENSOR_UV, samples)
        signals.append(
            edfio.BdfSignal(microvolts, rate, label=label, physical_dimension="uV", physical_range=_RANGE_UV)
        )
    # With any other physical range, the codes would be rescaled on reading.
    signals.append(edfio.BdfSignal(status.astype(float), rate, label="Status", physical_range=_DIGITAL))
    path.parent.mkdir(exist_ok=True)
    edfio.Bdf(signals, recording=edfio.Recording(equipment_code="brainlike-simulation")).write(path)


def _blinks(samples: int, rate: int, rng: np.random.Generator) -> np.ndarray:
    course, shape = np.zeros(samples), np.hanning(int(_BLINK_SECONDS * rate))
    for start in rng.integers(samples - len(shape), size=int(_BLINKS_PER_SECOND * samples / rate)):
        course[start : start + len(shape)] += rng.uniform(0.7, 1.3) * shape
    return course


def _gaze(samples: int, rate: int, rng: np.random.Generator) -> np.ndarray:
    """The eyes' horizontal direction, which jumps."""
    fixation = np.cumsum(rng.random(samples) < _SACCADES_PER_SECOND / rate)
    return rng.standard_normal(fixation[-1] + 1)[fixation]
