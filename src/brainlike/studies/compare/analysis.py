"""The scores and tests of one set of brain RDMs."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import combinations
from typing import Any

import pandas as pd

from ...core.errors import InputError
from ...rdm.partial import partial_compare
from ...rdm.rdms import RDMs
from ...rdm.stacking import stack
from ...report.compare.findings import Contrasts, Controls, Region, RegionResult
from ...report.wording import ALPHA
from ...stats.contrasts import contrast
from ...stats.evaluation import evaluate
from ...stats.participants import above_zero
from ...stats.reweighted import Reweighted
from .over_time import difference_clusters, time_tests
from .regions import level_axis, regions_of

Options = Mapping[str, Any]
"""`method`, `n_boot` and `seed`."""


def analyse(
    name: str,
    sets: Mapping[str, RDMs],
    key: str,
    layers: Mapping[str, RDMs],
    controls: RDMs | None,
    by: str | None,
    excluded: list[str],
    options: Options,
) -> tuple[list[RegionResult], list[Contrasts]]:
    results: list[RegionResult] = []
    contrasts = []
    for title, regions in regions_of(name, sets[key], by, excluded):
        levels = {level: _evaluate(layers, region, controls, options) for level, region in regions.items()}
        results += levels.values()
        if by:
            contrasts.append(_contrasts(title, by, layers, levels, options))
    return results, contrasts


def _factors(region: Region) -> tuple[str, ...]:
    return ("subject", "condition") if region.n_subjects > 1 else ("condition",)


def _evaluate(
    layers: Mapping[str, RDMs], region: Region, controls: RDMs | None, options: Options
) -> RegionResult:
    factors = _factors(region)
    headline = evaluate(layers, region.rdms, generalize=factors, **options)
    result = RegionResult(replace(region, over_time=None), headline)
    try:
        fits = {name: Reweighted(rdms) for name, rdms in layers.items()}
        result.reweighted = evaluate(fits, region.rdms, generalize=factors, **options)
    except InputError as error:  # Too few images for this are no reason to withhold the rest.
        result.omissions.append(f"there are no reweighted scores. {error}")
    if controls is not None:
        result.controls = _controls(layers, controls, region, options)
    if region.over_time is not None and region.window is not None:
        # A group's time courses are spared a bootstrap of the images at every time.
        result.over_time = evaluate(layers, region.over_time, generalize=factors[0], **options)
        try:
            result.time_tests = time_tests(result.over_time.layers, region.window, options)
        except InputError as error:
            result.omissions.append(f"the time courses are untested. {error}")
    return result


def _controls(layers: Mapping[str, RDMs], controls: RDMs, region: Region, options: Options) -> Controls:
    models = {f"control: {name}": controls.sel(model=name) for name in controls.coords["model"]}
    together = evaluate({**layers, **models}, region.rdms, generalize=_factors(region), **options)
    table, pairs = together.table(), together.pairwise
    method = "pearson" if options["method"].endswith(("pearson", "cosine")) else "spearman"
    partial = {
        name: partial_compare(own, region.rdms, controls, method=method) for name, own in layers.items()
    }
    return Controls(
        table[table["model"].isin(models)],
        pairs[pairs["first"].isin(layers) & pairs["second"].isin(models)],
        above_zero(partial),
        method,
        list(controls.notes),
    )


def _contrasts(
    title: str, by: str, layers: Mapping[str, RDMs], levels: Mapping[str, RegionResult], options: Options
) -> Contrasts:
    brain = stack({level: result.region.rdms for level, result in levels.items()}, level_axis(by))
    one = next(iter(levels.values()))
    table = contrast(layers, brain, level_axis(by), generalize=_factors(one.region), **options)
    found = Contrasts(title, by, table.rename(columns={"model": "network"}), one.headline.covers)
    courses = {level: result.over_time.layers for level, result in levels.items() if result.over_time}
    pairs = list(combinations(courses, 2))
    try:
        tables = [
            difference_clusters(courses[a], courses[b], options["seed"]).assign(first=a, second=b)
            for a, b in pairs
        ]
    except InputError as error:
        one.omissions.append(f"the levels' time courses are not contrasted. {error}")
        return found
    if tables:
        clusters = pd.concat(tables, ignore_index=True)
        clusters["p"] = (clusters["p"] * len(pairs)).clip(upper=1)
        found.clusters = clusters[clusters["p"] <= ALPHA]
    return found
