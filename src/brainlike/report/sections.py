"""The page of a comparison. A further section is one more entry in `_SECTIONS`."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import pandas as pd
import xarray as xr

from ..plot.matrices import rdm_grid
from ..plot.mds import mds_figure
from ..plot.scores import MOST_BANDS, score_figure, time_unit
from ..stats.result import Evaluation
from .answer import findings, notes, scope
from .comparison import Comparison, TimeTests
from .factors import contrast_blocks, control_blocks
from .methods import methods
from .page import Block, Bullets, Page, Picture, Section, Table, provenance
from .wording import counted, interval, moment, moments, number, p_value, percent

_BAND = "Grey: the noise ceiling from its lower to its upper bound, where there is one."
_PER_FIGURE = 24
_SHOWN = ("low", "high", "p_corrected", "lower", "upper", "share", "p_below_ceiling")


def comparison_page(comparison: Comparison) -> Page:
    title = (
        f"{counted(len(comparison.networks), 'network')} against "
        f"{counted(len(comparison.regions), 'brain region')}, on {comparison.n_images} images"
    )
    sections = [Section(heading, list(blocks(comparison))) for heading, blocks in _SECTIONS.items()]
    return Page(title, comparison.announcements, sections)


def _answer(comparison: Comparison) -> Iterator[Block]:
    yield from findings(comparison)
    yield scope(comparison)
    yield (
        "The best layer is the one with the highest mean score. For the held-out score, the layer is chosen "
        "on other participants (with one participant, on other images). The tests allow for every layer that "
        "could have been chosen, so they can disagree with the intervals. A difference that is not reliable "
        "may still exist."
    )


def _notes(comparison: Comparison) -> Iterator[Block]:
    if lines := notes(comparison):
        yield Bullets(lines)


def _score_columns(comparison: Comparison) -> list[str]:
    return [
        comparison.method.title,
        "95% interval",
        "p, above zero",
        "Noise ceiling",
        "Share of lower",
        "p, below lower",
    ]


def _score_cells(score: float, row: Any) -> list[str]:
    return [
        *(number(score), interval(row.low, row.high), p_value(row.p_corrected)),
        *(interval(row.lower, row.upper), percent(row.share), p_value(row.p_below_ceiling)),
    ]


def _networks(comparison: Comparison) -> Iterator[Block]:
    yield Table(
        "Held-out scores, with corrected p values",
        ["Region", "Network", "Best layer", *_score_columns(comparison)],
        [
            [row.region, row.network, row.best_layer, *_score_cells(row.score, row)]
            for row in comparison.summary().itertuples()
        ],
    )
    if len(comparison.networks) == 1:
        return
    pairs = [
        [
            *(result.region.name, row.first, row.second, number(row.difference), number(row.sem)),
            *(p_value(row.p_corrected), "yes" if row.holds else "no"),
        ]
        for result in comparison.regions
        for row in result.differences.itertuples()
    ]
    columns = ["Region", "Higher", "Lower", "Difference", "Standard error", "Corrected p", "Holds"]
    caption = "Differences between held-out scores; the p values also allow for the choice of layers"
    yield Table(caption, columns, pairs, folded=len(pairs) > 20)
    data = _by_region(comparison, [result.headline for result in comparison.regions]).rename(model="network")
    caption = f"Each network's held-out score with its 95% interval. {_BAND}"
    yield Picture("networks", caption, partial(score_figure, data, ["network"], comparison.method.title))


def _layers(comparison: Comparison) -> Iterator[Block]:
    for name in comparison.networks:
        data = _by_region(comparison, [result.headline.layers[name] for result in comparison.regions])
        caption = f"{name}: each layer's mean score with its 95% interval. {_BAND}"
        yield Picture(
            f"layers {name}", caption, partial(score_figure, data, ["layer"], comparison.method.title)
        )
        rows = [
            [row.region, row.layer, number(row.mean), interval(row.low, row.high), p_value(row.p_corrected)]
            for row in data.to_dataframe(["region", "layer"]).reset_index().itertuples()
        ]
        columns = ["Region", "Layer", comparison.method.title, "95% interval", "Corrected p, above zero"]
        yield Table(f"The numbers for {name}", columns, rows, folded=True)


def _by_region(comparison: Comparison, evaluations: list[Evaluation]) -> xr.Dataset:
    """Regions without a ceiling get NaN for it."""
    shown = ["mean", "low", "high", "p_corrected", "lower", "upper"]
    parts = [one.data[[name for name in shown if name in one.data]] for one in evaluations]
    names = pd.Index([result.region.name for result in comparison.regions], name="region", dtype=object)
    return xr.concat(parts, names, data_vars="all")


def _reweighted(comparison: Comparison) -> Iterator[Block]:
    fitted = [(result.region.name, result.reweighted) for result in comparison.regions if result.reweighted]
    if not fitted:
        return
    yield (
        "Each network's layer RDMs are summed with non-negative weights, fitted on other images and other "
        "participants (with one participant, on other images). Scores and ceilings are means over the same "
        "held-out folds of images, so the ceilings differ a little from those above."
    )
    tables = [one.table().assign(region=name) for name, one in fitted]
    table = pd.concat(tables).reindex(columns=["region", "model", "mean", *_SHOWN])
    rows = [[row.region, row.model, *_score_cells(row.mean, row)] for row in table.itertuples()]
    yield Table(
        "Reweighted layers, with corrected p values", ["Region", "Network", *_score_columns(comparison)], rows
    )
    pairs = [
        [name, row.first, row.second, number(row.difference), number(row.sem), p_value(row.p_corrected)]
        for name, one in fitted
        for row in one.pairwise.itertuples()
    ]
    if pairs:
        columns = ["Region", "First", "Second", "First less second", "Standard error", "Corrected p"]
        yield Table("Differences between reweighted networks", columns, pairs, folded=len(pairs) > 20)


def _time_courses(comparison: Comparison) -> Iterator[Block]:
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
    yield Table(
        f"Significant clusters in {region}, for new participants and these images only. The first detectable "
        "time is no onset: it comes earlier with more participants or less noise",
        ["Network", "Layer", f"First detectable ({unit})", f"Last detectable ({unit})", "Corrected p"],
        [
            [
                row.network,
                row.layer,
                moment(row.first_detectable),
                moment(row.last_detectable),
                p_value(row.p),
            ]
            for row in tests.clusters.itertuples()
        ],
        folded=len(tests.clusters) > 20,
    )
    rows = [
        [
            *(row.network, row.layer, moment(row.peak), moments(row.peak_low, row.peak_high)),
            *(moment(row.half_peak), moments(row.half_peak_low, row.half_peak_high), row.note),
        ]
        for row in tests.latencies.itertuples()
    ]
    if rows:
        columns = [
            "Network",
            "Layer",
            f"Peak ({unit})",
            "95% interval",
            f"Half-peak ({unit})",
            "95% interval",
            "Note",
        ]
        yield Table(
            f"Latencies in {region} of the layers with a significant cluster",
            columns,
            rows,
            folded=len(rows) > 20,
        )


def _brain_squares(comparison: Comparison) -> tuple[list, list[str]]:
    regions = [result.region for result in comparison.regions]
    means = [region.rdms.mean("subject").sel(condition=list(comparison.thumbnails)) for region in regions]
    return [mean.square() for mean in means], [region.name for region in regions]


def _rdms(comparison: Comparison) -> Iterator[Block]:
    squares, titles = _brain_squares(comparison)
    conditions = list(comparison.thumbnails)
    summary = comparison.summary()
    for name, network in comparison.networks.items():
        best = set(summary["best_layer"][summary["network"] == name])
        for layer in filter(best.__contains__, network.rdms.coords["layer"]):
            squares.append(network.rdms.sel(layer=layer, condition=conditions).square())
            titles.append(f"{name}: {layer}")
    caption = (
        "Each region's RDM, averaged over participants, then each layer that is a network's best in some "
        "region. Colours span each RDM's own range, given in brackets. Grey: the diagonal and missing cells."
    )
    for start in range(0, len(squares), _PER_FIGURE):
        part = slice(start, start + _PER_FIGURE)
        yield Picture("RDMs", caption, partial(rdm_grid, squares[part], titles[part], conditions))


def _maps(comparison: Comparison) -> Iterator[Block]:
    caption = (
        "Classical multidimensional scaling of each region's mean RDM: images that evoke alike patterns lie "
        "close together. Percentages are each dimension's share of the positive eigenvalues; the smaller "
        "they are, the more the map leaves out."
    )
    draw = partial(mds_figure, *_brain_squares(comparison), list(comparison.thumbnails.values()))
    yield Picture("MDS", caption, draw)


def _methods(comparison: Comparison) -> Iterator[Block]:
    yield from methods(comparison)


def _provenance(comparison: Comparison) -> Iterator[Block]:
    yield from provenance(comparison.settings, comparison.hashes, comparison.versions)


_SECTIONS: dict[str, Callable[[Comparison], Iterator[Block]]] = {
    "Answer": _answer,
    "Notes": _notes,
    "Networks": _networks,
    "Scores by layer": _layers,
    "Reweighted layers": _reweighted,
    "Control models": control_blocks,
    "Contrasts": contrast_blocks,
    "Time courses": _time_courses,
    "RDMs": _rdms,
    "MDS": _maps,
    "Methods": _methods,
    "Provenance": _provenance,
}
