"""The ways in which a network can be run, from the fastest to the plainest."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import gcd, prod
from types import FunctionType, MethodType

import torch
from torch import nn

from .convolutions import speed_up_convolutions
from .folding import Folds, find_folds, fold
from .loading import Network
from .preprocessing import is_standard
from .running import device, named_layers, precision, replicate
from .trace import Call, Trace

# A batch shares out Python's time. Up to these sizes it stays in the cache, and wastes little on few images.
_BATCHES = (32, 16, 8, 4)
_BATCH_INPUT, _BATCH_OUTPUT, _BATCH_PRODUCTS = 2**23, 2**21, 5e9
# Values in one turn of a vectorised loop. An odd end would go through other code, and round otherwise.
_TURN = 32
_WRITTEN_FOR_BATCHES = ("torch.nn.modules.", "torchvision.", "timm.", "brainlike.")
# Two orders of summing often give one value, but not this many.
_TELLING = 64
# Values in a cache line.
_ALIGNED = 16


class UnevenBatchError(ArithmeticError):
    """An image's last digit depends on its place or company in a batch."""


@dataclass(frozen=True)
class Form:
    fast: bool
    """Whether the convolutions are replaced."""
    batch: int = 1
    folds: Folds = ()

    def build(self, module: nn.Module, calls: Sequence[Call]) -> nn.Module:
        """A copy of the module in this form, ready for these calls."""
        template = replicate(module)
        fold(template, self.folds)
        if self.fast:
            speed_up_convolutions(template, {call.module: call.shape for call in calls})
        return template


def forms(network: Network, traced: Trace, tapped: Sequence[Call], stock: bool) -> list[Form]:
    """Those worth trying. The last is the network as it is written."""
    fast = device().type == "cpu" and precision(network.module) == torch.float32
    tried = [Form(fast), Form(False)]
    if stock:
        batch = _batch(network.module, traced.calls, prod(traced.input_shape))
        folds = find_folds(network.module, traced.calls, tapped) if fast else ()
        tried = [Form(fast, batch, folds), Form(fast, 1, folds), *tried]
    return list(dict.fromkeys(tried))


def among_noise(image: torch.Tensor, count: int) -> torch.Tensor:
    """A batch with the image second. The others are one noisy image, since a blank one rounds nothing."""
    batch = (image + _noise(*image.shape)).repeat(count, 1, 1, 1)
    batch[1:2] = image
    return batch


def check_products(module: nn.Module, calls: Sequence[Call], count: int) -> None:
    """Try the linear layers on their own, if they are short or ragged.

    BLAS may sum a row in an order that depends on its address, and a tap of few units can hide that.
    """
    for call, weight in zip(calls, _weights(module, calls), strict=True):
        size = prod(call.shape)
        # A convolution with one output for each filter is run as a linear layer too.
        if weight is None or not (weight.ndim == 2 or (weight.ndim == 4 and size == len(weight))):
            continue
        matrix = weight.flatten(1)
        if size < _TELLING or matrix.shape[1] % _ALIGNED:
            for rows in _noise(-(-_TELLING // size), size // len(matrix), matrix.shape[1]).to(matrix):
                sums = nn.functional.linear(rows.repeat(count, 1, 1), matrix, matrix.new_zeros(len(matrix)))
                if not (sums == sums[0]).all():
                    raise UnevenBatchError


def _noise(*shape: int) -> torch.Tensor:
    return torch.randn(shape, generator=torch.Generator().manual_seed(0), dtype=torch.float32, device="cpu")


def _weights(module: nn.Module, calls: Sequence[Call]) -> list[nn.Parameter | None]:
    layers = named_layers(module)
    return [layers[call.module]._parameters.get("weight") for call in calls]


def _batch(module: nn.Module, calls: Sequence[Call], inputs: int) -> int:
    """It depends on the network alone, so that no budget and no number of images or cores changes a digit."""
    sizes, weights = [prod(call.shape) for call in calls], _weights(module, calls)
    products = sum(size * prod(w.shape[1:]) for size, w in zip(sizes, weights, strict=True) if w is not None)
    most = min(_BATCH_INPUT / inputs, _BATCH_OUTPUT / max(sizes), _BATCH_PRODUCTS / max(products, 1))
    return next((batch for batch in _BATCHES if batch <= most and batch * gcd(*sizes) % _TURN == 0), 1)


def is_stock(network: Network) -> bool:
    """Whether it holds none of the user's code, which could keep state, or mix a batch unnoticed."""
    return is_standard(network.preprocess) and all(
        type(part).__module__.startswith(_WRITTEN_FOR_BATCHES)
        and not (part._forward_hooks or part._forward_pre_hooks or "forward" in vars(part))
        and not any(map(_is_users_function, vars(part).values()))
        for part in network.module.modules()
    )


def _is_users_function(value: object) -> bool:
    """Such as a patched `forward_features`, or an activation."""
    stock = ("torch.", *_WRITTEN_FOR_BATCHES)
    return isinstance(value, FunctionType | MethodType) and not str(value.__module__).startswith(stock)
