"""The steps of Winograd's method on either side of its products: matrix @ patch @ matrix.T.

Maps are float32 (image, y, x, channel), and spectra (point, tile, channel). The sums are written out for one
matrix, a cache line of channels at a time. As loops, they took longer both to compile and to run.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from ..core.small_products import SINGLE_PANEL

LANES = SINGLE_PANEL
"""Channels come in multiples of this."""
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


def channels_last(maps: torch.Tensor) -> np.ndarray:
    """(image, channel, y, x) as (image, y, x, channel), which is a view if the maps lie so in memory."""
    return maps.detach().permute(0, 2, 3, 1).contiguous().numpy()


def empty_maps(*shape: int) -> torch.Tensor:
    return torch.empty(shape, dtype=torch.float32, device="cpu", memory_format=torch.channels_last)


@lru_cache(maxsize=64)
def patches(count: int, height: int, width: int, tile: int, side: int, border: int) -> np.ndarray:
    """For each tile of `count` maps, its patch's pixels, or -1 for those beyond the map's edge.

    A patch is `side` pixels wide, and begins `border` pixels outside its tile.
    """
    ys, xs = (np.arange(0, size, tile)[:, None] + np.arange(side) - border for size in (height, width))
    y, x = ys[:, None, :, None], xs[:, None]
    inside = (y >= 0) & (y < height) & (x >= 0) & (x < width)
    starts = np.arange(count, dtype=np.intp).reshape(-1, 1, 1, 1, 1) * height * width
    return np.where(inside, starts + y * width + x, -1).reshape(-1, side * side)


def splitter(matrix: np.ndarray) -> Any:
    """A function for kernels, of (maps, patches, spectra, zeros), that fills each patch's spectrum."""

    def step(builder: Any, pixels: list[Any], points: list[Any]) -> None:
        for index, value in _transform(builder, matrix, pixels):
            builder.store(value, points[index], align=4)

    return _over_patches(step, matrix.shape[1], len(matrix))


def joiner(matrix: np.ndarray, adding: bool = False) -> Any:
    """The other way, with the same arguments. The last one takes what falls beyond the edge."""

    def step(builder: Any, pixels: list[Any], points: list[Any]) -> None:
        for index, value in _transform(builder, matrix, points):
            total = builder.fadd(value, builder.load(pixels[index], align=4)) if adding else value
            builder.store(total, pixels[index], align=4)

    return _over_patches(step, len(matrix), matrix.shape[1])


def _transform(builder: Any, matrix: np.ndarray, sources: list[Any]) -> Any:
    """Yield each position of the result and its value."""
    rows, side = matrix.shape
    halves = []
    for i in range(side):
        line = [builder.load(source, align=4) for source in sources[i * side :][:side]]
        halves.append([_weighted_sum(builder, row, line) for row in matrix])
    for j, column in enumerate(zip(*halves, strict=True)):
        for i, row in enumerate(matrix):
            yield i * rows + j, _weighted_sum(builder, row, column)


def _weighted_sum(builder: Any, weights: np.ndarray, values: Sequence[Any]) -> Any:
    """A value whose weight is zero is left out, so that not even a NaN comes through it."""
    total = None
    for weight, value in zip(weights.tolist(), values, strict=True):
        if weight:
            term = builder.fmul(value, _VECTOR([weight] * LANES), flags=["contract"])
            total = term if total is None else builder.fadd(total, term, flags=["contract"])
    return total


def _over_patches(step: Callable[[Any, list[Any], list[Any]], None], side: int, points: int) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        maps, table, spectra, outside = (
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(signature.args, arguments, strict=True)
        )
        channels = builder.extract_value(spectra.shape, 2)
        number = channels.type
        plane = builder.sdiv(builder.extract_value(spectra.strides, 0), number(4))

        def moved(address: Any, steps: Any, stride: Any) -> Any:
            return builder.gep(address, [builder.mul(steps, stride)])

        def lines(starts: list[Any], line: Any) -> list[Any]:
            return [builder.gep(builder.bitcast(start, _VECTOR.as_pointer()), [line]) for start in starts]

        with cgutils.for_range(builder, builder.extract_value(table.shape, 0)) as tile:
            places, pixels = moved(table.data, tile.index, number(side**2)), []
            for index in range(side**2):
                place = builder.load(builder.gep(places, [number(index)]))
                beyond = builder.icmp_signed("<", place, number(0))
                pixels.append(builder.select(beyond, outside.data, moved(maps.data, place, channels)))
            first = moved(spectra.data, tile.index, channels)
            spectrum = [moved(first, number(index), plane) for index in range(points**2)]
            with cgutils.for_range(builder, builder.udiv(channels, number(LANES))) as line:
                step(builder, lines(pixels, line.index), lines(spectrum, line.index))
        return context.get_dummy_value()

    return intrinsic(
        lambda context, maps, table, spectra, outside: (types.none(maps, table, spectra, outside), emit)
    )
