"""What a study must know of its networks before long work: that they load, and what they are."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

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
) -> list[tuple[NetworkSettings, NetworkFacts]]:
    """Those that pass their checks; the others' problems go to the engine, under their `keys`."""
    found: dict[str, tuple[NetworkSettings, NetworkFacts]] = {}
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
        if facts and facts.name in found:
            engine.problems.append(
                f"{step.title}: the network {facts.name!r} is given twice; give each a name."
            )
        elif facts:
            found[facts.name] = network, facts
    return list(found.values())
