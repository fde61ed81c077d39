"""The steps from each `[[brain]]` entry to RDMs over participants."""

from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ..eeg_plan import eeg_steps, quality_steps
from ..eeg_settings import EEG
from ..engine.engine import Engine
from ..engine.steps import Step
from ..fmri_plan import record_step
from ..participants import Roster
from ..table_plan import check_columns
from .bold_plan import bold_fits
from .design import Design
from .settings import Brain, Settings

_HERE = "brainlike.studies.compare"


@dataclass(frozen=True)
class Source:
    """One set of RDMs over participants."""

    name: str
    path: Path
    sets: Step
    key: str
    quality: dict[str, Step] = field(default_factory=dict)
    """By participant, for raw EEG. Only the first region of an entry has it."""
    records: dict[str, Step] = field(default_factory=dict)
    """Likewise, for BOLD runs."""


def plan_sources(
    key: str, brain: Brain, study: Settings, design: Design, roster: Roster, engine: Engine
) -> list[Source]:
    """One for each of the entry's regions."""
    if brain.rdms and not brain.rdms.fields:
        return _group_file(key, brain, study, design, roster, engine)
    if not brain.rdms:
        _check_columns(key, brain, study, engine)
    quality: dict[str, Step] = {}
    records: dict[str, Step] = {}
    if brain.raw:
        each, quality = _raw_eeg(key, brain, study, design, roster, engine.problems)
    elif brain.bold:
        each, records = _bold_runs(key, brain, study, design, roster, engine.problems)
    else:
        each = _ready_files(key, brain, study, design, roster)
    title = f"{brain.name or brain.source}, all participants"
    sets = Step(title, "brainlike.rdm.files.groups:join_participants", each, threaded=True)
    alone = brain.key if brain.rdms and brain.key else "EEG" if brain.raw else brain.source
    first, *others = [
        Source(_prefixed(brain.name, part or alone, 2 if part else 1), brain.data.filled({}), sets, part)
        for part in brain.masks or brain.channels or [""]
    ]
    return [replace(first, quality=quality, records=records), *others]


def _group_file(
    key: str, brain: Brain, study: Settings, design: Design, roster: Roster, engine: Engine
) -> list[Source]:
    path = brain.data.filled({})
    sets = Step(
        f"{key}.rdms", f"{_HERE}.regions:read_sets", path, **_rows(brain, study, design), threaded=True
    )
    checked = Step(sets.title, f"{_HERE}.regions:outline", path, sets, study.by, list(study.exclude))
    subjects = engine.check(checked) or {}
    for found in subjects.values():
        roster.included(key, found)
    return [Source(_prefixed(brain.name, name, len(subjects)), path, sets, name) for name in subjects]


def _rows(brain: Brain, study: Settings, design: Design) -> dict[str, Any]:
    """How the rows of a file of RDMs are matched with the stimuli."""
    return {
        "key": brain.key,
        "dims": brain.dims,
        "stated": design.stated,
        "images": None if study.stimuli else study.images,
        "chosen": list(design.conditions) if study.stimuli and not study.stimuli.condition else None,
    }


def _raw_eeg(
    key: str, brain: Brain, study: Settings, design: Design, roster: Roster, problems: list[str]
) -> tuple[dict[str, Step], dict[str, Step]]:
    """By participant: their RDMs, and their `Quality`."""
    cleaned = eeg_steps(
        *(key, brain.eeg or EEG(), brain.patterns(), roster, problems),
        **brain.labelling(),
        conditions=design.conditions,
        by=study.by,
        columns=brain.columns,
        seed=study.seed,
    )
    how = brain.channels, brain.metric_for(brain.data.fields), design.conditions, study.by
    each = {who: _step(brain, who, "trials:eeg_rdms", trials, *how) for who, trials in cleaned.items()}
    return each, quality_steps(cleaned)


def _bold_runs(
    key: str, brain: Brain, study: Settings, design: Design, roster: Roster, problems: list[str]
) -> tuple[dict[str, Step], dict[str, Step]]:
    """By participant: their RDMs, and their `FitRecord`."""
    fitted = bold_fits(key, brain, brain.masks or {}, design.conditions, study.by, roster, problems)
    how = brain.metric_for(brain.data.fields), design.conditions, study.by
    each = {
        who: _step(brain, who, "trials:bold_rdms", one.fits, one.masks, *how) for who, one in fitted.items()
    }
    return each, {who: record_step(who, one.fits) for who, one in fitted.items()}


def _ready_files(key: str, brain: Brain, study: Settings, design: Design, roster: Roster) -> dict[str, Step]:
    """By participant, their RDMs: read as they are, or made from epochs, betas or arrays."""
    everyone = roster.recordings(key, brain.patterns()).items()
    if brain.rdms:
        rows = _rows(brain, study, design)
        return {who: _step(brain, who, "regions:read_participant", own, **rows) for who, own in everyone}
    labels = {name: mask.label for name, mask in (brain.masks or {}).items()}
    how = brain.options(), labels, design.conditions, study.by
    return {who: _step(brain, who, "trials:participant_rdms", own, *how) for who, own in everyone}


def _step(brain: Brain, subject: str, function: str, /, *arguments: Any, **named: Any) -> Step:
    return Step(
        f"{brain.name or brain.source}, participant {subject}", f"{_HERE}.{function}", *arguments, **named
    )


def _check_columns(key: str, brain: Brain, study: Settings, engine: Engine) -> None:
    scanned = brain.scanned() if brain.bold else None
    # Missing files are reported where the steps are planned.
    everyone = Roster(study, []).recordings(key, (scanned or brain).patterns())
    wanted = {"stimulus": (scanned or brain).stimulus, "run": brain.run, "by": study.by}
    if brain.eeg and brain.trials:
        trigger = None if brain.eeg.trigger == "trigger" else brain.eeg.trigger  # The default is optional.
        wanted |= {"eeg.trigger": trigger, "eeg.onset": brain.eeg.onset}
    check_columns(engine, key, everyone.values(), wanted, brain.columns)


def _prefixed(name: str | None, part: str, count: int) -> str:
    return part if name is None else name if count == 1 else f"{name} {part}"


def unique_names(sources: list[Source], problems: list[str]) -> list[str]:
    """Names that clash gain as much of their file's path as tells them apart."""
    names = [source.name for source in sources]
    for shown in (lambda path: path.stem, lambda path: f"{path.parent.name}/{path.name}", str):
        counts = Counter(names)
        names = [
            name
            if counts[name] == 1
            else shown(one.path) + ("" if one.name == one.path.stem else f":{one.name}")
            for name, one in zip(names, sources, strict=True)
        ]
    problems += [
        f"brain: {source.path}: the region {source.name!r} is given twice; give each a name."
        for name, source in zip(names, sources, strict=True)
        if names.count(name) > 1
    ]
    return names
