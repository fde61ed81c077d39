"""3x3 convolution by Winograd's F(2x2, 3x3): 16 multiplications for every 36.

This size only adds, subtracts and halves, so it is as accurate as the direct sum, and not even
rounding reaches a unit from outside its receptive field. Larger tiles would give up both.
"""

import numpy as np
import torch

from ..core.kernel import kernel, kernel_inner
from ..core.small_products import PANEL_BYTES, four_rows, six_rows
from ..core.threads import spread

PANEL = PANEL_BYTES // 4
# Tiles handled at once: enough rows for an efficient product, few enough to stay in the cache.
_BAND = 100
_KERNEL_BASIS = np.array([[1, 0, 0], [0.5, 0.5, 0.5], [0.5, -0.5, 0.5], [0, 0, 1]], np.float32)


def transform_weight(weight: torch.Tensor) -> np.ndarray:
    """From (out, in, 3, 3) to (16, panel, in, PANEL), once; BLAS would repack it for every image."""
    basis, inputs = np.kron(_KERNEL_BASIS, _KERNEL_BASIS), weight.shape[1]
    panels = weight.detach().reshape(-1, PANEL, inputs, 9).numpy()
    result = weight.new_empty(16, len(panels), inputs * PANEL).numpy()

    def work(part: slice) -> None:
        for index in range(part.start, part.stop):
            np.matmul(basis, panels[index].T.reshape(9, -1), out=result[:, index])

    spread(work, len(panels), 2 * result[:, 0].nbytes)
    return result.reshape(16, -1, inputs, PANEL)


def convolve(images: torch.Tensor, weight: np.ndarray, bias: np.ndarray) -> torch.Tensor:
    """Stride 1 and zero padding 1 on float32 (image, channel, y, x), with a transformed weight."""
    sources = images.permute(0, 2, 3, 1).contiguous()
    _, height, width, inputs = sources.shape
    result = sources.new_empty(len(sources), height, width, len(bias))
    tiles = ((height + 1) // 2) * ((width + 1) // 2)
    band = -(-tiles // -(-tiles // _BAND))
    band = max(4, band + band % 2)  # It must split into sixes and fours.
    spectra, products = (sources.new_empty(16, band, channels).numpy() for channels in (inputs, len(bias)))
    for source, target in zip(sources.numpy(), result.numpy(), strict=True):
        _convolve(source, weight, bias, tiles, spectra, products, target)
    return result.permute(0, 3, 1, 2)


@kernel
def _convolve(
    source: np.ndarray,
    weight: np.ndarray,
    bias: np.ndarray,
    tiles: int,
    spectra: np.ndarray,
    products: np.ndarray,
    target: np.ndarray,
) -> None:
    band = spectra.shape[1]
    spectra[:, tiles:] = 0
    for start in range(0, tiles, band):
        stop = min(start + band, tiles)
        _split(source, start, stop, spectra)
        _multiply(spectra, weight, products)
        _join(products, start, stop, bias, target)


@kernel_inner
def _multiply(spectra: np.ndarray, weight: np.ndarray, products: np.ndarray) -> None:
    band = spectra.shape[1]
    in_sixes = band - (0, 8, 4)[band % 6 // 2]
    for k in range(16):
        for index in range(weight.shape[1]):
            for start in range(0, in_sixes, 6):
                six_rows(spectra[k, start:], weight[k, index], products[k, start:], index * PANEL)
            for start in range(in_sixes, band, 4):
                four_rows(spectra[k, start:], weight[k, index], products[k, start:], index * PANEL)


@kernel
def _split(image: np.ndarray, start: int, stop: int, spectra: np.ndarray) -> None:
    """Transform the 4x4 patch around each tile of (y, x, channel) into (16, tile, channel)."""
    height, width, channels = image.shape
    across = (width + 1) // 2
    rows = np.empty((4, 4, channels), np.float32)
    zero = np.zeros(channels, np.float32)
    for tile in range(start, stop):
        top, left = tile // across * 2 - 1, tile % across * 2 - 1
        for i in range(4):
            y = top + i
            inside = 0 <= y < height
            a = image[y, left] if inside and left >= 0 else zero
            b = image[y, left + 1] if inside else zero
            c = image[y, left + 2] if inside and left + 2 < width else zero
            d = image[y, left + 3] if inside and left + 3 < width else zero
            for k in range(channels):
                rows[i, 0, k] = a[k] - c[k]
                rows[i, 1, k] = b[k] + c[k]
            for k in range(channels):
                rows[i, 2, k] = c[k] - b[k]
                rows[i, 3, k] = b[k] - d[k]
        t = tile - start
        for j in range(4):
            for k in range(channels):
                spectra[j, t, k] = rows[0, j, k] - rows[2, j, k]
            for k in range(channels):
                spectra[4 + j, t, k] = rows[1, j, k] + rows[2, j, k]
            for k in range(channels):
                spectra[8 + j, t, k] = rows[2, j, k] - rows[1, j, k]
            for k in range(channels):
                spectra[12 + j, t, k] = rows[1, j, k] - rows[3, j, k]


@kernel
def _join(products: np.ndarray, start: int, stop: int, bias: np.ndarray, image: np.ndarray) -> None:
    """Transform (16, tile, channel) back into each tile's 2x2 pixels of (y, x, channel)."""
    height, width, channels = image.shape
    across = (width + 1) // 2
    rows = np.empty((2, 4, channels), np.float32)
    for tile in range(start, stop):
        top, left, t = tile // across * 2, tile % across * 2, tile - start
        for j in range(4):
            for k in range(channels):
                rows[0, j, k] = products[j, t, k] + products[4 + j, t, k] + products[8 + j, t, k]
            for k in range(channels):
                rows[1, j, k] = products[4 + j, t, k] - products[8 + j, t, k] - products[12 + j, t, k]
        for i in range(min(2, height - top)):
            for k in range(channels):
                image[top + i, left, k] = rows[i, 0, k] + rows[i, 1, k] + rows[i, 2, k] + bias[k]
            if left + 1 < width:
                for k in range(channels):
                    image[top + i, left + 1, k] = rows[i, 1, k] - rows[i, 2, k] - rows[i, 3, k] + bias[k]
