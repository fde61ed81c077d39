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

        sums = [cgutils.alloca_once_value(builder, vector(None)) for _ in range(n_rows)]
        with cgutils.for_range(builder, depth) as loop:
            next_panel = builder.bitcast(builder.gep(lines, [builder.add(loop.index, depth)]), address)
            call("llvm.prefetch.p0", ir.VoidType(), next_panel, word(0), word(2), word(1))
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


six_rows, four_rows = _block(6), _block(4)
