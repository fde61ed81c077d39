"""Running a module at full precision, without changing the user's module."""

import copy
from collections import Counter, OrderedDict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from itertools import chain
from typing import Any

import torch
from torch import nn

WHOLE = "output"
"""The layer name of the network as a whole, unless one of its modules has that name."""

Observer = Callable[[str, int, torch.Tensor], bool]
"""Sees a module's name, which of its calls this is (from 1) and its output. True ends the pass."""
Probe = Callable[[torch.Tensor, Observer], None]
"""Runs (image, channel, y, x) through one replica, for one thread at a time."""


class _Done(BaseException):
    """Not an Exception, so that the module's own handlers let it through."""


def device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def precision(module: nn.Module) -> torch.dtype:
    """float32, unless the module is in float64."""
    first = next((p for p in chain(module.parameters(), module.buffers()) if p.is_floating_point()), None)
    return torch.float64 if first is not None and first.dtype == torch.float64 else torch.float32


def named_layers(module: nn.Module) -> dict[str, nn.Module]:
    return {name or WHOLE: part for name, part in module.named_modules()}


def replicate(module: nn.Module) -> nn.Module:
    """A copy for evaluation that has its own state and hooks, and shares the memory of the weights."""
    memo: dict[int, Any] = {id(p): nn.Parameter(p.detach(), requires_grad=False) for p in module.parameters()}
    for part in module.modules():
        for value in vars(part).values():
            if type(value) in (OrderedDict, dict, set) and not value:  # Hook tables: most of deepcopy's time.
                memo[id(value)] = type(value)()
            elif isinstance(value, torch.Tensor) and not value.is_leaf:  # deepcopy refuses these.
                memo[id(value)] = value.detach().clone()
    replica = copy.deepcopy(module, memo)
    replica.eval()
    kinds = {(t.device, t.dtype) for t in chain(module.parameters(), module.buffers())}
    if kinds <= {(device(), torch.float32), (device(), torch.int64)}:
        return replica
    replica.to(device())
    return replica.float() if precision(module) == torch.float32 else replica


@contextmanager
def evaluating(module: nn.Module) -> Iterator[None]:
    """Make torch exact and repeatable inside a `with` block, and put everything back afterwards."""
    backends: Any = torch.backends
    settings: list[tuple[object, str, object]] = [
        (backends.cudnn, "benchmark", False),
        (backends.cudnn, "deterministic", True),
        *((kind, "fp32_precision", "ieee") for kind in (backends.cuda.matmul, backends.mkldnn.matmul)),
        *((kind, "fp32_precision", "ieee") for kind in (backends.cudnn.conv, backends.mkldnn.conv)),
        *((kind, "fp32_precision", "ieee") for kind in (backends.cudnn.rnn, backends.mkldnn.rnn)),
        # A closure inside a replica still calls the original's parts.
        *((part, "training", False) for part in module.modules() if part.training),
    ]
    with ExitStack() as restore:
        for owner, name, value in settings:
            restore.callback(setattr, owner, name, getattr(owner, name))
            setattr(owner, name, value)
        restore.callback(torch.set_num_threads, torch.get_num_threads())
        yield


def observe(replica: nn.Module, pixels: torch.Tensor, names: Iterable[str], observer: Observer) -> None:
    """Run (channel, y, x) through, showing each output of the named modules before anything overwrites it."""
    probe(replica, names)(torch.as_tensor(pixels)[None], observer)


def probe(replica: nn.Module, names: Iterable[str]) -> Probe:
    """Hook the named modules for good, since doing so for each image would cost a small network dearly."""
    calls: Counter[str] = Counter()
    observers: list[Observer] = []
    place, dtype = device(), precision(replica)

    def hook(name: str, module: nn.Module, inputs: Any, output: Any) -> None:
        calls[name] += 1
        tensor = next(tensors_in(output), None)
        if tensor is not None and observers[0](name, calls[name], tensor):
            raise _Done

    def run(batch: torch.Tensor, observer: Observer) -> None:
        observers.append(observer)
        try:
            with suppress(_Done), torch.no_grad(), torch.autocast(place.type, enabled=False):
                replica(batch.to(place, dtype, copy=True))
        finally:
            observers.clear()
            calls.clear()

    for name in names:
        part = replica if name == WHOLE and WHOLE not in replica._modules else replica.get_submodule(name)
        part.register_forward_hook(partial(hook, name))
    return run


def tensors_in(output: Any) -> Iterator[torch.Tensor]:
    if isinstance(output, torch.Tensor):
        yield output
    elif isinstance(output, tuple | list | Mapping):
        for item in output.values() if isinstance(output, Mapping) else output:
            yield from tensors_in(item)
