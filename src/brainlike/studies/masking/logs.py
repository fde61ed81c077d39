"""The states of a log's trials."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from ...core.errors import InputError, listing
from ...core.tables import read_table
from ..trial_labels import trial_labels


def check(
    logs: Sequence[tuple[Path, Mapping[str, str]]],
    columns: Sequence[str] | None,
    labelling: Mapping[str, Any],
    states: Mapping[str, str],
) -> bool:
    """One participant's logs, each with the labels in its file's name, before any recording is read."""
    each = [trial_labels(read_table(log, columns=columns), own, **labelling, run=None) for log, own in logs]
    labels = pd.concat(each)
    named_states(labels[labels["condition"] != ""], states)
    return True


def named_states(labels: pd.DataFrame, states: Mapping[str, str]) -> list[str]:
    """Each trial's state. `states` gives their codes, and all of them must occur."""
    names, found = {code: name for name, code in states.items()}, labels["level"].unique()
    if unknown := [code for code in found if code not in names]:
        raise InputError(
            f"has trials in the state {listing(unknown)}, but design.states has {listing(names)}."
        )
    if absent := [name for name, code in states.items() if code not in found]:
        raise InputError(f"has no trials in the state {listing(absent)}.")
    if (labels["image"] == "").any():
        raise InputError("names each trial's cell, but objects can be held out only if it names the image.")
    return [names[code] for code in labels["level"]]
