"""How reweighted networks correlate with held-out participants on held-out objects."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..core.each import for_each
from ..fit.experiment import Experiment
from ..fit.nnls import nnls
from .jackknife import Replicates, averaging
from .object_splits import ObjectSplits

Predictors = Callable[[np.ndarray], Sequence[np.ndarray]]
"""From weights (draw, image) to each network's RDMs (draw, layer, pair)."""
# Distances pass through float32; an RDM that varies less than this share of its size is constant.
_FLAT = 1e-6


@dataclass(frozen=True)
class _Half:
    """One half of the objects. RDMs are centred and of unit length."""

    folds: np.ndarray  # (participant,)
    places: np.ndarray  # (participant,) within the fold
    brain: np.ndarray  # (fold, time, place, state, pair); spare places hold zeros
    totals: np.ndarray  # (fold, time, pair)
    layers: list[np.ndarray]  # for each number of layers, (network, layer, pair)
    grams: list[np.ndarray]
    reliability: np.ndarray  # (participant, state, time)
    weights: list[np.ndarray]  # for each number of layers, (network, fold x time, layer)


class _Scorer:
    """Scores (participant, network, state, time), averaged over splits. Each half is tested on the other."""

    def __init__(self, experiment: Experiment, predictors: Predictors, splits: ObjectSplits) -> None:
        self.experiment, self.predictors, self.splits = experiment, predictors, splits
        sizes = np.array([rdms.shape[1] for rdms in predictors(splits.weights(0, 0)[None])])
        self.same_size = [np.flatnonzero(sizes == size) for size in np.unique(sizes)]
        self.halves = self._halves(list(np.ndindex(len(splits.sides), 2)))

    def observed(self) -> np.ndarray:
        return self._mean(self.halves)

    def without_objects(self, units: Sequence[int]) -> np.ndarray:
        changed = [(split, side) for split, side in self.halves if side in self.splits.sides[split, units]]
        return self._mean(self.halves | self._halves(changed, units))

    def without_training_on(self, participant: int) -> np.ndarray:
        return self._mean({key: _fitted(half, participant) for key, half in self.halves.items()})

    def _halves(self, keys: list[Any], without: Sequence[int] = ()) -> dict[tuple[int, int], _Half]:
        """For pairs of a split and a side, all from one pass over the trials."""
        images = np.array([self.splits.weights(split, side, without) for split, side in keys])
        brains = _unit_length(self.experiment.brain_rdms(images).astype(np.float32))
        rdms = self.predictors(images)
        layers = [_unit_length(np.stack([rdms[int(i)] for i in same], 1)) for same in self.same_size]
        return {
            key: _half(brain, own, self.splits.folds[key[0]])
            for key, brain, *own in zip(keys, brains, *layers, strict=True)
        }

    def _mean(self, halves: dict[tuple[int, int], _Half]) -> np.ndarray:
        each = (self._scores(halves[split, 1 - side], test) for (split, side), test in halves.items())
        return sum(each, np.zeros(())) / len(halves)

    def _scores(self, train: _Half, test: _Half) -> np.ndarray:
        """The test half's reliability follows the last network."""
        n_folds, n_times, n_places, n_states, n_pairs = test.brain.shape
        n_networks = sum(map(len, self.same_size))
        scores = np.zeros((n_folds, n_times, n_networks + 1, n_places * n_states), np.float32)
        brain = test.brain.reshape(n_folds, n_times, -1, n_pairs).mT
        for same, weights, x, gram in zip(
            self.same_size, train.weights, test.layers, test.grams, strict=True
        ):
            lengths = np.sqrt(np.maximum(np.einsum("ntk,ntk->nt", weights @ gram, weights), 0))
            # A fit with no weight predicts nothing, and scores 0.
            scaled = weights / np.where(lengths > 0, lengths, np.inf)[..., None]
            predicted = scaled.astype(np.float32) @ x.astype(np.float32)
            scores[:, :, same] = predicted.swapaxes(0, 1).reshape(n_folds, n_times, -1, n_pairs) @ brain
        scores = scores.reshape(n_folds, n_times, -1, n_places, n_states)[test.folds, :, :, test.places]
        scores = scores.transpose(0, 2, 3, 1)
        scores[:, -1] = test.reliability
        return scores


def _half(brain: np.ndarray, layers: list[np.ndarray], folds: np.ndarray) -> _Half:
    """From the participants' RDMs (participant, state, time, pair)."""
    n, n_states, n_times, n_pairs = brain.shape
    agreement = np.einsum("pstk,pstk->pst", brain, brain.sum(0) - brain) / (n - 1)
    # Each participant is in two places of the mean over pairs, and so moves it twice as far.
    reliability = 2 * agreement - agreement.mean(0)
    places = np.tril(folds[:, None] == folds, -1).sum(1)
    dealt = np.zeros((folds.max() + 1, n_times, places.max() + 1, n_states, n_pairs), np.float32)
    dealt[folds, :, places] = brain.swapaxes(1, 2)
    totals = dealt.sum((2, 3), dtype=np.float64)
    return _fitted(_Half(folds, places, dealt, totals, layers, [x @ x.mT for x in layers], reliability, []))


def _fitted(half: _Half, without: int | None = None) -> _Half:
    """With weights for each fold, from the other folds' RDMs in all states together.

    States share their weights, since a noisier state would otherwise get worse ones: a loss that no
    correction for the test data's reliability gives back.
    """
    targets, changed = half.totals.sum(0) - half.totals, np.ones(len(half.totals), bool)
    if without is not None:
        targets -= half.brain[half.folds[without], :, half.places[without]].sum(1)
        changed[half.folds[without]] = False
    rows = targets[changed].reshape(-1, targets.shape[-1])
    weights = [nnls(gram, rows @ x.mT)[:, :, 0] for x, gram in zip(half.layers, half.grams, strict=True)]
    for index, old in enumerate(half.weights):
        new, weights[index] = weights[index], old.copy()
        weights[index][:, changed.repeat(targets.shape[1])] = new
    return replace(half, weights=weights)


def held_out_replicates(
    experiment: Experiment, predictors: Predictors, models: np.ndarray, splits: ObjectSplits
) -> Replicates:
    """Scores of the networks of `models` (network,), with everything refitted for each unit left out.

    A further, last model holds the reliability: the mean correlation between two participants' RDMs.
    """
    scorer = _Scorer(experiment, predictors, splits)
    models = np.append(models, models.max() + 1)
    over_seeds = averaging(models).astype(np.float32)
    observed = scorer.observed()
    n_units, (n_participants, n_networks, *rest) = len(splits.strata), observed.shape
    left_out = [[unit] for unit in range(n_units)] + splits.groups.tolist()
    by_objects = np.empty((len(left_out), n_participants, len(over_seeds), *rest), np.float32)
    by_objects_networks = np.empty((len(left_out), n_networks, *rest), np.float32)
    by_participant = np.empty((n_participants, len(over_seeds), *rest))

    def leave_out_objects(index: int) -> None:
        change = scorer.without_objects(left_out[index]) - observed
        by_objects[index] = np.tensordot(over_seeds, change, (1, 1)).swapaxes(0, 1)
        by_objects_networks[index] = change.mean(0)

    def leave_out_participant(index: int) -> None:
        change = scorer.without_training_on(index) - observed
        by_participant[index] = np.tensordot(over_seeds, np.delete(change, index, 0).mean(0), 1)

    size = 4 * sum(half.brain.nbytes for half in scorer.halves.values())
    for_each("Leaving out objects", leave_out_objects, range(len(left_out)), size)
    for_each("Leaving out participants", leave_out_participant, range(n_participants), size)
    return Replicates(
        observed,
        models,
        by_objects,
        by_objects_networks[:n_units],
        by_participant,
        splits.strata,
        splits.groups,
    )


def _unit_length(rdms: np.ndarray) -> np.ndarray:
    """Centre and scale (..., pair) in place. Missing pairs, and all of a constant RDM, become 0."""
    means = rdms.mean(-1, keepdims=True)
    if np.isnan(means).any():
        missing = np.isnan(rdms)
        means = np.nansum(rdms, -1, keepdims=True) / np.maximum((~missing).sum(-1, keepdims=True), 1)
        np.copyto(rdms, means, where=missing)
    rdms -= means
    lengths = np.sqrt(np.einsum("...k,...k->...", rdms, rdms))[..., None]
    rdms /= np.where(lengths > _FLAT * abs(means) * rdms.shape[-1] ** 0.5, lengths, np.inf)
    return rdms
