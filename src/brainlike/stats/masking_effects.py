"""Depth, masking and their interaction over time, for new participants, objects and seeds."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from ..core.errors import InputError, check_count, listing
from ..core.limits import MOST_REPEATS
from ..fit.experiment import Experiment, Networks
from .bands import Curve, simultaneous
from .held_out_scores import held_out_replicates
from .jackknife import Replicates
from .latency import NUMBERS, describe_peak, samples_in
from .masking_models import DESIGN, TRAINED, UNTRAINED, MaskingModels
from .masking_result import BEYOND, NO_EFFECT, RELIABILITY, REVERSED, UNDECIDED, MaskingEffects
from .object_splits import ObjectSplits

__all__ = ["MaskingEffects", "masking_effects"]

LEAST_SUBJECTS = 4
_FEW_SEEDS = 3
# One-sided, at each time: a score is divided only by a reliability that is this surely above zero.
_RELIABLE = 0.01
# Noise also bends correlation distances a little, so the correction may be off by this share of itself.
_INEXACT = 0.2
_BAND = ("estimate", "sem", "low", "high", "p")


@dataclass(frozen=True)
class _Effect:
    models: np.ndarray  # weights (model,)
    states: np.ndarray  # weights (state,)
    n_alike: int  # how many effects of its kind share the error rate


def masking_effects(
    experiment: Experiment,
    *,
    untrained: Networks | None = None,
    controls: bool = True,
    window: tuple[float, float] | None = None,
    n_splits: int = 4,
    alpha: float = 0.05,
    seed: int = 0,
) -> MaskingEffects:
    """How network depth, the state and their interaction change the fit of reweighted layers.

    The score is a correlation with held-out participants on held-out objects, averaged over `n_splits`
    splits. Each effect is tested over the times in `window` as one family, raw and corrected for reliability.
    Every later state is subtracted from the first. `controls` adds equal numbers of predictors, and models
    that know only the factors of the design; `untrained` adds networks of the same families.
    """
    _check(experiment, n_splits, alpha, seed)
    models = MaskingModels.of(experiment, untrained, controls)
    sets = [name for name in models.table["set"].unique() if name != DESIGN]
    effects = {name: _effects(models, name, experiment.states) for name in sets}
    if not effects[TRAINED]:
        raise InputError("With one state and one depth, there is no effect to test.")
    inside = samples_in(window, experiment.times)
    splits = ObjectSplits.draw(experiment, n_splits, np.random.default_rng(seed))
    replicates = held_out_replicates(experiment, models.predictors, models.codes, splits)
    tests = _Tests(replicates, experiment.times, inside, alpha, seed)

    names = list(effects[TRAINED])
    rows = [tests.effect(effects[name].get(effect)) for name in sets for effect in names]
    variables: dict[str, Any] = {}
    for key in rows[0]:
        values = np.array([row[key] for row in rows])
        dims = ("models", "effect", "scale", "time")[: values.ndim + 1]
        variables[key] = dims, values.reshape(len(sets), len(names), *values.shape[1:])
    coords = {
        "models": sets,
        "effect": names,
        "scale": ["raw", "corrected"],
        "state": list(experiment.states),
    }
    data = xr.Dataset(variables, coords | {"time": experiment.times})
    covers, notes = _scope(experiment, models, effects)
    attrs = {"alpha": alpha, "n_splits": n_splits, "seed": seed, "window": experiment.times[inside][[0, -1]]}
    data = data.merge(_scores(tests, models)).merge(_advantages(tests, models))
    return MaskingEffects(data.assign_attrs(attrs, covers=covers, notes="\n".join(notes)))


def _check(experiment: Experiment, n_splits: int, alpha: float, seed: int) -> None:
    check_count("n_splits", n_splits, 1, MOST_REPEATS)
    check_count("seed", seed, 0)
    if not isinstance(experiment, Experiment):
        raise InputError(f"experiment must be an Experiment; got {type(experiment).__name__}.")
    if not 0.001 <= alpha <= 0.5:
        raise InputError(f"alpha must be between 0.001 and 0.5; got {alpha!r}.")
    if len(experiment.subjects) < LEAST_SUBJECTS:
        raise InputError(
            f"Generalising over participants needs at least {LEAST_SUBJECTS}; got {len(experiment.subjects)}."
        )
    for subject, state in np.argwhere(experiment.trial_counts.sum(-1) == 0):
        raise InputError(
            f"States are compared within participants, but {experiment.subjects[subject]!r} has no trials "
            f"in {experiment.states[state]!r}."
        )


def _effects(models: MaskingModels, name: str, states: tuple[str, ...]) -> dict[str, _Effect]:
    trend, each = models.depth_trend(name), np.eye(len(states))
    effects = {} if trend is None else {"depth": _Effect(trend, each.mean(0), 1)}
    for kind, weights in (("masking", models.mean_of(name)), ("interaction", trend)):
        for index, state in enumerate(states[1:], 1):
            if weights is not None:
                label = kind if len(states) == 2 else f"{kind}: {state}"
                effects[label] = _Effect(weights, each[0] - each[index], len(states) - 1)
    return effects


class _Tests:
    """Contrasts of one study's scores. The last model of the replicates is the reliability."""

    def __init__(
        self, replicates: Replicates, times: np.ndarray, inside: slice, alpha: float, seed: int
    ) -> None:
        self.replicates, self.times, self.inside = replicates, times, inside
        self.alpha, self.seed = alpha, seed
        means = replicates.means()
        self.scores, self.reliability = means[:-1], means[-1]
        self.tested = np.zeros(len(times), bool)
        self.tested[inside] = True
        p = np.array([self._curve(0, state[:, None]).p for state in np.eye(len(self.reliability))])
        self.reliable = (p / 2 < _RELIABLE) & (self.reliability > 0)
        self.ceiling = np.sqrt(np.where(self.reliable, self.reliability, 1))

    def raw(self, models: np.ndarray, states: np.ndarray) -> Curve:
        return self._curve(models[:, None, None] * states[:, None], 0)

    def band(self, curve: Curve, n_alike: int = 1) -> dict[str, np.ndarray]:
        margin, p = simultaneous(curve, self.tested, self.alpha, np.random.default_rng(self.seed), n_alike)
        values = curve.estimate, curve.sem, curve.estimate - margin, curve.estimate + margin, p
        return dict(zip(_BAND, values, strict=True))

    def effect(self, effect: _Effect | None) -> dict[str, Any]:
        """Everything about one effect; its bands are (scale, time)."""
        row: dict[str, Any] = dict.fromkeys((*NUMBERS, "share_reliability"), np.nan)
        if effect is None:
            row |= {key: np.full((2, len(self.times)), np.nan) for key in _BAND}
            return row | {"verdict": UNDECIDED, "note": "These networks have only one depth."}
        curve = self.raw(effect.models, effect.states)
        raw, corrected = (self.band(each, effect.n_alike) for each in (curve, self._corrected(effect)))
        row |= {key: np.array([raw[key], corrected[key]]) for key in _BAND}
        found = raw["p"] <= self.alpha
        if not found.any():
            return row | {"verdict": NO_EFFECT, "note": ""}
        sign = np.sign(curve.estimate[found][abs(curve.estimate[found]).argmax()])
        draws = sign * curve.draws(np.random.default_rng(self.seed))
        numbers, note = describe_peak(sign * curve.estimate, draws, self.times, self.inside)
        row |= dict(zip(NUMBERS, numbers, strict=True)) | {"height": sign * numbers[0], "note": note}
        return row | self._verdict(effect, raw, corrected, found & (sign * curve.estimate > 0), sign)

    def _verdict(
        self, effect: _Effect, raw: dict[str, Any], corrected: dict[str, Any], found: np.ndarray, sign: float
    ) -> dict[str, Any]:
        """Whether the raw effect at the times `found` is more than a difference in reliability."""
        if (effect.states >= 0).all():  # All depths are scored on the same recordings.
            return {"verdict": BEYOND}
        found = found & np.isfinite(corrected["estimate"])
        if not found.any():
            return {"verdict": UNDECIDED}
        # A score is ceiling x corrected score, so a difference splits exactly into a part for each.
        ceiling = self.ceiling[effect.states != 0].mean(0)
        by_reliability = raw["estimate"] - corrected["estimate"] * ceiling
        share = by_reliability[found].sum() / raw["estimate"][found].sum()
        least = np.maximum(corrected["low"], -corrected["high"]) * ceiling
        signs = np.sign(corrected["estimate"][found & (least > _INEXACT * abs(by_reliability))])
        if len(signs):
            return {"verdict": BEYOND if sign in signs else REVERSED, "share_reliability": share}
        # That the corrected effect fails its test shows nothing yet: the ceilings must also differ.
        slopes = effect.states[:, None] / (2 * self.ceiling)
        ceilings = self._where_reliable(effect, self._curve(0, slopes), effect.states @ self.ceiling)
        p = simultaneous(ceilings, found, self.alpha, np.random.default_rng(self.seed))[1]
        explained = share >= 0.5 and (p <= self.alpha).any()
        return {"verdict": RELIABILITY if explained else UNDECIDED, "share_reliability": share}

    def _corrected(self, effect: _Effect) -> Curve:
        """The effect on score / ceiling, with the ceiling's own error by the delta method."""
        weights = effect.models[:, None, None] * effect.states[:, None] / self.ceiling
        by_state = (weights * self.scores).sum(0)
        curve = self._curve(weights, -by_state / (2 * self.ceiling**2))
        return self._where_reliable(effect, curve, by_state.sum(0))

    def _where_reliable(self, effect: _Effect, errors: Curve, estimate: np.ndarray) -> Curve:
        known = np.where(self.reliable[effect.states != 0].all(0), 1, np.nan)
        return Curve(known * estimate, known * errors.deviations, errors.dof)

    def _curve(self, of_scores: np.ndarray | float, of_reliability: np.ndarray | float) -> Curve:
        weights = np.empty((len(self.scores) + 1, *self.reliability.shape))
        weights[:-1], weights[-1] = of_scores, of_reliability
        return self.replicates.curve(weights)


def _scores(tests: _Tests, models: MaskingModels) -> xr.Dataset:
    table, (n_models, n_states, _) = models.table, tests.scores.shape
    sem = [[tests.raw(model, state).sem for state in np.eye(n_states)] for model in np.eye(n_models)]
    dims = "model", "state", "time"
    variables = {
        "score": (dims, tests.scores),
        "score_sem": (dims, np.array(sem)),
        "reliability": (dims[1:], tests.reliability),
        "ceiling": (dims[1:], np.where(tests.reliable, tests.ceiling, np.nan)),
    }
    about = {f"model_{key}": ("model", table[key].tolist()) for key in ("set", "family", "depth")}
    return xr.Dataset(variables, {"model": table["model"].tolist(), **about})


def _advantages(tests: _Tests, models: MaskingModels) -> xr.Dataset:
    """The deepest trained family less each control, in the first state."""
    table = models.table
    deepest = table.index[table["set"] == TRAINED][-1]
    twin = (table["set"] == UNTRAINED) & (table["family"] == table["family"][deepest])
    rivals = table.index[twin | (table["set"] == DESIGN)]
    each, first = np.eye(len(table)), np.eye(len(tests.reliability))[0]
    bands = [tests.band(tests.raw(each[deepest] - each[rival], first)) for rival in rivals]
    variables = {
        f"advantage_{key}".removesuffix("_estimate"): (
            ("control", "time"),
            np.reshape([band[key] for band in bands], (-1, len(tests.times))),
        )
        for key in _BAND
    }
    names = np.array([UNTRAINED if twin[rival] else table["model"][rival] for rival in rivals], str)
    return xr.Dataset(variables, {"control": names})


def _scope(
    experiment: Experiment, models: MaskingModels, effects: dict[str, dict[str, _Effect]]
) -> tuple[str, list[str]]:
    """What the tests generalise over, and where the design limits them."""
    networks = models.table[models.table["set"].isin([TRAINED, UNTRAINED])]
    trained, states, notes = networks[networks["set"] == TRAINED], experiment.states, []
    covers = "new participants, objects and seeds"
    if (trained["seeds"] == 1).any():
        covers = "new participants and objects, for these networks only"
    if len(single := networks["model"][networks["seeds"] == 1]):
        notes.append(f"With one seed of {listing(single)}, an effect of depth could be that seed's luck.")
    if trained["seeds"].between(2, _FEW_SEEDS - 1).any():
        notes.append("Two seeds show the variation between seeds only roughly; train more before publishing.")
    if "depth" not in effects[TRAINED]:
        notes.append("All networks have the same depth, so depth and the interaction are not tested.")
    if len(states) == 1:
        notes.append("There is one state, so masking and the interaction are not tested.")
    if len(states) > 2:
        notes.append(f"Each state is compared with {states[0]!r}; those comparisons share the error rate.")
    return covers, notes
