"""What the steps of `fmri_plan` run."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..brain.fmri.fits import FitRecord, Fits
from ..brain.fmri.pipeline import fit_scans, scans_of
from ..brain.fmri.ready import run_of_betas, without_missing
from ..brain.fmri.runs import Run, RunFiles, Scans
from ..brain.fmri.settings import Processing
from ..brain.volumes import Mask, masked, open_volumes, read_mask, read_volumes
from ..core.errors import InputError
from ..core.labels import natural_sorted
from ..core.tables import TableLike, read_table
from .participants import Recording
from .trial_labels import trial_labels

if TYPE_CHECKING:
    from ..brain.fmri.alignment import Alignment

_BRIEF, _LATENCY = 0.2, 4.0
"""Seconds: the least that an ignored event lasts, and the time that its response needs to show."""
_LEVEL = "\t"
"""Stands between a condition and its level of `by`, in a regressor's name."""


def read_masks(files: Mapping[str, tuple[Path, int | str | None]], grid: Path) -> dict[str, Mask]:
    image = open_volumes(grid)
    return {name: read_mask(path, label, image) for name, (path, label) in files.items()}


def participant_scans(
    recordings: Sequence[Recording],
    masks: Mapping[str, Mask],
    settings: Processing,
    alignment: "Alignment | None",
    stimulus: str | None = "trial_type",
    trs: Sequence[float | None] | None = None,
    columns: Sequence[str] | None = None,
) -> Scans:
    files = [
        RunFiles(
            one.files["bold"], stated_events(one, columns), one.files.get("confound_files"), _label(one), tr
        )
        for one, tr in zip(recordings, trs or [None] * len(recordings), strict=True)
    ]
    return scans_of(files, Mask.union(masks.values()), settings, stimulus, alignment)


def stated_events(recording: Recording, columns: Sequence[str] | None) -> TableLike | None:
    file = recording.files.get("events")
    return read_table(file, columns=columns) if file and columns else file


def _label(recording: Recording) -> str:
    return "/".join(recording.labels[key] for key in ("session", "run") if key in recording.labels) or "1"


def participant_fits(
    recordings: Sequence[Recording],
    masks: Mapping[str, Mask],
    settings: Processing,
    alignment: "Alignment | None",
    labelling: Mapping[str, Any] | None = None,
    columns: Sequence[str] | None = None,
) -> Fits:
    if labelling is None:
        return fit_scans(
            participant_scans(recordings, masks, settings, alignment, columns=columns), settings.noise
        )
    stimuli = {name.casefold() for pair in labelling["conditions"].items() for name in pair}
    baseline = [name for name in settings.baseline or () if name.casefold() not in stimuli]
    settings = settings.model_copy(update={"baseline": baseline})
    scans = participant_scans(recordings, masks, settings, alignment, labelling["stimulus"], columns=columns)
    runs = [_by_condition(run, one, labelling) for run, one in zip(scans.runs, recordings, strict=True)]
    return fit_scans(replace(scans, runs=runs), settings.noise)


def _by_condition(run: Run, recording: Recording, labelling: Mapping[str, Any]) -> Run:
    """Name each event for its condition. Ignored events keep a regressor, or they would pass for baseline."""
    if run.events is None:
        return run
    table = replace(read_table(run.events), source=f"The events of {run.source}")
    by = "written_trial_type" if str(labelling["by"]).casefold() == "trial_type" else labelling["by"]
    trials = trial_labels(table, recording.labels, **{**labelling, "stimulus": "trial_type", "by": by})
    taken = set(labelling["conditions"].values())
    own = [f"{name} (ignored)" if name in taken else name for name in run.events["trial_type"]]
    names = np.where(trials["condition"] == "", own, _regressor_names(trials))
    ignored, events = (trials["condition"] == "").to_numpy(), run.events.assign(trial_type=names)
    # A button press has no duration, or may come too late to be seen. Neither must stop the analysis.
    events.loc[ignored, "duration"] = np.fmax(events.loc[ignored, "duration"], _BRIEF)
    return replace(run, events=events[~ignored | (events["onset"] < run.times[-1] - _LATENCY)])


def _regressor_names(trials: pd.DataFrame) -> np.ndarray:
    return np.array((trials["condition"] + _LEVEL + trials["level"]).str.removesuffix(_LEVEL), str)


def trials_of(fits: Fits, conditions: Mapping[str, str]) -> tuple[np.ndarray, pd.DataFrame]:
    """The stimuli's betas (trial, voxel), and each one's `condition`, `level` and `run`."""
    rows = [(*name.partition(_LEVEL)[::2], run.label) for run in fits.runs for name in run.conditions]
    trials = pd.DataFrame(rows, columns=["condition", "level", "run"])
    shown = trials["condition"].isin(set(conditions.values())).to_numpy()
    return np.concatenate([run.betas for run in fits.runs])[shown], trials[shown].reset_index(drop=True)


def ready_fits(
    recordings: Sequence[Recording],
    masks: Mapping[str, Mask],
    dof: int | None,
    labelling: Mapping[str, Any],
    columns: Sequence[str] | None = None,
) -> Fits:
    mask, runs = Mask.union(masks.values()), []
    for recording in recordings:
        files = recording.files
        betas, table = (
            masked(read_volumes(files["betas"]), mask),
            read_table(files["trials"], columns=columns),
        )
        if len(betas) != len(table):
            raise InputError(
                f"{files['betas']}: has {len(betas)} trials, but {table.source} has {len(table)} rows."
            )
        trials = trial_labels(table, recording.labels, **labelling)
        own = natural_sorted(set(trials["run"]) - {""})
        residuals = masked(read_volumes(files["residuals"]), mask) if "residuals" in files else None
        if residuals is not None and len(own) > 1:
            raise InputError(f"{files['residuals']}: covers {len(own)} runs; give files for each run.")
        for number, run in enumerate(own, 1):
            kept = (trials["run"] == run).to_numpy()
            label = _label(recording) if len(own) == 1 else f"{_label(recording)}.{number}"
            runs.append(run_of_betas(betas[kept], _regressor_names(trials[kept]), residuals, dof, label))
    if not runs:
        raise InputError("Every trial is ignored.")
    notes = []
    if "residuals" in recordings[0].files and dof is None:
        notes.append("dof is not stated, so each run's residuals count as its volumes less one.")
    return without_missing(Fits(runs, mask, ["Betas were read ready from files."], notes))


def record_of(fits: Fits) -> FitRecord:
    return fits.record()


def region_fits(fits: Fits, masks: Mapping[str, Mask], name: str) -> Fits:
    if not (own := fits.within(masks[name])).mask.count:
        raise InputError(f"No voxel of {name} has a signal in every run.")
    return own
