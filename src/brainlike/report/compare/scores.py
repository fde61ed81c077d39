"""The scores of a comparison: by network, by layer, reweighted and over time."""

from collections.abc import Iterator
from functools import partial

import pandas as pd
import xarray as xr

from ...plot.scores import MOST_BANDS, score_figure, time_unit
from ...stats.result import Evaluation
from ..page import Block, Picture
from ..tables import Columns, table_of
from ..wording import interval, moment, moments, number, p_value, percent
from .findings import Comparison, TimeTests, over_regions

_BAND = "Grey: the noise ceiling from its lower to its upper bound, where there is one."
_SHOWN = ("low", "high", "p_corrected", "lower", "upper", "share", "p_below_ceiling")
_AGAINST_CEILING: Columns = {
    "95% interval": (interval, "low", "high"),
    "p, above zero": (p_value, "p_corrected"),
    "Noise ceiling": (interval, "lower", "upper"),
    "Share of lower": (percent, "share"),
    "p, below lower": (p_value, "p_below_ceiling"),
}
_PAIR_TEST: Columns = {"Standard error": (number, "sem"), "Corrected p": (p_value, "p_corrected")}


def network_blocks(comparison: Comparison) -> Iterator[Block]:
    title = comparison.method.title
    if len(comparison.networks) > 1:
        data = _by_region(comparison, [result.headline for result in comparison.regions])
        caption = f"Each network's held-out score with its 95% interval. {_BAND}"
        yield Picture(
            "networks", caption, partial(score_figure, data.rename(model="network"), ["network"], title)
        )
    names = {"Region": "region", "Network": "network", "Best layer": "best_layer"}
    yield from table_of(
        "Held-out scores, with corrected p values",
        comparison.summary(),
        {**names, title: (number, "score"), **_AGAINST_CEILING},
        folded=False,
    )
    if len(comparison.networks) == 1:
        return
    yield from table_of(
        "Differences between held-out scores; the p values also allow for the choice of layers",
        over_regions({result.region.name: result.differences for result in comparison.regions}),
        {
            "Region": "region",
            "Higher": "first",
            "Lower": "second",
            "Difference": (number, "difference"),
            **_PAIR_TEST,
            "Holds": (lambda holds: "yes" if holds else "no", "holds"),
        },
    )


def layer_blocks(comparison: Comparison) -> Iterator[Block]:
    title = comparison.method.title
    columns: Columns = {
        "Region": "region",
        "Layer": "layer",
        title: (number, "mean"),
        "95% interval": (interval, "low", "high"),
        "Corrected p, above zero": (p_value, "p_corrected"),
    }
    for name in comparison.networks:
        data = _by_region(comparison, [result.headline.layers[name] for result in comparison.regions])
        caption = f"{name}: each layer's mean score with its 95% interval. {_BAND}"
        yield Picture(f"layers {name}", caption, partial(score_figure, data, ["layer"], title))
        rows = data.to_dataframe(["region", "layer"]).reset_index()
        yield from table_of(f"The numbers for {name}", rows, columns, folded=True)


def _by_region(comparison: Comparison, evaluations: list[Evaluation]) -> xr.Dataset:
    """Regions without a ceiling get NaN for it."""
    shown = ["mean", "low", "high", "p_corrected", "lower", "upper"]
    parts = [one.data[[name for name in shown if name in one.data]] for one in evaluations]
    names = pd.Index([result.region.name for result in comparison.regions], name="region", dtype=object)
    return xr.concat(parts, names, data_vars="all")


def reweighted_blocks(comparison: Comparison) -> Iterator[Block]:
    fitted = {result.region.name: result.reweighted for result in comparison.regions if result.reweighted}
    if not fitted:
        return
    yield (
        "Each network's layer RDMs are summed with non-negative weights, fitted on other images and other "
        "participants (with one participant, on other images). Scores and ceilings are means over the same "
        "held-out folds of images, so the ceilings differ a little from those above."
    )
    scores = over_regions({name: one.table() for name, one in fitted.items()})
    yield from table_of(
        "Reweighted layers, with corrected p values",
        scores.reindex(columns=["region", "model", "mean", *_SHOWN]),
        {
            "Region": "region",
            "Network": "model",
            comparison.method.title: (number, "mean"),
            **_AGAINST_CEILING,
        },
    )
    names = {"Region": "region", "First": "first", "Second": "second"}
    yield from table_of(
        "Differences between reweighted networks",
        over_regions({name: one.pairwise for name, one in fitted.items()}),
        {**names, "First less second": (number, "difference"), **_PAIR_TEST},
    )


def time_blocks(comparison: Comparison) -> Iterator[Block]:
    for result in comparison.regions:
        if result.over_time is None:
            continue
        for name, layers in result.over_time.layers.items():
            data, tests = layers.data, result.time_tests
            caption = f"{name} in {result.region.name}: each layer's mean score over time"
            caption += ". Bars: significant clusters. " if tests else ", untested. "
            if tests:
                data = data.assign(significant=tests.significant[name])
            if data.sizes["layer"] <= MOST_BANDS:
                caption += f"Shading: pointwise 95% intervals that generalise to {layers.covers}. "
            draw = partial(score_figure, data, ["layer"], comparison.method.title)
            yield Picture(f"time {result.region.name} {name}", caption + _BAND, draw)
        if result.time_tests:
            yield from _time_tables(result.region.name, result.time_tests)


def _time_tables(region: str, tests: TimeTests) -> Iterator[Block]:
    if tests.clusters.empty:
        yield f"In {region}, no layer has a significant cluster."
        return
    unit = time_unit(tests.clusters["first_detectable"].to_numpy())
    yield from table_of(
        f"Significant clusters in {region}, for new participants and these images only. The first detectable "
        "time is no onset: it comes earlier with more participants or less noise",
        tests.clusters,
        {
            "Network": "network",
            "Layer": "layer",
            f"First detectable ({unit})": (moment, "first_detectable"),
            f"Last detectable ({unit})": (moment, "last_detectable"),
            "Corrected p": (p_value, "p"),
        },
    )
    yield from table_of(
        f"Latencies in {region} of the layers with a significant cluster",
        tests.latencies,
        {
            "Network": "network",
            "Layer": "layer",
            f"Peak ({unit})": (moment, "peak"),
            "Peak, 95% interval": (moments, "peak_low", "peak_high"),
            f"Half-peak ({unit})": (moment, "half_peak"),
            "Half-peak, 95% interval": (moments, "half_peak_low", "half_peak_high"),
            "Note": "note",
        },
    )
