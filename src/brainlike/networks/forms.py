"""The ways in which a network can be run, from the fastest to the plainest."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import gcd, prod

import torch
from torch import nn

from .convolutions import speed_up_convolutions
from .loading import Network
from .preprocessing import is_standard
from .running import device, named_layers, precision, replicate
from .trace import Call

# A batch shares out Python's time. Up to these sizes it stays in the cache, and wastes little on few images.
_BATCHES = (32, 16, 8, 4)
_BATCH_OUTPUT, _BATCH_PRODUCTS = 2**21, 5e9
# Values in one turn of a vectorised loop. An odd end would go through other code, and round otherwise.
_TURN = 32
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
    batch = (
        _batch(network.module, calls) if is_standard(network.preprocess) and _is_stock(network.module) else 1
    )
    return list(dict.fromkeys([Form(fast, batch), Form(fast), Form(False)]))


def _batch(module: nn.Module, calls: Sequence[Call]) -> int:
    """It depends on the network alone, so that no setting and no number of images changes a digit."""
    layers, sizes = named_layers(module), [prod(call.shape) for call in calls]
    weights = [layers[call.module]._parameters.get("weight") for call in calls]
    products = sum(size * prod(w.shape[1:]) for size, w in zip(sizes, weights, strict=True) if w is not None)
    most = min(_BATCH_OUTPUT / max(sizes), _BATCH_PRODUCTS / max(products, 1))
    return next((batch for batch in _BATCHES if batch <= most and batch * gcd(*sizes) % _TURN == 0), 1)


def _is_stock(module: nn.Module) -> bool:
    """Whether it holds none of the user's code, which could mix a batch in ways that no trial shows."""
    return all(
        type(part).__module__.startswith(_WRITTEN_FOR_BATCHES)
        and not (part._forward_hooks or part._forward_pre_hooks or "forward" in vars(part))
        for part in module.modules()
    )
