"""The check of one participant's recordings and logs."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import pandas as pd

from ...brain.behaviour import code_key
from ...brain.eeg.pipeline import checked_sources
from ...brain.eeg.settings import Preprocessing
from ...core.errors import InputError, listing
from ..eeg_steps import eeg_recordings
from ..participants import Recording
from ..trial_labels import trial_labels


def state_names(levels: pd.Series, states: Mapping[str, str]) -> pd.Series:
    """The state that each code stands for, read as for behaviour; NaN if there is none."""
    names = {code_key(code): name for name, code in states.items()}
    return levels.map({level: names.get(code_key(level)) for level in levels.unique()})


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
    labels = pd.concat(labels for _, labels in opened).reset_index(drop=True)
    labels = labels[labels["condition"] != ""]
    found = state_names(labels["level"], states)
    if unknown := labels["level"][found.isna()].unique().tolist():
        known = listing(states.values())
        raise InputError(f"has trials in the state {listing(unknown)}, but design.states has {known}.")
    if absent := [name for name in states if name not in set(found)]:
        raise InputError(f"has no trials in the state {listing(absent)}.")
    if (labels["image"] == "").any():
        raise InputError("names each trial's cell, but objects can be held out only if it names the image.")
    return True
