"""The steps of a comparison."""

from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ...core.labels import natural_sorted
from ..eeg_plan import eeg_steps, quality_steps
from ..eeg_settings import EEG
from ..engine.engine import Engine
from ..engine.steps import Step
from ..fmri_plan import record_step
from ..network_plan import STEPS as NETWORKS
from ..network_plan import inspect_networks
from ..participants import Roster
from ..table_plan import check_columns
from .bold_plan import bold_fits
from .searchlight_plan import searchlight_steps
from .settings import Brain, Settings

_HERE = "brainlike.studies.compare"


@dataclass(frozen=True)
class Design:
    """The stimuli."""

    conditions: dict[str, str]
    """Of each image that takes part."""
    order: list[str]
    """The conditions as figures show them."""
    stated: list[str] | None
    """The order of an unlabelled file's rows, if it is not that of the image names."""
    sha256: str
    notes: list[str]


@dataclass(frozen=True)
class _Source:
    """One set of RDMs over participants."""

    name: str
    path: Path
    sets: Step
    key: str
    quality: dict[str, Step] = field(default_factory=dict)
    """By participant, for raw EEG. Only the first region of an entry has it."""
    records: dict[str, Step] = field(default_factory=dict)
    """Likewise, for BOLD runs."""


def plan(study: Settings, engine: Engine) -> Step:
    design = engine.check(Step("images", f"{_HERE}.stimuli:design", study.images, study.stimuli, study.order))
    roster = Roster(study, engine.problems)
    sources = [
        source
        for number, brain in enumerate(study.brain, 1)
        for source in _sources(f"brain[{number}]", brain, study, design, roster, engine)
    ]
    if not engine.problems:
        roster.check_exclusions()
    names = _unique_names(sources, engine.problems)
    networks = inspect_networks(engine, study.networks, study.folder)
    if design and not study.order and list(design.conditions) != natural_sorted(design.conditions):
        engine.problems += [
            f"networks: {network.features} does not name its rows, which could follow the image names or "
            "the stimulus table; list their images in a file, and give it as names."
            for network, facts in networks
            if facts.unnamed_rows
        ]
    engine.stop_if_problems()
    design = replace(design, notes=[*design.notes, *roster.notes])

    layers = {
        facts.name: Step(
            f"Layers of {facts.name}",
            f"{NETWORKS}:layer_rdms",
            *(network, facts, study.images, design.conditions, study.metric),
            order=study.order if facts.unnamed_rows else None,
            threaded=True,
            reads=network.side_files(),
        )
        for network, facts in networks
    }
    controls = None
    if study.stimuli and (study.stimuli.categories or study.stimuli.controls):
        controls = Step(
            "Control models", f"{_HERE}.stimuli:controls", study.images, study.stimuli, threaded=True
        )
    options = {"method": study.method, "n_boot": study.n_boot, "seed": study.seed}
    findings = [
        Step(
            f"Scores and tests in {name}",
            f"{_HERE}.analysis:analyse",
            *(name, source.sets, source.key, layers, controls, study.by, list(study.exclude), options),
            threaded=True,
        )
        for name, source in zip(names, sources, strict=True)
    ]
    searchlights = searchlight_steps(study, design.conditions, layers, engine.problems)
    engine.stop_if_problems()
    return Step(
        "Report, tables and figures",
        f"{_HERE}.writing:outputs",
        *(findings, layers, [facts for _, facts in networks], study.images, design),
        settings=study.record(),
        hashes=_hashes(study, design, [*findings, *searchlights], engine),
        searchlights=searchlights,
        announcements=study.announcements(),
        eeg={name: source.quality for name, source in zip(names, sources, strict=True) if source.quality},
        fmri=[source.records for source in sources if source.records],
        threaded=True,
    )


def _sources(
    key: str, brain: Brain, study: Settings, design: Design | None, roster: Roster, engine: Engine
) -> list[_Source]:
    pattern = brain.patterns()[brain.source]
    path = pattern.filled({})
    if design is None:
        return []
    if brain.rdms:
        rows: dict[str, Any] = {"key": brain.key, "dims": brain.dims, "stated": design.stated}
        rows["images"] = None if study.stimuli else study.images
        rows["chosen"] = list(design.conditions) if study.stimuli and not study.stimuli.condition else None
    if brain.rdms and not pattern.fields:
        sets = Step(f"{key}.rdms", f"{_HERE}.regions:read_sets", path, **rows, threaded=True)
        checked = Step(sets.title, f"{_HERE}.regions:outline", path, sets, study.by, list(study.exclude))
        subjects = engine.check(checked) or {}
        for found in subjects.values():
            roster.included(key, found)
        return [_Source(_prefixed(brain.name, name, len(subjects)), path, sets, name) for name in subjects]

    label = brain.name or brain.source
    if not brain.rdms:
        _check_columns(key, brain, study, engine)
    each, quality, records = {}, {}, {}
    if brain.raw:
        cleaned = eeg_steps(
            key,
            brain.eeg or EEG(),
            brain.patterns(),
            roster,
            engine.problems,
            **brain.labelling(),
            conditions=design.conditions,
            by=study.by,
            columns=brain.columns,
            seed=study.seed,
        )
        quality = quality_steps(cleaned)
        options = brain.channels, brain.metric_for(pattern.fields), design.conditions, study.by
        for subject, trials in cleaned.items():
            each[subject] = Step(
                f"{label}, participant {subject}", f"{_HERE}.trials:eeg_rdms", trials, *options
            )
    if brain.bold:
        how = brain.metric_for(pattern.fields), design.conditions, study.by
        fitted = bold_fits(key, brain, brain.masks or {}, *how[1:], roster, engine.problems)
        for subject, (fits, masks, _) in fitted.items():
            each[subject] = Step(
                f"{label}, participant {subject}", f"{_HERE}.trials:bold_rdms", fits, masks, *how
            )
            records[subject] = record_step(subject, fits)
    ready = {} if brain.raw or brain.bold else roster.recordings(key, brain.patterns())
    for subject, recordings in ready.items():
        title = f"{label}, participant {subject}"
        if brain.rdms:
            each[subject] = Step(title, f"{_HERE}.regions:read_participant", recordings, **rows)
        else:
            labels = {name: mask.label for name, mask in (brain.masks or {}).items()}
            arguments = recordings, brain.options(), labels, design.conditions, study.by
            each[subject] = Step(title, f"{_HERE}.trials:participant_rdms", *arguments)
    sets = Step(
        f"{label}, all participants", "brainlike.rdm.files.groups:join_participants", each, threaded=True
    )
    parts = list(brain.masks or brain.channels or [""])
    alone = brain.key if brain.rdms and brain.key else "EEG" if brain.raw else brain.source
    return [
        _Source(
            _prefixed(brain.name, part or alone, 2 if part else 1),
            path,
            sets,
            part,
            *(() if index else (quality, records)),
        )
        for index, part in enumerate(parts)
    ]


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


def _unique_names(sources: list[_Source], problems: list[str]) -> list[str]:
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


def _hashes(study: Settings, design: Design, findings: list[Step], engine: Engine) -> dict[str, str]:
    for step in findings:
        step.identify(engine.digests)
    read = [path for last in findings for step in last.all_steps() for path in step.stamps]
    read += filter(None, [study.order, study.stimuli.table if study.stimuli else None])
    files = {study.as_written(path): engine.digests.of(path)[0] for path in read if path != study.images}
    return {f"names and pixels of the images in {study.as_written(study.images)}": design.sha256} | files
