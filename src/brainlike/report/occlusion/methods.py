"""The methods of an occlusion study, as paragraphs for a paper."""

from collections.abc import Iterator

from ..wording import counted, joined
from .findings import Findings


def methods(found: Findings) -> list[str]:
    return [" ".join(part(found)) for part in (_data, _networks, _published, _headline)]


def _data(found: Findings) -> Iterator[str]:
    width, height = found.settings["field"]["size"]
    yield (
        f"We analysed the responses of {counted(found.rdms.sizes['subject'], 'participant')} to "
        f"{counted(len(found.rdms.conditions), 'partly occluded scene')} of {width:g}° x {height:g}°, in "
        f"{found.settings['runs']} runs each, with brainlike {found.versions['brainlike']}."
    )
    yield from found.fmri_methods
    yield f"The regions were {joined(found.region_parts)}."


def _networks(found: Findings) -> Iterator[str]:
    field, most = found.settings["field"], found.settings["components"][-1]
    for one in found.networks:
        name = f"{one['network']} ({counted(len(one['taps']), 'tap')})"
        if not one["images"]:
            wide = f"; a layer of more than {most} units was reduced to the scenes' own principal components"
            yield f"The features of {name} were read from files{wide * bool(one['fitted_on'])}."
            continue
        norm = (
            f"the statistics of batches of {one['batch_statistics']}"
            if one["batch_statistics"]
            else "stored statistics"
        )
        yield (
            f"For {name}, images were made grey and {one['images']}, with an occluder of grey level "
            f"{field['grey']}. Any batch normalisation used {norm}, and dropout was off."
        )
        if one["fitted_on"]:
            yield (
                f"Each tap was reduced, for each part of the field, to at most {most} principal components "
                f"of {one['fitted_on']}."
            )
    if any(one["images"] for one in found.networks):
        yield (
            f"A part's units kept {field['margin']:.0%} of its side from its inner edges; layers with no "
            "usable map were read whole."
        )


def _published(found: Findings) -> Iterator[str]:
    cuts = {
        "ordered": "between its earlier and its later runs",
        "all": "averaged over every way to halve its runs",
    }
    yield (
        "Following Svanera et al. (2020), the runs were divided into two halves in "
        f"{counted(found.splits, 'way')}. Each half gave a representational dissimilarity matrix (RDM) of "
        f"linear discriminant contrasts, {cuts[found.settings['published']['cuts']]}. For each pair of "
        "scenes, the RDMs of a tap's components were fitted by non-negative least squares, with no "
        "intercept, to the first half's RDM of the other scenes. The predicted RDM was compared with the "
        "second half's by Kendall's τa, and scores were averaged over the splits."
    )
    if not found.published["networks"].empty:
        yield "Networks were compared by a two-sided t test with pooled variance, with layers as the sample."
    if not found.published["mirrors"].empty:
        yield "Mirror-image layers were compared by two-sided Wilcoxon signed-rank tests over participants."
    yield "In this analysis, a tap with the same response to every scene scored 0."


def _headline(found: Findings) -> Iterator[str]:
    first, used = found.headline["ceilings"].iloc[0], found.settings
    bootstrap = "the corrected two-factor bootstrap (Schütt et al., 2023)"
    yield (
        "For the main tests, each participant's RDM was the crossnobis distance over all runs, and each "
        "tap's the squared Euclidean distance over its components. The score was the "
        f"{first['statistic']}, so nothing was fitted or chosen. Standard errors came from "
        f"{bootstrap if first['n_subjects'] > 1 else 'a bootstrap over scenes'}, with "
        f"{used['headline']['n_boot']} draws and seed {used['seed']}, and the tests generalise to "
        f"{first['covers']}. Scores were tested one-sided against zero, and differences two-sided. Holm's "
        "correction covered all regions, in separate families: the scores of networks and sections; "
        "differences between networks and between sections; and those between mirror-image layers. "
        "A difference from wholly blind taps was left undefined."
    )
    if found.controls:
        yield (
            f"The controls were {joined(found.controls)}. They were compared with the networks in the same "
            "way, as a further family, with all units in place of components on both sides."
        )
