"""All that a run needs to go on exactly where it stopped, in one checkpoint."""

from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import torch

from ..checkpoints import read_checkpoint
from ..weights import Weights
from .jobs import Job


@dataclass
class Position:
    """How far a run has come. No random state is kept: every draw is seeded by the epoch and the step."""

    epoch: int = 0
    step: int = 0
    sums: list[float] = field(default_factory=list)
    """The training scores of the epoch so far, summed over its steps."""
    curves: list[dict[str, float]] = field(default_factory=list)
    """One row of scores for each finished epoch."""
    unreadable: dict[str, str] = field(default_factory=dict)


def save_state(path: Path, job: Job, settings: dict[str, Any], position: Position, best: Weights) -> None:
    parts = {name: module.state_dict() for name, module in job.modules.items() if name != "network"}
    parts["best"] = best
    for name, optimiser in job.optimisers.items():
        for key, parameter in job.modules[name].named_parameters():
            parts[f"optimiser/{name}/{key}"] = optimiser.state.get(parameter, {})
    state = {f"{part}/{key}": value for part, values in parts.items() for key, value in values.items()}
    record = {"settings": settings, "position": asdict(position), "scaler": job.scaler.state_dict()}
    replace(job.network, record=record, state=state).save(path)


def restore_state(path: Path, job: Job) -> tuple[Position, Weights]:
    """Load the networks and optimisers. Returns the position and the best weights so far."""
    stored = read_checkpoint(path)
    parts: dict[str, Weights] = {"network": stored.module.state_dict()}
    for name, value in stored.state.items():
        part, _, key = name.rpartition("/")
        parts.setdefault(part, {})[key] = value
    for name, module in job.modules.items():
        module.load_state_dict(parts[name])
        for key, parameter in module.named_parameters():
            # Fused optimisers walk memory in order, so each moment needs its parameter's layout.
            job.optimisers[name].state[parameter] = {
                kind: torch.empty_like(parameter).copy_(value)
                if value.ndim
                else value.to(parameter, copy=True)
                for kind, value in parts.get(f"optimiser/{name}/{key}", {}).items()
            }
    if stored.record["scaler"]:
        job.scaler.load_state_dict(stored.record["scaler"])
    best = {key: value.clone() for key, value in parts.get("best", {}).items()}
    return Position(**stored.record["position"]), best
