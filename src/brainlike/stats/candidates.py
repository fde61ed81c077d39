"""The models that `evaluate` is given, lined up with the brain's axes."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..core.errors import InputError, listing
from ..core.labels import as_labels, check_unique
from ..fit.problem import predictor_axis
from ..rdm.comparison import LEAST_CELLS, remarks, split_axes, too_few_cells
from ..rdm.rdms import RDMs, check_rdms
from .choice import chosen_on_others
from .reweighted import Reweighted

Models = RDMs | Reweighted | Mapping[str, RDMs | Reweighted]


@dataclass(frozen=True)
class Candidate:
    """One entry: a single RDM, or several along axes of its own, such as a network's layers."""

    name: str
    rdms: RDMs
    coords: dict[str, np.ndarray]  # its own axes
    fit: Reweighted | None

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


@dataclass(frozen=True)
class LineUp:
    """All candidates. Their RDMs are rows of scores: the fixed ones first, then one for each fitted model."""

    candidates: list[Candidate]
    named: bool

    @classmethod
    def of(cls, models: Models, brain: RDMs) -> "LineUp":
        if isinstance(models, Reweighted):
            models = {"reweighted": models}
        if not isinstance(models, Mapping):
            return cls([_candidate("model", "the models", models, brain)], named=False)
        if not models:
            raise InputError("models is empty; give at least one.")
        if "model" in brain.dims:
            raise InputError("The brain RDMs have an axis 'model', which the result needs; rename it.")
        names = as_labels(models, "models")
        check_unique(names, "Model names")
        candidates = [
            _candidate(name, f"model {name!r}", one, brain)
            for name, one in zip(names, models.values(), strict=True)
        ]
        for candidate in candidates:
            if len(candidate.coords) > 1 or {"seed", "subject"} & set(candidate.coords):
                raise InputError(
                    f"Model {candidate.name!r} has the axes {listing(candidate.coords)}. A named model "
                    "may have one axis of its own, such as 'layer'; select or average the others."
                )
        return cls(candidates, named=True)

    @cached_property
    def rows(self) -> list[slice]:
        """Each candidate's rows."""
        rows, start = {}, 0
        for entry in sorted(self.candidates, key=lambda entry: entry.fit is not None):
            rows[entry.name] = slice(start, start := start + (1 if entry.fit else entry.size))
        return [rows[entry.name] for entry in self.candidates]

    @cached_property
    def choices(self) -> dict[int, slice]:
        """For each named model with several rows: its column in `with_choices`, and those rows."""
        first = max(rows.stop for rows in self.rows)
        return {
            i: rows for i, rows in enumerate(self.rows, first) if self.named and rows.stop - rows.start > 1
        }

    def with_choices(self, scores: np.ndarray) -> np.ndarray:
        """Scores (..., row, subject), followed by each candidate's in its row that is best for the others."""
        return np.concatenate(
            [scores, *(chosen_on_others(scores[..., rows, :])[..., None, :] for rows in self.rows)], -2
        )

    def fixed_at(self, place: Mapping[str, int]) -> np.ndarray:
        """(1 or subject, row, pair)"""
        blocks = [entry.values_at(place) for entry in self.candidates if not entry.fit]
        blocks.append(np.empty((1, 0, self.candidates[0].rdms.values.shape[-1])))
        n_groups = max(map(len, blocks))
        return np.concatenate([np.broadcast_to(block, (n_groups, *block.shape[1:])) for block in blocks], 1)

    def fitted_at(self, place: Mapping[str, int]) -> list[tuple[Reweighted, np.ndarray]]:
        """Each fitted model with its predictors (predictor, pair)."""
        return [(entry.fit, entry.values_at(place)[0]) for entry in self.candidates if entry.fit]


def _candidate(name: str, owner: str, model: RDMs | Reweighted, brain: RDMs) -> Candidate:
    rdms, fit = (model.rdms, model) if isinstance(model, Reweighted) else (model, None)
    check_rdms(owner, rdms)
    rdms = rdms.aligned_to(brain, (owner, "the brain RDMs"))
    _, own, _ = split_axes(rdms, brain)
    if fit and (own != predictor_axis(rdms, brain, fit.over) or "subject" in rdms.dims):
        raise InputError(
            f"Reweighted {owner} has the axes {listing(rdms.dims)}. It may have its predictors' axis, and "
            "those of the brain other than 'subject'; select from the others."
        )
    return Candidate(name, rdms, {dim: rdms.coords[dim] for dim in own}, fit)


def check_cells(models: Iterable[np.ndarray], values: np.ndarray, brain: RDMs) -> None:
    """That each participant (subject, pair) has enough in common with models (1 or subject, row, pair)."""
    for block in models:
        sparse = too_few_cells(block, values.reshape(len(block), -1, values.shape[-1])).any(1).ravel()
        if sparse.any():
            who = brain.coords["subject"][sparse.argmax()] if "subject" in brain.dims else 1
            raise InputError(
                f"Participant {who} shares fewer than {LEAST_CELLS} cells with a model; the rest are missing."
            )


def places(brain: RDMs) -> list[tuple[dict[str, int], np.ndarray]]:
    """Each position along the brain's axes other than `subject`, with its RDMs (subject, pair)."""
    dims = [dim for dim in brain.dims if dim != "subject"]
    values = brain.grouped(dims, [dim for dim in brain.dims if dim == "subject"])
    indices = np.ndindex(*(brain.sizes[dim] for dim in dims))
    return [(dict(zip(dims, index, strict=True)), rdms) for index, rdms in zip(indices, values, strict=True)]
