"""Which layers stand for a network when the user names none: its blocks, in order of depth."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import dropwhile, groupby
from math import prod

from torch import nn

from .running import named_layers
from .trace import Call

_CONTAINERS = (nn.Sequential, nn.ModuleList, nn.ModuleDict)
_IDLE = (nn.Identity, nn.Dropout, nn.Dropout2d)
# A plain chain of up to this many convolutions, such as AlexNet's five, is read at every one.
_FEW = 6


def default_layers(module: nn.Module, calls: list[Call]) -> list[Call]:
    """The stem, each block, and the stages of whatever lies outside blocks, such as the classifier."""
    layers = named_layers(module)
    outline = _Outline(layers, calls)
    is_block = dict(outline.parts(module, ""))
    steps = [call for call in calls if call.module in is_block and not isinstance(layers[call.module], _IDLE)]
    runs = [(block, list(run)) for block, run in groupby(steps, lambda call: is_block[call.module])]
    chosen: list[Call] = []
    for index, (block, run) in enumerate(runs):
        if block:
            chosen += run
        elif index == 0 and len(runs) > 1 and 0 < _convolutions(run, layers) <= _FEW:
            chosen.append(run[-1])  # The stem.
        else:
            chosen += _stages(run, layers)
    # A transformer's patch and position embeddings come before its blocks, and have no class token yet.
    return list(dropwhile(lambda call: "_embed" in call.module, chosen)) or calls[-1:]


class _Outline:
    """Tells blocks, which are read whole, from wrappers, which are looked into."""

    def __init__(self, layers: dict[str, nn.Module], calls: list[Call]) -> None:
        self.calls: dict[nn.Module, list[Call]] = {}
        for call in calls:
            self.calls.setdefault(layers[call.module], []).append(call)

    def parts(self, parent: nn.Module, prefix: str) -> Iterator[tuple[str, bool]]:
        """The blocks (True) and single operations (False) that make up a module."""
        series = self._series(parent)
        for name, child in parent.named_children():
            if not self._is_composite(child):
                yield prefix + name, False
            elif child in series or not self._is_wrapper(child):
                yield prefix + name, True
            else:
                yield from self.parts(child, f"{prefix}{name}.")

    def _is_composite(self, module: nn.Module) -> bool:
        return any(
            part is not module and part in self.calls and _has_weights(part) for part in module.modules()
        )

    def _series(self, parent: nn.Module) -> list[nn.Module]:
        """Numbered blocks, such as layer1 to layer4."""
        stems = {
            child: match[1]
            for name, child in parent.named_children()
            if (match := re.match(r"(\D*)\d", name)) and child in self.calls and self._is_composite(child)
        }
        counts = Counter(stems.values())
        return [child for child, stem in stems.items() if counts[stem] > 1]

    def _is_wrapper(self, module: nn.Module) -> bool:
        calls = self.calls.get(module, [])
        if len(calls) != 1:
            return not calls
        is_head = prod(calls[0].shape[2:]) == 1
        return is_head or isinstance(module, _CONTAINERS) or any(map(self._series, module.modules()))


def _stages(run: list[Call], layers: dict[str, nn.Module]) -> list[Call]:
    """Each weighted layer after its norm and activation; of many convolutions, the last of each size."""
    ends: list[Call] = []
    reshaped = True
    for call in run:
        if _has_weights(layers[call.module]):
            ends.append(call)
            reshaped = False
        elif not reshaped and call.shape == ends[-1].shape:
            ends[-1] = call
        else:
            reshaped = True
    if _convolutions(run, layers) <= _FEW:
        return ends
    stages = groupby(ends, lambda call: call.shape[2:] if _is_map(call) else call)
    return [list(stage)[-1] for _, stage in stages]


def _convolutions(run: list[Call], layers: dict[str, nn.Module]) -> int:
    """Counts modules, not calls, so that every step of a recurrence is kept."""
    return len({call.module for call in run if _is_map(call) and _has_weights(layers[call.module])})


def _has_weights(module: nn.Module) -> bool:
    return any(parameter.ndim > 1 for parameter in module.parameters())


def _is_map(call: Call) -> bool:
    return len(call.shape) == 4 and prod(call.shape[2:]) > 1
