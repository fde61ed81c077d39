"""Which networks an occlusion study has, what each is, and the steps that picture it."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import isnan
from typing import Any

from ...core.errors import suggestion
from ...stimuli.boxes import Box, Occluder
from ..engine.engine import Engine
from ..engine.steps import Step
from ..network_plan import NetworkFacts, fitted_images, inspect_networks, network_step
from ..network_settings import NetworkSettings
from .network_settings import NetworkEntry
from .settings import Settings

STEPS = "brainlike.studies.occlusion.network_steps"
WHOLE = "whole"
"""The one part of a model that stands for every region."""


@dataclass(frozen=True)
class View:
    """How a network is shown the scenes, and which of its units are read."""

    occluder: Occluder
    regions: dict[str, Box]
    batch_statistics: int | None

    def options(self) -> dict[str, Any]:
        return dict(vars(self))


@dataclass(frozen=True)
class Traits:
    """What a network tells of itself."""

    taps: list[dict[str, Any]]
    """`layer`, `section`, `shape`, `units`, `split`, `field_pixels` and the parts it is `blind_in`."""
    notes: list[str]
    inpaints: bool = False
    input_width: int = 0
    units: int = 0
    image_seconds: float = 0
    unit_seconds: float = 0
    """One image's forward pass on one core, and the PCA's time for each unit."""

    @property
    def layers(self) -> list[str]:
        return [tap["layer"] for tap in self.taps]


@dataclass(frozen=True)
class Planned:
    key: str
    entry: NetworkEntry
    settings: NetworkSettings
    facts: NetworkFacts
    traits: Traits
    view: View
    fitted: int
    """The number of images on which its components are fitted."""

    @property
    def name(self) -> str:
        return self.facts.name

    @property
    def sections(self) -> dict[str, str]:
        stated = {layer: name for name, layers in (self.entry.sections or {}).items() for layer in layers}
        return {
            tap["layer"]: stated.get(tap["layer"], "" if stated else tap["section"])
            for tap in self.traits.taps
        }

    def step(self, title: str, function: str, *rest: Any, cost: float | None = None) -> Step:
        return network_step(title, f"{STEPS}:{function}", self.settings, self.facts, *rest, cost=cost)

    def described(self) -> dict[str, Any]:
        fitted_on = f"{self.fitted} reference images" if self.settings.reference else "the scenes"
        return {
            "network": self.name,
            "images": self.facts.preprocessing,
            "fitted_on": None if self.entry.control else fitted_on,
            "batch_statistics": self.view.batch_statistics,
            "input_width": self.traits.input_width,
            "taps": [
                tap | {"section": self.sections[tap["layer"]], "field_pixels": _known(tap["field_pixels"])}
                for tap in self.traits.taps
            ],
        }


def _known(value: float) -> float | None:
    return None if isnan(value) else value


def plan_networks(study: Settings, scenes: list[str], engine: Engine) -> list[Planned]:
    """Those that pass their checks."""
    sources = [entry.source(study.reference) for entry in study.networks]
    inspected, found = inspect_networks(engine, sources, study.folder), []
    for number, (entry, settings, facts) in enumerate(
        zip(study.networks, sources, inspected, strict=True), 1
    ):
        key = f"networks[{number}]"
        fitted = (
            len(scenes)
            if settings.features or entry.control
            else fitted_images(settings.reference, study.images, scenes, study.most_components, engine)
        )
        if not facts or fitted is None:
            continue
        view = View(study.field.occluding, study.field.unit_boxes, entry.batch_statistics)
        if settings.features:
            check = network_step(
                key, f"{STEPS}:ready_traits", settings, feature_files(study, entry), study.images
            )
        else:
            check = network_step(key, f"{STEPS}:traits", settings, facts, study.images, view, fitted)
        if traits := engine.check(check):
            found.append(Planned(key, entry, settings, facts, traits, view, fitted))
            stated = [layer for layers in (entry.sections or {}).values() for layer in layers]
            engine.problems += [
                f"{key}.sections: there is no layer {layer!r}. {suggestion(layer, traits.layers)}"
                for layer in stated
                if layer not in traits.layers
            ]
    return found


def feature_files(study: Settings, entry: NetworkEntry) -> dict[str, Any]:
    """By part of the field."""
    return entry.features_by_part or dict.fromkeys(study.field.boxes, entry.features)


def pictures(study: Settings, networks: Sequence[Planned]) -> dict[str, dict[str, Step]]:
    """By kind and then by network: what each inpainter paints, and what drives each network's channels."""
    found: dict[str, dict[str, Step]] = {"completions": {}, "patches": {}}
    occluder, most = study.field.occluding, study.figures.patch_images
    for one in (one for one in networks if not one.entry.control):
        if one.traits.inpaints:
            found["completions"][one.name] = one.step(
                f"Completions of {one.name}", "completions", study.images, occluder
            )
        local = [tap["layer"] for tap in one.traits.taps if not isnan(tap["field_pixels"])]
        layers = [layer for layer in local if not (one.traits.inpaints and layer.startswith("decoder"))]
        if study.figures.patches and layers:
            arguments = one.settings.reference or study.images, occluder, layers, most, study.seed
            cost = min(most, one.fitted) * len(layers) * one.traits.image_seconds / 2
            found["patches"][one.name] = one.step(f"Patches of {one.name}", "patches", *arguments, cost=cost)
    return found
