"""What a study must know of its networks before long work: that they load, and what they are."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .engine.engine import Engine
from .engine.steps import Step
from .network_settings import NetworkSettings

STEPS = "brainlike.studies.network_steps"


@dataclass(frozen=True)
class NetworkFacts:
    """Passed to the steps that run a network, so that they are cached by all of this."""

    name: str
    layers: list[str]
    preprocessing: str
    """Completes "Images were ..."; empty for ready features."""
    weights_sha256: str
    code_folder: str = ""
    """Where the user's own modules are looked for."""
    code_sha256: str = ""
    """Of their source, and of what they make of a probe image."""
    repository: str = ""
    file_sha256: str = ""
    """timm's weights: where they come from, and the digest of the downloaded file."""
    notes: list[str] = field(default_factory=list)
    unnamed_rows: bool = False
    """Whether these are ready features with nothing to say which row is which image."""


def hub_file(repository: str) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    found = try_to_load_from_cache(repository, "model.safetensors") if repository else None
    return Path(found) if isinstance(found, str) else None


def inspect_networks(
    engine: Engine, networks: Sequence[NetworkSettings], folder: Path, keys: Sequence[str] = ()
) -> list[NetworkFacts | None]:
    """None for each that fails its checks. Its problem goes to the engine, under its entry of `keys`."""
    found: list[NetworkFacts | None] = []
    for number, network in enumerate(networks, 1):
        place = str(folder) if network.runs_own_code else ""
        key = keys[number - 1] if keys else f"networks[{number}]"
        step = Step(key, f"{STEPS}:inspect", network, place, reads=network.side_files())
        # Nothing short of running the user's code shows what else it reads.
        facts = engine.check(step, again=network.runs_own_code)
        if facts and network.is_timm and step.title not in engine.computed:
            file = hub_file(facts.repository)
            if not file or engine.digests.of(file)[0] != facts.file_sha256:
                facts = engine.check(step, again=True)
        if facts and facts.name in (one.name for one in found if one):
            engine.problems.append(f"{key}: the network {facts.name!r} is given twice; give each a name.")
            facts = None
        found.append(facts)
    return found


def network_step(title: str, function: str, settings: NetworkSettings, *rest: Any, **named: Any) -> Step:
    """A step that runs a network on all cores, or reads its ready features."""
    return Step(title, function, settings, *rest, threaded=True, reads=settings.side_files(), **named)


def fitted_images(
    reference: Path | None, folder: Path, shown: list[str], components: int, engine: Engine
) -> int | None:
    """How many images the components are fitted on; None, and a problem, if they cannot give so many."""
    count, kind = len(shown), "stimuli, with no reference images,"
    if reference:
        step = Step("reference", "brainlike.studies.stimulus_steps:reference_size", reference, folder, shown)
        count, kind = engine.check(step), "reference images"
    if count and components >= count:
        engine.problems.append(f"components: {count} {kind} give at most {count - 1}; got {components}.")
        return None
    return count


def ambiguous_rows(key: str, settings: NetworkSettings) -> str:
    return (
        f"{key}: {settings.features} does not name its rows, which could follow the image names or the "
        "stimulus table; list their images in a file, and give it as names."
    )
