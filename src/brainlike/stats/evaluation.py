"""Which models account for the brain, and which differences hold."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr

from ..core.errors import InputError, listing
from ..core.labels import as_labels
from ..core.progress import progress
from ..rdm.comparison import check_comparable, remarks
from ..rdm.rdms import RDMs, check_rdms
from ..rdm.scoring import METHODS
from .arena import Arena, Resampled
from .bootstrap import Population, draw_counts
from .bootstrap_options import check_bootstrap, population_of
from .candidates import LineUp, Models, check_cells, places
from .choice import LEAST_FOR_HALVES, chosen_on_halves, halves, p_of_all, p_of_best, variance_of_choosing
from .folds import LEAST_REFITS, FoldDraws, Inputs
from .refitting import FoldArena
from .result import Estimates, Evaluation


def evaluate(
    models: Models,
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

    A `Reweighted` entry is refitted and cross-validated inside every draw. All models and the
    ceiling are then scored on the same held-out folds, so that they can be compared.
    """
    check_rdms("brain", brain)
    check_comparable(brain)
    check_bootstrap(method, n_boot, seed)
    population = population_of(brain, generalize)
    line_up = LineUp.of(models, brain)
    n_subjects, n = brain.sizes.get("subject", 1), len(brain.conditions)
    fits = [entry.fit for entry in line_up.candidates if entry.fit]
    if fits:
        n_boot = max(n_boot, LEAST_REFITS)
    lone_choice = bool(line_up.choices) and n_subjects == 1
    if lone_choice and n < LEAST_FOR_HALVES:
        raise InputError(
            f"Choosing a layer needs at least 2 participants or {LEAST_FOR_HALVES} conditions; got 1 and {n}."
        )

    # Every model, time and region shares the draws. They belong to labels, so row order changes nothing.
    rng, by_label = np.random.default_rng(seed), np.argsort(np.argsort(brain.conditions))
    counts = population.condition_counts(rng, brain.conditions, n_boot)
    deals = np.random.default_rng([seed, 1])  # Its own stream, so that no score depends on n_boot.
    in_halves = halves(deals, n)[:, by_label]
    subjects = np.ones((n_boot, n_subjects))
    if population.n_subjects:
        subject_order = np.argsort(np.argsort(as_labels(brain.coords["subject"], "subject")))
        subjects = draw_counts(rng, n_boot, n_subjects, least_distinct=2)[:, subject_order]
    folds = FoldDraws.draw(deals, brain.conditions, subjects, population, fits) if fits else None

    results = []
    todo = places(brain)
    with progress("Bootstrap", len(todo)) as advance:
        for place, values in todo:
            fixed, fitted = line_up.fixed_at(place), line_up.fitted_at(place)
            check_cells([fixed, *(predictors.sum(0)[None, None] for _, predictors in fitted)], values, brain)
            if folds:
                resampled = FoldArena(
                    Inputs(fixed, fitted, values, method), folds, line_up.with_choices
                ).resample(advance)
            else:
                resampled = Arena(fixed, values, method).resample(counts, line_up.with_choices, advance)
            if lone_choice:
                scores = Arena(fixed, values, method).scores(in_halves)[..., 0]
                for column, rows in line_up.choices.items():
                    resampled.scores[column] = chosen_on_halves(scores[:, rows])
            elif population.n_subjects:
                for column, rows in line_up.choices.items():
                    resampled.covariances[[0, 2], column, column] += variance_of_choosing(
                        resampled.scores[rows], subjects
                    )
            results.append(_estimates(resampled, line_up.rows, population))

    notes = [note for entry in line_up.candidates for note in entry.notes] + remarks(brain, "brain")
    if folds and (flat := [entry.name for entry in line_up.candidates if folds.flattens(entry.rdms.values)]):
        notes.append(
            f"Some RDMs of {listing(flat)} are constant within some held-out folds, and score 0 in those."
        )
    if not METHODS[method].centred:
        notes.append("A cosine is above zero by chance unless the brain's distances are cross-validated.")
    settings: dict[str, Any] = {"method": method, "n_boot": n_boot, "seed": seed, "notes": notes}
    settings |= {"n_subjects": n_subjects, "n_conditions": n} | ({"n_folds": folds.n_folds} if folds else {})
    return _gather(results, line_up, brain, population, settings)


def _estimates(resampled: Resampled, groups: list[slice], population: Population) -> list[Estimates]:
    """Those of each candidate's own rows, then those of the candidates."""
    observed, covariances, ceiling = resampled
    means = np.append(observed[:-1].mean(1), ceiling[0])
    sem = population.sem(covariances)
    gap_sem = population.sem_of_differences(covariances)
    p = population.p_above_zero(means, sem)
    p_above = population.p_above_zero(means[:, None] - means, gap_sem)

    def estimates(rows: slice, p: np.ndarray, p_above: np.ndarray, p_ceiling: np.ndarray) -> Estimates:
        parts = observed[rows], sem[rows], p, gap_sem[rows, rows], p_above, p_ceiling, ceiling, sem[-1]
        return Estimates(*map(np.array, parts))  # Copies, or every draw would stay in memory.

    each = [estimates(group, p[group], p_above[group, group], p_above[-1, group]) for group in groups]
    beats = p_of_best(p_of_all(p_above, groups), groups)
    return [
        *each,
        estimates(slice(-len(groups) - 1, -1), p_of_best(p, groups), beats, p_of_all(p_above[-1], groups)),
    ]


def _gather(
    results: list[list[Estimates]],
    line_up: LineUp,
    brain: RDMs,
    population: Population,
    settings: dict[str, Any],
) -> Evaluation:
    def evaluation(which: int, own: dict[str, np.ndarray], labels: list[str]) -> Evaluation:
        return Evaluation.of(
            [result[which] for result in results], own, labels, brain.coords, population, settings
        )

    candidates = line_up.candidates
    if not line_up.named:
        return evaluation(0, candidates[0].coords, candidates[0].labels)
    names = [entry.name for entry in candidates]
    result = evaluation(-1, {"model": np.array(names)}, names)
    best = np.full((len(names), len(results)), "", object)
    for index, entry in enumerate(candidates):
        if entry.coords and not entry.fit:
            layers = result.layers[entry.name] = evaluation(index, entry.coords, entry.labels)
            best[index] = np.take(entry.labels, layers.mean.values.reshape(entry.size, -1).argmax(0))
    if result.layers:
        result.data["best"] = xr.Variable(result.mean.dims, best.astype(str).reshape(result.mean.shape))
    shared = line_up.choices or any(entry.fit and not entry.fit.own_weights for entry in candidates)
    result.scores.attrs["shared_weights"] = int(bool(shared))
    return result
