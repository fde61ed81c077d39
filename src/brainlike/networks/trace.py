"""What a network does with one image: which modules run, in what order, with what outputs."""

import time
from collections import Counter
from dataclasses import dataclass, replace
from functools import lru_cache

import torch
from PIL import Image

from ..core.errors import InputError
from ..core.threads import thread_count
from .failures import one_line
from .loading import Network
from .running import named_layers, observe, replicate

_SAMPLE = 1024
# Of a layer's largest value: far above float32 rounding, far below any change in what is computed.
_AGREEMENT = 1e-4


@dataclass(frozen=True, eq=False)
class Call:
    """One call of one module."""

    module: str
    number: int
    label: str
    """The module's name, with `@number` if it is called more than once."""
    depth: int
    """How many calls ended before this one."""
    shape: tuple[int, ...]
    sample: torch.Tensor
    seconds: float
    """From the start of the pass, on all cores."""


@dataclass(frozen=True)
class Trace:
    input_shape: tuple[int, ...]
    calls: list[Call]


def sample(output: torch.Tensor) -> torch.Tensor:
    """A copy of some values from all over an output, by which two runs can be compared."""
    return output.take(_sampled(output.numel()).to(output.device)).cpu()


def agree(found: torch.Tensor, expected: torch.Tensor) -> bool:
    """Whether two samples differ by no more than rounding."""
    slack = _AGREEMENT * float(expected.double().nan_to_num(0, 0, 0).abs().max())
    return torch.allclose(found.double(), expected.double(), rtol=0, atol=slack, equal_nan=True)


@lru_cache
def _sampled(size: int) -> torch.Tensor:
    # A large prime stride falls in step with no axis.
    return torch.arange(min(size, _SAMPLE), device="cpu") * 1_000_003 % max(size, 1)


def trace(network: Network, image: Image.Image) -> Trace:
    """Run the network as it is written, with no shortcut. Call it inside `evaluating`."""
    calls: list[Call] = []

    def record(name: str, number: int, output: torch.Tensor) -> bool:
        seconds = time.perf_counter() - start
        calls.append(Call(name, number, name, len(calls), tuple(output.shape), sample(output), seconds))
        return False

    pixels = network.preprocess(image)
    if not hasattr(pixels, "shape"):
        raise InputError(f"preprocess must return a tensor; got {type(pixels).__name__}.")
    shape = tuple(pixels.shape)
    torch.set_num_threads(thread_count())
    start = time.perf_counter()
    try:
        observe(replicate(network.module), pixels, named_layers(network.module), record)
    except Exception as error:  # The module is the user's code, and may raise anything.
        raise InputError(
            f"{network.name} failed on an input of shape {(1, *shape)} ({one_line(error)})."
        ) from error
    counts = Counter(call.module for call in calls)
    numbered = [replace(c, label=f"{c.module}@{c.number}") if counts[c.module] > 1 else c for c in calls]
    return Trace(shape, numbered)
