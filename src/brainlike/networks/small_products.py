"""Products of a few rows with large float32 weights that were laid out once.

BLAS would rearrange the weights on every call and wait for them to arrive from memory. Here they
are read in order, a panel ahead of the arithmetic.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from ..core.kernel import kernel_inner

PANEL = 16
"""Output columns that are summed side by side. Six rows of them fill the vector registers."""


def padded_rows(count: int) -> int:
    """The next count that splits into sixes and fours."""
    return max(4, count + count % 2)


def _block(n_rows: int) -> Any:
    """out[:n_rows, column : column + PANEL] = rows[:n_rows] @ panel, with the sums kept in registers."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        rows, panel, out = (
            context.make_array(signature.args[i])(context, builder, arguments[i]) for i in range(3)
        )
        vector, word = ir.VectorType(ir.FloatType(), PANEL), ir.IntType(32)
        depth, width = (builder.extract_value(array.shape, 1) for array in (rows, out))
        weights, anywhere = builder.bitcast(panel.data, vector.as_pointer()), ir.IntType(8).as_pointer()
        fused = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(vector, [vector] * 3), f"llvm.fmuladd.v{PANEL}f32"
        )
        prefetch = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(ir.VoidType(), [anywhere, word, word, word]), "llvm.prefetch.p0"
        )

        def cell(array: Any, row: int, stride: Any, column: Any) -> Any:
            return builder.gep(array.data, [builder.add(builder.mul(stride, stride.type(row)), column)])

        sums = [cgutils.alloca_once_value(builder, vector(None)) for _ in range(n_rows)]
        with cgutils.for_range(builder, depth) as loop:
            ahead = builder.gep(weights, [builder.add(loop.index, depth)])
            builder.call(prefetch, [builder.bitcast(ahead, anywhere), word(0), word(2), word(1)])
            weight = builder.load(builder.gep(weights, [loop.index]), align=4)
            for row, total in enumerate(sums):
                lane = builder.insert_element(
                    vector(None), builder.load(cell(rows, row, depth, loop.index)), word(0)
                )
                value = builder.shuffle_vector(lane, lane, ir.VectorType(word, PANEL)(None))
                builder.store(builder.call(fused, [value, weight, builder.load(total)]), total)
        for row, total in enumerate(sums):
            builder.store(
                builder.load(total),
                builder.bitcast(cell(out, row, width, arguments[3]), vector.as_pointer()),
                align=4,
            )
        return context.get_dummy_value()

    return intrinsic(
        lambda context, rows, panel, out, column: (types.none(rows, panel, out, types.intp), emit)
    )


_six_rows, _four_rows = _block(6), _block(4)


@kernel_inner
def multiply(rows: np.ndarray, packed: np.ndarray, out: np.ndarray) -> None:
    """out = rows @ weights, for each batch, with the weights packed as (batch, panel, in, PANEL).

    All are contiguous, and the row count is from `padded_rows`.
    """
    n_rows = rows.shape[1]
    in_sixes = n_rows - (0, 8, 4)[n_rows % 6 // 2]
    for batch in range(len(rows)):
        for index in range(packed.shape[1]):
            panel = packed[batch, index]
            for start in range(0, in_sixes, 6):
                _six_rows(rows[batch, start:], panel, out[batch, start:], index * PANEL)
            for start in range(in_sixes, n_rows, 4):
                _four_rows(rows[batch, start:], panel, out[batch, start:], index * PANEL)
