"""The tests of Loke et al. (2022): seeds against seeds, at each sample of a window.

Participants and stimuli are the same for every seed, so these tests cover new seeds only.
"""

import warnings
from collections.abc import Sequence
from itertools import count, groupby
from operator import itemgetter
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy import stats

from ..core.errors import BrainlikeWarning, InputError, check_choice
from ..fit.layer_fits import LAYER_SETS
from ..rdm.intake import as_numbers
from .pairwise import pairwise_tests

_DECIMALS = 12  # Fits that differ by rounding alone must tie.
_RESULTS = ["first", "second", "n_first", "n_second", "difference", "statistic", "p", "p_fdr", "note"]
_COMPARISON = ["test", "within", "first", "second"]
_COVERS = "new seeds only: these participants, these images"


def layer_tests(
    fit: xr.Dataset,
    *,
    window: Sequence[float] = (0.09, 0.25),
    alpha: float = 0.01,
    layer_set: str = "all",
    score: str = "r2",
) -> dict[str, pd.DataFrame]:
    """Two-sided Mann-Whitney tests of the result of `fit_layers`, with Benjamini-Hochberg's correction.

    `window` runs between the samples nearest to two times, in seconds. The tables are `depth`
    (families against each other, corrected within each state), `state` (states against each other
    in each family, corrected together), `spans` (runs of significant samples), `onsets` (the first
    sample at which states differ) and `power` (whether so many seeds can reach `alpha` at all).
    """
    check_choice("layer_set", layer_set, LAYER_SETS)
    check_choice("score", score, ("r2", "r2_group"))
    if not isinstance(fit, xr.Dataset) or score not in fit:
        raise InputError(f"fit must be the result of fit_layers; got {type(fit).__name__}.")
    if not 0 < alpha < 1:
        raise InputError(f"alpha must lie between 0 and 1; got {alpha!r}.")
    scores = fit[score].sel(layer_set=layer_set).isel(time=window_samples(fit["time"].values, window))
    table = scores.round(_DECIMALS).to_dataframe("score").reset_index().sort_values("depth", kind="stable")
    table = table[["family", "network", "state", "time", "score"]].rename(columns={"family": "networks"})

    depth = _test(table, "networks", "state", ["state"], alpha)
    state = _test(table, "state", "networks", [], alpha).rename(columns={"networks": "family"})
    both = pd.concat(
        [
            depth.rename(columns={"state": "within"}).assign(test="depth"),
            state.rename(columns={"family": "within"}).assign(test="state"),
        ]
    )
    power = _power(both, alpha)
    return {
        "depth": depth,
        "state": state,
        "spans": _spans(both),
        "onsets": _onsets(both, power, alpha),
        "power": power,
    }


def window_samples(times: np.ndarray, window: Sequence[float]) -> slice:
    """From the sample nearest to the window's start to the one nearest to its end."""
    ends = as_numbers(window, "window")
    margin = np.diff(times).max(initial=1e-6)
    if ends.shape != (2,) or not times[0] - margin <= ends[0] <= ends[1] <= times[-1] + margin:
        raise InputError(
            f"window must be a start and an end in seconds, within {times[0]:.4g} to {times[-1]:.4g}; "
            f"got {window!r}."
        )
    first, last = np.abs(times - ends[:, None]).argmin(1)
    return slice(first, last + 1)


def smallest_p(n_first: int, n_second: int) -> float:
    """The two-sided Mann-Whitney p of two samples that do not overlap."""
    if min(n_first, n_second) < 2:
        return 1.0
    return float(stats.mannwhitneyu(np.arange(n_first), n_first + np.arange(n_second)).pvalue)


def _test(table: pd.DataFrame, factor: str, within: str, family: list[str], alpha: float) -> pd.DataFrame:
    columns = [within, "time", *_RESULTS]
    if table[factor].nunique() < 2:
        results = pd.DataFrame(columns=columns).astype(dict.fromkeys(["time", *_RESULTS[2:-1]], float))
    else:
        # A family of one seed gets a note and a statement, and needs no warning besides.
        with warnings.catch_warnings(action="ignore", category=BrainlikeWarning):
            results = pairwise_tests(
                table, factor, test="mann-whitney", over="network", by=[within, "time"], family=family
            )[columns]
    sizes = list(zip(results["n_first"], results["n_second"], strict=True))
    floor = {pair: smallest_p(*pair) for pair in set(sizes)}
    results = results.assign(smallest_p=np.array([floor[pair] for pair in sizes], float))
    # With ties SciPy approximates, and can go below what so few values could ever show.
    significant = (results["p_fdr"] < alpha) & (results["smallest_p"] < alpha)
    return results.assign(significant=significant, covers=_COVERS)


def _power(tests: pd.DataFrame, alpha: float) -> pd.DataFrame:
    summary = {"n_first": "max", "n_second": "max", "smallest_p": "min"}
    power = tests.groupby(_COMPARISON, sort=False).agg(summary).reset_index()
    power = power.astype({"n_first": int, "n_second": int}).assign(reachable=power["smallest_p"] < alpha)
    enough = next(n for n in count(2) if smallest_p(n, n) < alpha)
    power["statement"] = [
        ""
        if row.reachable
        else f"With {row.n_first} against {row.n_second} seeds, this test can never reach {alpha:g}, however "
        f"large the effect: its smallest p is {row.smallest_p:.2g}. It needs {enough} seeds on each side."
        for row in power.itertuples()
    ]
    return power


def _spans(tests: pd.DataFrame) -> pd.DataFrame:
    rows: list[tuple[Any, ...]] = []
    # U, not the means, is what was tested.
    side = np.where(tests["statistic"] > tests["n_first"] * tests["n_second"] / 2, "first", "second")
    higher = np.where(tests["significant"], side, "")
    for comparison, samples in tests.assign(higher=higher).groupby(_COMPARISON, sort=False):
        for column, run in groupby(zip(samples["higher"], samples["time"], strict=True), itemgetter(0)):
            if column:
                times = [time for _, time in run]
                rows.append((*comparison, samples[column].iloc[0], times[0], times[-1]))
    return pd.DataFrame(rows, columns=[*_COMPARISON, "higher", "start", "end"])


def _onsets(tests: pd.DataFrame, power: pd.DataFrame, alpha: float) -> pd.DataFrame:
    rows = []
    by_comparison = tests.groupby(_COMPARISON, sort=False)["time"]
    significant = tests.groupby(_COMPARISON, sort=False)["significant"]
    for row in power[power["test"] == "state"].itertuples():
        key = (row.test, row.within, row.first, row.second)
        window = by_comparison.get_group(key).to_numpy()
        times = window[significant.get_group(key).to_numpy(bool)]
        subject = f"For {row.within}, {row.first} and {row.second}"
        if len(times):
            early = times[0] == window[0]
            edge = " That is where the window starts, so they may differ earlier." if early else ""
            statement = f"{subject} first differ at {1000 * times[0]:.0f} ms (FDR {alpha:g}).{edge}"
        else:
            span = f"from {1000 * window[0]:.0f} to {1000 * window[-1]:.0f} ms"
            statement = (
                row.statement or f"{subject} differ significantly at no sample {span} (FDR {alpha:g})."
            )
        rows.append((*key[1:], times[0] if len(times) else np.nan, len(times), row.reachable, statement))
    return pd.DataFrame(
        rows, columns=["family", "first", "second", "time", "n_significant", "reachable", "statement"]
    )
