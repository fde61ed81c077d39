"""Every comparison of RDMs, on arrays, with or without resampled conditions."""

from copy import copy
from dataclasses import dataclass
from math import isnan
from typing import NamedTuple

import numpy as np

from ..core.errors import check_choice
from ..core.threads import spread
from .cell_covariance import Whitening, whole_whitening
from .concordance import tau_a
from .pairs import pair_indices
from .ranks import cosines, embed, sort_rows

_FEW_ROWS = 6  # Against more than these, a matrix product repays copying the rows.
_MOST_KEPT = 50_000  # pairs; the whitening of larger RDMs would hold on to much memory


@dataclass(frozen=True)
class Method:
    title: str
    ranked: bool = False
    centred: bool = True
    whitened: bool = False


METHODS = {
    "pearson": Method("Pearson r"),
    "spearman": Method("Spearman rho", ranked=True),
    "rho-a": Method("Spearman rho-a", ranked=True),
    "tau-a": Method("Kendall tau-a", ranked=True),
    "cosine": Method("cosine similarity", centred=False),
    "whitened-cosine": Method("whitened cosine similarity", centred=False, whitened=True),
    "whitened-pearson": Method("whitened Pearson r", whitened=True),
}


def is_constant(values: np.ndarray) -> np.ndarray:
    """Whether all the cells that an RDM (..., pair) has are equal."""
    varied = np.abs(values[..., 0] - values[..., -1]) > 0  # Two cells settle it for nearly all.
    if np.count_nonzero(varied) == varied.size:
        return ~varied
    return np.fmin.reduce(values, axis=-1) == np.fmax.reduce(values, axis=-1)


def pair_weights(counts: np.ndarray) -> np.ndarray:
    """Copies of each pair (..., pair), given the copies of each condition (..., condition).

    A condition is never paired with its own copy.
    """
    first, second = pair_indices(counts.shape[-1])
    counts = counts.astype(np.int32, copy=False)
    return counts.take(first, -1) * counts.take(second, -1)


def same_cells(present: np.ndarray) -> list[list[int]]:
    """The sets of rows that have the same cells, from a mask (row, ...), in order of their first rows."""
    sets: dict[bytes, list[int]] = {}
    for row, cells in enumerate(present):
        sets.setdefault(np.packbits(cells).tobytes(), []).append(row)
    return list(sets.values())


def for_kernels(values: np.ndarray) -> np.ndarray:
    """One array type for the kernels, which are then compiled once."""
    view = np.ascontiguousarray(values, np.float64).view()
    view.setflags(write=False)
    return view


class Rows:
    """RDMs (group, row, pair), sorted once for any number of draws."""

    values: np.ndarray
    order: np.ndarray
    dense: np.ndarray

    def __init__(self, values: np.ndarray, method: str) -> None:
        check_choice("method", method, METHODS)
        self.method = method
        if not METHODS[method].centred and np.count_nonzero(constant := is_constant(values)):
            values = values * ~constant[..., None]  # Constant RDMs score 0 by every method.
        self.values = for_kernels(values)
        n_groups, n_rows, n_pairs = values.shape
        shape = n_groups, n_rows, n_pairs if METHODS[method].ranked else 0
        self.order, self.dense = np.empty(shape, np.uint32), np.empty(shape, np.uint32)
        if METHODS[method].ranked:
            flat = [array.reshape(-1, n_pairs) for array in (self.values, self.order, self.dense)]
            spread(lambda part: sort_rows(*(array[part] for array in flat)), n_groups * n_rows, 64 * n_pairs)

        self.kinds = self._find_kinds()

    def _find_kinds(self) -> list[tuple[slice | list[int], np.ndarray | None]]:
        """Rows that miss the same cells are scored together: their indices, and the cells they have."""
        if not isnan(np.minimum.reduce(self.values, None, initial=0)):
            return [(slice(None), None)]
        present = ~np.isnan(self.values)
        return [(rows, present[:, rows[0]]) for rows in same_cells(present.swapaxes(0, 1))]

    def one_per_group(self) -> "Rows":
        """The same rows, each as a group of its own."""
        rows = copy(self)
        n_rows = self.values.shape[0] * self.values.shape[1]
        rows.values, rows.order, rows.dense = (
            array.reshape(n_rows, 1, array.shape[2]) for array in (self.values, self.order, self.dense)
        )
        rows.kinds = rows._find_kinds()
        return rows

    def part(self, groups: slice, rows: slice | list[int]) -> "_Part":
        part = _Part(self.values[groups], self.order[groups], self.dense[groups])
        return part if rows == slice(None) else part.rows(rows)


class _Part(NamedTuple):
    values: np.ndarray
    order: np.ndarray
    dense: np.ndarray

    def rows(self, rows: slice | list[int]) -> "_Part":
        values, order, dense = (np.ascontiguousarray(array[:, rows]) for array in self)
        return _Part(for_kernels(values), order, dense)

    def embedded(self, weights: np.ndarray, method: Method, width: int) -> tuple[np.ndarray, np.ndarray]:
        """Vectors (draw, group, row, width) and their squared lengths."""
        return embed(self.values, self.order, self.dense, weights, method.ranked, method.centred, width)[:2]


def direct_scores(left: np.ndarray, right: np.ndarray, method: str) -> np.ndarray | None:
    """`scores` (group, left, right) of RDMs (group, row, pair) as they lie, where that is the quicker way.

    It is for plain cosines and correlations with a few rows on one side. A missing cell gives NaN.
    """
    if method not in ("pearson", "cosine") or min(left.shape[1], right.shape[1]) > _FEW_ROWS:
        return None
    swap = left.shape[1] > right.shape[1]
    few, many = for_kernels(right if swap else left), for_kernels(left if swap else right)
    (n_groups, n_few, n_pairs), n_many = few.shape, many.shape[1]
    out = np.empty((n_groups, n_few, n_many))

    def work(part: slice) -> None:
        cosines(few, many, method == "pearson", part.start, part.stop, np.empty((2, n_few)), out)

    spread(work, n_groups * n_many, 4 * (1 + n_few) * n_pairs)
    return out.mT if swap else out


def scores(
    left: Rows, right: Rows, counts: np.ndarray | None = None, *, method: str | None = None
) -> np.ndarray:
    """The score of each left row with each right row of its group: (draw, group, left, right).

    `counts` (draw, group or 1, condition) gives each draw's copies of each condition; by default
    there is one draw of the RDMs as they are. Two RDMs are compared on the cells that both have.
    """
    n_groups, n_left, n_pairs = left.values.shape
    n_right = right.values.shape[1]
    out = np.empty((1 if counts is None else len(counts), n_groups, n_left, n_right))
    if counts is not None:
        draws = np.broadcast_to(counts, (len(counts), n_groups, counts.shape[-1]))
        weights = np.broadcast_to(pair_weights(counts), (len(counts), n_groups, n_pairs))
    name = method or left.method

    def work(groups: slice) -> None:
        for left_rows, left_present in left.kinds:
            for right_rows, right_present in right.kinds:
                if counts is None:
                    shared, copies = np.ones((1, groups.stop - groups.start, n_pairs), np.int32), None
                else:
                    shared, copies = np.array(weights[:, groups], order="C"), draws[:, groups]
                for present in (left_present, right_present):
                    if present is not None:
                        shared *= present[groups]
                a = left.part(groups, left_rows)
                b = a if right is left and right_rows is left_rows else right.part(groups, right_rows)
                block = _block(a, b, shared, copies, name)
                if len(left.kinds) == len(right.kinds) == 1:
                    out[:, groups] = block
                else:
                    rows, columns = np.ix_(np.arange(n_left)[left_rows], np.arange(n_right)[right_rows])
                    out[:, groups, rows, columns] = block

    rows_touched = n_left * n_right if name == "tau-a" else n_left + n_right
    spread(work, n_groups, 16 * len(out) * rows_touched * n_pairs)
    return out


def _block(
    left: _Part, right: _Part, weights: np.ndarray, counts: np.ndarray | None, name: str
) -> np.ndarray:
    """Scores of two sets of rows that share their weights. The longer set is spread over the cores."""
    if left.values.shape[1] > right.values.shape[1]:
        return _block(right, left, weights, counts, name).mT
    method = METHODS[name]
    n_left, n_right, n_pairs = left.values.shape[1], *right.values.shape[1:]
    out = np.empty((*weights.shape[:2], n_left, n_right))

    def some(rows: slice) -> _Part:
        return right if rows.stop - rows.start == n_right else right.rows(rows)

    if name == "tau-a":

        def count(rows: slice) -> None:
            block = np.empty(out[..., rows].shape)
            tau_a(left.order, left.dense, some(rows).dense, weights, block)
            out[..., rows] = block

        spread(count, n_right, 16 * weights.size * n_left)
        return out

    whole = counts is None and np.count_nonzero(weights) == weights.size
    width = n_pairs if whole or method.whitened else int(np.count_nonzero(weights, axis=-1).max())

    def embedded(part: _Part) -> tuple[np.ndarray, np.ndarray]:
        if whole and not method.centred:
            return part.values[None], np.vecdot(part.values, part.values)[None]
        return part.embedded(weights, method, width)

    a, a_lengths = embedded(left)
    whitening = None
    if method.whitened:
        whitening = (
            whole_whitening(n_pairs) if whole and n_pairs <= _MOST_KEPT else Whitening(weights, counts)
        )
    if whitening:
        a_sums = whitening.sums(a)
        a_lengths = a_lengths - np.vecdot(a_sums, a_sums)

    def multiply(rows: slice) -> None:
        part = some(rows)
        b, b_lengths = (a, a_lengths) if part is left else embedded(part)
        products = a @ b.mT
        if whitening:
            b_sums = a_sums if part is left else whitening.sums(b)
            products -= a_sums @ b_sums.mT
            if part is not left:
                b_lengths = b_lengths - np.vecdot(b_sums, b_sums)
        if name == "rho-a":
            total = weights.sum(-1, dtype=np.float64)[..., None, None]
            products *= 12 / np.maximum(total**3 - total, 1)
        else:
            products *= inverse_root(a_lengths)[..., None] * inverse_root(b_lengths)[..., None, :]
        products.clip(-1, 1, out[..., rows])

    if left is right and n_right <= 64:
        multiply(slice(0, n_right))
    else:
        # Thin slices of one side would reread the whole of the other for little work.
        spread(multiply, n_right, 16 * weights.size, least=min(n_left, 64))
    return out


def inverse_root(squares: np.ndarray) -> np.ndarray:
    return 1 / np.sqrt(np.where(squares > 0, squares, np.inf))
