"""The images' inner products, summed in float64 over blocks of units."""

import timeit
from functools import cache

import numpy as np
from threadpoolctl import threadpool_limits

from ..core.memory import budget
from ..core.threads import spread, thread_count

# Units converted to float64 at once: enough for an efficient product, and for few images enough values to
# dwarf Python's overhead.
_WIDTH, _VALUES = 2048, 100_000
# A pattern that keeps less than this share of its squared length once its mean is gone was flat.
_FLAT = 2.0**-44


def unit_means(values: np.ndarray, origin: slice | None) -> np.ndarray:
    """What centring takes from (image, unit): the float64 mean of the `origin` rows, or zero."""
    if origin is None:
        return np.zeros(1)
    rows = values[origin]
    means = rows.mean(0, dtype=np.float64)
    # A constant unit must centre to exactly zero, and sums of float64 values are rounded.
    return means if rows.itemsize < 8 else np.where(rows.min(0) == rows.max(0), rows[0], means)


def working_bytes(images: int) -> int:
    """The memory that `Products` needs for this many images."""
    return 8 * images**2 + _lanes(images) * _lane_bytes(images)


def product_seconds(operations: float) -> float:
    """Roughly how long this machine takes over float64 products; nothing for a moment's work."""
    return operations / _operations_per_second() if operations > 1e10 else 0


@cache
def _operations_per_second() -> float:
    # On one thread, since BLAS's threads make so short a trial erratic on a busy machine.
    matrix = np.ones((768, 768))
    with threadpool_limits(1, "blas"):
        seconds = min(timeit.repeat(lambda: matrix @ matrix, number=1, repeat=3))
    return thread_count() * 2 * len(matrix) ** 3 / seconds


def chunk_width(images: int) -> int:
    """How many units are converted and multiplied at once."""
    return min(max(_WIDTH, _VALUES // images), max(64, budget() // (128 * images)))


def _lane_bytes(images: int) -> int:
    return 8 * images * (2 * images + chunk_width(images))


def _lanes(images: int) -> int:
    """One lane per thread; or, where their sums would crowd the budget, one that BLAS spreads itself."""
    return thread_count() if thread_count() * _lane_bytes(images) <= budget() / 4 else 1


class Products:
    """The Gram matrix of the first `count` images, with units centred on the `origin` rows."""

    def __init__(self, count: int, origin: slice | None) -> None:
        self._origin = origin
        self.gram = np.zeros((count, count))
        self._sums = np.zeros(count)
        self.units = 0
        self.varies = False
        """Whether any unit differs between the images."""

    def add(self, values: np.ndarray) -> None:
        """Take in more units, (image, unit)."""
        count = len(self.gram)
        lanes, width = _lanes(count), chunk_width(count)
        grams, sums = np.zeros((lanes, count, count)), np.zeros((lanes, count))

        # Each lane has its own units and its own sum, so that the threads' timing changes no digit.
        def work(part: slice) -> None:
            for lane in range(part.start, part.stop):
                for start in range(lane * width, values.shape[1], lanes * width):
                    units = values[:, start : start + width]
                    chunk = units[:count].astype(np.float64)
                    chunk -= unit_means(units, self._origin)
                    grams[lane] += chunk @ chunk.T
                    sums[lane] += chunk.sum(1)

        spread(work, lanes, min(values.nbytes, budget()) / lanes)
        for gram in grams:
            self.gram += gram
        self._sums += sums.sum(0)
        self.units += values.shape[1]
        self.varies = self.varies or any((row != values[0]).any() for row in values[1:count])

    def covariances(self) -> np.ndarray:
        """The Gram matrix that the patterns would have, each less its own mean over units."""
        gram = self.gram - np.outer(self._sums, self._sums) / self.units
        flat = gram.diagonal() <= _FLAT * self.gram.diagonal()
        gram[flat] = gram[:, flat] = 0
        return gram
