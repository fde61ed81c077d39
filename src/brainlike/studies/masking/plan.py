"""The steps of a masking study, in the order of the paper's Methods."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ..eeg_plan import eeg_steps, quality_steps
from ..engine.engine import Engine
from ..engine.steps import Step
from ..participants import Roster
from ..provenance import input_hashes
from .networks import Planned, plan_networks
from .roles import answering, check_components, check_rows, untrained_controls
from .settings import Settings

_HERE = "brainlike.studies.masking"


@dataclass(frozen=True)
class Design:
    columns: dict[str, list[str]]
    """Of the stimulus table: `image`, `object`, `category` and `background`."""
    states: dict[str, str]
    """Each one's code in the logs."""
    sha256: str
    notes: list[str]

    @property
    def images(self) -> list[str]:
        return self.columns["image"]

    def of_images(self, *columns: str) -> dict[str, str]:
        rows = zip(self.images, *(self.columns[name] for name in columns), strict=True)
        return {image: " / ".join(levels) for image, *levels in rows}


def plan(study: Settings, engine: Engine) -> Step:
    design = engine.check(
        Step("stimuli", f"{_HERE}.stimuli:design", study.images, study.stimuli, study.design.states)
    )
    engine.stop_if_problems()
    notes, roster = list(design.notes), Roster(study, engine.problems)

    eeg = _eeg(study, design, roster, engine)
    humans = _humans(study, design, roster, engine, notes)
    if not engine.problems:
        roster.check_exclusions()
        options = study.published, study.headline
        engine.check(Step("The design", f"{_HERE}.rehearsal:rehearse", design, len(eeg), *options))

    categories = design.of_images("category")
    networks = plan_networks(study, categories, engine)
    check_rows(networks, design.images, engine.problems, notes)
    check_components(study, networks, design.images, engine, notes)
    trained = [one for one in networks if not one.member.untrained]
    untrained = untrained_controls(study, networks, engine.problems, notes)
    answers = [
        (one.member, one.answers(study, categories))
        for one in answering(study, trained, engine.problems, notes)
    ]
    engine.stop_if_problems()

    def layers(some: Sequence[Planned]) -> list[tuple[Any, Step]]:
        return [(one.member, one.scores(study, design.images)) for one in some]

    data = design, eeg, layers(trained)
    group: dict[str, Any] = {"seed": study.seed, "threaded": True}
    steps: dict[str, Any] = {
        "published": Step(
            "The analysis as published", f"{_HERE}.analysis:published", *data, study.published, **group
        ),
        "headline": Step(
            "Depth, masking and their interaction",
            f"{_HERE}.analysis:headline",
            *(*data, layers(untrained), study.headline),
            **group,
        ),
        "accuracy": Step("Behaviour", f"{_HERE}.behaviour:with_networks", humans, answers, design, **group),
    }
    return Step(
        "Report, tables and figures",
        f"{_HERE}.writing:outputs",
        **steps,
        qualities=quality_steps(eeg),
        design=design,
        folders=(study.images, study.stimuli.masks),
        networks=[one.described() for one in (*trained, *untrained)],
        settings=study.record(),
        hashes=input_hashes(
            study,
            engine,
            list(steps.values()),
            images=study.images,
            pixels=design.sha256,
            networks=[one.facts for one in networks],
            tables=[study.stimuli.table],
        ),
        announcements=study.announcements(),
        notes=[*notes, *dict.fromkeys(roster.notes), *(note for one in networks for note in one.facts.notes)],
        threaded=True,
    )


def _eeg(study: Settings, design: Design, roster: Roster, engine: Engine) -> dict[str, Step]:
    steps = eeg_steps(
        *("eeg", study.eeg, study.eeg.patterns(), roster, engine.problems),
        conditions=design.of_images("category", "background"),
        stimulus=study.design.image,
        by=study.design.state,
        ignore=study.design.ignore,
        columns=study.eeg.columns,
        seed=study.seed,
    )
    if not engine.problems:
        for subject, step in steps.items():
            title = f"eeg, participant {subject}"
            engine.check(Step(title, f"{_HERE}.logs:check", *step.arguments, design.states, reads=step.reads))
    return steps


def _humans(study: Settings, design: Design, roster: Roster, engine: Engine, notes: list[str]) -> Step | None:
    """People's accuracy, from logs of their own or else from the EEG's."""
    own = study.behaviour
    if own.humans is False or not (own.logs or study.eeg.trials):
        return None
    key, recordings = "logs" if own.logs else "trials", roster.recordings("eeg", study.eeg.patterns())
    if own.logs:
        with_eeg, recordings = set(recordings), roster.recordings("behaviour", {key: own.logs})
        if set(recordings) != with_eeg:
            notes.append("The participants with behaviour are not the same as those with EEG.")
    if engine.problems:
        return None
    options = {
        "columns": own.columns if own.logs else study.eeg.columns,
        **{name: getattr(own, name) or getattr(study.design, name) for name in ("image", "state", "states")},
        "correct": None if own.given("response", "responses") else own.correct,
        "response": own.response,
        "responses": own.responses,
    }
    logs = {subject: [one.files[key] for one in files] for subject, files in recordings.items()}
    arguments = logs, design, options, study.design.ignore, own.needs_humans
    step = Step("behaviour", f"{_HERE}.behaviour:humans", *arguments)
    engine.check(Step(step.title, "builtins:bool", step))  # So that a cached study need not load its tables.
    return step
