"""The steps that set the networks against the fMRI."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ...brain.fmri.fits import FitRecord, Fits
from ...brain.volumes import Mask
from ...core.errors import InputError
from ...fit.components import unweighted_rdms
from ...fit.half_scores import left_out_scores
from ...rdm.halves import run_rdm, split_ceiling, split_rdms
from ...rdm.rdms import RDMs
from ...rdm.stacking import stack
from ...stats.network_differences import network_differences
from ...stats.tap_tests import published_tests
from ...stats.taps import tap_table
from ..fmri_steps import region_fits
from . import settings
from .networks import WHOLE

Scores = Mapping[str, Mapping[str, xr.DataArray]]
Sections = Mapping[str, Mapping[str, str]]
Tables = dict[str, pd.DataFrame]


@dataclass(frozen=True)
class Brain:
    """One participant's RDMs, by region."""

    halves: dict[str, RDMs]
    whole: dict[str, RDMs]
    record: FitRecord
    notes: list[str]


def brain(
    fits: Fits,
    masks: Mapping[str, Mask],
    scenes: list[str],
    runs: int,
    options: settings.Published,
    seed: int,
) -> Brain:
    if len(fits.runs) != runs:
        raise InputError(f"there are {len(fits.runs)} runs, but the study says runs = {runs}.")
    found = Brain({}, {}, fits.record(), list(fits.notes))
    for name in masks:
        own = region_fits(fits, masks, name)
        residuals = [run.residuals for run in own.runs]
        known = all(one is not None for one in residuals)
        data = (
            own.betas(scenes, missing_ok=True),
            residuals if known else None,
            [run.dof for run in own.runs] if known else None,
        )
        found.halves[name] = split_rdms(*data, conditions=scenes, **options.model_dump(), seed=seed)
        found.whole[name] = run_rdm(*data, conditions=scenes)
        found.notes.extend(note for note in found.halves[name].notes if note not in found.notes)
    return found


def left_out(scores: Scores, part: str, own: Brain, region: str, components: list[int]) -> xr.Dataset:
    return left_out_scores(scores[part], own.halves[region], components=components)


def published(
    fits: Sequence[tuple[str, str, str, xr.Dataset]],
    brains: Mapping[str, Brain],
    sections: Sections,
    controls: list[str],
) -> Tables:
    scores = pd.concat(
        fit[["score", "used", "blind"]]
        .to_dataframe()
        .reset_index()
        .assign(subject=subject, region=region, network=network)
        for subject, region, network, fit in fits
    )
    columns = ["subject", "region", "network", "layer", "components", "used", "blind", "score"]
    scores = scores[columns].reset_index(drop=True)
    taps = tap_table({name: own for name, own in sections.items() if name not in controls})
    ceilings = [{"region": region, **_ceiling(brains, region)} for region in scores["region"].unique()]
    return {"scores": scores, "ceilings": pd.DataFrame(ceilings), **published_tests(scores, taps)}


def _ceiling(brains: Mapping[str, Brain], region: str) -> dict[str, float]:
    halves = {subject: own.halves[region] for subject, own in brains.items()}
    bounds = split_ceiling(halves) if len(halves) > 1 else {}
    return {name: float(bounds.get(name, np.nan)) for name in ("lower", "upper")}


def headline(
    scores: Mapping[str, Scores],
    at_all_units: Mapping[str, Scores],
    brains: Mapping[str, Brain],
    region_parts: Mapping[str, tuple[str, str]],
    sections: Sections,
    controls: list[str],
    options: settings.Headline,
    seed: int,
) -> Tables:
    """`scores` are the networks' components. Controls have none, and meet the networks `at_all_units`."""
    measured = {
        region: stack({subject: own.whole[region] for subject, own in brains.items()}, "subject")
        for region in region_parts
    }
    taps = tap_table(sections, controls=controls)
    generalize = ("subject", "condition") if len(brains) > 1 else ("condition",)
    resampling: dict[str, Any] = {"generalize": generalize, "n_boot": options.n_boot, "seed": seed}

    def tested(features: Mapping[str, Scores]) -> Tables:
        models = {
            region: {
                name: unweighted_rdms(own[part if part in own else WHOLE]) for name, own in features.items()
            }
            for region, (_, part) in region_parts.items()
        }
        return network_differences(models, measured, taps, method=options.method, **resampling)

    tables = tested(scores)
    if controls:
        further, renamed = tested(at_all_units), {name: f"{name} at all units" for name in scores}
        added = {"differences": further["differences"].query("question == 'controls'")}
        added["subjects"] = further["subjects"].replace({"network": renamed})
        for name in ("layers", "groups"):
            added[name] = further[name].replace({"network": renamed}).assign(control=True)
        tables |= {name: _joined(tables[name], table) for name, table in added.items()}
    return tables


def _joined(*tables: pd.DataFrame) -> pd.DataFrame:
    return pd.concat([table for table in tables if len(table)], ignore_index=True)
