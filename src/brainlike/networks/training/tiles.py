"""3x3 convolution and both its gradients by Winograd's F(4x4, 3x3): 36 multiplications for every 144.

Rounding is about 1e-5 of a map's scale and spreads over a tile. That is far below the noise of a
gradient, but extraction keeps to the smaller tiles of `networks.winograd`, which have neither fault.
"""

import operator
from collections.abc import Callable
from functools import reduce
from typing import Any, TypeVar

import numpy as np
import torch
from torch import nn
from torch.autograd.function import once_differentiable

from ...core.kernel import kernel
from ..patch_transforms import LANES, channels_last, empty_maps, joiner, patches, splitter
from .openmp import spread_between_operations

Result = TypeVar("Result")
_TILE = 4
_POINTS = 36
_LANE_BYTES = 4_000_000
_LEAST_TILES = 190
"""In one product, so that reading the weights is worth it."""

# A tile's polynomials are evaluated at 0, 1, -1, 2, -2 and infinity.
_FINITE = np.array([0, 1, -1, 2, -2])[:, None]
_INPUT = np.array(
    [
        [4, 0, -5, 0, 1, 0],
        [0, -4, -4, 1, 1, 0],
        [0, 4, -4, -1, 1, 0],
        [0, -2, -1, 2, 1, 0],
        [0, 2, -1, -2, 1, 0],
        [0, 4, 0, -5, 0, 1],
    ]
)
_WEIGHT = np.vstack([_FINITE ** np.arange(3) / [[4], [-6], [-6], [24], [24]], [0, 0, 1]])
_OUTPUT = np.vstack([_FINITE ** np.arange(4), [0, 0, 0, 1]])

_split_input, _join_input = splitter(_INPUT), joiner(_INPUT.T, adding=True)
_split_weight, _join_weight = splitter(_WEIGHT), joiner(_WEIGHT.T)
_split_output, _join_output = splitter(_OUTPUT), joiner(_OUTPUT.T)
# The three are told apart by the sides of their patches.
_INPUTS, _WEIGHTS, _OUTPUTS = 6, 3, 4


class Workspace:
    """Arrays that one network's layers share, since fresh memory costs more than the arithmetic on it."""

    def __init__(self) -> None:
        self._arrays: dict[object, np.ndarray] = {}

    def convolve(self, images: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
        """Stride 1 and zero padding 1, on float32 (image, channel, y, x)."""
        layer, (outputs, inputs) = weight.data_ptr(), weight.shape[:2]
        if not (inputs % LANES or outputs % LANES):
            return _Convolution.apply(images, weight, self, layer)
        extra = (0, 0, 0, 0, 0, -inputs % LANES)
        images, weight = (
            nn.functional.pad(images, extra),
            nn.functional.pad(weight, (*extra, 0, -outputs % LANES)),
        )
        return _Convolution.apply(images, weight, self, layer)[:, :outputs]

    def array(self, key: object, rows: int, columns: int) -> np.ndarray:
        size = _POINTS * rows * columns
        if key not in self._arrays or len(self._arrays[key]) < size:
            self._arrays[key] = torch.empty(size, dtype=torch.float32).numpy()
        return self._arrays[key][:size].reshape(_POINTS, rows, columns)

    def spectra(self, key: object, maps: np.ndarray, side: int) -> np.ndarray:
        """From (image, y, x, channel) to (36, tile, channel)."""
        spectra = self.array(key, len(maps) * _tiles(maps), maps.shape[3])
        _transform(maps, spectra, side, forth=True)
        return spectra


class _Lane:
    """Runs of images that go through one after another, on one core or, if it is `alone`, on all."""

    def __init__(self, space: Workspace, number: int, runs: list[slice], alone: bool) -> None:
        self._space, self._number, self.runs, self._alone = space, number, runs, alone

    def spectra(self, name: str, maps: np.ndarray, side: int) -> np.ndarray:
        return self._space.spectra((name, self._number), maps, side)

    def product(self, name: str, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        result = self._space.array((name, self._number), left.shape[1], right.shape[2])
        if not self._alone:
            return np.matmul(left, right, out=result)
        torch.bmm(torch.from_numpy(left), torch.from_numpy(right), out=torch.from_numpy(result))
        return result


def _in_lanes(work: Callable[[_Lane], Result], space: Workspace, maps: np.ndarray) -> list[Result]:
    """Each core keeps to its own images where there are enough, so that their spectra stay in its cache."""
    count, threads = max(1, len(maps) // -(-_LEAST_TILES // _tiles(maps))), torch.get_num_threads()
    lanes = threads if count >= threads else 1
    count = count - count % lanes if lanes > 1 else 1
    runs = [slice(len(maps) * i // count, len(maps) * (i + 1) // count) for i in range(count)]
    results: list[Any] = [None] * lanes

    def run(part: slice) -> None:
        for number in range(part.start, part.stop):
            results[number] = work(_Lane(space, number, runs[number::lanes], count < threads))

    spread_between_operations(run, lanes, _LANE_BYTES)
    return results


class _Convolution(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, images: torch.Tensor, weight: torch.Tensor, space: Workspace, layer: int
    ) -> torch.Tensor:
        filters = space.spectra(layer, channels_last(weight), _WEIGHTS)  # Kept for the backward pass.
        context.save_for_backward(images, weight)
        context.space, context.filters = space, filters
        result = empty_maps(len(images), len(weight), *images.shape[2:])
        sources, targets = channels_last(images), channels_last(result)

        def work(lane: _Lane) -> None:
            for run in lane.runs:
                inputs = lane.spectra("inputs", sources[run], _INPUTS)
                _transform(targets[run], lane.product("outputs", inputs, filters.mT), _OUTPUTS, forth=False)

        _in_lanes(work, space, sources)
        return result

    @staticmethod
    @once_differentiable
    def backward(context: Any, gradient: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, None, None]:
        images, weight = context.saved_tensors
        by_image, by_weight = empty_maps(*images.shape), empty_maps(*weight.shape)
        sources, slopes, targets = map(channels_last, (images, gradient, by_image))

        def work(lane: _Lane) -> np.ndarray:
            for run in lane.runs:
                outputs = lane.spectra("outputs", slopes[run], _OUTPUTS)
                inputs = lane.spectra("inputs", sources[run], _INPUTS)
                if run is lane.runs[0]:
                    sums = lane.product("sums", outputs.mT, inputs)
                else:
                    sums += lane.product("terms", outputs.mT, inputs)
                targets[run] = 0
                _transform(
                    targets[run], lane.product("inputs", outputs, context.filters), _INPUTS, forth=False
                )
            return sums

        sums = reduce(operator.iadd, _in_lanes(work, context.space, sources))
        _transform(channels_last(by_weight), sums, _WEIGHTS, forth=False)
        return by_image, by_weight, None, None


def _tiles(maps: np.ndarray) -> int:
    return -(-maps.shape[1] // _TILE) * -(-maps.shape[2] // _TILE)


def _transform(maps: np.ndarray, spectra: np.ndarray, side: int, forth: bool) -> None:
    """Fill the spectra from the maps, or the maps from the spectra."""
    count, height, width, channels = maps.shape
    table = patches(count, height, width, _TILE, side, border=int(side == _INPUTS))
    each = _tiles(maps)

    def work(images: slice) -> None:
        outside = np.zeros(channels, np.float32)
        _apply(maps, table, spectra, outside, images.start * each, images.stop * each, side, forth)

    spread_between_operations(work, count, 2 * spectra.nbytes / count)


@kernel
def _apply(
    maps: np.ndarray,
    table: np.ndarray,
    spectra: np.ndarray,
    outside: np.ndarray,
    start: int,
    stop: int,
    side: int,
    forth: bool,
) -> None:
    table, points = table[start:stop], spectra[:, start:stop]
    if side == _INPUTS and forth:
        _split_input(maps, table, points, outside)
    elif side == _INPUTS:
        _join_input(maps, table, points, outside)
    elif side == _OUTPUTS and forth:
        _split_output(maps, table, points, outside)
    elif side == _OUTPUTS:
        _join_output(maps, table, points, outside)
    elif forth:
        _split_weight(maps, table, points, outside)
    else:
        _join_weight(maps, table, points, outside)
