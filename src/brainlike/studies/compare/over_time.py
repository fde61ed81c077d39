"""When each layer accounts for a region that has a time axis."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ...core.errors import BrainlikeWarning, InputError
from ...rdm.scoring import METHODS
from ...report.compare.findings import TimeTests
from ...report.wording import ALPHA
from ...stats.clusters import cluster_test
from ...stats.latency import latencies
from ...stats.result import Evaluation


def time_tests(layers: Mapping[str, Evaluation], window: np.ndarray, options: Mapping[str, Any]) -> TimeTests:
    """Cluster tests with all networks' layers as one family, and the latencies of the layers that pass."""
    if not METHODS[options["method"]].centred:
        raise InputError("A cosine can be above zero by chance, so there is no level to test it against.")
    curves, scores = _curves(layers)
    test = cluster_test(scores, seed=options["seed"])
    clusters = test.table(ALPHA)
    passed = np.unique(clusters["curve"]).astype(int)
    timing = pd.DataFrame({"curve": passed[:0]})
    if len(passed) and len(window) >= 3:
        with warnings.catch_warnings(action="ignore", category=BrainlikeWarning):  # The table has notes.
            timing = latencies(
                scores.sel(curve=passed), window=(window.min(), window.max()), seed=options["seed"]
            ).table()

    significant = {
        name: (test.p.sel(curve=rows.index.values) <= ALPHA)
        .rename(curve="layer")
        .assign_coords(layer=rows["layer"].to_numpy(str))
        for name, rows in curves.groupby("network")
    }
    return TimeTests(_named(curves, clusters), _named(curves, timing), significant, test.data.attrs)


def difference_clusters(
    first: Mapping[str, Evaluation], second: Mapping[str, Evaluation], seed: int
) -> pd.DataFrame:
    """Where two levels' time courses differ, with all networks' layers as one family."""
    (curves, scores), (_, others) = _curves(first), _curves(second)
    return _named(curves, cluster_test(scores, others, seed=seed).table(1))


def _curves(layers: Mapping[str, Evaluation]) -> tuple[pd.DataFrame, xr.DataArray]:
    """Every network's layers along one axis, `curve`, and the table that names them."""
    curves = pd.DataFrame(
        [(name, layer) for name, one in layers.items() for layer in one.data["layer"].values],
        columns=["network", "layer"],
    )
    each = [one.scores.drop_vars("layer").rename(layer="curve") for one in layers.values()]
    return curves, xr.concat(each, "curve").assign_coords(curve=curves.index.values)


def _named(curves: pd.DataFrame, table: pd.DataFrame) -> pd.DataFrame:
    return curves.merge(table.astype({"curve": int}), left_index=True, right_on="curve").drop(columns="curve")
