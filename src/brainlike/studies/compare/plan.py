"""The steps of a comparison."""

from dataclasses import replace

from ...core.labels import natural_sorted
from ..engine.engine import Engine
from ..engine.steps import Step
from ..network_plan import STEPS as NETWORKS
from ..network_plan import ambiguous_rows, inspect_networks, network_step
from ..participants import Roster
from ..provenance import input_hashes
from .searchlight_plan import searchlight_steps
from .settings import Settings
from .sources import plan_sources, unique_names

_HERE = "brainlike.studies.compare"


def plan(study: Settings, engine: Engine) -> Step:
    design = engine.check(Step("images", f"{_HERE}.stimuli:design", study.images, study.stimuli, study.order))
    roster = Roster(study, engine.problems)
    sources = [
        source
        for number, brain in enumerate(study.brain, 1)
        if design
        for source in plan_sources(f"brain[{number}]", brain, study, design, roster, engine)
    ]
    if not engine.problems:
        roster.check_exclusions()
    names = unique_names(sources, engine.problems)
    inspected = inspect_networks(engine, study.networks, study.folder)
    networks = [(one, facts) for one, facts in zip(study.networks, inspected, strict=True) if facts]
    if design and not study.order and list(design.conditions) != natural_sorted(design.conditions):
        engine.problems += [ambiguous_rows("networks", one) for one, facts in networks if facts.unnamed_rows]
    engine.stop_if_problems()
    design = replace(design, notes=[*design.notes, *roster.notes])

    layers = {
        facts.name: network_step(
            f"Layers of {facts.name}",
            f"{NETWORKS}:layer_rdms",
            *(network, facts, study.images, design.conditions, study.metric),
            order=study.order if facts.unnamed_rows else None,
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
        hashes=input_hashes(
            study,
            engine,
            [*findings, *searchlights],
            images=study.images,
            pixels=design.sha256,
            networks=[facts for network, facts in networks if not network.features],
            tables=[study.order, study.stimuli.table if study.stimuli else None],
        ),
        searchlights=searchlights,
        announcements=study.announcements(),
        eeg={name: source.quality for name, source in zip(names, sources, strict=True) if source.quality},
        fmri=[source.records for source in sources if source.records],
        threaded=True,
    )
