"""Faster float32 convolutions on the CPU, tuned for one image at a time."""

import copy
from collections.abc import Callable, Mapping
from functools import cache, partial
from typing import Any

import torch
from torch import nn

from . import winograd
from .patch_transforms import LANES
from .running import named_layers

Convolve = Callable[[torch.Tensor], torch.Tensor]

# Below these, the transforms or the larger weights cost more than Winograd's method saves.
_WINOGRAD_CHANNELS = 64
_WINOGRAD_PIXELS = 36


def speed_up_convolutions(module: nn.Module, outputs: Mapping[str, tuple[int, ...]] | None = None) -> None:
    """Replace the forward pass of every plain convolution, in place. Outputs become channels-last.

    Weights are prepared on first use. With the shapes of the modules' `outputs`, the slow ones are
    prepared now, on all cores, and not by each thread that gets there first.
    """
    for name, part in named_layers(module).items():
        # A subclass, a patched forward or a hook (weight norm, pruning) may compute something else.
        plain = type(part) in _METHODS and "forward" not in vars(part) and not part._forward_pre_hooks
        if plain and part.padding_mode == "zeros" and not isinstance(part.padding, str):
            part.forward = _fast_forward(part, (outputs or {}).get(name))


def _fast_forward(conv: Any, output: tuple[int, ...] | None) -> Convolve:
    """A function, so that copies of the module share its prepared weights."""
    # With `conv` itself there would be a cycle, which holds the weights until garbage is collected.
    method = cache(partial(_METHODS[type(conv)], copy.copy(conv)))
    if output and _suits_winograd(conv, output):
        method((1, conv.in_channels, *output[2:]))
    return lambda images: method((1, *images.shape[1:]))(images)


def _suits_winograd(conv: Any, shape: tuple[int, ...]) -> bool:
    return (
        (type(conv), conv.groups, conv.kernel_size) == (nn.Conv2d, 1, (3, 3))
        and conv.stride == conv.padding == conv.dilation == (1, 1)
        and min(conv.in_channels, conv.out_channels) >= _WINOGRAD_CHANNELS
        and conv.in_channels % LANES == conv.out_channels % LANES == 0
        and shape[2] * shape[3] >= _WINOGRAD_PIXELS
    )


def _direct(conv: Any, shape: tuple[int, ...]) -> Convolve:
    weight, bias = conv.weight, conv.bias
    dense = conv.groups == 1 and conv.dilation == (1, 1)
    if dense and conv.padding == (0, 0) and conv.kernel_size == shape[2:]:
        rows = weight.flatten(1)
        return lambda images: nn.functional.linear(images.flatten(1), rows, bias)[..., None, None]
    if _suits_winograd(conv, shape):
        offsets = weight.new_empty(0) if bias is None else bias
        return partial(
            winograd.convolve, weight=winograd.transform_weight(weight), bias=offsets.detach().numpy()
        )
    geometry = conv.padding, conv.stride, conv.dilation, conv.groups
    # oneDNN would otherwise rearrange the weights anew for every image.
    packed = torch.ops.mkldnn._reorder_convolution_weight(weight, *geometry, shape)
    return lambda images: torch.ops.mkldnn._convolution_pointwise(
        images.contiguous(memory_format=torch.channels_last), packed, bias, *geometry, "none", [], ""
    )


def _transposed(conv: Any, shape: tuple[int, ...]) -> Convolve:
    geometry = conv.padding, conv.output_padding, conv.stride, conv.dilation, conv.groups
    packed = torch.ops.mkldnn._reorder_convolution_transpose_weight(conv.weight, *geometry, shape)
    return lambda images: torch.ops.mkldnn._convolution_transpose_pointwise(
        images.contiguous(memory_format=torch.channels_last), packed, conv.bias, *geometry, "none", [], ""
    )


_METHODS: dict[type, Callable[[Any, tuple[int, ...]], Convolve]] = {
    nn.Conv2d: _direct,
    nn.ConvTranspose2d: _transposed,
}
