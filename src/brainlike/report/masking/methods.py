"""The methods of a masking study, as paragraphs for a paper."""

from collections.abc import Iterator

from ...stats.masking_models import EQUAL, UNTRAINED
from ..wording import counted, joined, ms_span
from .behaviour import described_stimuli
from .findings import Findings
from .trial import trial_sentences


def methods(found: Findings) -> list[str]:
    parts = (_data, _networks, _published, _headline, _behaviour)
    return list(filter(None, (" ".join(part(found)) for part in parts)))


def _data(found: Findings) -> Iterator[str]:
    yield (
        f"We analysed the responses of {counted(found.fit.sizes['subject'], 'participant')} to "
        f"{described_stimuli(found)}, in {joined(found.states)} trials, with brainlike "
        f"{found.versions['brainlike']}."
    )
    yield from trial_sentences(found)
    yield found.eeg_methods
    cells = found.stimuli.drop_duplicates(["category", "background"])
    within = "category and background" if cells["background"].nunique() > 1 else "category"
    yield (
        f"Patterns were averaged within {within}, and a representational dissimilarity matrix (RDM) held the "
        f"correlation distances (1 - Pearson r) between those {len(cells)} cells, for each network layer and "
        f"for each state and each of {len(found.times)} samples ({ms_span(*found.times[[0, -1]])} ms)."
    )


def _networks(found: Findings) -> Iterator[str]:
    table = found.networks[~found.networks["untrained"]]
    families = [
        f"{name} (depth {own['depth'].iloc[0]}, {counted(own['layers'].iloc[0], 'layer')}, "
        f"{counted(len(own), 'seed')})"
        for name, own in table.groupby("family", sort=False)
    ]
    yield f"The networks were {joined(families)}."
    for (images, count, fitted), own in table.groupby(["images", "components", "fitted_on"], sort=False):
        how = f"images were {images}" if images else "the features were read from files"
        reduced = f"each layer was reduced to {count} principal components of {fitted}, except for "
        whole = "the logits and narrower layers" if images else "layers no wider than that"
        yield f"For {joined(own['family'].unique())}, {how}{f'; {reduced}{whole}' if fitted else ''}."


def _published(found: Findings) -> Iterator[str]:
    used, fit = found.settings["published"], found.fit
    tested = int(fit["test_image"].isel(split=0).sum())
    whole = "as whole objects" if used["split_by"] == "object" else "singly"
    yield (
        "Following Loke et al. (2022), EEG RDMs were regressed on the RDMs of each network's first 1, 2, ... "
        f"layers by non-negative least squares, {'with' if used['intercept'] else 'without'} an intercept. "
        f"Each of {used['resamples']} resamples held out {fit.attrs['test_subjects']} of "
        f"{fit.sizes['subject']} participants and {tested} of {fit.sizes['image']} images, {whole}."
    )
    if used["test_cells"]:
        yield "The test cells were held out of training too."
    if used["standardize"]:
        yield "Each participant's RDMs were z-scored."
    yield (
        "Weights were fitted to the training participants' mean RDM of the training images. R² was computed "
        "for each test participant's RDM of the test images, and averaged. The noise ceiling was the squared "
        "mean correlation of the test participants' RDMs with the mean RDM of the training participants "
        "(lower) or of the test participants (upper). Networks, and states, were compared by two-sided "
        f"Mann-Whitney tests over seeds at each sample from {ms_span(*found.window)} ms, with Benjamini and "
        f"Hochberg's correction at {used['alpha']:g}: within each state for networks, and over all networks "
        "for states."
    )


def _headline(found: Findings) -> Iterator[str]:
    data, used = found.headline.data, found.settings["headline"]
    yield (
        "For the main tests, the score was the Pearson correlation of the reweighted layers with each "
        "participant's RDM, with one set of weights for all states, fitted on other participants and on the "
        f"other half of each category's objects ({counted(used['splits'], 'split')}). The effect of depth "
        f"was the linear trend over log depth, that of masking the difference from {found.states[0]} trials, "
        "and their interaction the difference between the trends. Standard errors came from a jackknife, and "
        f"the tests generalise to {found.headline.covers}. Each effect was tested two-sided from "
        f"{ms_span(*data.attrs['window'])} ms with a simultaneous band (family-wise alpha = "
        f"{used['alpha']:g}), both raw and with each score divided by the square root of the RDMs' "
        "reliability in that state. Latencies are the times at which the raw effect reached half of its peak."
    )
    controls = {
        EQUAL: "the same number of evenly spaced layers from every network",
        UNTRAINED: "untrained networks",
    }
    names = [text for name, text in controls.items() if name in data["models"]]
    if names := names + ["models that know only the cells' labels"] * used["controls"]:
        yield f"The controls were {joined(names)}."


def _behaviour(found: Findings) -> Iterator[str]:
    accuracy = found.accuracy
    if not accuracy.human_anova.empty:
        yield "Human accuracy, with no answer counted as a miss, was tested by a repeated-measures ANOVA."
    if not accuracy.network_anova.empty:
        yield "Network accuracy was tested by an ANOVA over seeds."
    if not accuracy.network_pairs.empty:
        yield "Backgrounds were compared by paired t-tests, with FDR correction within each network."
