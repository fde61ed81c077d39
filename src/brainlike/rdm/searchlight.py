"""`compute_rdms` and `compare` in every sphere of a mask, on arrays, keeping no RDMs."""

from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from ..core.errors import InputError
from ..core.kernel import kernel
from ..core.memory import budget
from ..core.threads import spread
from .averaging import cell_means
from .compute import Design
from .noise import unit_scale, whiten_each
from .pairs import pair_count
from .patterns import check_not_infinite
from .searchlight_scores import Scorer
from .searchlight_sliding import by_voxel, sliding_distances
from .spheres import Spheres


@dataclass(frozen=True)
class Voxels:
    """Values (row, column), and the column of each voxel of the mask, so that an image need not be copied."""

    values: np.ndarray
    columns: np.ndarray

    @classmethod
    def of(cls, masked: np.ndarray) -> "Voxels":
        """From values (row, voxel of the mask)."""
        return cls(masked, np.arange(masked.shape[1]))

    def read(self, voxels: np.ndarray) -> np.ndarray:
        """(row, voxel, 1), as `Design` takes them."""
        return np.ascontiguousarray(self.values[:, self.columns[voxels]], np.float64)[..., None]


def sphere_scores(
    trials: Voxels, residuals: Voxels | None, spheres: Spheres, design: Design, scorer: Scorer
) -> tuple[np.ndarray, list[str]]:
    """Scores (voxel, model), NaN where a sphere has none, and what is worth telling about them."""
    search = _Search(trials, residuals, spheres, design, scorer)
    n_rows = len(trials.values) + (0 if residuals is None else len(residuals.values))
    n_cells = design.cells(np.ones(len(design.run), bool))[1].size
    # Half of the budget is for a block's voxels, and half for the spheres being worked on.
    for centres, voxels in spheres.blocks(budget() / 2 / (8 * (6 * n_rows + 2 * n_cells))):
        search.block(centres, voxels)

    notes = list(dict.fromkeys(design.notes))
    if gappy := np.count_nonzero(search.gappy):
        notes.append(f"Left out of spheres for missing values: {gappy} of {len(spheres)} voxels.")
    if empty := np.count_nonzero(~search.seen):
        notes.append(f"Left out for missing values: {empty} of {len(search.seen)} trials.")
    if unscored := np.count_nonzero(np.isnan(search.out).all(1)):
        why = f"too few voxels, no noise to whiten with, or too few distances ({design.why_missing()})"
        if unscored == len(spheres):
            raise InputError(f"No sphere has a score: they have {why}.")
        notes.append(f"{unscored} of {len(spheres)} spheres have no score (NaN): they have {why}.")
    return search.out, notes


class _Search:
    def __init__(
        self, trials: Voxels, residuals: Voxels | None, spheres: Spheres, design: Design, scorer: Scorer
    ) -> None:
        self.trials, self.residuals, self.spheres = trials, residuals, spheres
        self.design, self.scorer = design, scorer
        self.n_pairs = pair_count(design.n_conditions)
        self.out = np.full((len(spheres), scorer.n_models), np.nan)
        self.gappy, self.seen = np.zeros(len(spheres), bool), np.zeros(len(trials.values), bool)

    def block(self, centres: np.ndarray, voxels: np.ndarray) -> None:
        trials, kept, whole, filled = _without_empty_rows(self.trials.read(voxels))
        residuals = None
        if self.residuals is not None:
            residuals, _, whole_noise, filled_noise = _without_empty_rows(self.residuals.read(voxels))
            whole, filled = whole & whole_noise, filled & filled_noise
        self.seen |= kept
        self.gappy[voxels[~whole]] = True
        if whole.any() and (residuals is None or len(residuals) > 1):
            if not whole.all():
                trials = trials.compress(whole, 1)
                residuals = None if residuals is None else residuals.compress(whole, 1)
            centres = self._together(centres, voxels[whole], trials, residuals, kept)
        # A sphere with no whole voxel may lose trials instead, and one without noise is not whitened.
        for centre in centres[self.spheres.count(centres, voxels[filled]) > 0] if len(centres) else ():
            self._alone(centre)

    def _together(
        self,
        centres: np.ndarray,
        voxels: np.ndarray,
        trials: np.ndarray,
        residuals: np.ndarray | None,
        kept: np.ndarray,
    ) -> np.ndarray:
        """Score the spheres that can share these voxels' means and noise. Returns the other centres."""
        design, spheres = self.design, self.spheres
        cells, present = design.cells(kept)
        if design.metric == "crossnobis" and present.shape[1] < 2:
            return centres[:0]
        means = cell_means(trials, cells, present.size)[0]
        sizes = spheres.count(centres, voxels)
        shared, standard, dof = sizes > 0, None, 0
        if noise := design.noise(trials, residuals, kept):
            scale, dof = unit_scale(*noise), noise[1]
            means *= scale
            standard = np.multiply(noise[0].T, scale[:, None], order="C")
            shared = spheres.count(centres, voxels[scale > 0]) > 0
        position = np.full(len(spheres) + 1, -1, np.int32)  # The last is for steps that leave the mask.
        position[voxels] = np.arange(len(voxels))
        chosen = np.flatnonzero(shared & (sizes >= (2 if design.metric == "correlation" else 1)))
        if design.metric == "correlation" and self.scorer.by_order and present.all():
            self._sliding(centres[chosen], position, by_voxel(means))
            chosen = chosen[np.isnan(self.out[centres[chosen], 0])]
        chosen = chosen[np.argsort(-sizes[chosen], kind="stable")]  # Spheres of one size form a batch.

        def work(part: slice) -> None:
            own, own_sizes = centres[chosen[part]], sizes[chosen[part]]
            members = position[spheres.members(own)]
            distances = np.empty((len(own), self.n_pairs))
            for start, stop in pairwise([0, *np.flatnonzero(np.diff(own_sizes)) + 1, len(own)]):
                batch = members[start:stop]
                batch = batch[batch >= 0].reshape(stop - start, -1)
                patterns = np.empty((len(batch), len(means), batch.shape[1]))
                _gather(means, batch.view(np.uint32), patterns)
                if standard is not None:
                    patterns = whiten_each(patterns, standard[batch], dof)
                design.distances(patterns, present, distances[start:stop])
            self.out[own] = self.scorer(distances)

        size = int(sizes.max())
        whitening = 0 if standard is None else 2 * standard.shape[1] + 4 * size + 2 * present.size
        item_bytes = 8 * (size * (2 * present.size + whitening) + 2 * spheres.n_steps + 8 * self.n_pairs)
        spread(work, len(chosen), 2 * item_bytes, self.scorer.least)  # Doubled, to keep to half the budget.
        return centres[~shared]

    def _sliding(self, centres: np.ndarray, position: np.ndarray, patterns: np.ndarray) -> None:
        """The usual case, done faster. Spheres with ties or flat patterns are left without a score."""

        def work(part: slice) -> None:
            members = position[self.spheres.members(centres[part])]
            found = sliding_distances(patterns, self.design.n_conditions, members)
            self.out[centres[part]] = self.scorer.untied(*found)

        item_bytes = 24 * (self.n_pairs + self.spheres.n_steps)
        spread(work, len(centres), 2 * item_bytes, self.scorer.least)

    def _alone(self, centre: int) -> None:
        members = self.spheres.members(np.array([centre]))
        voxels, distances = members[members >= 0], np.empty((1, self.n_pairs))
        residuals = None if self.residuals is None else self.residuals.read(voxels)
        with suppress(InputError):  # Nothing usable is left in this sphere, which keeps its NaN.
            replace(self.design, notes=[]).fill(distances, self.trials.read(voxels), residuals)
            self.out[centre] = self.scorer(distances)


def _without_empty_rows(values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The rows that are not all NaN, their mask, and the voxels that have all of them and any of them."""
    if np.isfinite(values.sum()):
        every = np.ones(values.shape[1], bool)
        return values, np.ones(len(values), bool), every, every
    check_not_infinite(values)
    there = ~np.isnan(values[..., 0])
    kept, filled = np.asarray(there.any(1)), np.asarray(there.any(0))
    return values[kept], kept, there[kept].all(0) & filled, filled


@kernel
def _gather(means: np.ndarray, members: np.ndarray, out: np.ndarray) -> None:
    """Fill (sphere, cell, member) from means (cell, voxel)."""
    for sphere in range(len(members)):
        for cell in range(len(means)):
            for k in range(members.shape[1]):
                out[sphere, cell, k] = means[cell, members[sphere, k]]
