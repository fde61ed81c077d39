"""Which models account for the brain, and which differences hold."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import xarray as xr

from ..core.errors import InputError, check_choice, check_count
from ..core.progress import progress
from ..core.threads import spread
from ..rdm.comparison import LEAST_CELLS, check_comparable, remarks, too_few_cells
from ..rdm.rdms import RDMs, check_rdms
from ..rdm.scoring import METHODS
from .arena import Arena
from .bootstrap import LEAST_CONDITIONS, Population, draw_counts, resampled_covariances
from .candidates import Candidate, line_up
from .choice import chosen_on_halves, chosen_on_others, halves, p_of_all, p_of_best
from .result import Estimates, Evaluation


def evaluate(
    models: RDMs | Mapping[str, RDMs],
    brain: RDMs,
    *,
    method: str = "spearman",
    generalize: str | Sequence[str] = ("subject", "condition"),
    n_boot: int = 1000,
    seed: int = 0,
) -> Evaluation:
    """Score models against the brain, with errors and tests that generalise as `generalize` says.

    Given RDMs, the result runs over their axes: one score per layer. Given a mapping, it runs over
    the names, along `model`: an entry with layers is scored in its best layer, chosen on other
    participants, and `.layers[name]` holds them all. The brain's axes other than `subject` follow.
    """
    check_rdms("brain", brain)
    check_comparable(brain)
    check_choice("method", method, METHODS)
    check_count("n_boot", n_boot, 20)
    check_count("seed", seed, 0)
    population = _population(brain, generalize)
    candidates = line_up(models, brain)
    named = isinstance(models, Mapping)
    plan = _Plan.draw(candidates, named, brain, population, n_boot, seed)

    coords = {dim: labels for dim, labels in brain.coords.items() if dim != "subject"}
    subject = ["subject"] if "subject" in brain.dims else []
    places = list(np.ndindex(*map(len, coords.values())))
    results = []
    with progress("Bootstrap", len(places) * len(plan.counts)) as advance:
        for index, values in zip(places, brain.grouped(list(coords), subject), strict=True):
            stack = plan.models_at(dict(zip(coords, index, strict=True)))
            _check_cells(stack, values, brain)
            results.append(plan.estimate(Arena(stack, values, method), advance))

    notes = [note for candidate in candidates for note in candidate.notes] + remarks(brain, "brain")
    if not METHODS[method].centred:
        notes.append("A cosine is above zero by chance unless the brain's distances are cross-validated.")
    settings: dict[str, Any] = {"method": method, "n_boot": n_boot, "seed": seed, "notes": notes}
    settings |= {"n_subjects": plan.n_subjects, "n_conditions": len(brain.conditions)}

    def gather(which: int, own: dict[str, np.ndarray], labels: list[str]) -> Evaluation:
        estimates = [result[which] for result in results]
        return Evaluation.of(estimates, own, labels, brain.coords, population, settings)

    layers = {entry.name: gather(i, entry.coords, entry.labels) for i, entry in enumerate(candidates)}
    if not named:
        return layers["model"]
    result = gather(-1, {"model": np.array(list(layers))}, list(layers))
    result.layers = {entry.name: layers[entry.name] for entry in candidates if entry.coords}
    if result.layers:
        best = [
            np.array(entry.labels if entry.coords else [""])[
                layers[entry.name].mean.values.reshape(entry.size, -1).argmax(0)
            ]
            for entry in candidates
        ]
        result.data["best"] = xr.Variable(result.mean.dims, np.reshape(best, result.mean.shape))
    return result


def _population(brain: RDMs, generalize: str | Sequence[str]) -> Population:
    factors = [generalize] if isinstance(generalize, str) else list(generalize or [None])  # type: ignore[list-item]
    for factor in factors:
        check_choice("generalize", factor, ("subject", "condition"))
    n_subjects, n_conditions = brain.sizes.get("subject", 1), len(brain.conditions)
    if "subject" in factors and n_subjects < 2:
        raise InputError(
            "Generalising over participants needs a 'subject' axis with at least 2 of them; got 1. "
            "For one participant, use generalize='condition'."
        )
    if "condition" in factors and n_conditions < LEAST_CONDITIONS:
        raise InputError(
            f"Generalising over conditions needs at least {LEAST_CONDITIONS} of them; got {n_conditions}. "
            "For a test about these conditions only, use generalize='subject'."
        )
    return Population(
        n_subjects if "subject" in factors else None, n_conditions if "condition" in factors else None
    )


def _check_cells(models: np.ndarray, values: np.ndarray, brain: RDMs) -> None:
    sparse = too_few_cells(models, values.reshape(len(models), -1, values.shape[-1])).any(1).ravel()
    if sparse.any():
        who = brain.coords["subject"][sparse.argmax()] if "subject" in brain.dims else 1
        raise InputError(
            f"Participant {who} shares fewer than {LEAST_CELLS} cells with a model; the rest are missing (NaN)."
        )


@dataclass(frozen=True)
class _Plan:
    """The draws, which every model, time and region shares."""

    candidates: list[Candidate]
    named: bool
    population: Population
    n_subjects: int
    counts: np.ndarray  # (draw, condition); the first is the data as they are
    halves: np.ndarray

    @classmethod
    def draw(
        cls,
        candidates: list[Candidate],
        named: bool,
        brain: RDMs,
        population: Population,
        n_boot: int,
        seed: int,
    ) -> "_Plan":
        rng = np.random.default_rng(seed)
        n_subjects, n = brain.sizes.get("subject", 1), len(brain.conditions)
        if named and n_subjects == 1 and n < 6 and any(entry.size > 1 for entry in candidates):
            raise InputError(
                f"Choosing a layer needs at least 2 participants or 6 conditions; got 1 and {n}."
            )
        drawn = draw_counts(rng, n_boot if population.n_conditions else 0, n, least_distinct=3)
        # Draws belong to labels, so the order of a file's rows changes nothing.
        by_label = np.argsort(np.argsort(brain.conditions))
        counts = np.concatenate([np.ones((1, n), np.int32), drawn])[:, by_label]
        return cls(candidates, named, population, n_subjects, counts, halves(rng, n)[:, by_label])

    def models_at(self, place: Mapping[str, int]) -> np.ndarray:
        blocks = [entry.values_at(place) for entry in self.candidates]
        n_groups = max(map(len, blocks))
        return np.concatenate([np.broadcast_to(block, (n_groups, *block.shape[1:])) for block in blocks], 1)

    def estimate(self, arena: Arena, advance: Callable[[float], None]) -> list[Estimates]:
        """The estimates of each candidate's own RDMs, then of the candidates if they are named."""
        edges = np.cumsum([0] + [entry.size for entry in self.candidates]).tolist()
        groups = [slice(start, stop) for start, stop in pairwise(edges)]
        n_rows = edges[-1]
        wholes = slice(n_rows, n_rows + len(groups))
        # Columns: every RDM, each candidate's choice among its RDMs, then the lower ceiling.
        scores = np.zeros((len(self.counts), wholes.stop + 1, self.n_subjects))

        def work(draws: slice) -> None:
            scores[draws, :n_rows] = arena.scores(self.counts[draws])
            if self.n_subjects > 1:
                scores[draws, -1] = arena.ceiling_shares(self.counts[draws])
            advance(draws.stop - draws.start)

        spread(work, len(self.counts), arena.draw_bytes, least=8)
        for column, group in enumerate(groups, n_rows):
            scores[:, column] = chosen_on_others(scores[:, group])
        covariances = resampled_covariances(scores)
        observed = scores[0]
        if self.named and self.n_subjects == 1 and n_rows > len(groups):
            in_halves = arena.scores(self.halves)[..., 0]
            for column, group in enumerate(groups, n_rows):
                if group.stop - group.start > 1:
                    observed[column] = chosen_on_halves(in_halves[:, group])

        ceiling = arena.ceiling() if self.n_subjects > 1 else np.full(2, np.nan)
        means = np.append(observed[:-1].mean(1), ceiling[0])
        sem = self.population.sem(np.diagonal(covariances, axis1=1, axis2=2))
        gap_sem = self.population.sem_of_differences(covariances)
        p = self.population.p_above_zero(means, sem)
        p_above = self.population.p_above_zero(means[:, None] - means, gap_sem)

        def estimates(rows: slice, p: np.ndarray, p_above: np.ndarray, p_ceiling: np.ndarray) -> Estimates:
            parts = observed[rows], sem[rows], p, gap_sem[rows, rows], p_above, p_ceiling, ceiling, sem[-1]
            return Estimates(*map(np.array, parts))  # Copies, or every draw would stay in memory.

        each = [estimates(group, p[group], p_above[group, group], p_above[-1, group]) for group in groups]
        beats = p_of_best(p_of_all(p_above, groups), groups)
        return [*each, estimates(wholes, p_of_best(p, groups), beats, p_of_all(p_above[-1], groups))]
