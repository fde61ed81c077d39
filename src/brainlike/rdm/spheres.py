"""Which voxels of a mask lie within a radius of each of its voxels."""

from collections.abc import Iterator

import numpy as np

# Headers keep voxel sizes as float32, so a voxel that is exactly on the surface can seem just beyond it.
_ON_THE_SURFACE = 1e-6


class Spheres:
    """A sphere around every voxel of a mask (x, y, z), cut off at the mask. Voxels are numbered in C order.

    The columns of `axes` are the steps in space along x, y and z, of any length and at any angle.
    """

    def __init__(self, mask: np.ndarray, axes: np.ndarray, radius: float) -> None:
        radius *= 1 + _ON_THE_SURFACE
        self.places = np.argwhere(mask)
        extent = np.ptp(self.places, axis=0)
        reach = np.minimum(radius * np.linalg.norm(np.linalg.inv(axes), axis=1), extent).astype(int)
        steps = np.indices(2 * reach + 1).reshape(3, -1).T - reach
        steps = steps[np.linalg.norm(steps @ axes.T, axis=1) <= radius]
        # On a padded grid, a step is the same difference of flat indices everywhere.
        shape = extent + 1 + 2 * reach
        strides = np.array([shape[1] * shape[2], shape[2], 1])
        self._steps = steps @ strides
        self._flat = (self.places - self.places.min(0) + reach) @ strides
        self._numbers = np.full(shape.prod(), -1, np.int32)
        self._numbers[self._flat] = np.arange(len(self._flat))

    def __len__(self) -> int:
        return len(self.places)

    @property
    def n_steps(self) -> int:
        return len(self._steps)

    @property
    def full_size(self) -> int:
        """No sphere has more voxels."""
        return min(self.n_steps, len(self))

    def members(self, centres: np.ndarray) -> np.ndarray:
        """(centre, step): ascending voxel numbers, and -1 for steps that leave the mask."""
        return self._numbers[self._flat[centres, None] + self._steps]

    def count(self, centres: np.ndarray, voxels: np.ndarray) -> np.ndarray:
        """How many of these voxels each sphere holds."""
        chosen = np.zeros(len(self._numbers), bool)
        chosen[self._flat[voxels]] = True
        flat, counts = self._flat[centres], np.zeros(len(centres), np.int32)
        for step in self._steps:
            counts += chosen[flat + step]
        return counts

    def blocks(
        self, most: float, centres: np.ndarray | None = None
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Compact groups of centres, and their spheres' voxels: `most` at most, if one sphere allows it."""
        if centres is None:
            centres = voxels = np.arange(len(self))
        else:
            reached, flat = np.zeros(len(self._numbers), bool), self._flat[centres]
            for step in self._steps:
                reached[flat + step] = True
            voxels = np.flatnonzero(reached[self._flat])
        if len(voxels) <= max(most, self.full_size):
            yield centres, voxels
            return
        places = self.places[centres]
        along = places[:, np.ptp(places, axis=0).argmax()]
        lower = along <= (along.min() + along.max()) // 2
        yield from self.blocks(most, centres[lower])
        yield from self.blocks(most, centres[~lower])
