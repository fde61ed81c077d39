"""The steps that load and run a study's networks."""

import hashlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr
from PIL import Image

from ..core.errors import InputError
from ..core.image_files import find_images
from ..networks.failures import one_line
from ..networks.feature_files import feature_rdms, read_features
from ..networks.feature_pca import pca_scores
from ..rdm.rdms import RDMs
from .engine.digests import file_sha256
from .network_plan import NetworkFacts, hub_file
from .network_settings import NetworkSettings, Preprocess
from .own_code import find, importable, source_sha256

if TYPE_CHECKING:
    from ..networks.loading import Network


def inspect(settings: NetworkSettings, code_folder: str) -> NetworkFacts:
    if settings.features:
        layers = read_features(settings.features, names=settings.names, layers=settings.layers)
        unnamed = any(layer.attrs["notes"] for layer in layers.values())
        return NetworkFacts(
            settings.label, list(layers), "", file_sha256(settings.features), unnamed_rows=unnamed
        )
    from ..networks.taps import check_layers  # Ready features need no torch.

    with importable(code_folder):
        network = _load(settings)
        labels = check_layers(network, settings.layers, settings.tokens)
        facts = NetworkFacts(network.name, labels, network.describe(), network.weights_sha256(), code_folder)
        if settings.runs_own_code:
            facts = replace(facts, code_sha256=_code_sha256(settings, network, code_folder))
        by_chance = settings.factory and not settings.weights
        if by_chance and _load(settings, seed=1).weights_sha256() != facts.weights_sha256:
            facts.notes.append(f"{network.name} has random weights (seed 0), in whole or in part.")
    if settings.is_timm:
        repository = getattr(network.module, "pretrained_cfg", {}).get("hf_hub_id", "")
        if file := hub_file(repository):
            facts = replace(facts, repository=repository, file_sha256=file_sha256(file))
    return facts


@contextmanager
def loaded(settings: NetworkSettings, facts: NetworkFacts) -> Iterator["Network"]:
    """The network that `inspect` saw."""
    with importable(facts.code_folder):
        network = _load(settings)
        source = (
            _code_sha256(settings, network, facts.code_folder, probe=False) if settings.runs_own_code else ""
        )
        if network.weights_sha256() != facts.weights_sha256 or not facts.code_sha256.startswith(source):
            raise InputError(f"{facts.name}: its weights or code are not the same each time it is loaded.")
        yield network


def layer_rdms(
    settings: NetworkSettings,
    facts: NetworkFacts,
    images: Path,
    conditions: Mapping[str, str],
    metric: str,
    order: Path | None = None,
) -> RDMs:
    """One RDM per layer. `conditions` gives the condition of each image that takes part.

    `order` names the rows of ready features that have no names.
    """
    paths = [path for label, path in find_images(images).items() if label in conditions]
    grouping = None if all(image == name for image, name in conditions.items()) else conditions
    options: dict[str, Any] = {"metric": metric, "components": settings.components, "conditions": grouping}
    if settings.features:
        features = read_features(
            settings.features, names=settings.names or order, layers=settings.layers, images=paths
        )
        if order:
            note = f"{settings.features.name} has no names; its rows were taken to follow {order.name}."
            features = {layer: array.assign_attrs(notes=[note]) for layer, array in features.items()}
        return feature_rdms(features, **options)
    from ..networks import extract

    options |= {"layers": settings.layers, "tokens": settings.tokens, "reference": settings.reference}
    with loaded(settings, facts) as network:
        return extract.network_rdms(network, paths, **options)


def ready_components(layers: Mapping[str, xr.DataArray], count: int) -> dict[str, xr.DataArray]:
    """(image, component) of ready features. A layer within `count` may be scores already, and stays."""
    reduced = {
        name: pca_scores(one, min(count, len(one) - 1)) if one.shape[1] > count else one
        for name, one in layers.items()
    }
    return {name: one.rename({one.dims[1]: "component"}) for name, one in reduced.items()}


def _load(settings: NetworkSettings, seed: int = 0) -> "Network":
    from ..networks import loading

    source = _built(settings, seed) if settings.factory else settings.checkpoint or settings.label
    network = loading.load_network(source, _preprocess(settings.preprocess) if settings.preprocess else None)
    return network if settings.is_timm else replace(network, name=settings.label)


def _built(settings: NetworkSettings, seed: int) -> Any:
    import torch

    from ..networks.loading import Network
    from ..networks.weights import load_weights, read_tensors, without_prefix

    factory = find(str(settings.factory))
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        try:
            made = factory(**settings.arguments or {})
        except (Exception, SystemExit) as error:  # The user's code may raise anything.
            raise InputError(f"{settings.factory} failed ({one_line(error)}).") from error
    module = made.module if isinstance(made, Network) else made
    if not isinstance(module, torch.nn.Module):
        raise InputError(f"{settings.factory} must return a torch.nn.Module; got {type(made).__name__}.")
    if settings.weights:
        weights = read_tensors(settings.weights, skip="state/")[0]
        load_weights(module, without_prefix(weights, module.state_dict()), settings.weights)
    return made


def _preprocess(settings: Preprocess) -> Any:
    from ..networks.preprocessing import Preprocessing

    if settings.function:
        return find(settings.function)
    size = settings.size
    return Preprocessing(size, size, settings.interpolation, tuple(settings.mean), tuple(settings.sd))


def _code_sha256(settings: NetworkSettings, network: "Network", folder: str, probe: bool = True) -> str:
    """The digest of the source, then that of every layer's response to noise."""
    from ..networks.running import evaluating
    from ..networks.trace import trace

    named = (settings.factory, settings.preprocess and settings.preprocess.function)
    modules = [name.partition(":")[0] for name in named if name]
    source = source_sha256(folder, [*modules, *(type(part).__module__ for part in network.module.modules())])
    if not probe:
        return source
    noise = Image.fromarray(np.random.default_rng(0).integers(0, 256, (240, 320, 3), np.uint8))
    with evaluating(network.module):
        samples = [call.sample.double().numpy().tobytes() for call in trace(network, noise).calls]
    return source + hashlib.sha256(b"".join(samples)).hexdigest()
