"""Kendall's concordant minus discordant pairs, with weights and exact ties."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from ..core.kernel import kernel

# The weight seen so far below each rank is kept in a tree of prefix sums with 16 branches a node:
# a query is one load per level, and an update one vector addition per level. As in a heap, the ranks
# begin at a power of two, and a slot shifted right is its parent.
_BITS = 4
_BRANCHES = 1 << _BITS


@intrinsic
def _add_above(context: Any, tree: Any, slot: Any, weight: Any) -> Any:
    """Add `weight` to the slots after `slot` in its node of an int32 tree. numba would not vectorise it."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        tree, slot, weight = arguments
        word = ir.IntType(32)
        vector = ir.VectorType(word, _BRANCHES)

        def repeated(value: Any) -> Any:
            lane = builder.insert_element(vector(None), builder.trunc(value, word), word(0))
            return builder.shuffle_vector(lane, lane, vector(None))

        branch = builder.and_(slot, slot.type(_BRANCHES - 1))
        data = context.make_array(signature.args[0])(context, builder, tree).data
        node = builder.bitcast(builder.gep(data, [builder.sub(slot, branch)]), vector.as_pointer())
        above = builder.icmp_signed(">", vector(list(range(_BRANCHES))), repeated(branch))
        step = builder.select(above, repeated(weight), vector(None))
        builder.store(builder.add(builder.load(node, align=4), step), node, align=4)
        return context.get_dummy_value()

    return types.none(tree, types.int64, types.int64), emit


def tau_a(
    order: np.ndarray, left: np.ndarray, right: np.ndarray, weights: np.ndarray, out: np.ndarray
) -> None:
    """Tau-a of every left row with every right row, into `out` (draw, group, left, right).

    `left` and `right` (group, row, pair) hold dense ranks, and `order` sorts the left rows.
    `weights` (draw, group, pair) counts the copies of each pair.
    """
    n_pairs = left.shape[2]
    first = max(_BRANCHES, 1 << (n_pairs - 1).bit_length())
    storage = np.empty(first + n_pairs + 2 * _BRANCHES, np.int32)
    tree = storage[(-storage.ctypes.data // 4) % _BRANCHES :]  # One cache line per node.
    (equal, copies), (pairs, ends) = np.empty((2, n_pairs), np.int32), np.empty((2, n_pairs), np.uint32)
    _count(order, left, right, weights, first, tree, equal, copies, pairs, ends, out)


@kernel
def _count(
    order: np.ndarray,
    left: np.ndarray,
    right: np.ndarray,
    weights: np.ndarray,
    first: int,
    tree: np.ndarray,
    equal: np.ndarray,
    copies: np.ndarray,
    pairs: np.ndarray,
    ends: np.ndarray,
    out: np.ndarray,
) -> None:
    n_draws, n_groups, n_left, n_right = out.shape
    n_pairs = left.shape[2]
    for draw in range(n_draws):
        for group in range(n_groups):
            for a in range(n_left):
                # The pairs in use, ascending in the left row, and where each run of ties ends.
                used = n_runs = total = 0
                previous = -1
                for index in range(n_pairs):
                    pair = order[group, a, index]
                    weight = weights[draw, group, pair]
                    if weight:
                        if left[group, a, pair] != previous:
                            previous = left[group, a, pair]
                            n_runs += 1
                        pairs[used], copies[used] = pair, weight
                        used += 1
                        ends[n_runs - 1] = used
                        total += weight
                for b in range(n_right):
                    ranks = right[group, b]
                    for index in range(len(tree)):
                        tree[index] = 0
                    for index in range(n_pairs):
                        equal[index] = 0
                    balance = seen = 0
                    start = np.uint64(0)
                    for run in range(n_runs):
                        end = np.uint64(ends[run])
                        for k in range(start, end):
                            rank, weight = np.uint64(ranks[pairs[k]]), copies[k]
                            balance -= weight * (seen - equal[rank])
                            below, slot = 0, np.uint64(first) + rank
                            while slot > np.uint64(1):
                                below += tree[slot]
                                slot >>= np.uint64(_BITS)
                            balance += 2 * below * weight
                        for k in range(start, end):
                            rank, weight = np.uint64(ranks[pairs[k]]), copies[k]
                            equal[rank] += weight
                            seen += weight
                            slot = np.uint64(first) + rank
                            while slot > np.uint64(1):
                                _add_above(tree, slot, weight)  # type: ignore[call-arg]
                                slot >>= np.uint64(_BITS)
                        start = end
                    out[draw, group, a, b] = 2 * balance / (total * (total - 1)) if total > 1 else 0.0
