"""The methods of a comparison, as paragraphs for a paper."""

from collections.abc import Iterable

from ...stats.folds import OBSERVED_REPEATS
from ..wording import ALPHA, counted, joined, time_span
from .findings import Comparison, Region

_DISTANCES = {
    "correlation": "correlation distance (1 - Pearson r)",
    "cosine": "cosine distance",
    "sqeuclidean": "squared Euclidean distance per unit",
    "mahalanobis": "squared Mahalanobis distance",
    "crossnobis": "crossnobis distance across runs",
}


def methods(comparison: Comparison) -> list[str]:
    return list(filter(None, (" ".join(part(comparison)) for part in (_data, _inference, _fits_and_time))))


def _data(comparison: Comparison) -> Iterable[str]:
    yield (
        f"We compared network and brain responses to {comparison.n_images} images by representational "
        f"similarity analysis, using brainlike {comparison.versions['brainlike']}."
    )
    alike: dict[str, list[str]] = {}
    for name, network in comparison.networks.items():
        layers = counted(network.rdms.sizes["layer"], "layer")
        alike.setdefault(network.preprocessing, []).append(f"{name} ({layers})")
    for preprocessing, names in alike.items():
        how = f"images were {preprocessing}" if preprocessing else "the features were read from a file"
        yield f"For {joined(names)}, {how}."
    for name, network in comparison.networks.items():
        fitted = "separate reference images" if network.has_reference else "the stimuli"
        if network.components:
            yield f"{name}'s layers were reduced to {network.components} principal components of {fitted}."
    origin = (
        ", or over its reference images" if any(n.has_reference for n in comparison.networks.values()) else ""
    )
    grouped = (count := len(comparison.thumbnails)) < comparison.n_images
    patterns = f"the mean patterns of {count} conditions" if grouped else "the images' patterns"
    yield (
        f"Each unit was centred on its mean over the images{origin}, and each layer's representational "
        f"dissimilarity matrix (RDM) held the {_DISTANCES[comparison.settings['metric']]} between {patterns}."
    )
    yield f"The brain data were {joined(_described(result.region) for result in comparison.regions)}."
    yield (
        f"Each layer's RDM was compared with each participant's by {comparison.method.title} over the cells "
        "above the diagonal, and scores were averaged over participants."
    )


def _described(region: Region) -> str:
    parts = [counted(region.n_subjects, "participant")]
    if region.rdms.metric in _DISTANCES:
        parts.append(_DISTANCES[region.rdms.metric].replace("per unit", "per channel"))
    if region.averaged:
        parts.append(f"RDMs averaged over {joined(region.averaged)} within participant")
    if region.window is not None:
        parts.append(f"RDMs averaged from {time_span(region.window)}, except in time courses")
    return f"{region.name} ({'; '.join(parts)})"


def _inference(comparison: Comparison) -> Iterable[str]:
    groups = [result for result in comparison.regions if result.region.n_subjects > 1]
    alone = [result.region.name for result in comparison.regions if result.region.n_subjects == 1]
    draws = f"{comparison.settings['n_boot']} draws of images, seed {comparison.settings['seed']}"
    if groups:
        yield (
            "For a network's held-out score, each participant was scored in the layer that was best for the "
            "other participants. Standard errors came from the corrected two-factor bootstrap over "
            f"participants and images (Schütt et al., 2023; {draws}, with the resampling of participants in "
            "closed form). The lower noise ceiling was the mean score of each participant against the pooled "
            "RDM of the others, and the upper against that of everyone (Nili et al., 2014)."
        )
    if alone:
        yield (
            f"With one participant ({joined(alone)}), the layer was chosen on a random half of the images "
            "and scored on the other, over repeated splits; standard errors came from a bootstrap over "
            f"images alone ({draws}), and there was no noise ceiling."
        )
    dofs = sorted({result.headline.data.attrs["dof"] for result in comparison.regions})
    yield (
        f"Intervals and tests used the t distribution with {joined(dofs, 'or')} degrees of freedom, one less "
        "than the size of the smallest resampled factor. A network counted as above zero if any of its "
        "layers was (one-sided, Bonferroni-corrected for its layers)."
    )
    if len(comparison.networks) > 1:
        yield (
            "It counted as above another network if one of its layers was above every layer of the other "
            "(two-sided, corrected likewise) and its held-out score was the higher."
        )
    if groups:
        yield "It counted as below the lower ceiling if all its layers were (one-sided)."
    yield (
        "Layers of one network were compared in pairs (two-sided). Within each region, each kind of test was "
        f"corrected by Holm's method over the networks or pairs (alpha = {ALPHA}); no correction was made "
        "across regions."
    )


def _fits_and_time(comparison: Comparison) -> Iterable[str]:
    for fitted in [result.reweighted for result in comparison.regions if result.reweighted][:1]:
        yield (
            "For a reweighted score, a network's layer RDMs were summed with non-negative least-squares "
            f"weights. The images were dealt into {fitted.data.attrs['n_folds']} folds; for each fold and "
            "participant, the weights were fitted to the other participants' mean RDM (or a lone "
            "participant's own) over pairs of the other images, and scored on the pairs within the fold. "
            f"Scores and ceilings were averaged over {OBSERVED_REPEATS} such deals, and the fit was repeated "
            "inside every bootstrap draw."
        )
    for contrasts in comparison.contrasts[:1]:
        yield (
            f"The levels of {contrasts.by} were analysed apart, and each layer's scores were contrasted "
            "between them in the same bootstrap draws (two-sided, Holm-corrected over layers, networks and "
            "pairs)."
        )
    if any(result.controls for result in comparison.regions):
        yield (
            "Control RDMs were made from the stimulus table and tested beside the networks. Partial "
            "correlations, with all controls regressed out of both RDMs, were tested across participants."
        )
    flips = {one.time_tests.settings["n_permutations"] for one in comparison.regions if one.time_tests}
    if flips:
        yield (
            "Time courses were tested against zero by one-sided sign-flip tests of cluster mass (Maris and "
            f"Oostenveld, 2007; {joined(sorted(flips), 'or')} flips, clusters formed at p = 0.05), with all "
            "layers and times of a region as one family. Intervals for peak and half-peak latency came from "
            "a bootstrap over participants. Both generalise over participants, but not over images."
        )
