"""3x3 convolution by Winograd's F(2x2, 3x3): 16 multiplications for every 36.

This size only adds, subtracts and halves, so it is as accurate as the direct sum, and not even
rounding reaches a unit from outside its receptive field. Larger tiles would give up both.
"""

import numpy as np
import torch

from ..core.kernel import kernel
from ..core.small_products import SINGLE_PANEL, four_rows, six_rows
from ..core.threads import spread
from .patch_transforms import channels_last, empty_maps, joiner, patches, splitter

# Tiles handled at once: enough rows for an efficient product, few enough to stay in the cache.
_BAND = 100
_KERNEL_BASIS = np.array([[1, 0, 0], [0.5, 0.5, 0.5], [0.5, -0.5, 0.5], [0, 0, 1]], np.float32)
_split = splitter(np.array([[1, 0, -1, 0], [0, 1, 1, 0], [0, -1, 1, 0], [0, 1, 0, -1]]))
_join = joiner(np.array([[1, 1, 1, 0], [0, 1, -1, -1]]))


def transform_weight(weight: torch.Tensor) -> np.ndarray:
    """From (out, in, 3, 3) to (16, panel, in, SINGLE_PANEL), once; BLAS would repack it for every image."""
    basis, inputs = np.kron(_KERNEL_BASIS, _KERNEL_BASIS), weight.shape[1]
    panels = weight.detach().reshape(-1, SINGLE_PANEL, inputs, 9).numpy()
    result = weight.new_empty(16, len(panels), inputs * SINGLE_PANEL).numpy()

    def work(part: slice) -> None:
        for index in range(part.start, part.stop):
            np.matmul(basis, panels[index].T.reshape(9, -1), out=result[:, index])

    spread(work, len(panels), 2 * result[:, 0].nbytes)
    return result.reshape(16, -1, inputs, SINGLE_PANEL)


def convolve(images: torch.Tensor, weight: np.ndarray, bias: np.ndarray) -> torch.Tensor:
    """Stride 1 and zero padding 1 on float32 (image, channel, y, x), with a transformed weight.

    The bias may be empty.
    """
    count, inputs, height, width = images.shape
    outputs = weight.shape[1] * SINGLE_PANEL
    result = empty_maps(count, outputs, height, width)
    if count == 0:  # Such as a detector's boxes, in an image without any.
        return result
    reads, writes = patches(count, height, width, 2, 4, 1), patches(count, height, width, 2, 2, 0)
    band = -(-len(reads) // -(-len(reads) // _BAND))
    band = max(4, band + band % 2)  # It must split into sixes and fours.
    spectra, products = (images.new_empty(16, band, channels).numpy() for channels in (inputs, outputs))
    spectra[:, len(reads) :] = 0
    edges = np.zeros(inputs, np.float32), np.empty(outputs, np.float32)
    _convolve(
        channels_last(images), reads, weight, bias, spectra, products, channels_last(result), writes, *edges
    )
    return result


@kernel
def _convolve(
    source: np.ndarray,
    reads: np.ndarray,
    weight: np.ndarray,
    bias: np.ndarray,
    spectra: np.ndarray,
    products: np.ndarray,
    target: np.ndarray,
    writes: np.ndarray,
    zeros: np.ndarray,
    waste: np.ndarray,
) -> None:
    band = spectra.shape[1]
    in_sixes = band - (0, 8, 4)[band % 6 // 2]
    for first in range(0, len(reads), band):
        _split(source, reads[first : first + band], spectra, zeros)
        for k in range(16):
            for index in range(weight.shape[1]):
                for start in range(0, in_sixes, 6):
                    six_rows(spectra[k, start:], weight[k, index], products[k, start:], index * SINGLE_PANEL)
                for start in range(in_sixes, band, 4):
                    four_rows(spectra[k, start:], weight[k, index], products[k, start:], index * SINGLE_PANEL)
        for tile in range(band):
            for channel in range(len(bias)):
                products[5, tile, channel] += bias[channel]  # This point goes into all four pixels.
        _join(target, writes[first : first + band], products, waste)
