"""What a comparison of networks with brain regions found: all that its report and files are made from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from PIL import Image

from ...rdm.rdms import RDMs
from ...rdm.scoring import METHODS, Method
from ...stats.result import Evaluation
from ..wording import ALPHA

_SUMMARY = ("sem", "low", "high", "p", "p_corrected", "lower", "upper", "share", "p_below_ceiling")


@dataclass(frozen=True)
class Region:
    name: str
    rdms: RDMs
    """Over `subject` alone: what the headline is about."""
    over_time: RDMs | None = None
    window: np.ndarray | None = None
    """The times of `over_time` that were averaged into `rdms`."""
    averaged: tuple[str, ...] = ()
    """The axes, such as `session`, that were averaged within each participant."""

    @property
    def n_subjects(self) -> int:
        return self.rdms.sizes["subject"]


@dataclass(frozen=True)
class NetworkResult:
    rdms: RDMs
    preprocessing: str
    """Empty for ready features."""
    components: int | None = None
    has_reference: bool = False


@dataclass(frozen=True)
class TimeTests:
    clusters: pd.DataFrame
    latencies: pd.DataFrame
    significant: Mapping[Any, xr.DataArray]
    """By network: (layer, time)."""
    settings: Mapping[str, Any]


@dataclass(frozen=True)
class Controls:
    scores: pd.DataFrame
    pairs: pd.DataFrame
    """Each network against each control."""
    partial: pd.DataFrame
    method: str
    """Of the partial scores."""
    notes: list[str]


@dataclass
class Contrasts:
    """Between the levels of the factor `by`, in one region."""

    region: str
    by: str
    table: pd.DataFrame
    covers: str
    clusters: pd.DataFrame | None = None


@dataclass
class RegionResult:
    region: Region
    headline: Evaluation
    reweighted: Evaluation | None = None
    over_time: Evaluation | None = None
    time_tests: TimeTests | None = None
    controls: Controls | None = None
    omissions: list[str] = field(default_factory=list)
    """Why an analysis was not possible."""

    @cached_property
    def summary(self) -> pd.DataFrame:
        """One row per network, from the highest held-out score down."""
        table = self.headline.table().reindex(columns=["model", "best", "mean", *_SUMMARY])
        table.insert(0, "region", self.region.name)
        if self.reweighted:
            fitted = self.reweighted.table().reindex(columns=["mean", *_SUMMARY])
            table = table.join(fitted.rename(columns={"mean": "score"}).add_prefix("reweighted_"))
        return (
            table.rename(columns={"model": "network", "best": "best_layer", "mean": "score"})
            .assign(n_subjects=self.region.n_subjects, generalises_to=self.headline.covers)
            .sort_values("score", ascending=False, kind="stable")
        )

    @cached_property
    def differences(self) -> pd.DataFrame:
        """One row per pair of networks, the higher held-out score first."""
        table = self.headline.pairwise
        swap = table["difference"] < 0
        table = table.assign(
            first=table["first"].mask(swap, table["second"]),
            second=table["second"].mask(swap, table["first"]),
            difference=table["difference"].abs(),
        )
        # The test is about the layers themselves, and could point against the held-out scores.
        peak = {name: float(layers.mean.max()) for name, layers in self.headline.layers.items()}
        agrees = table["first"].map(peak) > table["second"].map(peak)
        return table.assign(holds=(table["p_corrected"] < ALPHA) & agrees)


@dataclass(frozen=True)
class Comparison:
    networks: Mapping[str, NetworkResult]
    regions: Sequence[RegionResult]
    thumbnails: Mapping[str, Image.Image]
    """By condition."""
    n_images: int
    settings: Mapping[str, Any]
    versions: Mapping[str, str]
    hashes: Mapping[str, str]
    """SHA-256, by input."""
    announcements: Sequence[str] = ()
    notes: Sequence[str] = ()
    contrasts: Sequence[Contrasts] = ()

    @property
    def method(self) -> Method:
        return METHODS[self.settings["method"]]

    def summary(self) -> pd.DataFrame:
        return pd.concat([result.summary for result in self.regions], ignore_index=True)

    def tables(self) -> dict[str, pd.DataFrame | None]:
        """Every table but the scores, over all regions; None where no region has it."""
        timed = {one.region.name: one.time_tests for one in self.regions if one.time_tests}
        controlled = {one.region.name: one.controls for one in self.regions if one.controls}
        by_region: dict[str, dict[str, pd.DataFrame]] = {
            "clusters": {name: one.clusters for name, one in timed.items()},
            "latencies": {name: one.latencies for name, one in timed.items()},
            "controls": {name: one.scores.drop(columns="best") for name, one in controlled.items()},
            "partial": {name: one.partial for name, one in controlled.items()},
            "contrasts": {one.region: one.table for one in self.contrasts},
            "contrast_clusters": {
                one.region: one.clusters for one in self.contrasts if one.clusters is not None
            },
        }
        return {"summary": self.summary()} | {
            kind: over_regions(tables) if tables else None for kind, tables in by_region.items()
        }

    def scores(self) -> pd.DataFrame:
        """One row per network, layer, region and participant, and per time in regions that have it."""
        tables = []
        for name in self.networks:
            for result in self.regions:
                scores = (result.over_time or result.headline).layers[name].scores
                table = scores.to_dataframe("score").reset_index().astype({"subject": str})
                tables.append(table.assign(network=name, region=result.region.name))
        table = pd.concat(tables, ignore_index=True)
        return table[["network", "layer", "region", "subject", *({"time"} & set(table)), "score"]]


def over_regions(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Each region's table, joined, with `region` as the first column."""
    return pd.concat(tables, names=["region"]).reset_index("region").reset_index(drop=True)
