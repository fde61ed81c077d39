"""From the layers that a user names to the outputs that are read."""

from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase

import torch
from PIL import Image

from ..core.errors import InputError, check_choice, suggestion
from .architecture import Architecture
from .default_layers import default_layers
from .loading import Network, NetworkLike, load_network
from .running import evaluating, named_layers
from .tokens import TOKENS, Reduce, token_reducer
from .trace import Call, Trace, trace

Layers = str | Iterable[str] | None


@dataclass(frozen=True, eq=False)
class Tap:
    """One output of one module, as a vector of units."""

    call: Call
    reduce: Reduce
    units: int

    @property
    def label(self) -> str:
        return self.call.label


def check_layers(network: NetworkLike, layers: Layers = None, tokens: str = "all") -> list[str]:
    """The labels that `layers` would give, or an InputError, at the cost of one blank image."""
    loaded = load_network(network)
    return [tap.label for tap in choose_taps(loaded, trace_example(loaded), layers, tokens)]


def trace_example(network: Network, image: Image.Image | None = None) -> Trace:
    """On a blank picture, unless another is given."""
    with evaluating(network.module):
        return trace(network, Image.new("RGB", (224, 224)) if image is None else image)


def choose_taps(network: Network, traced: Trace, layers: Layers, tokens: str) -> list[Tap]:
    """Taps in the order named; a pattern's matches, and the defaults, come in order of depth."""
    check_choice("tokens", tokens, TOKENS)
    if layers is None and isinstance(network.module, Architecture):
        layers = network.module.default_layers
    if layers is None:
        calls = default_layers(network.module, traced.calls)
    else:
        names = list(layers) if isinstance(layers, Iterable) and not isinstance(layers, str) else [layers]
        if not names or not all(isinstance(name, str) for name in names):
            raise InputError(f"layers must be one or more names or patterns; got {layers!r}.")
        calls = list(dict.fromkeys(call for name in names for call in _matches(network, traced.calls, name)))
    if not calls:
        raise InputError(f"{network.name} has no layer that returns a tensor.")
    taps = []
    for call in calls:
        reduce = token_reducer(tokens, call, network.module, traced.input_shape)
        units = reduce(torch.empty(1, *call.shape)).numel()
        if units == 0 or call.sample.is_complex():
            raise InputError(f"Layer {call.label!r} of {network.name} gives no real numbers.")
        taps.append(Tap(call, reduce, units))
    return taps


def _matches(network: Network, calls: list[Call], pattern: str) -> list[Call]:
    found = [call for call in calls if fnmatchcase(call.module, pattern) or fnmatchcase(call.label, pattern)]
    # `blocks.*` means the blocks, not everything inside them as well.
    parents = tuple({f"{call.module}." for call in found})
    if found:
        return [call for call in found if not call.module.startswith(parents)]
    if pattern in named_layers(network.module):
        hint = f" Try '{pattern}.*'." if any(c.module.startswith(f"{pattern}.") for c in calls) else ""
        raise InputError(f"Layer {pattern!r} of {network.name} is never called, or returns no tensor.{hint}")
    labels = sorted((call.label for call in calls), key=lambda label: label.count("."))
    raise InputError(f"{network.name} has no layer {pattern!r}. {suggestion(pattern, labels)}")
