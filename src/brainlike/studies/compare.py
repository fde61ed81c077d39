"""Which layer of which network accounts for each brain region."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from PIL import Image, ImageOps

from ..core.atomic import PathLike
from ..core.errors import InputError, check_choice, check_count, listing
from ..core.image_files import find_images
from ..plot.mds import THUMBNAIL_PIXELS
from ..rdm.rdms import RDMs
from ..rdm.scoring import METHODS
from ..report.comparison import Comparison, NetworkResult, Region, RegionResult
from ..simulate.participants import SIMULATED
from ..stats.bootstrap import LEAST_DRAWS
from ..stats.evaluation import evaluate
from ..stats.reweighted import Reweighted
from ..stimuli.images import check_images, open_image
from . import provenance
from .outputs import check_folder, write_outputs
from .over_time import time_tests
from .regions import read_regions
from .settings import CompareStudy


def run_compare(study: CompareStudy, out: PathLike) -> Comparison:
    """Check every input, pass the images through each network, evaluate each region, and write to `out`."""
    folder = Path(out).expanduser()
    _check_settings(study)
    images = find_images(study.images)
    check_folder(folder, study.images)
    regions = read_regions(study)
    pixels = dict(zip(images, check_images(images.values()), strict=True))
    hashes = _input_hashes(study, pixels)

    networks = _network_results(study)
    layers = {name: network.rdms for name, network in networks.items()}
    comparison = Comparison(
        networks,
        [_evaluate_region(study, layers, region) for region in regions],
        thumbnails={name: _thumbnail(path) for name, path in images.items()},
        settings=_settings(study, layers),
        versions=provenance.versions(),
        hashes=hashes | {f"weights of {name}": one.weights_sha256 for name, one in networks.items()},
        announcements=[*_simulation_notice(regions), *study.announcements],
        notes=_identical_images(pixels),
    )
    write_outputs(comparison, folder)
    return comparison


def _check_settings(study: CompareStudy) -> None:
    check_choice("method", study.method, METHODS)
    check_count("n_boot", study.n_boot, LEAST_DRAWS)
    check_count("seed", study.seed, 0)
    if not (study.brain and study.networks):
        raise InputError("A comparison needs at least one brain file and one network.")


def _network_results(study: CompareStudy) -> dict[str, NetworkResult]:
    """All networks are loaded and checked before the first one runs."""
    # Importing torch takes seconds, which the faults found so far should not wait for.
    from ..networks import extract, loading, taps

    check_choice("metric", study.metric, extract.METRICS)
    waiting = {}
    for choice in study.networks:
        network = loading.load_network(choice.network)
        if network.name in waiting:
            raise InputError(f"The network {network.name!r} is given twice.")
        taps.check_layers(network, choice.layers)
        waiting[network.name] = network, choice.layers
    results = {}
    for name in list(waiting):
        network, layers = waiting.pop(name)  # Frees each network's weights once it has run.
        rdms = extract.network_rdms(network, study.images, layers=layers, metric=study.metric)
        results[name] = NetworkResult(rdms, network.describe(), network.weights_sha256())
    return results


def _evaluate_region(study: CompareStudy, layers: Mapping[str, RDMs], region: Region) -> RegionResult:
    options: dict[str, Any] = {"method": study.method, "n_boot": study.n_boot, "seed": study.seed}
    factors = ("subject", "condition") if region.n_subjects > 1 else ("condition",)
    headline = evaluate(layers, region.rdms, generalize=factors, **options)
    result = RegionResult(region, headline)
    try:
        fits = {name: Reweighted(rdms) for name, rdms in layers.items()}
        result.reweighted = evaluate(fits, region.rdms, generalize=factors, **options)
    except InputError as error:  # Too few images for this are no reason to withhold the rest.
        result.omissions.append(f"there are no reweighted scores. {error}")
    if region.over_time is not None and region.window is not None:
        # A group's time courses are spared a bootstrap of the images at every time.
        result.over_time = evaluate(layers, region.over_time, generalize=factors[0], **options)
        try:
            result.time_tests = time_tests(result.over_time.layers, region.window, options)
        except InputError as error:
            result.omissions.append(f"the time courses are untested. {error}")
    return result


def _thumbnail(path: Path) -> Image.Image:
    return ImageOps.pad(open_image(path), (THUMBNAIL_PIXELS, THUMBNAIL_PIXELS), color="white")


def _settings(study: CompareStudy, layers: Mapping[str, RDMs]) -> dict[str, Any]:
    return {
        "images": str(study.images),
        "brain": [{"path": str(file.path), "key": file.key, "dims": file.dims} for file in study.brain],
        "conditions": study.conditions and str(study.conditions),
        "layers": {name: rdms.coords["layer"].tolist() for name, rdms in layers.items()},
        **{name: getattr(study, name) for name in ("method", "metric", "n_boot", "seed")},
    }


def _input_hashes(study: CompareStudy, pixels: Mapping[str, str]) -> dict[str, str]:
    files = [file.path for file in study.brain] + ([study.conditions] if study.conditions else [])
    images = {f"names and pixels of the images in {study.images}": provenance.joint_sha256(pixels)}
    return images | {str(path): provenance.file_sha256(path) for path in files}


def _simulation_notice(regions: list[Region]) -> list[str]:
    names = [one.name for one in regions if any(note.startswith(SIMULATED) for note in one.rdms.notes)]
    return [f"Simulated data: the results for {listing(names)} say nothing about any brain."] if names else []


def _identical_images(pixels: Mapping[str, str]) -> list[str]:
    alike: dict[str, list[str]] = {}
    for name, digest in pixels.items():
        alike.setdefault(digest, []).append(name)
    return [f"The images {listing(names)} are identical." for names in alike.values() if len(names) > 1]
