"""Batch normalisation folded into the convolution before it, which saves a pass over its maps."""

from collections import Counter
from collections.abc import Collection, Sequence
from itertools import pairwise
from math import prod
from typing import Any

from torch import nn
from torch.nn.utils.fusion import fuse_conv_bn_weights

from .running import named_layers
from .trace import Call

# With more weights than this for each output, copying them costs more than it saves.
_MOST_WEIGHTS = 4

Folds = tuple[tuple[str, str], ...]
"""The names of convolutions, each with that of its normalisation."""


def find_folds(module: nn.Module, calls: Sequence[Call], tapped: Collection[Call]) -> Folds:
    """In a stock network. Only the normalisation may read the convolution's output."""
    layers: dict[str, Any] = named_layers(module)
    counts, folds = Counter(call.module for call in calls), []
    for first, second in pairwise(calls):
        conv, norm = layers[first.module], layers[second.module]
        parent, _, name = first.module.rpartition(".")
        chained = type(module.get_submodule(parent)) is nn.Sequential
        if (
            (type(conv), type(norm)) == (nn.Conv2d, nn.BatchNorm2d)
            and second.module.rpartition(".")[0] == parent
            and (chained or second.module.rpartition(".")[2] == name.replace("conv", "bn"))
            and counts[first.module] == counts[second.module] == 1
            and first not in tapped
            and norm.running_mean is not None
            and conv.weight.numel() <= _MOST_WEIGHTS * prod(first.shape)
        ):
            folds.append((first.module, second.module))
    return tuple(folds)


def fold(replica: nn.Module, folds: Folds) -> None:
    """In place. The weights that the replica shares are replaced, not changed."""
    for names in folds:
        _fold(*map(replica.get_submodule, names))


def _fold(conv: Any, norm: Any) -> None:
    conv.weight, conv.bias = fuse_conv_bn_weights(
        conv.weight, conv.bias, norm.running_mean, norm.running_var, norm.eps, norm.weight, norm.bias
    )
    norm.forward = lambda maps: maps
