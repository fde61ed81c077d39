"""The steps that run one network of a masking study."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr

from ...core.errors import InputError
from ...networks.feature_files import read_features
from ..network_plan import NetworkFacts
from ..network_settings import NetworkSettings
from ..network_steps import loaded, ready_components
from ..stimulus_steps import stimulus_paths
from .networks import Traits


def traits(
    settings: NetworkSettings,
    facts: NetworkFacts,
    images: Path,
    categories: Mapping[str, str],
    classes: Mapping[str, Any],
) -> Traits:
    """`categories` gives each image's. Everything that the long steps will ask of it is tried in small."""
    if settings.features:
        widest = max(array.shape[1] for array in _ready(settings, images, list(categories)).values())
        why = "it is a file of features"
        return Traits(facts.layers, None, None, None, None, widest, no_answers=why, no_copy=why)
    from ...networks import scores
    from ...networks.architecture import Architecture
    from ...networks.checkpoints import read_checkpoint

    examples = {image: category for category, image in {c: i for i, c in categories.items()}.items()}
    with loaded(settings, facts) as network:
        taps = scores.resnet_taps(network)
        family = network.module.name if isinstance(network.module, Architecture) else None
        size = sum(weights.numel() for weights in network.module.parameters())
        no_answers = _obstacle(_answers, network, images, examples, classes)
        no_copy = _obstacle(scores.untrained_copy, network)
    record = read_checkpoint(settings.checkpoint, state=False).record if settings.checkpoint else {}
    seed = record.get("settings", {}).get("seed")
    layers = facts.layers if settings.layers or not taps else taps
    return Traits(layers, family, len(taps) - 1 if taps else None, seed, size, None, no_answers, no_copy)


def _obstacle(attempt: Any, *arguments: Any) -> str:
    try:
        attempt(*arguments)
    except InputError as error:
        return str(error).rstrip(".")
    return ""


def scores(
    settings: NetworkSettings,
    facts: NetworkFacts,
    images: Path,
    shown: list[str],
    untrained: str | None = None,
) -> dict[str, xr.DataArray]:
    """By layer, (image, component). `untrained` is a text that seeds fresh weights in place of its own."""
    count: Any = settings.components
    if settings.features:
        return ready_components(_ready(settings, images, shown), count)
    from ...networks.scores import layer_scores, untrained_copy

    with loaded(settings, facts) as network:
        if untrained is not None:
            network = untrained_copy(network, int(hashlib.sha256(untrained.encode()).hexdigest()[:15], 16))
        options: dict[str, Any] = {key: getattr(settings, key) for key in ("reference", "layers", "tokens")}
        return layer_scores(network, stimulus_paths(images, shown), components=count, **options)


def answers(
    settings: NetworkSettings,
    facts: NetworkFacts,
    images: Path,
    categories: Mapping[str, str],
    classes: Mapping[str, Any],
) -> pd.DataFrame:
    """A row for each image: its `prediction`, and whether that is `correct`."""
    with loaded(settings, facts) as network:
        return _answers(network, images, categories, classes)


def _answers(network: Any, images: Path, categories: Mapping[str, str], classes: Mapping[str, Any]) -> Any:
    from ...networks.behaviour import classify

    table = pd.DataFrame({"image": list(categories), "category": list(categories.values())})
    found = classify(network, stimulus_paths(images, list(categories)), table, **classes).predictions
    return found[["image", "prediction", "correct"]]


def _ready(settings: NetworkSettings, images: Path, shown: list[str]) -> dict[str, xr.DataArray]:
    file: Any = settings.features
    return read_features(
        file, names=settings.names, layers=settings.layers, images=stimulus_paths(images, shown)
    )
