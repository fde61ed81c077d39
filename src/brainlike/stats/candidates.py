"""The models that `evaluate` is given, lined up with the brain's axes."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ..core.errors import InputError, listing
from ..core.labels import as_labels, check_unique
from ..rdm.comparison import remarks, split_axes
from ..rdm.rdms import RDMs, check_rdms


@dataclass(frozen=True)
class Candidate:
    """One entry: a single RDM, or several along axes of its own, such as a network's layers."""

    name: str
    rdms: RDMs
    coords: dict[str, np.ndarray]  # its own axes

    @property
    def size(self) -> int:
        return int(np.prod([len(labels) for labels in self.coords.values()]))

    @property
    def labels(self) -> list[str]:
        axes = self.coords.values()
        return [
            ", ".join(str(axis[i]) for axis, i in zip(axes, index, strict=True)) or self.name
            for index in np.ndindex(*map(len, axes))
        ]

    @property
    def notes(self) -> list[str]:
        return remarks(self.rdms, self.name)

    def values_at(self, place: Mapping[str, int]) -> np.ndarray:
        """(1 or subject, own RDM, pair) at one position along the brain's axes other than `subject`."""
        fixed = [dim for dim in self.rdms.dims if dim in place]
        subject = ["subject"] if "subject" in self.rdms.dims and "subject" not in self.coords else []
        order = [self.rdms.axis(dim) for dim in (*fixed, *subject, *self.coords)]
        values = self.rdms.values.transpose(*order, -1)[tuple(place[dim] for dim in fixed)]
        return values.reshape(-1, self.size, values.shape[-1])


def line_up(models: RDMs | Mapping[str, RDMs], brain: RDMs) -> list[Candidate]:
    if not isinstance(models, Mapping):
        return [_candidate("model", models, brain)]
    if not models:
        raise InputError("models is empty; give at least one.")
    if "model" in brain.dims:
        raise InputError(
            "The brain RDMs have an axis called 'model', which the result needs for the models' names."
        )
    names = as_labels(models, "models")
    check_unique(names, "Model names")
    candidates = [_candidate(name, rdms, brain) for name, rdms in zip(names, models.values(), strict=True)]
    for candidate in candidates:
        if len(candidate.coords) > 1 or {"seed", "subject"} & set(candidate.coords):
            raise InputError(
                f"Model {candidate.name!r} has the axes {listing(candidate.coords)}. A named model may have one "
                "axis to choose along, such as 'layer'; select from or average over the others."
            )
    return candidates


def _candidate(name: str, rdms: RDMs, brain: RDMs) -> Candidate:
    owner = "the models" if name == "model" else f"model {name!r}"
    check_rdms(owner, rdms)
    rdms = rdms.aligned_to(brain, (owner, "the brain RDMs"))
    _, own, _ = split_axes(rdms, brain)
    return Candidate(name, rdms, {dim: rdms.coords[dim] for dim in own})
