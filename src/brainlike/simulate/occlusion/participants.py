"""What one participant is shown, and how their voxels respond to it."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from ...stimuli.apertures import Sweep, ring_apertures, wedge_apertures
from ...stimuli.field import SCREEN
from ...stimuli.occlusion import localiser_areas
from .cortex import planted_fields, shares_seen, true_regions
from .scanner import TR, Session, block_noise
from .sizes import Size

_FRAME = SCREEN.shape(80)
_REST, _CHECKERBOARD = 12, 12
"""Seconds."""
_TO_CHECKERBOARD, _TO_SCENE = 4.0, 2.0
"""The percent signal change of a typical voxel whose whole field is filled."""
_FEEDBACK = 0.7
"""The strength of the pattern behind the occluder, as a share of the visible one's."""


def mapping_apertures(size: Size) -> dict[str, np.ndarray]:
    sweep = Sweep(cycles=size.cycles, rest=_REST)
    return {"wedge": wedge_apertures(_FRAME, SCREEN, sweep), "ring": ring_apertures(_FRAME, SCREEN, sweep)}


@dataclass(frozen=True, eq=False)
class Design:
    """What all participants share."""

    size: Size
    scenes: list[str]
    features: Mapping[str, np.ndarray]
    """By part, the (scene, feature) geometry that is planted. A null experiment has none."""
    snr: float
    apertures: Mapping[str, np.ndarray]

    def scene_responses(self, hidden: np.ndarray, seen: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """(scene, voxel). A voxel mixes both patterns, by how much of its field is `hidden` and `seen`."""
        responses = np.tile(_TO_SCENE * seen, (len(self.scenes), 1))
        spread = self.snr * block_noise(self.size.block) / np.sqrt(self.size.runs * self.size.repeats)
        for part, features in self.features.items():
            centred = features - features.mean(0)
            unit = centred / np.sqrt(centred.var(0).sum())
            weight = _FEEDBACK * hidden if part == "occluded" else seen
            responses += spread * weight * (unit @ rng.standard_normal((unit.shape[1], len(seen))))
        return responses

    def record(self, folder: Path, rng: np.random.Generator) -> pd.DataFrame:
        """Write one participant's runs and area labels, and return their voxels with the true regions."""
        fields = planted_fields(self.size.slices, rng)
        session = Session.of(fields, self.size.slices, rng)
        session.write_areas(folder / "areas.nii.gz")
        stem, gain = f"{folder / 'func' / folder.name}_task", rng.lognormal(0, 0.2, len(fields))
        for task, frames in self.apertures.items():
            session.write_run(Path(f"{stem}-{task}"), _TO_CHECKERBOARD * gain * shares_seen(fields, frames))

        areas = localiser_areas(_FRAME, SCREEN)
        shares = dict(zip(areas, shares_seen(fields, np.stack(list(areas.values()))), strict=True))
        boards = {name: _TO_CHECKERBOARD * gain * share for name, share in shares.items()}
        _write_blocks(session, f"{stem}-localiser", boards, self.size.cycles, _CHECKERBOARD)

        patterns = gain * self.scene_responses(shares["target"] + shares["surround"], shares["visible"], rng)
        scenes = dict(zip(self.scenes, patterns, strict=True))
        for run in range(1, self.size.runs + 1):
            _write_blocks(session, f"{stem}-scenes_run-{run}", scenes, self.size.repeats, self.size.block)
        return fields.assign(region=true_regions(fields, shares["target"], shares["surround"]))


def _write_blocks(
    session: Session, stem: str, responses: Mapping[str, np.ndarray], repeats: int, seconds: int
) -> None:
    """A run in which each round shows every condition once, in a new order, with as much rest in between."""
    order = [str(name) for _ in range(repeats) for name in session.rng.permutation(list(responses))]
    onsets = _REST + 2 * seconds * np.arange(len(order))
    activity = np.zeros((round((onsets[-1] + 2 * seconds + _REST) / TR), len(session.fields)))
    for name, onset in zip(order, onsets, strict=True):
        activity[round(onset / TR) : round((onset + seconds) / TR)] = responses[name]
    session.write_run(Path(stem), activity)
    events = pd.DataFrame({"onset": onsets, "duration": seconds, "trial_type": order})
    events.to_csv(f"{stem}_events.tsv", sep="\t", index=False)
