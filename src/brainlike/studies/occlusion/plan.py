"""The steps of an occlusion study, in the order of the paper's Methods."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ...fit.cost import left_out_cost
from ..engine.engine import Engine
from ..engine.steps import Step
from ..fmri_plan import fmri_participants
from ..participants import Roster
from ..provenance import input_hashes
from ..retinotopy_plan import mask_steps, region_steps
from ..table_plan import check_columns
from .models import Model, models
from .networks import Planned, pictures, plan_networks
from .settings import Settings

_HERE = "brainlike.studies.occlusion"


@dataclass(frozen=True)
class Scenes:
    names: list[str]
    sha256: str
    notes: list[str]


def plan(study: Settings, engine: Engine) -> Step:
    scenes = engine.check(Step("images", f"{_HERE}.scenes:scenes", study.images, study.field.occluder))
    engine.stop_if_problems()
    roster, count = Roster(study, engine.problems), len(scenes.names)

    regions, brains, alignments = _fmri(study, scenes.names, roster, engine)
    networks = plan_networks(study, scenes.names, engine)
    compared = models(study, networks, count, engine)
    if not engine.problems:
        roster.check_exclusions()
        design = len(brains), scenes.names, study.runs, study.published, study.headline
        engine.check(Step("The design", f"{_HERE}.rehearsal:rehearse", *design))
    engine.stop_if_problems()

    controls = {one.name: one.control for one in compared if one.control}
    taps = {one.name: one.sections for one in compared}, list(controls)
    fits = _left_out(study, brains, [one for one in compared if not one.control], count, engine.cores)
    published = Step(
        "The tests as published", f"{_HERE}.analysis:published", fits, brains, *taps, threaded=True
    )
    headline = Step(
        "Differences between networks and sections",
        f"{_HERE}.analysis:headline",
        {one.name: one.scores for one in compared if not one.control},
        {one.name: one.at_all_units for one in compared if controls},
        *(brains, study.region_parts, *taps, study.headline),
        seed=study.seed,
        threaded=True,
    )
    notes = [*scenes.notes, *roster.notes]
    notes += [note for one in networks for note in (*one.facts.notes, *one.traits.notes)]
    return Step(
        "Report, tables and figures",
        f"{_HERE}.writing:outputs",
        published=published,
        headline=headline,
        regions=regions,
        brains=brains,
        alignments=alignments,
        pictures=pictures(study, networks),
        images=study.images,
        region_parts=study.region_parts,
        networks=[one.described() for one in networks],
        controls=controls,
        settings=study.record(),
        hashes=input_hashes(
            study,
            engine,
            [published, headline],
            images=study.images,
            pixels=scenes.sha256,
            networks=[one.facts for one in networks],
        ),
        announcements=[*study.announcements(), *_leaks(networks)],
        notes=list(dict.fromkeys(notes)),
        threaded=True,
    )


def _fmri(
    study: Settings, scenes: list[str], roster: Roster, engine: Engine
) -> tuple[dict[str, Step], dict[str, Step], dict[str, Step]]:
    """By participant: the regions, the RDMs of each, and any registration to a template."""
    field, problems = study.field, engine.problems
    people = fmri_participants("fmri", study.fmri, roster, problems)
    regions = region_steps(
        *("regions", study.regions, people, roster, problems),
        parts=field.boxes,
        occluder=field.occluder,
        size=(field.size[0], field.size[1]),
    )
    wanted = {"stimulus": study.fmri.stimulus, "run": study.fmri.run}
    check_columns(engine, "fmri", [one.recordings for one in people.values()], wanted, study.fmri.columns)
    if problems:
        return {}, {}, {}
    brains = {}
    for subject, masks in mask_steps(regions).items():
        one = people[subject]
        if 1 < len(one.recordings) != study.runs:
            problems.append(f"runs: is {study.runs}, but participant {subject} has {len(one.recordings)}.")
        if study.fmri.bold:
            labelling = {"stimulus": study.fmri.stimulus, "run": None, "ignore": study.fmri.ignore}
            checked = one.recordings, study.fmri.steps(), scenes, labelling, study.fmri.columns
            engine.check(Step(f"fmri, participant {subject}", f"{_HERE}.runs:check", *checked))
        fits = one.fits(masks, conditions={name: name for name in scenes})
        arguments = fits, masks, scenes, study.runs, study.published, study.seed
        brains[subject] = Step(f"RDMs of participant {subject}", f"{_HERE}.analysis:brain", *arguments)
    registered = {who: one.alignment for who, one in people.items() if one.alignment and study.fmri.template}
    return regions, brains, registered


def _left_out(
    study: Settings, brains: Mapping[str, Step], networks: Sequence[Model], scenes: int, cores: int
) -> list[tuple[str, str, str, Step]]:
    """The leave-two-out fits of each participant, region and network."""
    size = {"n_runs": study.runs, "n_scenes": scenes, "max_splits": study.published.max_splits}
    steps = []
    for one in networks:
        cost = left_out_cost(
            n_subjects=1, n_regions=1, n_layers=len(one.sections), components=study.components, **size
        )
        for subject, brain in brains.items():
            for region, (_, part) in study.region_parts.items():
                step = Step(
                    f"Participant {subject}, {region}: {cost.fits:,} fits of {one.name}",
                    f"{_HERE}.analysis:left_out",
                    *(one.scores, part, brain, region, study.components),
                    threaded=True,
                    cost=cost.seconds * cost.cores / cores,
                )
                steps.append((subject, region, one.name, step))
    return steps


def _leaks(networks: Sequence[Planned]) -> list[str]:
    return [
        f"{one.name} ran as the released code does, with the batch normalisation of each batch of "
        f"{one.view.batch_statistics}. That carries the visible scene into every unit, so its scores in an "
        "occluded region are no evidence of filling in."
        for one in networks
        if one.view.batch_statistics
    ]
