"""Labelled predictors and targets, as the arrays that solvers take."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import xarray as xr

from ..core.errors import InputError, listing
from ..core.labelled import coordinates
from ..rdm.comparison import split_axes
from ..rdm.rdms import RDMs, check_rdms


def predictor_axis(models: RDMs, brain: RDMs, over: str | None) -> list[str]:
    """The axis to fit over, or none for a single RDM."""
    if over is None and not models.dims:
        return []
    over = models.dims[-1] if over is None else over
    models.axis(over)
    if over in brain.dims:
        raise InputError(
            f"The predictor axis {over!r} is also an axis of the brain RDMs; name another with `over` "
            f"(the models' axes: {listing(models.dims)})."
        )
    return [over]


@dataclass(frozen=True)
class Problem:
    """One fit for every set of predictors and every target that goes with it."""

    predictors: np.ndarray  # (paired, own, predictor, pair)
    targets: np.ndarray  # (paired, target, pair)
    paired: list[str]
    own: list[str]
    over: list[str]
    other: list[str]
    models: RDMs
    brain: RDMs

    @classmethod
    def of(cls, models: RDMs, brain: RDMs, over: str | None) -> "Problem":
        check_rdms("models", models)
        check_rdms("brain", brain)
        axis = predictor_axis(models, brain, over)
        models = models.aligned_to(brain)
        paired, own, other = split_axes(models, brain)
        own = [dim for dim in own if dim not in axis]
        return cls(
            models.grouped(paired, own, axis),
            brain.grouped(paired, other),
            paired,
            own,
            axis,
            other,
            models,
            brain,
        )

    def __iter__(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Predictors (predictor, pair) with their targets (target, pair)."""
        for sets, targets in zip(self.predictors, self.targets, strict=True):
            for predictors in sets:
                yield predictors, targets

    @property
    def coords(self) -> dict[str, np.ndarray]:
        """The axes that fits run over: the models' further axes, then the brain's."""
        return {**{dim: self.models.coords[dim] for dim in self.own}, **self.brain.coords}

    def arrange(self, blocks: Sequence[np.ndarray]) -> np.ndarray:
        """One block (target, ...) per step of the iteration, along `coords`, then the blocks' own axes."""
        coords, found = self.coords, [*self.paired, *self.own, *self.other]
        stacked = blocks[0] if len(blocks) == 1 else np.stack(blocks)
        shaped = stacked.reshape([len(coords[dim]) for dim in found] + list(blocks[0].shape[1:]))
        return shaped.transpose(*map(found.index, coords), *range(len(found), shaped.ndim))

    def dataset(self, blocks: Mapping[str, Sequence[np.ndarray]], cumulative: bool) -> xr.Dataset:
        """Named blocks (target, step), or for `weights` (target, step, predictor), with their labels."""
        coords = self.coords
        if cumulative:
            coords["n_predictors"] = np.arange(1, self.predictors.shape[2] + 1)
        every = coords | {dim: self.models.coords[dim] for dim in self.over}
        variables = {}
        for name, own in blocks.items():
            axes = every if name == "weights" else coords
            values = self.arrange(own).reshape([len(ticks) for ticks in axes.values()])
            variables[name] = xr.Variable(list(axes), values, fastpath=True)
        return xr.Dataset(variables, coordinates(every))


def dealing_order(conditions: Sequence[str], rng: np.random.Generator) -> np.ndarray:
    """A random order of the conditions that belongs to their labels, not to their positions."""
    return np.argsort(conditions)[rng.permutation(len(conditions))]
