"""What a masking study found: all that its report and files are made from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ...plot.style import colours
from ...stats.layer_tests import window_samples
from ...stats.masking_result import MaskingEffects
from ..page import Block


@dataclass
class Published:
    """The paper's analysis."""

    fit: xr.Dataset
    tests: dict[str, dict[str, pd.DataFrame]]
    """By set of layers, then by kind."""
    notes: list[str]


@dataclass
class Accuracy:
    """Tables are empty where there was nothing to read or to test."""

    humans: pd.DataFrame = field(default_factory=pd.DataFrame)
    human_anova: pd.DataFrame = field(default_factory=pd.DataFrame)
    networks: pd.DataFrame = field(default_factory=pd.DataFrame)
    network_anova: pd.DataFrame = field(default_factory=pd.DataFrame)
    network_pairs: pd.DataFrame = field(default_factory=pd.DataFrame)
    resemblance: pd.DataFrame = field(default_factory=pd.DataFrame)
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Findings:
    stimuli: pd.DataFrame
    """`image`, `object`, `category` and `background`."""
    examples: Mapping[str, Mapping[str, np.ndarray]]
    """Pictures, by the name of their row and then by title."""
    networks: pd.DataFrame
    """`network`, `family`, `depth`, `seed`, `untrained`, `layers`, `components`, `fitted_on`, `images`."""
    published: Published
    headline: MaskingEffects
    accuracy: Accuracy
    eeg_methods: str
    eeg_quality: Sequence[Block]
    settings: Mapping[str, Any]
    versions: Mapping[str, str]
    hashes: Mapping[str, str]
    announcements: Sequence[str]
    notes: Sequence[str]

    @property
    def fit(self) -> xr.Dataset:
        return self.published.fit

    @property
    def times(self) -> np.ndarray:
        return self.fit["time"].values

    @property
    def states(self) -> list[str]:
        return self.fit["state"].values.tolist()

    @property
    def window(self) -> list[float]:
        return self.settings["published"]["window"]

    @cached_property
    def families(self) -> dict[str, Any]:
        """Each one's colour, shallowest first."""
        names = self.fit.sortby("depth")["family"].to_series().unique().tolist()
        return dict(zip(names, colours(len(names), ordered=True), strict=True))

    def over_seeds(self, name: str) -> xr.DataArray:
        """A variable of the fit, averaged within each family."""
        return self.fit[name].groupby("family").mean(skipna=False).sel(family=list(self.families))

    def scores(self) -> pd.DataFrame:
        """The paper's R², averaged over resamples and test participants."""
        table = self.fit["r2"].to_dataframe("score").reset_index()
        return table[["network", "family", "depth", "seed", "layer_set", "state", "time", "score"]]

    def tables(self) -> dict[str, pd.DataFrame | None]:
        """Every table but the scores; None where it would be empty. Times are in seconds."""
        tests, effects = self.published.tests, self.headline
        curves = effects.data[["estimate", "sem", "low", "high", "p"]]
        tables = {
            "effects": effects.table(),
            "effect_periods": effects.periods(),
            "effects_over_time": curves.to_dataframe().reset_index(),
            "controls": effects.controls(),
            "ceilings": self.fit[["lower", "upper", "lower_r", "upper_r"]].to_dataframe().reset_index(),
            "layers": self.layer_table(),
            "networks": self.networks,
        }
        for kind in ("depth", "state", "onsets", "spans"):
            parts = [one[kind].assign(layer_set=name) for name, one in tests.items()]
            tables[f"published_{kind}"] = pd.concat(parts, ignore_index=True)
        tables |= {
            f"accuracy_{name}": table for name, table in vars(self.accuracy).items() if name != "notes"
        }
        return {name: None if table.empty else table for name, table in tables.items()}

    def layer_table(self) -> pd.DataFrame:
        """By family, state and layer: the R² up to that layer, and its increment, within the test window."""
        tested = xr.Dataset({name: self.over_seeds(name) for name in ("growing", "increment")})
        tested = tested.isel(time=window_samples(self.times, self.window)).mean("time", skipna=False)
        names = self.fit["layer_name"].groupby("family").first()
        table = tested.assign(layer_name=names).to_dataframe(["family", "state", "layer"]).reset_index()
        table = table[["family", "state", "layer", "layer_name", "growing", "increment"]]
        return table[table["layer_name"] != ""]
