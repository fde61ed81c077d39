"""The uncertainty of any contrast of scores, over participants, objects and seeds at once.

Objects are left out, not drawn with replacement: copies of an object would make its cell's average noisier,
and so lower every score in every draw.
"""

from dataclasses import dataclass

import numpy as np

from .bands import Curve


@dataclass(frozen=True)
class Replicates:
    """Scores as observed, and how they change without each object or participant.

    A model is a set of networks that differ in their seed, and its score is their mean.
    """

    observed: np.ndarray
    """(participant, network, state, time)."""
    models: np.ndarray
    """(network,) codes from 0."""
    by_objects: np.ndarray
    """(object, then group, participant, model, state, time): the change without each."""
    by_object_networks: np.ndarray
    """(object, network, state, time): the same, averaged over participants and not over seeds."""
    by_participant: np.ndarray
    """(participant, model, state, time): the change in the others' mean, when that one trains no weights."""
    categories: np.ndarray
    """(object,) codes from 0. Categories are fixed, and objects are sampled within them."""
    groups: np.ndarray
    """(group, category) one object of each category, drawn at random."""

    def means(self) -> np.ndarray:
        """(model, state, time)."""
        return np.tensordot(averaging(self.models), self.observed.mean(0), 1)

    def curve(self, weights: np.ndarray) -> Curve:
        """The sum of the models' mean scores with `weights` (model, state, time).

        Each factor's variance includes the noise that it shares with the others. That is counted once:
        objects add only what all participants have in common, and seeds only what is left after both.
        """
        n, n_objects = len(self.observed), len(self.categories)
        used = np.flatnonzero((weights != 0).any((1, 2)))
        networks = np.flatnonzero(np.isin(self.models, used))
        models = self.models[networks]
        scores = _sum_states(self.observed, networks, weights[models])
        shares = 1 / np.bincount(models)[models]
        own = _deviations(np.tensordot(shares, scores, (0, 1)))

        changes = _sum_states(self.by_objects, used, weights[used]).sum(2)
        singles, pairs = self._within_categories(changes[:n_objects]), self._pairs(changes)
        by_object = singles.mean(1)
        # A distance joins two objects, and the jackknife counts what is due to the pair for both of them.
        objects = _common(singles) - np.clip(_common(pairs), 0, np.maximum(_common(singles), 0) / 2)
        once = np.maximum(1 - _ratio(_squares(pairs.mean(1)), _squares(by_object), 0), 1 / 2)

        # Participants who train each other's weights covary. The objects' part holds as much of that as is
        # due to noise in trials, but not what is due to the participants' own geometries.
        trained = -(n - 1) * _deviations(_sum_states(self.by_participant, used, weights[used]).sum(1))
        participants = _squares(own) + np.maximum((own * trained).sum(0) - np.maximum(objects, 0), 0)

        by_network = self._within_categories(_sum_states(self.by_object_networks, networks, weights[models]))
        by_seed, seeds_dof, with_participants, with_objects = _seeds(scores, by_network, models)
        seeds = _squares(by_seed) - np.maximum(with_participants, once * with_objects)

        parts = np.maximum([participants, objects, seeds], 0)
        dofs = np.broadcast_arrays(n - 1, n_objects - self.categories.max() - 1, seeds_dof)
        total = parts.sum(0)
        # Satterthwaite's rule. Without any spread, the participants' count stands.
        dof = _ratio(total**2, (parts**2 / dofs).sum(0), n - 1)
        blocks = [
            block * np.sqrt(_ratio(part, _squares(block), 0))
            for block, part in zip((own, by_object, by_seed), parts, strict=True)
        ]
        return Curve(shares @ scores.mean(0), np.concatenate(blocks), dof)

    def _within_categories(self, changes: np.ndarray) -> np.ndarray:
        """The stratified jackknife's deviations, from changes (object, ...)."""
        sizes = np.bincount(self.categories)[self.categories]
        centring = np.eye(len(sizes)) - averaging(self.categories)[self.categories]
        return np.tensordot(np.sqrt((sizes - 1) / sizes)[:, None] * centring, changes, 1)

    def _pairs(self, changes: np.ndarray) -> np.ndarray:
        """Deviations (group, participant, time) for what objects of different categories do only together."""
        n_objects, spare = len(self.categories), np.bincount(self.categories) - 1
        added, together = changes[self.groups].sum(1), changes[n_objects:]
        added, rest = added - added.mean(0), together - added - (together - added).mean(0)
        # With fewer objects every effect is a little weaker, which is no interaction.
        rest -= added * _ratio((rest * added).sum((0, 1)), _squares(added, 2), 0)
        n_pairs = (spare.sum() ** 2 - spare @ spare) / max(len(spare) * (len(spare) - 1), 1)
        return rest * np.sqrt(n_pairs / (len(rest) - 1))


def averaging(codes: np.ndarray) -> np.ndarray:
    """The matrix (code, item) that takes the mean of the items with each code."""
    members = codes == np.arange(codes.max() + 1)[:, None]
    return members / members.sum(1, keepdims=True)


def _sum_states(values: np.ndarray, columns: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(..., column, time), from those `columns` of (..., column, state, time) and their weights."""
    return np.einsum("...cst,cst->...ct", values[..., columns, :, :], weights)


def _common(deviations: np.ndarray) -> np.ndarray:
    """The variance that participants share, from deviations (unit, participant, time)."""
    return _squares(deviations.mean(1)) - _squares(_deviations(deviations.swapaxes(0, 1)), 2)


def _seeds(scores: np.ndarray, changes: np.ndarray, models: np.ndarray) -> tuple[np.ndarray, ...]:
    """The seeds' deviations (seed, time), degrees of freedom, and overlap with participants and objects.

    `scores` is (participant, network, time), and `changes` the objects' deviations (object, network, time).
    """
    blocks = [np.zeros((0, scores.shape[-1]))]
    unsure, with_participants, with_objects = np.zeros((3, scores.shape[-1]))
    for model in np.flatnonzero(np.bincount(models) > 1):
        seeds = _deviations(scores[:, models == model].swapaxes(0, 1))
        blocks.append(seeds.mean(1))
        unsure += _squares(blocks[-1]) ** 2 / (len(seeds) - 1)
        with_participants += _squares(_deviations(seeds.swapaxes(0, 1)), 2)
        with_objects += _squares(_deviations(changes[:, models == model].swapaxes(0, 1)), 2)
    deviations = np.concatenate(blocks)
    return (
        deviations,
        _ratio(_squares(deviations) ** 2, unsure, 1),
        with_participants,
        with_objects,
    )


def _deviations(samples: np.ndarray) -> np.ndarray:
    """Along the first axis, scaled so that their squares sum to the variance of the mean."""
    return (samples - samples.mean(0)) / np.sqrt(len(samples) * (len(samples) - 1))


def _squares(values: np.ndarray, n_axes: int = 1) -> np.ndarray:
    return np.square(values).sum(tuple(range(n_axes)))


def _ratio(above: np.ndarray, below: np.ndarray, otherwise: float) -> np.ndarray:
    return np.divide(above, below, out=np.full(above.shape, float(otherwise)), where=below > 0)
