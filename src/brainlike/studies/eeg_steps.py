"""What the steps of `eeg_plan` run."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from ..brain.eeg.pipeline import clean_trials
from ..brain.eeg.quality import Quality
from ..brain.eeg.settings import Preprocessing
from ..brain.eeg.trials import CleanTrials, EEGRecording
from ..core.tables import read_table
from .participants import Recording
from .trial_labels import trial_labels


def participant_trials(
    recordings: Sequence[Recording],
    mishaps: Sequence[Mapping[str, Any]],
    settings: Preprocessing,
    labelling: Mapping[str, Any],
    columns: Sequence[str] | None,
    seed: int,
) -> CleanTrials:
    own = eeg_recordings(recordings, mishaps, columns)
    return clean_trials(own, settings, partial(trial_labels, **labelling), seed)


def eeg_recordings(
    recordings: Sequence[Recording], mishaps: Sequence[Mapping[str, Any]], columns: Sequence[str] | None
) -> list[EEGRecording]:
    return [
        EEGRecording(
            next(iter(one.files.values())),
            read_table(one.files["trials"], columns=columns) if "trials" in one.files else None,
            labels=one.labels,
            **stated,
        )
        for one, stated in zip(recordings, mishaps, strict=True)
    ]


def quality_of(trials: CleanTrials) -> Quality:
    return trials.quality
