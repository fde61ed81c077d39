"""Scoring many short-lived RDMs against the same models."""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from ..core.kernel import kernel, kernel_inner_strict
from .comparison import scores_or_nan
from .scoring import Rows
from .vectors import unit_vectors

_WORD = 64  # bits
_COMPARISONS_PER_PAIR = 24  # Beyond this, sorting is faster.


class Scorer:
    """`compare` for batches of RDMs (row, pair), with the models (model, pair) prepared once."""

    def __init__(self, models: np.ndarray, method: str) -> None:
        self._models = Rows(models[None], method)
        self.n_models, n_pairs = models.shape
        self.least = max(64, 2 * len(models))
        """So many RDMs in a batch outweigh what every batch costs."""
        self.by_order = (
            method in ("spearman", "rho-a") and _WORD * n_pairs < 2**31 and not np.isnan(models).any()
        )
        """Whether the score of an RDM without ties is one product with its order."""
        if self.by_order:
            ranks, untied = unit_vectors(self._models)[0], (n_pairs**3 - n_pairs) / 12
            own = np.vecdot(ranks, ranks)[:, None] if method == "spearman" else untied
            self._weights = (ranks / np.sqrt(np.where(own > 0, own, 1) * untied)).T

    def __call__(self, rdms: np.ndarray) -> np.ndarray:
        """(row, model). The RDMs are overwritten."""
        if not self.by_order:
            return self._any(rdms)
        out = self.untied(rdms, np.zeros(len(rdms)))
        if (rest := np.isnan(out[:, 0])).any():
            out[rest] = self._any(rdms[rest])
        return out

    def _any(self, rdms: np.ndarray) -> np.ndarray:
        return scores_or_nan(Rows(rdms[None], self._models.method), self._models)[0]

    def untied(self, rdms: np.ndarray, margins: np.ndarray) -> np.ndarray:
        """The scores of RDMs whose cells are all more than their margin (row,) apart; NaN for the others.

        The first are overwritten.
        """
        low = rdms.min(1)
        with np.errstate(all="ignore"):
            scale = (_WORD * rdms.shape[1] - 1) / (rdms.max(1) - low)
            settled = margins * scale < 0.5  # Not with missing cells, nor if all are equal.
            kinds = np.uint64, np.uint32, np.int32, np.int32, np.int32, np.uint32, np.float64
            room = tuple(np.empty(rdms.shape[1], kind) for kind in kinds)
            _ranks_in_place(rdms, low, scale, margins, settled, room)
            return np.where(settled[:, None], np.clip(rdms @ self._weights, -1, 1), np.nan)


def _population_count(context: Any, word: Any) -> Any:
    return types.int64(types.uint64), lambda context, builder, _, arguments: builder.ctpop(arguments[0])


_count_bits: Any = intrinsic(_population_count)


@kernel_inner_strict
def _meet_at_an_edge(
    values: np.ndarray, origin: float, factor: float, margin: float, seen: np.ndarray
) -> bool:
    """Whether two cells at the edges of their bits are within the margin, or too many are there to tell."""
    count = 0
    for value in values:
        exact = (value - origin) * factor
        if abs(exact - np.int32(exact + 0.5)) >= 0.5 - margin * factor:
            for other in seen[:count]:
                if abs(other - value) <= margin or count * count > _COMPARISONS_PER_PAIR * len(values):
                    return True
            seen[count] = value
            count += 1
    return False


@kernel
def _ranks_in_place(
    rdms: np.ndarray,
    low: np.ndarray,
    scale: np.ndarray,
    margins: np.ndarray,
    settled: np.ndarray,
    room: tuple[np.ndarray, ...],
) -> None:
    """Replace each `settled` row by its centred ranks, or else leave it and clear its flag.

    Nothing is sorted. Each cell sets one bit on a fine scale, and its rank is the count of bits below.
    Only cells in a word where two met on one bit are compared with each other.
    """
    n_pairs = rdms.shape[1]
    one, shift, last = np.uint64(1), np.uint64(6), np.uint64(_WORD - 1)
    words, places, counts, starts, ranks, crowded, slots = room
    for row in range(len(rdms)):
        if not settled[row]:
            continue
        values, origin, factor, margin = rdms[row], low[row], scale[row], margins[row]
        close, inner = 0, 0.5 - margin * factor
        for pair in range(n_pairs):
            exact = (values[pair] - origin) * factor
            place = np.int32(exact + 0.5)
            close += abs(exact - place) >= inner  # It could be near a cell on the next bit.
            places[pair], words[pair], counts[pair] = place, 0, 0
        if close > 1 and _meet_at_an_edge(values, origin, factor, margin, slots):
            settled[row] = False
            continue
        for pair in range(n_pairs):
            word = places[pair] >> shift
            words[word] |= one << (places[pair] & last)
            counts[word] += 1
        below = 0
        for index in range(n_pairs):
            starts[index] = below
            below += counts[index]
        n_crowded = np.uint64(0)
        for pair in range(n_pairs):
            word = places[pair] >> shift
            bits = words[word]
            ranks[pair] = starts[word] + _count_bits(bits & ((one << (places[pair] & last)) - one))
            crowded[n_crowded] = pair
            n_crowded += np.uint64(_count_bits(bits) != counts[word])

        work = close = 0
        for cell in crowded[:n_crowded]:
            word = places[cell] >> shift
            words[word] = 0
            work += counts[word]
        if work > _COMPARISONS_PER_PAIR * n_pairs:
            settled[row] = False
            continue
        for cell in crowded[:n_crowded]:
            word = places[cell] >> shift
            slots[np.uint64(starts[word]) + words[word]] = values[cell]
            words[word] += one
        for cell in crowded[:n_crowded]:
            word, value = places[cell] >> shift, values[cell]
            start, rank = np.uint64(starts[word]), starts[word] + 0
            for slot in range(start, start + words[word]):
                rank += slots[slot] < value
                close += abs(slots[slot] - value) <= margin
            ranks[cell] = rank
            close -= 1  # Itself.
        settled[row] = not close
        for pair in range(0 if close else n_pairs):
            values[pair] = ranks[pair] - 0.5 * (n_pairs - 1)
