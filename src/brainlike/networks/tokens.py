"""The layout of a layer's output: its class token, its patches and their mean."""

from collections.abc import Callable
from math import prod, sqrt

import torch
from torch import nn

from ..core.errors import InputError
from .trace import Call

TOKENS = ("all", "cls", "mean")

Reduce = Callable[[torch.Tensor], torch.Tensor]
"""A function of outputs that have an axis of images before their own."""


def token_reducer(tokens: str, call: Call, module: nn.Module, input_shape: tuple[int, ...]) -> Reduce:
    """The function that takes this call's output to the units that `tokens` asks for."""
    shape = call.shape
    if tokens == "all" or max(shape, default=1) == prod(shape):  # A vector has no tokens to choose from.
        return lambda outputs: outputs
    refusal = f"tokens={tokens!r} does not fit layer {call.label!r} of shape {shape}"
    aspect = _aspect(input_shape)
    if len(shape) == 3 and 1 in shape[:2]:
        count = shape[0] * shape[1]
        prefix = _prefix_count(module, count, aspect, refusal)
        if tokens == "mean":
            return lambda outputs: outputs.flatten(1, 2)[:, prefix:].mean(1)
        if prefix and _has_class_token(module):
            return lambda outputs: outputs.flatten(1, 2)[:, 0]
    elif len(shape) == 4 and shape[0] == 1:
        if tokens == "mean":
            axes = _spatial_axes(module, shape, aspect, refusal, "use tokens='all'")
            return lambda outputs: outputs[:, 0].mean(axes)
    else:
        raise InputError(f"{refusal}: it is neither a sequence of tokens nor a map; use tokens='all'.")
    raise InputError(f"{refusal}: it has no class token; use tokens='mean' or 'all'.")


def as_grid(call: Call, module: nn.Module, input_shape: tuple[int, ...]) -> tuple[Reduce, int]:
    """A view of this call's outputs with an axis of rows, then one of columns; and the first of the two."""
    shape, aspect = call.shape, _aspect(input_shape)
    refusal = f"Layer {call.label!r} of shape {shape} cannot be split into regions"
    advice = "name it in the module's latent_layers to use it whole"
    if len(shape) == 4 and shape[0] == 1:
        return (lambda outputs: outputs[:, 0]), _spatial_axes(module, shape, aspect, refusal, advice)[0]
    if len(shape) == 3 and 1 in shape[:2]:
        count = shape[0] * shape[1]
        prefix = _prefix_count(module, count, aspect, refusal)
        if _is_grid(count - prefix, aspect):
            rows = round(sqrt((count - prefix) * aspect))
            return (lambda outputs: outputs.flatten(1, 2)[:, prefix:].unflatten(1, (rows, -1))), 1
    raise InputError(f"{refusal}: it is neither a map nor a grid of patches; {advice}.")


def _aspect(input_shape: tuple[int, ...]) -> float:
    return input_shape[-2] / input_shape[-1] if len(input_shape) > 1 else 1


def _prefix_count(module: nn.Module, count: int, aspect: float, refusal: str) -> int:
    """How many class and register tokens come before the patches."""
    declared = next(
        (vars(m)["num_prefix_tokens"] for m in module.modules() if "num_prefix_tokens" in vars(m)), None
    )
    prefix = int(_has_class_token(module)) if declared is None else declared
    if _is_grid(count - prefix, aspect):
        return prefix
    if _is_grid(count, aspect):  # A layer from before the prefix joins the patches.
        return 0
    if declared is None or declared >= count:
        raise InputError(
            f"{refusal}: cannot tell which tokens are patches; set num_prefix_tokens on the module."
        )
    return prefix


def _has_class_token(module: nn.Module) -> bool:
    return any(name.endswith(("cls_token", "class_token")) for name, _ in module.named_parameters())


def _is_grid(count: int, aspect: float) -> bool:
    rows = round(sqrt(max(count, 0) * aspect))
    return rows > 0 and count % rows == 0 and _has_aspect(rows, count // rows, aspect)


def _has_aspect(rows: int, columns: int, aspect: float) -> bool:
    return abs(rows - columns * aspect) < max(1, aspect)


def _spatial_axes(
    module: nn.Module, shape: tuple[int, ...], aspect: float, refusal: str, advice: str
) -> tuple[int, int]:
    """The two axes shaped like the image. One network can mix both layouts, as Swin and ConvNeXt do."""
    layouts = [(1, 2), (2, 3)] if getattr(module, "output_fmt", "") == "NHWC" else [(2, 3), (1, 2)]
    for rows, columns in layouts:
        if _has_aspect(shape[rows], shape[columns], aspect):
            return rows, columns
    raise InputError(f"{refusal}: no two of its axes are shaped like the image; {advice}.")
