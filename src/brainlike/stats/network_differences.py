"""Differences between networks, and between their halves, that hold for new participants and stimuli."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from ..core.errors import InputError, listing
from ..core.labels import as_labels, positions
from ..rdm.comparison import check_comparable
from ..rdm.rdms import RDMs, check_rdms
from ..rdm.scoring import METHODS, is_constant
from .arena import Arena
from .bootstrap_options import check_bootstrap, population_of
from .candidates import check_cells
from .corrections import holm
from .tap_contrasts import TapContrasts
from .taps import checked_taps

_ALPHA = 0.05
_FAMILIES = {"networks": "headline", "sections": "headline", "mirrors": "mirrors", "controls": "controls"}
_DIFFERENCES = ["question", "first", "second", "n_blind", "defined", "note"]


def network_differences(
    models: Mapping[str, Mapping[str, RDMs]],
    brain: Mapping[str, RDMs],
    taps: pd.DataFrame,
    *,
    method: str = "spearman",
    generalize: str | Sequence[str] = ("subject", "condition"),
    n_boot: int = 1000,
    seed: int = 0,
) -> dict[str, pd.DataFrame]:
    """The tables `layers`, `groups`, `differences`, `ceilings` and `subjects`, by the two-factor bootstrap.

    For each region, `brain` holds RDMs (subject) and `models` each network's RDMs (layer). `taps` is from
    `tap_table`. A network or a section scores the mean of its taps, so nothing is fitted or chosen. A
    blind tap, whose RDM is constant, has no score: means are over the taps that see, and a difference
    from none is undefined. Differences are two-sided, and Holm-corrected over regions within each `family`.
    """
    check_bootstrap(method, n_boot, seed)
    taps = checked_taps(taps)
    if not (isinstance(models, Mapping) and isinstance(brain, Mapping) and brain):
        raise InputError("models and brain must be mappings from the names of at least one region.")
    positions(list(models), list(brain), "regions", ("the models", "the brain RDMs"))
    regions = [
        _region(region, models[region], rdms, taps, method, generalize, n_boot, seed)
        for region, rdms in brain.items()
    ]
    tables = {name: pd.concat([one[name] for one in regions], ignore_index=True) for name in regions[0]}
    for name in ("layers", "groups"):
        tables[name]["p_corrected"] = holm(tables[name]["p"])
    differences = tables["differences"]
    differences["family"] = differences["question"].map(_FAMILIES)
    differences["p_corrected"] = differences.groupby("family")["p"].transform(holm)
    higher = differences["first"].where(differences["difference"] > 0, differences["second"])
    differences["higher"] = higher.where(differences["p_corrected"] < _ALPHA, "")
    differences["note"] = differences.pop("note")
    return tables


def _region(
    region: str,
    models: Mapping[str, RDMs],
    brain: RDMs,
    taps: pd.DataFrame,
    method: str,
    generalize: str | Sequence[str],
    n_boot: int,
    seed: int,
) -> dict[str, pd.DataFrame]:
    check_rdms(f"The brain of region {region!r}", brain)
    check_comparable(brain)
    if brain.dims != ("subject",):
        raise InputError(
            f"Region {region!r} needs RDMs with the one axis 'subject'; got {listing(brain.dims)}."
        )
    population = population_of(brain, generalize)
    taps, values = _tap_rdms(region, models, brain, taps)
    check_cells([values[None]], brain.values, brain)
    contrasts = TapContrasts(taps)
    parts = {"layers": [*contrasts.layers()], "groups": [*contrasts.groups()]}
    parts["differences"] = [*contrasts.differences()]
    weights = np.array([weights for part in parts.values() for _, weights in part])

    counts = population.condition_counts(np.random.default_rng(seed), brain.conditions, n_boot)
    scores, covariances, (lower, upper) = Arena(values[None], brain.values, method).resample(
        counts, lambda scores: weights @ scores, lambda amount: None
    )
    sems = population.sem(covariances)
    reliable = bool(lower > population.margin(sems[-1]) + 1e-12)
    defined = np.asarray(weights.any(1))
    means, sem = (np.where(defined, column[:-1], np.nan) for column in (scores.mean(1), sems))

    tables, start = {}, 0
    for name, part in parts.items():
        rows = slice(start, start := start + len(part))
        mean, margin, signed = means[rows], population.margin(sem[rows]), name == "differences"
        table = pd.DataFrame([row for row, _ in part], columns=_DIFFERENCES if signed else None)
        table["difference" if signed else "mean"] = mean
        most = 2 if signed else 1  # No score lies beyond 1, so this loses no coverage.
        low, high = np.clip([mean - margin, mean + margin], -most, most)
        table = table.assign(sem=sem[rows], low=low, high=high)
        table["p"] = (population.p_not_zero if signed else population.p_above_zero)(mean, sem[rows])
        tables[name] = table if signed else table.assign(share=mean / lower if reliable else np.nan)

    subjects = as_labels(brain.coords["subject"], "subject")
    ceiling = {"lower": lower, "upper": upper, "lower_sem": np.nan if np.isnan(lower) else sems[-1]}
    ceiling |= {"reliable": reliable, "n_subjects": len(subjects), "n_conditions": len(brain.conditions)}
    statistic = f"{METHODS[method].title} of each tap's unweighted RDM, averaged over the taps that see"
    tables["ceilings"] = pd.DataFrame([ceiling | {"covers": population.covers, "statistic": statistic}])
    each = taps[["network", "layer"]].merge(pd.DataFrame({"subject": subjects}), how="cross")
    tables["subjects"] = each.assign(
        score=np.where(defined[:, None], scores[:-1], np.nan)[: len(taps)].ravel()
    )
    for table in tables.values():
        table.insert(0, "region", region)
    return tables


def _tap_rdms(
    region: str, models: Mapping[str, RDMs], brain: RDMs, taps: pd.DataFrame
) -> tuple[pd.DataFrame, np.ndarray]:
    """The taps of the region's networks, with whether each is `blind`, and their RDMs (tap, pair)."""
    if not isinstance(models, Mapping) or not models:
        raise InputError(f"The models of region {region!r} must map at least one network's name to its RDMs.")
    found: dict[tuple[str, str], np.ndarray] = {}
    for network, rdms in zip(as_labels(models, "networks"), models.values(), strict=True):
        owner = f"network {network!r} in region {region!r}"
        check_rdms(owner, rdms)
        if rdms.dims != ("layer",):
            raise InputError(f"The RDMs of {owner} need the one axis 'layer'; got {listing(rdms.dims)}.")
        layers = as_labels(rdms.coords["layer"], "layer")
        positions(layers, taps["layer"][taps["network"] == network].tolist(), "layers", (owner, "taps"))
        values = rdms.aligned_to(brain, (owner, "the brain RDMs")).values
        found |= {(network, layer): row for layer, row in zip(layers, values, strict=True)}
    own = taps[taps["network"].isin([network for network, _ in found])].reset_index(drop=True)
    values = np.array([found[tap] for tap in zip(own["network"], own["layer"], strict=True)])
    return own.assign(blind=is_constant(values)), values
