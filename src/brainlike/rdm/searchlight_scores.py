"""Scoring many short-lived RDMs against the same models."""

import numpy as np

from ..core.kernel import kernel
from .comparison import too_few_cells
from .scoring import Rows, scores, unit_vectors

_MOST_FOR_SHORT_KEYS = 1 << 14  # pairs
_MOVES_PER_PAIR = 8


class Scorer:
    """`compare` for batches of RDMs (row, pair), with the models (model, pair) prepared once."""

    def __init__(self, models: np.ndarray, method: str) -> None:
        self._models = Rows(models[None], method)
        self.n_models, n_pairs = models.shape
        self.least = max(64, 2 * len(models))
        """So many RDMs in a batch outweigh what every batch costs."""
        self.by_order = method in ("spearman", "rho-a") and not np.isnan(models).any()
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
        rows = Rows(rdms[None], self._models.method)
        values = scores(rows, self._models)[0]
        values[too_few_cells(rows.values, self._models.values)] = np.nan
        return values[0]

    def untied(self, rdms: np.ndarray, margins: np.ndarray) -> np.ndarray:
        """The scores of RDMs whose cells are all more than their margin (row,) apart; NaN for the others.

        The first are overwritten. Sorting integers that hold a coarse value above the pair's number is
        several times faster than `argsort`; the few neighbours that this leaves in doubt are then compared.
        """
        n_pairs = rdms.shape[1]
        keys = np.empty(rdms.shape, np.uint32 if n_pairs <= _MOST_FOR_SHORT_KEYS else np.uint64)
        shift = (n_pairs - 1).bit_length()
        low = rdms.min(1)
        with np.errstate(all="ignore"):
            scale = (2.0 ** min(8 * keys.itemsize - shift, 30) - 1) / (rdms.max(1) - low)
            settled = margins * scale < 0.5  # Not with missing cells, nor if all are equal.
        _pack(rdms, low, scale, shift, settled, keys)
        keys.sort()
        _ranks_in_place(rdms, keys, shift, margins, settled)
        with np.errstate(all="ignore"):
            return np.where(settled[:, None], np.clip(rdms @ self._weights, -1, 1), np.nan)


@kernel
def _pack(
    rdms: np.ndarray, low: np.ndarray, scale: np.ndarray, shift: int, usable: np.ndarray, keys: np.ndarray
) -> None:
    for row in range(len(rdms)):
        values, own, origin, factor = rdms[row], keys[row], low[row], scale[row]
        for pair in range(len(values) if usable[row] else 0):
            own[pair] = np.int32((values[pair] - origin) * factor) << (shift & 31) | pair


@kernel
def _ranks_in_place(
    rdms: np.ndarray, keys: np.ndarray, shift: int, margins: np.ndarray, settled: np.ndarray
) -> None:
    """Replace each row by its centred ranks, or else leave it and clear its `settled`."""
    n_pairs = rdms.shape[1]
    low_bits, near = np.uint64((1 << shift) - 1), np.uint64(2 << shift)
    doubtful = np.empty(n_pairs, np.uint32)
    for row in range(len(rdms)):
        if not settled[row]:
            continue
        values, own = rdms[row], keys[row]
        count = np.uint64(0)
        lower, higher = own[:-1], own[1:]
        for k in range(len(lower)):
            doubtful[count] = k + 1
            count += np.uint64(np.uint64(higher[k]) - np.uint64(lower[k]) < near)
        moves, apart = _MOVES_PER_PAIR * n_pairs, True
        for index in range(np.int64(count)):
            k = np.int64(doubtful[index])
            key = own[k]
            value = values[key & low_bits]
            while k > 0 and apart:  # An insertion sort, which meets both neighbours of every cell.
                gap = value - values[own[k - 1] & low_bits]
                apart = abs(gap) > margins[row] and moves > 0
                if gap > 0:
                    break
                own[k] = own[k - 1]
                k, moves = k - 1, moves - 1
            own[k] = key
        settled[row] = apart
        rank = 0.5 * (1 - n_pairs)
        for k in range(n_pairs if apart else 0):
            values[own[k] & low_bits] = rank + k
