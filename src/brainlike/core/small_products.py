"""Blocks of a matrix product, for kernels whose matrices are too small for BLAS to be at its best.

The right-hand matrix is laid out beforehand in panels (depth, columns) whose rows are one cache line:
16 float32 or 8 float64 columns. Six rows' sums with one panel then fill the vector registers, which
numba would not arrange by itself.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

PANEL_BYTES = 64
SINGLE_PANEL, DOUBLE_PANEL = PANEL_BYTES // 4, PANEL_BYTES // 8
BLOCK_ROWS = 6
_PACE = -(-PANEL_BYTES // 3)


def _block(n_rows: int) -> Any:
    """A function of contiguous (rows, panel, out, column) that puts rows[:n_rows] @ panel at that column."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        rows, panel, out = (
            context.make_array(signature.args[i])(context, builder, arguments[i]) for i in range(3)
        )
        number, word, address = signature.args[0].dtype, ir.IntType(32), ir.IntType(8).as_pointer()
        lanes = 8 * PANEL_BYTES // number.bitwidth
        vector = ir.VectorType(context.get_value_type(number), lanes)
        depth, width = (builder.extract_value(array.shape, 1) for array in (rows, out))
        lines = builder.bitcast(panel.data, vector.as_pointer())

        def call(name: str, result: Any, *values: Any) -> Any:
            kind = ir.FunctionType(result, [value.type for value in values])
            return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)

        def cell(array: Any, row: int, stride: Any, column: Any) -> Any:
            return builder.gep(array.data, [builder.add(builder.mul(stride, stride.type(row)), column)])

        # Blocks take turns to fetch a third of the next panel, since memory is slower than one block.
        index, next_panel = depth.type, builder.bitcast(builder.gep(lines, [depth]), address)
        blocks_left = builder.udiv(builder.add(builder.extract_value(rows.shape, 0), index(5)), index(6))
        third = builder.mul(builder.urem(builder.mul(blocks_left, index(2)), index(3)), depth)
        sums = [cgutils.alloca_once_value(builder, vector(None)) for _ in range(n_rows)]
        with cgutils.for_range(builder, depth) as loop:
            ahead = builder.gep(next_panel, [builder.mul(builder.add(third, loop.index), index(_PACE))])
            call("llvm.prefetch.p0", ir.VoidType(), ahead, word(0), word(2), word(1))
            line = builder.load(builder.gep(lines, [loop.index]), align=4)
            for row, total in enumerate(sums):
                lane = builder.insert_element(
                    vector(None), builder.load(cell(rows, row, depth, loop.index)), word(0)
                )
                factor = builder.shuffle_vector(lane, lane, ir.VectorType(word, lanes)(None))
                fused = f"llvm.fmuladd.v{lanes}f{number.bitwidth}"
                builder.store(call(fused, vector, factor, line, builder.load(total)), total)
        for row, total in enumerate(sums):
            place = builder.bitcast(cell(out, row, width, arguments[3]), vector.as_pointer())
            builder.store(builder.load(total), place, align=4)
        return context.get_dummy_value()

    return intrinsic(
        lambda context, rows, panel, out, column: (types.none(rows, panel, out, types.intp), emit)
    )


six_rows, four_rows = _block(BLOCK_ROWS), _block(4)
