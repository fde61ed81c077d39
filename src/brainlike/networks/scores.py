"""Each layer as a few numbers per image, so that narrow and wide layers weigh alike in a regression."""

from collections.abc import Mapping
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace

import torch
import xarray as xr
from torch import nn

from ..core.errors import InputError
from ..core.image_files import Images
from .architecture import Architecture
from .extract import network_features
from .loading import Network, NetworkLike, load_network
from .resnets import RESNET_TAPS
from .taps import Layers, check_layers


def resnet_taps(network: NetworkLike) -> list[str] | None:
    """The stem, the max pool, every block's convolutions and the logits, if it has torchvision's names."""
    loaded = load_network(network)
    with suppress(InputError):
        return check_layers(loaded, RESNET_TAPS)
    return None


def layer_scores(
    network: NetworkLike,
    images: Images,
    *,
    components: int = 100,
    reference: Images | None = None,
    layers: Layers = None,
    tokens: str = "all",
) -> dict[str, xr.DataArray]:
    """By layer, (image, component) scores on the principal components of the `reference` images.

    The logits are kept as they are. By default, a ResNet of depth N gives its N + 1 `resnet_taps`.
    """
    loaded = load_network(network)
    labels = check_layers(loaded, layers or resnet_taps(loaded), tokens)
    whole = [label for label in labels if label == _logits(loaded.module)]
    scores: dict[str, xr.DataArray] = {}
    if reduced := [label for label in labels if label not in whole]:
        scores |= network_features(
            loaded, images, layers=reduced, components=components, reference=reference, tokens=tokens
        )
    if whole:
        scores |= network_features(loaded, images, layers=whole, center=False, tokens=tokens)
    return _as_components({label: scores[label] for label in labels})


def _as_components(scores: Mapping[str, xr.DataArray]) -> dict[str, xr.DataArray]:
    return {label: array.rename({array.dims[1]: "component"}) for label, array in scores.items()}


def _logits(module: nn.Module) -> str | None:
    """The name of the head: the last module with weights, if it is linear."""
    weighted = [(name, part) for name, part in module.named_modules() if list(part.parameters(recurse=False))]
    return weighted[-1][0] if weighted and isinstance(weighted[-1][1], nn.Linear) else None


def untrained_copy(network: NetworkLike, seed: int = 0) -> Network:
    """The same architecture and preprocessing, with the random weights that training would start from.

    Any module that is neither brainlike's nor timm's has each of its layers' `reset_parameters` called.
    """
    loaded = load_network(network)
    module = loaded.module
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        if isinstance(module, Architecture):
            fresh: nn.Module = type(module)(**module.arguments())
        elif architecture := getattr(module, "pretrained_cfg", {}).get("architecture"):
            import timm

            fresh = timm.create_model(architecture, pretrained=False, num_classes=module.num_classes)
        else:
            fresh = _reset(loaded)
    return replace(loaded, name=f"untrained {loaded.name}", module=fresh.eval())


def _reset(network: Network) -> nn.Module:
    fresh = deepcopy(network.module)
    for name, part in fresh.named_modules():
        if reset := getattr(part, "reset_parameters", None):
            reset()
        elif list(part.parameters(recurse=False)):
            raise InputError(
                f"{network.name}: {name or type(part).__name__!r} has weights but no reset_parameters, "
                "so no untrained copy can be made."
            )
    return fresh
