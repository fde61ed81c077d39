"""The steps that read and model each participant's fMRI, in any study."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from ..core.file_patterns import FilePattern
from .engine.steps import Step
from .fmri_settings import FMRI
from .participants import Recording, Roster

_STEPS = "brainlike.studies.fmri_steps"
_OF_A_RUN = ("bold", "events", "confound_files", "betas", "trials", "residuals")


@dataclass(frozen=True)
class Scanned:
    """One participant. `masks` is always a step that gives a `Mask` by name; their union is read."""

    subject: str
    recordings: list[Recording]
    fmri: FMRI

    @property
    def grid(self) -> Path:
        """An image on whose grid the masks must be."""
        return self.fmri.template or next(iter(self.recordings[0].files.values()))

    def masks(self, files: Mapping[str, tuple[Path, int | str | None]]) -> Step:
        """From each one's file and label. They must be on the grid of the data, or of the template."""
        return Step(f"Masks of participant {self.subject}", f"{_STEPS}:read_masks", dict(files), self.grid)

    def fits(self, masks: Step, conditions: Mapping[str, str], by: str | None = None) -> Step:
        """The `Fits` of the main runs. `conditions` holds each image's; `by` is a column of the events."""
        fmri, title = self.fmri, f"Betas of participant {self.subject}"
        labelling = {"stimulus": fmri.stimulus, "run": fmri.run, "ignore": fmri.ignore}
        named: dict[str, Any] = {"labelling": {**labelling, "conditions": conditions, "by": by}}
        named["columns"] = fmri.columns
        if fmri.betas:
            return Step(title, f"{_STEPS}:ready_fits", _runs(self.recordings), masks, fmri.dof, **named)
        return self._step(title, "participant_fits", self.recordings, masks, **named)

    def scans(
        self, title: str, recordings: Sequence[Recording], masks: Step, trs: list[float | None]
    ) -> Step:
        """The `Scans` of other runs, without events, with the same preprocessing and in the same position."""
        return self._step(title, "participant_scans", recordings, masks, stimulus=None, trs=trs)

    def other_fits(
        self, title: str, recordings: Sequence[Recording], masks: Step, columns: Sequence[str] | None = None
    ) -> Step:
        """The `Fits` of other runs, whose conditions are their events' `trial_type`."""
        return self._step(title, "participant_fits", recordings, masks, columns=columns)

    def with_steps(self, **changes: Any) -> "Scanned":
        """For other runs. A change to None is none."""
        stated = {name: value for name, value in changes.items() if value is not None}
        return replace(self, fmri=self.fmri.model_copy(update=stated))

    def _step(
        self, title: str, function: str, recordings: Sequence[Recording], masks: Step, **named: Any
    ) -> Step:
        arguments = _runs(recordings), masks, self.fmri.steps(), self.alignment
        return Step(title, f"{_STEPS}:{function}", *arguments, threaded=self.fmri.motion, **named)

    def _first(self, key: str) -> Path | None:
        return self.recordings[0].files.get(key)

    @cached_property
    def alignment(self) -> Step | None:
        if not (self.fmri.motion or self.fmri.template):
            return None
        return Step(
            f"Registration of participant {self.subject}",
            "brainlike.brain.fmri.alignment:align",
            *(self._first("bold"), self.fmri.drop, self.fmri.template, self._first("anatomy")),
        )


def _runs(recordings: Sequence[Recording]) -> list[Recording]:
    """With their own files only, so that a new mask does not seem to be a new run."""
    return [
        replace(one, files={key: path for key, path in one.files.items() if key in _OF_A_RUN})
        for one in recordings
    ]


def fmri_participants(
    key: str,
    fmri: FMRI,
    roster: Roster,
    problems: list[str],
    others: Mapping[str, FilePattern] | None = None,
) -> dict[str, Scanned]:
    """By participant. `others` are further files that each must have, such as masks."""
    everyone = roster.recordings(key, {**fmri.patterns(), **(others or {})})
    for name, pattern in {**(others or {}), "anatomy": fmri.anatomy}.items():
        if pattern and set(pattern.fields) - {"subject"}:
            problems.append(
                f"{key}.{name}: serves all of a participant's runs, so it can hold only {{subject}}."
            )
    for subject, recordings in everyone.items():
        for name in ("confound_files", "residuals"):
            files = [one.files[name] for one in recordings if name in one.files]
            if len(set(files)) < len(files):
                problems.append(
                    f"{key}.{name}: participant {subject} needs a file for each run; use {{run}}."
                )
    return {subject: Scanned(subject, own, fmri) for subject, own in everyone.items() if own}


def record_step(subject: str, fits: Step) -> Step:
    """A participant's `FitRecord` alone, so that a report need not load the residuals."""
    return Step(f"fMRI record of participant {subject}", f"{_STEPS}:record_of", fits)


def region_step(title: str, fits: Step, masks: Step, name: str) -> Step:
    """The `Fits` of one of the masks."""
    return Step(title, f"{_STEPS}:region_fits", fits, masks, name)
