"""Scores of fitted models on held-out participants, conditions, runs or stimuli."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import xarray as xr

from ..core.errors import InputError, check_choice, check_count, warn
from ..core.labelled import coordinates
from ..core.labels import as_labels, check_unique, positions
from ..core.limits import MOST_REPEATS
from ..core.progress import progress
from ..rdm.ceiling import ceiling_scores
from ..rdm.comparison import LEAST_CELLS
from ..rdm.rdms import RDMs, mean_of_present
from .held_out import SCORES, pooled_bounds, score, score_fits, split_half_bounds
from .problem import Problem
from .solve import Ridge
from .sources import REPEATS, Source, Trials
from .splits import HoldOut, Selection, Split, make_splits
from .weights import fit_problem

HoldOuts = str | HoldOut | Sequence[str | HoldOut]


def cross_validate(
    models: RDMs | Trials,
    brain: RDMs | Trials,
    *,
    hold_out: HoldOuts | None = None,
    method: str = "spearman",
    over: str | None = None,
    intercept: bool = True,
    cumulative: bool = False,
    ridge: Ridge | None = None,
    repeats: int = 10,
    ceiling: bool = True,
    seed: int = 0,
) -> xr.Dataset:
    """Fit weights as `fit_weights` does on each training set, and score them on its test set.

    `hold_out` names the factors, or gives a `HoldOut` for each. By default they are the conditions,
    and the participants if there are several. Where participants are held out, weights are fitted
    to the others' mean RDM; otherwise each participant has their own. Runs and sessions are
    averaged on each side. `method` is any comparator, or `r2`.

    The result holds `score`, its parts `by_subject` and `by_split`, with `cumulative` the
    `increment` of each added predictor, the ceiling (`lower`, `upper`) on the same splits, each
    split's `weights` (of all the predictors), and which labels it tested (`test_subject`, ...).
    """
    check_choice("method", method, SCORES)
    check_count("repeats", repeats, 1, MOST_REPEATS)
    check_count("seed", seed, 0)
    measured = Source(brain, "brain")
    sources = Source(models, "models", [factor for factor in REPEATS if measured.levels(factor)]), measured
    rules, levels = _rules(hold_out, *sources)
    job = _Job(*sources, method, over, intercept, cumulative, ridge, seed)
    splits = make_splits(rules, levels, repeats, seed)
    outcomes, bounds = [], []
    with progress("Cross-validation", len(splits)) as advance:
        # Splits that differ in participants alone follow each other, and reuse each other's RDMs.
        splits.sort(key=lambda split: list(_everyone(split.test).values()))
        for split in splits:
            outcomes.append(job.run(split))
            if ceiling:
                bounds.append(job.ceiling(split))
            advance(1)
    tested = {
        factor: [_among(labels, split.test[factor]) for split in splits] for factor, labels in levels.items()
    }
    result = _summarise(outcomes, [bound for bound in bounds if bound is not None], job, levels, tested)
    result.attrs = {"method": method, "hold_out": " ".join(levels), "repeats": repeats, "seed": seed}
    result["by_subject"].attrs["shared_weights"] = int("subject" in levels)
    return result


def _rules(
    hold_out: HoldOuts | None, models: Source, brain: Source
) -> tuple[list[HoldOut], dict[str, tuple[str, ...]]]:
    if hold_out is None:
        hold_out = ["subject", "condition"] if len(brain.levels("subject") or ()) > 1 else "condition"
    given = [hold_out] if isinstance(hold_out, str | HoldOut) else hold_out
    rules = [rule if isinstance(rule, HoldOut) else HoldOut(rule) for rule in given]
    if not rules:
        raise InputError("hold_out is empty; a fitted model is scored only on data that it has not seen.")
    check_unique([rule.factor for rule in rules], "The factors in hold_out")
    levels = {}
    for factor in dict.fromkeys([*(rule.factor for rule in rules), "condition"]):
        own, theirs = brain.levels(factor), models.levels(factor)
        if own is None:
            raise InputError(f"Cannot hold out {factor!r}: the brain data have no such axis or column.")
        if theirs is not None:
            positions(theirs, own, f"labels of {factor!r}", ("the models", "the brain data"))
        levels[factor] = own
    return rules, {rule.factor: levels[rule.factor] for rule in rules}


def _everyone(selection: Selection) -> Selection:
    return {factor: labels for factor, labels in selection.items() if factor != "subject"}


def _among(labels: Sequence[str], chosen: Sequence[str]) -> np.ndarray:
    wanted = set(chosen)
    return np.array([label in wanted for label in labels])


def _with_subjects(rdms: RDMs) -> RDMs:
    """With a first axis `subject`, labelled by text."""
    others = [dim for dim in rdms.dims if dim != "subject"]
    labels = np.array(as_labels(rdms.coords.get("subject", [0]), "subject"))
    values = (
        rdms.values[None] if "subject" not in rdms.coords else np.rollaxis(rdms.values, rdms.axis("subject"))
    )
    coords = {"subject": labels, **{dim: rdms.coords[dim] for dim in others}}
    return RDMs.trusted(values, rdms.conditions, coords, rdms.metric)


def _by_subject(rdms: RDMs) -> np.ndarray:
    """(the other axes as one, subject, pair)."""
    return rdms.grouped(rdms.dims[1:], ["subject"])


@dataclass(frozen=True)
class _Outcome:
    scores: np.ndarray  # along `coords`, then subject; NaN for those not tested
    weights: np.ndarray
    coords: dict[str, np.ndarray]
    weight_coords: dict[str, np.ndarray]


@dataclass(frozen=True)
class _Job:
    models: Source
    brain: Source
    method: str
    over: str | None
    intercept: bool
    cumulative: bool
    ridge: Ridge | None
    seed: int

    def _measured(self, side: Selection) -> RDMs:
        return _with_subjects(self.brain.rdms(side))

    def _models(self, side: Selection) -> RDMs:
        rdms = self.models.rdms(side)
        if "subject" not in rdms.dims:
            return rdms
        if "subject" in side:
            raise InputError(
                "Each participant's own models need their own weights: do not hold out 'subject'."
            )
        return RDMs.trusted(
            rdms.values,
            rdms.conditions,
            {**rdms.coords, "subject": np.array(as_labels(rdms.coords["subject"], "subject"))},
        )

    def run(self, split: Split) -> _Outcome:
        shared = "subject" in split.train
        train, test = self._measured(split.train), self._measured(_everyone(split.test))
        subjects = test.coords["subject"].tolist()
        tested = _among(subjects, split.test.get("subject", subjects))
        models = self._models(split.train)
        if shared:
            train = train.mean("subject")
        problem = Problem.of(models, train, self.over)
        fits = fit_problem(problem, self.intercept, self.cumulative, self.ridge, self.seed)

        first = RDMs.trusted(test.values[0], test.conditions, dict([*test.coords.items()][1:]))
        held = Problem.of(self._models(split.test), first if shared else test, self.over)
        # (paired, target, participants who share that target's weights, pair)
        targets = test.grouped(held.paired, held.other, ["subject"] if shared else [])
        targets = targets[:, :, tested] if shared else targets
        blocks = []
        for index, (fit, (predictors, _)) in enumerate(zip(fits, held, strict=True)):
            own = targets[index // held.predictors.shape[1]]
            blocks.append(score_fits(fit.weights[0], fit.intercepts[0], predictors, own, self.method))

        coords = problem.coords
        found = held.arrange(blocks)  # (*coords, step, participant)
        if shared:
            scores = np.full((*found.shape[:-1], len(tested)), np.nan)
            scores[..., tested] = found
        else:
            scores = np.moveaxis(found[..., 0], list(coords).index("subject"), -1)
        score_coords = {dim: labels for dim, labels in coords.items() if dim != "subject"}
        if self.cumulative:
            score_coords["n_predictors"] = np.arange(1, scores.shape[-2] + 1)
        score_coords["subject"] = test.coords["subject"]
        weight_coords = coords | {dim: models.coords[dim] for dim in problem.over}
        weights = problem.arrange([fit.weights[0, :, -1] for fit in fits])
        return _Outcome(
            _fitted(scores, score_coords), _fitted(weights, weight_coords), score_coords, weight_coords
        )

    def ceiling(self, split: Split) -> np.ndarray | None:
        """(bound, the brain's other axes as one, subject), or None for one participant without repeats."""

        def values(selection: Selection) -> np.ndarray:
            return _by_subject(self._measured(selection))

        side = _everyone(split.test)
        measured = self._measured(side)
        test = _by_subject(measured)
        if test.shape[1] > 1:
            if "subject" in split.test:
                tested = _among(measured.coords["subject"].tolist(), split.test["subject"])
                return pooled_bounds(test, tested[None], self.method)
            if self.method == "r2":
                return pooled_bounds(test, np.eye(test.shape[1], dtype=bool), self.method)
            return ceiling_scores(test, self.method)
        for factor in REPEATS:
            if factor in split.test:
                # What the training runs themselves make of the test runs, and what all runs do.
                sides = (split.train[factor], self.brain.levels(factor) or ())
                return np.stack(
                    [score(values(side | {factor: runs}), test, self.method)[:, 0] for runs in sides]
                )
            if len(runs := self.brain.levels(factor) or ()) > 1:
                halves = (values(side | {factor: runs[start::2]}) for start in (0, 1))
                return split_half_bounds(next(halves), next(halves), self.method)[..., None]
        return None


def _fitted(values: np.ndarray, coords: dict[str, np.ndarray]) -> np.ndarray:
    return values.reshape([len(labels) for labels in coords.values()])


def _summarise(
    outcomes: list[_Outcome],
    bounds: list[np.ndarray],
    job: _Job,
    levels: dict[str, tuple[str, ...]],
    tested: dict[str, list[np.ndarray]],
) -> xr.Dataset:
    first, whole = outcomes[0], job.brain.rdms({})
    scores = np.stack([outcome.scores for outcome in outcomes])
    by_subject = mean_of_present(scores, 0)
    dims, coords = list(first.coords), first.weight_coords | first.coords
    score = mean_of_present(by_subject, -1)
    variables = {
        "score": (dims[:-1], score),
        "by_subject": (dims, by_subject),
        "by_split": (["split", *dims[:-1]], mean_of_present(scores, -1)),
        "weights": (["split", *first.weight_coords], np.stack([outcome.weights for outcome in outcomes])),
    }
    if untested := int(np.isnan(by_subject).reshape(-1, by_subject.shape[-1]).any(0).sum()):
        warn(
            f"{untested} of {by_subject.shape[-1]} participants have no score: no split tested them on "
            f"{LEAST_CELLS} or more cells. More repeats may reach them."
        )
    if job.cumulative:
        variables["increment"] = dims[:-1], np.diff(score, axis=dims.index("n_predictors"), prepend=0)
    if bounds:
        other = [dim for dim in dims if dim in whole.dims and dim != "subject"]
        for name, bound in zip(
            ("lower", "upper"), mean_of_present(mean_of_present(np.stack(bounds), 0), -1), strict=True
        ):
            variables[name] = other, bound.reshape([len(coords[dim]) for dim in other])
    for factor, labels in levels.items():
        variables[f"test_{factor}"] = ["split", f"{factor}_label"], np.stack(tested[factor])
        coords[f"{factor}_label"] = np.array(labels)
    if "subject" not in whole.dims:
        return xr.Dataset(variables, coordinates(coords)).squeeze("subject", drop=True)
    return xr.Dataset(variables, coordinates(coords | {"subject": whole.coords["subject"]}))
