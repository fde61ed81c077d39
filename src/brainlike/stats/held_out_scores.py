"""Correlations of reweighted networks with held-out participants on held-out objects, and their replicates."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..core.progress import progress
from ..core.threads import spread
from ..fit.experiment import Experiment
from ..fit.nnls import nnls
from .jackknife import Replicates, averaging
from .object_splits import ObjectSplits

Predictors = Callable[[np.ndarray], Sequence[np.ndarray]]
"""From weights (1, image) to each network's RDMs (layer, pair)."""
# Distances pass through float32; an RDM that varies less than this share of its size is constant.
_FLAT = 1e-6


@dataclass(frozen=True)
class _Half:
    """One half of the objects. RDMs are centred and of unit length."""

    brain: np.ndarray  # (fold, time, place in the fold, state, pair); spare places hold zeros
    layers: list[np.ndarray]  # for each number of layers, (network, layer, pair)
    grams: list[np.ndarray]
    reliability: np.ndarray  # (participant, state, time)
    weights: list[np.ndarray]  # for each number of layers, (network, fold x time, layer)


class _Split:
    """One split of objects into halves and of participants into folds. Each half is tested on the other."""

    def __init__(self, experiment: Experiment, predictors: Predictors, splits: ObjectSplits, index: int):
        self.experiment, self.predictors, self.splits, self.index = experiment, predictors, splits, index
        self.folds = splits.folds[index]
        self.places = np.tril(self.folds[:, None] == self.folds, -1).sum(1)
        sizes = np.array([len(layers) for layers in predictors(splits.weights(index, 0))])
        self.same_size = [np.flatnonzero(sizes == size) for size in np.unique(sizes)]
        self.halves = [self._half(side) for side in (0, 1)]

    def observed(self) -> np.ndarray:
        return self._scores(*self.halves)

    def without_object(self, unit: int) -> np.ndarray:
        side = self.splits.sides[self.index, unit]
        return self._scores(self._half(side, unit), self.halves[1 - side])

    def without_training_on(self, participant: int) -> np.ndarray:
        return self._scores(*(self._fitted(half, participant) for half in self.halves))

    def _half(self, side: int, without: int = -1) -> _Half:
        images = self.splits.weights(self.index, side, without)
        brain = _unit_length(self.experiment.brain_rdms(images)[0].astype(np.float32))
        rdms = self.predictors(images)
        layers = [_unit_length(np.array([rdms[index] for index in same])) for same in self.same_size]
        agreement = np.einsum("pstk,pstk->pst", brain, brain.sum(0) - brain) / (len(brain) - 1)
        _, n_states, n_times, n_pairs = brain.shape
        dealt = np.zeros(
            (self.folds.max() + 1, n_times, self.places.max() + 1, n_states, n_pairs), np.float32
        )
        dealt[self.folds, :, self.places] = brain.swapaxes(1, 2)
        # Each participant is in two places of the mean over pairs, and so moves it twice as far.
        reliability = 2 * agreement - agreement.mean(0)
        return self._fitted(_Half(dealt, layers, [x @ x.mT for x in layers], reliability, []))

    def _fitted(self, half: _Half, without: int | None = None) -> _Half:
        """With weights for each fold, from the other folds' RDMs in all states together."""
        totals = half.brain.sum((2, 3), dtype=np.float64)
        changed = np.ones(len(totals), bool)
        if without is not None:
            totals[self.folds[without]] -= half.brain[self.folds[without], :, self.places[without]].sum(1)
            changed[self.folds[without]] = False
        targets = (totals.sum(0) - totals)[changed].reshape(-1, totals.shape[-1])
        weights = [
            nnls(gram, targets @ x.mT)[:, :, 0] for x, gram in zip(half.layers, half.grams, strict=True)
        ]
        for index, old in enumerate(half.weights):
            new, weights[index] = weights[index], old.copy()
            weights[index][:, changed.repeat(totals.shape[1])] = new
        return replace(half, weights=weights)

    def _scores(self, first: _Half, second: _Half) -> np.ndarray:
        """(participant, network, state, time), with the reliability after the last network."""
        n_folds, n_times, n_places, n_states, n_pairs = first.brain.shape
        n_networks = sum(map(len, self.same_size))
        scores = np.zeros((n_folds, n_times, n_networks + 1, n_places * n_states), np.float32)
        for train, test in ((first, second), (second, first)):
            brain = test.brain.reshape(n_folds, n_times, -1, n_pairs).mT
            for same, weights, x, gram in zip(
                self.same_size, train.weights, test.layers, test.grams, strict=True
            ):
                lengths = np.sqrt(np.maximum(np.einsum("ntk,ntk->nt", weights @ gram, weights), 0))
                # A fit with no weight predicts nothing, and scores 0.
                scaled = weights / np.where(lengths > 0, lengths, np.inf)[..., None]
                predicted = scaled.astype(np.float32) @ x.astype(np.float32)
                scores[:, :, same] += predicted.swapaxes(0, 1).reshape(n_folds, n_times, -1, n_pairs) @ brain
        scores = scores.reshape(n_folds, n_times, -1, n_places, n_states)[self.folds, :, :, self.places]
        scores = scores.transpose(0, 2, 3, 1)
        scores[:, -1] = first.reliability + second.reliability
        return scores / 2


def held_out_replicates(
    experiment: Experiment, predictors: Predictors, models: np.ndarray, splits: ObjectSplits
) -> Replicates:
    """Scores of the networks of `models` (network,), with everything refitted for each unit left out.

    A further, last model holds the reliability: the mean correlation between two participants' RDMs.
    """
    every = [_Split(experiment, predictors, splits, index) for index in range(len(splits.sides))]
    models = np.append(models, models.max() + 1)
    over_seeds = averaging(models).astype(np.float32)

    def mean(score: Callable[[_Split], np.ndarray]) -> np.ndarray:
        return sum((score(split) for split in every), np.zeros(())) / len(every)

    observed = mean(_Split.observed)
    n_units, (n_participants, n_networks, *rest) = len(splits.strata), observed.shape
    by_object = np.empty((n_units, n_participants, len(over_seeds), *rest), np.float32)
    by_object_networks = np.empty((n_units, n_networks, *rest), np.float32)
    by_participant = np.empty((n_participants, len(over_seeds), *rest))

    def leave_out_object(unit: int) -> None:
        change = mean(lambda split: split.without_object(unit)) - observed
        by_object[unit] = np.tensordot(over_seeds, change, (1, 1)).swapaxes(0, 1)
        by_object_networks[unit] = change.mean(0)

    def leave_out_participant(participant: int) -> None:
        change = mean(lambda split: split.without_training_on(participant)) - observed
        by_participant[participant] = np.tensordot(over_seeds, np.delete(change, participant, 0).mean(0), 1)

    with progress("Leaving out objects and participants", n_units + n_participants) as advance:
        for leave_out, count in ((leave_out_object, n_units), (leave_out_participant, n_participants)):

            def work(part: slice, leave_out: Callable[[int], None] = leave_out) -> None:
                for index in range(part.start, part.stop):
                    leave_out(index)
                    advance(1)

            spread(work, count, 8 * every[0].halves[0].brain.nbytes + 2 * observed.nbytes)
    return Replicates(observed, models, by_object, by_object_networks, by_participant, splits.strata)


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
