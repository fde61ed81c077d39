"""Which networks a masking study has, what each is, and the steps that run it."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any

from ...core.errors import listing
from ..engine.engine import Engine
from ..engine.steps import Step
from ..network_plan import NetworkFacts, inspect_networks, network_step
from ..network_settings import NetworkSettings
from .network_settings import NetworkEntry

if TYPE_CHECKING:
    from .settings import Settings

_STEPS = "brainlike.studies.masking.network_steps"


@dataclass(frozen=True)
class Traits:
    """What a network tells of itself."""

    layers: list[str]
    family: str | None
    depth: int | None
    seed: int | None
    parameters: int | None
    widest: int | None
    """The units of the widest layer of ready features."""
    no_answers: str
    """Why it cannot do the task, if it cannot."""
    no_copy: str
    """Why it has no untrained copy, if it has none."""


@dataclass(frozen=True)
class Member:
    """A network's place in the study."""

    name: str
    family: str
    depth: int
    seed: str
    untrained: bool


@dataclass(frozen=True)
class Planned:
    key: str
    member: Member
    entry: NetworkEntry
    settings: NetworkSettings
    facts: NetworkFacts
    traits: Traits
    copy: bool = False
    """It stands for the same architecture with fresh weights."""

    @property
    def reduces(self) -> bool:
        return self.traits.widest is None or self.traits.widest > (self.settings.components or 0)

    def untrained_copy(self) -> "Planned":
        member = replace(self.member, name=f"untrained {self.member.name}", untrained=True)
        return replace(self, member=member, copy=True)

    def described(self) -> dict[str, Any]:
        """Its row in the table of networks."""
        member = asdict(self.member)
        fitted_on = "separate reference images" if self.settings.reference else "the stimuli"
        return {"network": member.pop("name"), **member} | {
            "layers": len(self.traits.layers),
            "components": self.settings.components,
            "fitted_on": fitted_on if self.reduces else "",
            "images": self.facts.preprocessing,
        }

    def scores(self, study: "Settings", images: list[str]) -> Step:
        fresh = f"{study.seed} {self.facts.weights_sha256}" if self.copy else None
        return self._step(f"Layers of {self.member.name}", "scores", study.images, images, fresh)

    def answers(self, study: "Settings", categories: Mapping[str, str]) -> Step:
        title = f"Answers of {self.member.name}"
        return self._step(title, "answers", study.images, categories, _classes(self.entry))

    def _step(self, title: str, function: str, *rest: Any) -> Step:
        return network_step(title, f"{_STEPS}:{function}", self.settings, self.facts, *rest)


def plan_networks(study: "Settings", categories: Mapping[str, str], engine: Engine) -> list[Planned]:
    """Those that pass their checks, shallowest first. `categories` gives each image's."""
    named = [
        (f"networks[{number}]" + (f" ({one.name})" if entry.checkpoints else ""), entry, one)
        for number, entry in enumerate(study.networks, 1)
        for one in entry.each(study.folder, study.components, study.reference)
    ]
    inspected = inspect_networks(engine, [one for *_, one in named], study.folder, [key for key, *_ in named])
    found = []
    for (key, entry, settings), facts in zip(named, inspected, strict=True):
        if facts:
            arguments = settings, facts, study.images, categories, _classes(entry)
            traits = engine.check(Step(key, f"{_STEPS}:traits", *arguments, reads=settings.side_files()))
            if traits and (member := _member(key, entry, facts, traits, engine.problems)):
                found.append(Planned(key, member, entry, settings, facts, traits))
    families: dict[tuple[str, bool], list[Planned]] = defaultdict(list)
    for one in sorted(found, key=lambda one: one.member.depth):
        families[one.member.family, one.member.untrained].append(one)
    return [one for family in families.values() for one in _checked_family(family, engine.problems)]


def _classes(entry: NetworkEntry) -> dict[str, Any]:
    return {"categories": entry.categories, "classes": entry.classes}


def _member(
    key: str, entry: NetworkEntry, facts: NetworkFacts, traits: Traits, problems: list[str]
) -> Member | None:
    depth = entry.depth or traits.depth
    if depth is None:
        problems.append(f"{key}: {facts.name} is no ResNet, so its depth must be stated: depth = N.")
        return None
    if entry.given("categories", "classes") and traits.no_answers:
        problems.append(f"{key}: {traits.no_answers}.")
    # A fine-tuned network's name holds the seed of its first training first.
    in_name = re.search(r"seed[-_]?(\d+)", facts.name, re.IGNORECASE)
    seed = (
        entry.seed or (in_name and str(int(in_name[1]))) or ("" if traits.seed is None else str(traits.seed))
    )
    return Member(facts.name, entry.family or traits.family or facts.name, depth, seed, entry.untrained)


def _build(one: Planned) -> dict[str, Any]:
    return {
        "depth": one.member.depth,
        "layers": one.traits.layers,
        "number of parameters": one.traits.parameters,
        "preprocessing": one.facts.preprocessing,
        "components": (one.settings.components, one.settings.reference),
    }


def _checked_family(family: Sequence[Planned], problems: list[str]) -> Sequence[Planned]:
    """Its networks must be alike in all but their weights. Seeds that tell nothing are numbered."""
    first, name = family[0], family[0].member.family
    by_weights: dict[str, Planned] = {}
    for one in family:
        twin = by_weights.setdefault(one.facts.weights_sha256, one)
        if unlike := [what for what, value in _build(one).items() if value != _build(first)[what]]:
            problems.append(
                f"{one.key}: differs in its {unlike[0]} from {first.member.name}, the first of the family "
                f"{name!r}; give it its own family."
            )
        elif twin is not one:
            problems.append(f"{one.key}: has the same weights as {twin.member.name}, so it is no other seed.")
    seeds = [one.member.seed for one in family]
    if all(seeds) and len(set(seeds)) == len(seeds):
        return family
    if stated := [one.member.name for one in family if one.entry.seed]:
        problems.append(
            f"networks: each network of {name!r} needs a seed of its own, since {listing(stated)} states one."
        )
    return [replace(one, member=replace(one.member, seed=f"#{n}")) for n, one in enumerate(family, 1)]
