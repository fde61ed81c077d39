"""The networks and controls that are set against the brain, and the steps that give their features."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil

from ...core.errors import listing
from ...stimuli.boxes import Box
from ..engine.engine import Engine
from ..engine.steps import Step
from ..network_plan import network_step
from .networks import STEPS, WHOLE, Planned, feature_files
from .settings import Settings

PIXELS = "visible pixels"


@dataclass(frozen=True)
class Model:
    """A network or a control."""

    name: str
    sections: dict[str, str]
    """By layer."""
    at_all_units: Step
    scores: Step | None = None
    """Of its components. A control has none."""
    control: str = ""
    """Which kind, if it is one."""


def models(study: Settings, networks: Sequence[Planned], scenes: int, engine: Engine) -> list[Model]:
    """The networks, then the controls that the study asks for."""

    def at_all_units(one: Planned, name: str, untrained: int | None = None) -> Step:
        # All of the scenes' own components keep every distance, and need no reference image.
        alone = replace(one, settings=one.settings.model_copy(update={"reference": None}), fitted=scenes)
        return _scores(study, alone, f"All units of {name}", scenes - 1, engine, untrained)

    found, controls, wanted = [], [], study.headline.controls
    for one in networks:
        units = at_all_units(one, one.name)
        if one.entry.control:
            found.append(Model(one.name, one.sections, units, control="stated"))
            continue
        scores = _scores(study, one, f"Components of {one.name}", study.most_components, engine)
        found.append(Model(one.name, one.sections, units, scores))
        if one.traits.inpaints and "untrained" in wanted:
            name = f"untrained {one.name}"
            controls.append(
                Model(name, one.sections, at_all_units(one, name, study.seed), control="untrained")
            )
        elif not (one.traits.inpaints or one.settings.features) and "whole image" in wanted:
            name = f"{one.name} on the whole image"
            traits = replace(one.traits, units=sum(tap["units"] for tap in one.traits.taps))
            whole = replace(one, view=replace(one.view, regions={WHOLE: Box(0, 0, 1, 1)}), traits=traits)
            controls.append(Model(name, one.sections, at_all_units(whole, name), control="whole image"))
    if "pixels" in wanted:
        arguments = study.images, study.field.occluding.box, scenes - 1
        step = Step(f"The {PIXELS}", f"{STEPS}:pixel_scores", *arguments, threaded=True)
        controls.append(Model(PIXELS, {"pixels": ""}, step, control="pixels"))
    names = [one.name for one in found + controls]
    if twice := [name for name in dict.fromkeys(names) if names.count(name) > 1]:
        engine.problems.append(f"networks: {listing(twice)} is also the name of a control; choose another.")
    return found + controls


def _scores(
    study: Settings, one: Planned, title: str, count: int, engine: Engine, untrained: int | None = None
) -> Step:
    traits = one.traits
    if one.settings.features:
        arguments = one.settings, feature_files(study, one.entry), study.images, count
        return network_step(title, f"{STEPS}:ready_scores", *arguments)
    passes = 1 if study.scratch else ceil(4 * one.fitted * traits.units / engine.memory)
    cost = passes * one.fitted * traits.image_seconds / engine.cores
    cost += traits.units * traits.unit_seconds if one.settings.reference else 0
    scratch = str(study.scratch) if study.scratch else None
    return one.step(
        title, "scores", study.images, one.view, traits.layers, count, scratch, untrained, cost=cost
    )
