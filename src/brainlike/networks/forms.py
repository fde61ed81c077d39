"""The ways in which a network can be run, from the fastest to the plainest."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod

import torch
from torch import nn

from .convolutions import speed_up_convolutions
from .loading import Network
from .preprocessing import is_standard
from .running import device, named_layers, precision, replicate
from .trace import Call

# Fixed, so that no setting changes a digit. It also leaves vectorised loops no odd end to round otherwise.
_BATCH = 32
# Within these, an image costs less in arithmetic than in Python.
_SMALL_OUTPUT, _SMALL_PRODUCTS = 2**16, 50e6
_WRITTEN_FOR_BATCHES = ("torch.nn.modules.", "torchvision.", "timm.", "brainlike.")


@dataclass(frozen=True)
class Form:
    fast: bool
    """Whether the convolutions are replaced."""
    batch: int = 1

    def build(self, module: nn.Module, calls: Sequence[Call]) -> nn.Module:
        """A copy of the module in this form, ready for these calls."""
        template = replicate(module)
        if self.fast:
            speed_up_convolutions(template, {call.module: call.shape for call in calls})
        return template


def forms(network: Network, calls: Sequence[Call]) -> list[Form]:
    """Those worth trying for a pass that makes these calls. The last is the network as it is written."""
    fast = device().type == "cpu" and precision(network.module) == torch.float32
    batched = (
        is_standard(network.preprocess) and _is_small(network.module, calls) and _is_stock(network.module)
    )
    return list(dict.fromkeys([Form(fast, _BATCH if batched else 1), Form(fast), Form(False)]))


def _is_small(module: nn.Module, calls: Sequence[Call]) -> bool:
    layers, products = named_layers(module), 0
    for call in calls:
        weight = layers[call.module]._parameters.get("weight")
        products += prod(call.shape) * (0 if weight is None else prod(weight.shape[1:]))
    return products <= _SMALL_PRODUCTS and all(prod(call.shape) <= _SMALL_OUTPUT for call in calls)


def _is_stock(module: nn.Module) -> bool:
    """Whether it holds none of the user's code, which could mix a batch in ways that no trial shows."""
    return all(
        type(part).__module__.startswith(_WRITTEN_FOR_BATCHES)
        and not (part._forward_hooks or part._forward_pre_hooks or "forward" in vars(part))
        for part in module.modules()
    )
