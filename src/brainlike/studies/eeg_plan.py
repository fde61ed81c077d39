"""The steps that clean each participant's EEG, in any study."""

from collections.abc import Mapping, Sequence

from ..core.errors import listing, suggestion
from ..core.file_patterns import FilePattern
from ..core.labels import as_label
from .eeg_settings import EEG
from .engine.steps import Step
from .participants import Recording, Roster

_STEPS = "brainlike.studies.eeg_steps"


def eeg_steps(
    key: str,
    eeg: EEG,
    patterns: Mapping[str, FilePattern],
    roster: Roster,
    problems: list[str],
    *,
    conditions: Mapping[str, str],
    stimulus: str,
    by: str | None = None,
    run: str | None = None,
    ignore: Sequence[str] = (),
    columns: Sequence[str] | None = None,
    seed: int = 0,
) -> dict[str, Step]:
    """By participant, a step that gives their `CleanTrials`.

    `patterns` are those of the data and then of any `trials`. `conditions` holds each image's condition;
    `stimulus`, `by` and `run` are columns of the log.
    """
    everyone = roster.recordings(key, patterns)
    _check_mishaps(key, eeg, everyone, roster, problems)
    settings = eeg.steps()
    stated = sorted(settings.model_fields_set)  # Ready epochs go through only the steps that are written.
    labelling = {"stimulus": stimulus, "by": by, "run": run, "ignore": list(ignore), "conditions": conditions}
    return {
        subject: Step(
            f"EEG of participant {subject}",
            f"{_STEPS}:participant_trials",
            recordings,
            [_mishaps(eeg, subject, one) for one in recordings],
            *(settings, labelling, columns, seed),
            reads=stated,
        )
        for subject, recordings in everyone.items()
    }


def quality_steps(steps: Mapping[str, Step]) -> dict[str, Step]:
    """Each participant's `Quality` alone, so that a report need not load the trials."""
    return {
        subject: Step(f"EEG quality of participant {subject}", f"{_STEPS}:quality_of", step)
        for subject, step in steps.items()
    }


def _addresses(subject: str, recording: Recording) -> list[str]:
    """`07`, then `07/session`, then `07/session/run`."""
    parts = [
        subject,
        *(as_label(recording.labels[name]) for name in ("session", "run") if name in recording.labels),
    ]
    return ["/".join(parts[: count + 1]) for count in range(len(parts))]


def _mishaps(eeg: EEG, subject: str, recording: Recording) -> dict[str, list[str]]:
    return {
        name: [
            one for address in _addresses(subject, recording) for one in getattr(eeg, name).get(address, [])
        ]
        for name in ("bad", "lost", "extra")
    }


def _check_mishaps(
    key: str, eeg: EEG, everyone: Mapping[str, list[Recording]], roster: Roster, problems: list[str]
) -> None:
    meant: dict[str, list[str]] = {}
    for subject, recordings in everyone.items():
        for addresses in (_addresses(subject, one) for one in recordings):
            for address in addresses:
                meant.setdefault(address, []).append(addresses[-1])
    for name in ("bad", "lost", "extra"):
        for address in getattr(eeg, name):
            if meant and address not in meant and not roster.is_excluded(address.split("/")[0]):
                problems.append(
                    f"{key}: {name} names {address!r}, which has no recording. {suggestion(address, meant)}"
                )
            elif name != "bad" and len(meant.get(address, [])) > 1:
                problems.append(
                    f"{key}: {name} must name one recording of {address}: {listing(meant[address])}."
                )
