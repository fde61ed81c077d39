"""Kendall's concordant minus discordant pairs, with weights and exact ties."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from ..core.kernel import kernel

# The weight seen so far below each rank is kept in a tree of prefix sums with 16 branches a node:
# a query is one load per level, and an update one vector addition per level.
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


@kernel
def tau_a(
    order: np.ndarray, left: np.ndarray, right: np.ndarray, weights: np.ndarray, out: np.ndarray
) -> None:
    """Tau-a of every left row with every right row, into `out` (draw, group, left, right).

    `left` and `right` (group, row, pair) hold dense ranks, and `order` sorts the left rows.
    `weights` (draw, group, pair) counts the copies of each pair.
    """
    n_draws, n_groups, n_left, n_right = out.shape
    n_pairs = left.shape[2]
    n_levels = 1
    while n_pairs > 1 << (_BITS * n_levels):
        n_levels += 1
    starts = np.zeros(n_levels + 1, np.uint64)
    for level in range(n_levels):
        starts[level + 1] = starts[level] + np.uint64(((n_pairs >> (_BITS * (level + 1))) + 1) * _BRANCHES)
    storage = np.empty(np.int64(starts[-1]) + _BRANCHES, np.int32)
    tree = storage[(-np.int64(storage.ctypes.data) // 4) % _BRANCHES :]  # One cache line per node.
    equal = np.empty(n_pairs, np.int32)
    pairs, copies, ends = (
        np.empty(n_pairs, np.uint32),
        np.empty(n_pairs, np.int32),
        np.empty(n_pairs + 1, np.uint32),
    )

    for draw in range(n_draws):
        for group in range(n_groups):
            for a in range(n_left):
                # The pairs in use, ascending in the left row, and where each run of ties ends.
                used = n_runs = total = 0
                previous = -1
                for pair in order[group, a]:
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
                    tree[:] = 0
                    equal[:] = 0
                    balance = seen = 0
                    start = np.uint64(0)
                    for run in range(n_runs):
                        end = np.uint64(ends[run])
                        for k in range(start, end):
                            rank = np.uint64(ranks[pairs[k]])
                            balance -= copies[k] * (seen - equal[rank])
                            below = 0
                            for level in range(n_levels):
                                below += tree[starts[level] + rank]
                                rank >>= np.uint64(_BITS)
                            balance += 2 * below * copies[k]
                        for k in range(start, end):
                            rank = np.uint64(ranks[pairs[k]])
                            equal[rank] += copies[k]
                            seen += copies[k]
                            for level in range(n_levels):
                                _add_above(tree, starts[level] + rank, copies[k])  # type: ignore[call-arg]
                                rank >>= np.uint64(_BITS)
                        start = end
                    out[draw, group, a, b] = 2 * balance / max(total * (total - 1), 1)
