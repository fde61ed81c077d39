"""3x3 convolution and both its gradients by Winograd's F(4x4, 3x3): 36 multiplications for every 144.

Rounding is about 1e-5 of a map's scale and spreads over a tile. That is far below the noise of a
gradient, but extraction keeps to the smaller tiles of `networks.winograd`, which have neither fault.
"""

from typing import Any

import numpy as np
import torch
from torch.autograd.function import once_differentiable

from ...core.kernel import kernel_inner, kernel_summing
from ...core.threads import spread

Matrix = tuple[tuple[np.float32, ...], ...]
_TILE = 4
_POINTS = 36
_CHUNK_BYTES = 4_000_000
_LEAST_TILES = 256
"""In one product, so that reading the weights is worth it."""


def _both_ways(rows: list[list[float]]) -> tuple[Matrix, Matrix]:
    """A matrix and its transpose as tuples, whose lengths the compiler knows."""
    matrix = np.array(rows, np.float32)
    return tuple(map(tuple, matrix)), tuple(map(tuple, matrix.T))


# A tile's polynomials are evaluated at 0, 1, -1, 2, -2 and infinity.
_FINITE = (0, 1, -1, 2, -2)
_INPUT, _INPUT_BACK = _both_ways(
    [
        [4, 0, -5, 0, 1, 0],
        [0, -4, -4, 1, 1, 0],
        [0, 4, -4, -1, 1, 0],
        [0, -2, -1, 2, 1, 0],
        [0, 2, -1, -2, 1, 0],
        [0, 4, 0, -5, 0, 1],
    ]
)
_WEIGHT, _WEIGHT_BACK = _both_ways(
    [[x**power / scale for power in range(3)] for x, scale in zip(_FINITE, (4, -6, -6, 24, 24), strict=True)]
    + [[0, 0, 1]]
)
_OUTPUT, _OUTPUT_BACK = _both_ways([[x**power for power in range(4)] for x in _FINITE] + [[0, 0, 0, 1]])


class Workspace:
    """Arrays that one network's layers share, since fresh memory costs more than the arithmetic on it."""

    def __init__(self) -> None:
        self._arrays: dict[object, np.ndarray] = {}

    def convolve(self, images: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
        """Stride 1 and zero padding 1, on float32 (image, channel, y, x)."""
        return _Convolution.apply(images, weight, self)

    def array(self, key: object, rows: int, columns: int) -> np.ndarray:
        size = _POINTS * rows * columns
        if key not in self._arrays or len(self._arrays[key]) < size:
            self._arrays[key] = torch.empty(size, dtype=torch.float32).numpy()
        return self._arrays[key][:size].reshape(_POINTS, rows, columns)

    def spectra(self, key: object, maps: np.ndarray, matrix: Matrix, border: int) -> np.ndarray:
        """From (image, y, x, channel) to (36, tile, channel)."""
        spectra = self.array(key, len(maps) * _tiles(maps), maps.shape[3])
        spread(
            lambda part: _split(maps, part.start, part.stop, matrix, border, spectra),
            len(maps),
            2 * spectra.nbytes / len(maps),
        )
        return spectra

    def product(self, key: object, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        result = self.array(key, left.shape[1], right.shape[2])
        torch.bmm(torch.from_numpy(left), torch.from_numpy(right), out=torch.from_numpy(result))
        return result


class _Convolution(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, images: torch.Tensor, weight: torch.Tensor, space: Workspace) -> torch.Tensor:
        sources = _channels_last(images)
        # Kept for the backward pass, under a key of this layer's own.
        filters = space.spectra(weight.data_ptr(), _channels_last(weight), _WEIGHT, 0)
        context.save_for_backward(images, weight)
        context.space, context.filters = space, filters
        result = _empty(len(images), len(weight), *images.shape[2:])
        targets = _channels_last(result)
        for part in _chunks(sources):
            spectra = space.spectra("inputs", sources[part], _INPUT, 1)
            _restore(
                space.product("outputs", spectra, filters.swapaxes(1, 2)), _OUTPUT_BACK, 0, targets[part]
            )
        return result

    @staticmethod
    @once_differentiable
    def backward(context: Any, gradient: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, None]:
        (images, weight), space = context.saved_tensors, context.space
        sources, slopes = _channels_last(images), _channels_last(gradient)
        by_image, by_weight = _empty(*images.shape), _empty(*weight.shape)
        sums = torch.from_numpy(space.array("sums", *weight.shape[:2]))
        for part in _chunks(sources):
            outputs = space.spectra("outputs", slopes[part], _OUTPUT, 0)
            inputs = space.spectra("inputs", sources[part], _INPUT, 1)
            sums.baddbmm_(torch.from_numpy(outputs).mT, torch.from_numpy(inputs), beta=int(part.start > 0))
            inputs = space.product("inputs", outputs, context.filters)
            _restore(inputs, _INPUT_BACK, 1, _channels_last(by_image)[part])
        _restore(sums.numpy(), _WEIGHT_BACK, 0, _channels_last(by_weight))
        return by_image, by_weight, None


def _empty(*shape: int) -> torch.Tensor:
    return torch.empty(shape, dtype=torch.float32, memory_format=torch.channels_last)


def _channels_last(maps: torch.Tensor) -> np.ndarray:
    return maps.detach().permute(0, 2, 3, 1).contiguous().numpy()


def _tiles(maps: np.ndarray) -> int:
    return -(-maps.shape[1] // _TILE) * -(-maps.shape[2] // _TILE)


def _chunks(maps: np.ndarray) -> list[slice]:
    """Runs of images whose spectra stay in the cache."""
    tiles = max(_LEAST_TILES, torch.get_num_threads() * _CHUNK_BYTES // (4 * _POINTS * maps.shape[3]))
    count = -(-len(maps) // max(1, tiles // _tiles(maps)))
    return [slice(len(maps) * i // count, len(maps) * (i + 1) // count) for i in range(count)]


def _restore(spectra: np.ndarray, matrix: Matrix, border: int, maps: np.ndarray) -> None:
    padded = (matrix + matrix)[:6]  # One type for all sizes, so that it is compiled once.
    spread(
        lambda part: _join(spectra, part.start, part.stop, padded, len(matrix), border, maps),
        len(maps),
        2 * spectra.nbytes / len(maps),
    )


@kernel_inner
def _mix(row: tuple[np.float32, ...], lines: np.ndarray, out: np.ndarray) -> None:
    for k in range(len(out)):
        total = row[0] * lines[0, k]
        for j in range(1, len(row)):
            total += row[j] * lines[j, k]
        out[k] = total


@kernel_inner
def _add(source: np.ndarray, target: np.ndarray) -> None:
    for k in range(len(source)):
        target[k] += source[k]


@kernel_summing
def _split(maps: np.ndarray, start: int, stop: int, matrix: Matrix, border: int, spectra: np.ndarray) -> None:
    """`matrix` @ patch @ `matrix`.T for every tile's patch, which begins `border` pixels outside it."""
    _, height, width, channels = maps.shape
    down, across, side = -(-height // _TILE), -(-width // _TILE), len(matrix[0])
    strip = np.zeros((side, ((across - 1) * _TILE + 6) * channels), np.float32)
    mixed = np.empty((strip.shape[1] // channels, channels), np.float32)
    for image in range(start, stop):
        for band in range(down):
            for i in range(side):
                y, line = band * _TILE + i - border, strip[i, border * channels : (border + width) * channels]
                line[:] = 0
                if 0 <= y < height:
                    _add(maps[image, y].reshape(-1), line)
            for i in range(6):
                _mix(matrix[i], strip, mixed.reshape(-1))
                _along(matrix, mixed, across, spectra, 6 * i, (image * down + band) * across)


@kernel_inner
def _along(
    matrix: Matrix, mixed: np.ndarray, across: int, spectra: np.ndarray, point: int, tile: int
) -> None:
    for j in range(6):
        for t in range(across):
            _mix(matrix[j], mixed[t * _TILE :], spectra[point + j, tile + t])


@kernel_summing
def _join(
    spectra: np.ndarray, start: int, stop: int, matrix: Matrix, side: int, border: int, maps: np.ndarray
) -> None:
    """The transpose of `_split`, by the first `side` rows of `matrix`. Patches that overlap are summed."""
    _, height, width, channels = maps.shape
    down, across = -(-height // _TILE), -(-width // _TILE)
    strip = np.empty((6, (across - 1) * _TILE + 6, channels), np.float32)
    line = np.empty(strip[0].size, np.float32)
    points = spectra.reshape(6, 6, -1)
    for image in range(start, stop):
        maps[image].reshape(-1)[:] = 0
        for band in range(down):
            strip.reshape(-1)[:] = 0
            for i in range(6):
                _back_along(matrix, side, points[i], (image * down + band) * across, across, strip[i])
            for i in range(side):
                y = band * _TILE + i - border
                if 0 <= y < height:
                    _mix(matrix[i], strip.reshape(6, -1), line)
                    _add(line[border * channels : (border + width) * channels], maps[image, y].reshape(-1))


@kernel_inner
def _back_along(
    matrix: Matrix, side: int, points: np.ndarray, tile: int, across: int, strip: np.ndarray
) -> None:
    channels = strip.shape[1]
    for t in range(across):
        first = np.uintp((tile + t) * channels)  # Unsigned, so that no index is checked for wrapping.
        for j in range(side):
            row, out = matrix[j], strip[t * _TILE + j]
            for k in range(channels):
                total = out[k]
                for point in range(6):
                    total += row[point] * points[point, first + np.uintp(k)]
                out[k] = total
