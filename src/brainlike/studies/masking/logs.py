"""The check of one participant's recordings and logs."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import pandas as pd

from ...brain.eeg.pipeline import checked_sources
from ...brain.eeg.settings import Preprocessing
from ...core.errors import InputError, listing
from ..eeg_steps import eeg_recordings
from ..participants import Recording
from ..trial_labels import trial_labels


def check(
    recordings: Sequence[Recording],
    mishaps: Sequence[Mapping[str, Any]],
    settings: Preprocessing,
    labelling: Mapping[str, Any],
    columns: Sequence[str] | None,
    seed: int,
    states: Mapping[str, str],
) -> bool:
    """With the arguments of the step that cleans them: all that can be known without doing so."""
    own = eeg_recordings(recordings, mishaps, columns)
    opened = checked_sources(own, settings, partial(trial_labels, **labelling))
    labels = pd.concat(labels for _, labels in opened)
    labels = labels[labels["condition"] != ""]
    found = labels["level"].unique()
    if unknown := [code for code in found if code not in states.values()]:
        known = listing(states.values())
        raise InputError(f"has trials in the state {listing(unknown)}, but design.states has {known}.")
    if absent := [name for name, code in states.items() if code not in found]:
        raise InputError(f"has no trials in the state {listing(absent)}.")
    if (labels["image"] == "").any():
        raise InputError("names each trial's cell, but objects can be held out only if it names the image.")
    return True
