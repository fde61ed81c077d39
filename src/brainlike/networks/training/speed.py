"""Faster float32 training on the CPU."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from typing import TYPE_CHECKING, Any

import torch
from torch import nn

if TYPE_CHECKING:
    from .tiles import Workspace

# Below these, the transforms cost more than Winograd's method saves.
_CHANNELS = 64
_SIDE = 7
_PIXELS_IN_BATCH = 700
# glibc's mallopt: option numbers, and the values for training and for afterwards.
_TRIM_THRESHOLD, _MMAP_THRESHOLD, _MMAP_MAX = -1, -3, -4
_KEEPING = {_MMAP_MAX: 0, _TRIM_THRESHOLD: -1}
_RETURNING = {_MMAP_MAX: 65536, _MMAP_THRESHOLD: 2**25, _TRIM_THRESHOLD: 2**26}


@contextmanager
def reusing_memory() -> Iterator[None]:
    """Keep freed memory for the next step; glibc would return each large tensor and fault it in anew."""
    if platform.libc_ver()[0] != "glibc":
        yield
        return
    libc = ctypes.CDLL(None)
    for setting in _KEEPING.items():
        libc.mallopt(*setting)
    try:
        yield
    finally:
        for setting in _RETURNING.items():
            libc.mallopt(*setting)
        libc.malloc_trim(0)


def speed_up_training(module: nn.Module) -> None:
    """Replace the forward pass of wide 3x3 convolutions and of shortcuts, in place."""

    @cache
    def workspace() -> "Workspace":
        from .tiles import Workspace  # Small networks never wait for numba.

        return Workspace()

    def forward(conv: Any, images: torch.Tensor) -> torch.Tensor:
        large = min(images.shape[2:]) >= _SIDE and images[:, 0].numel() >= _PIXELS_IN_BATCH
        if conv.training and large:
            return workspace().convolve(images, conv.weight)
        return nn.Conv2d.forward(conv, images)

    for part in module.modules():
        if (
            type(part) is nn.Conv2d
            and (part.kernel_size, part.stride, part.padding, part.dilation) == ((3, 3), *[(1, 1)] * 3)
            and (part.groups, part.bias, part.padding_mode) == (1, None, "zeros")
            and min(part.in_channels, part.out_channels) >= _CHANNELS
        ):
            part.forward = partial(forward, part)  # type: ignore[method-assign]
        elif type(part) is nn.Conv2d and (part.kernel_size, part.padding) == ((1, 1), (0, 0)):
            part.forward = partial(_subsampling_first, part)  # type: ignore[method-assign]


def _subsampling_first(conv: nn.Conv2d, images: torch.Tensor) -> torch.Tensor:
    """oneDNN corrupts memory in the gradient of a strided 1x1 convolution with few channels."""
    kept = images[..., :: conv.stride[0], :: conv.stride[1]]
    return nn.functional.conv2d(kept, conv.weight, conv.bias, groups=conv.groups)
