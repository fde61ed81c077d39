"""What a comparison's page says about control models, and about the levels of a factor."""

from collections.abc import Iterator
from functools import partial

import pandas as pd
import xarray as xr

from ..plot.scores import score_figure, time_unit
from .comparison import ALPHA, Comparison, Contrasts
from .page import Block, Bullets, Finding, Picture, Table
from .wording import interval, joined, moment, number, p_clause, p_value

NOISE_CAUTION = "Noise alone lowers a score, so read a difference beside the levels' noise ceilings."


def contrast_findings(comparison: Comparison) -> list[Finding]:
    return [_finding(contrasts) for contrasts in comparison.contrasts]


def _finding(contrasts: Contrasts) -> Finding:
    about, table = f"{contrasts.region}, by {contrasts.by}", contrasts.table
    held = table[table["p_corrected"] < ALPHA]
    support, conclusions = [], []
    for (first, second, _), rows in held.groupby(["first", "second", held["difference"] > 0], sort=False):
        row = rows.loc[rows["difference"].abs().idxmax()]
        higher, lower = (first, second) if row.difference > 0 else (second, first)
        conclusions.append(
            f"higher for {higher} than for {lower} in {len(rows)} of {len(table) // _pairs(contrasts)} layers"
        )
        support.append(
            f"{higher} leads {lower} most in {row.layer} of {row.network}, by {number(abs(row.difference))} "
            f"({p_clause(row.p_corrected)})."
        )
    if not conclusions:
        return Finding(
            about, "no layer's score differs reliably between the levels.", ["A difference may still exist."]
        )
    return Finding(about, f"scores are reliably {joined(conclusions)}.", [*support, NOISE_CAUTION])


def _pairs(contrasts: Contrasts) -> int:
    return len(contrasts.table[["first", "second"]].drop_duplicates())


def _on_axes(table: pd.DataFrame, outer: str, inner: str) -> xr.Dataset:
    """Means, intervals and any ceiling, with each axis's labels in the table's order."""
    data = table.set_index([outer, inner]).filter(["mean", "low", "high", "lower", "upper"]).to_xarray()
    return data.sel({axis: list(dict.fromkeys(table[axis])) for axis in (outer, inner)})


def _contrast_pictures(one: Contrasts, title: str) -> Iterator[Picture]:
    pairs = [f"{row.first} less {row.second}" for row in one.table.itertuples()]
    table = one.table.assign(levels=pairs, mean=one.table["difference"])
    for network, rows in table.groupby("network", sort=False):
        yield Picture(
            f"contrasts {one.region} {network}",
            f"{network} in {one.region}: each layer's paired difference between the levels of {one.by}, "
            "with its 95% interval.",
            partial(
                score_figure, _on_axes(rows, "levels", "layer"), ["layer", "levels"], f"Difference in {title}"
            ),
        )


def contrast_blocks(comparison: Comparison) -> Iterator[Block]:
    for one in comparison.contrasts:
        yield from _contrast_pictures(one, comparison.method.title)
        yield Table(
            f"{one.region}: paired differences between the levels of {one.by}, which generalise to "
            f"{one.covers}. {NOISE_CAUTION}",
            ["Network", "Layer", "First", "Second", "First less second", "95% interval", "Corrected p"],
            [
                [
                    *(row.network, row.layer, row.first, row.second, number(row.difference)),
                    *(interval(row.low, row.high), p_value(row.p_corrected)),
                ]
                for row in one.table.itertuples()
            ],
            folded=len(one.table) > 20,
        )
        if one.clusters is None:
            continue
        if one.clusters.empty:
            yield f"In {one.region}, no layer's time course has a significant cluster of differences."
            continue
        unit = time_unit(one.clusters["first_detectable"].to_numpy())
        yield Table(
            f"{one.region}: significant clusters of differences over time, for these images only",
            [
                "Network",
                "Layer",
                "Higher",
                "Lower",
                f"First detectable ({unit})",
                f"Last ({unit})",
                "Corrected p",
            ],
            [
                [
                    *(row.network, row.layer, *(row.first, row.second)[:: 1 if row.statistic > 0 else -1]),
                    *(moment(row.first_detectable), moment(row.last_detectable), p_value(row.p)),
                ]
                for row in one.clusters.itertuples()
            ],
            folded=len(one.clusters) > 20,
        )


def _control_picture(comparison: Comparison) -> Picture:
    tables = [
        table.assign(region=result.region.name)
        for result in comparison.regions
        if result.controls
        for table in (result.headline.table(), result.controls.scores)
    ]
    return Picture(
        "controls",
        "The networks' held-out scores beside the control models', with 95% intervals.",
        partial(
            score_figure, _on_axes(pd.concat(tables), "region", "model"), ["model"], comparison.method.title
        ),
    )


def control_blocks(comparison: Comparison) -> Iterator[Block]:
    found = [(result.region.name, result.controls) for result in comparison.regions if result.controls]
    if not found:
        return
    yield Bullets(found[0][1].notes)
    yield _control_picture(comparison)
    yield Table(
        "Control models from the stimulus table; p values are corrected over these and the networks",
        ["Region", "Model", comparison.method.title, "95% interval", "p, above zero"],
        [
            [name, row.model, number(row.mean), interval(row.low, row.high), p_value(row.p_corrected)]
            for name, controls in found
            for row in controls.scores.itertuples()
        ],
    )
    pairs = [
        [name, row.first, row.second, number(row.difference), number(row.sem), p_value(row.p_corrected)]
        for name, controls in found
        for row in controls.pairs.itertuples()
    ]
    columns = ["Region", "Network", "Control", "Network less control", "Standard error", "Corrected p"]
    yield Table("Networks' held-out scores against the controls", columns, pairs, folded=len(pairs) > 20)
    rows = [
        [
            name,
            row.network,
            row.layer,
            number(row.score),
            interval(row.low, row.high),
            p_value(row.p_corrected),
        ]
        for name, controls in found
        for row in controls.partial.itertuples()
    ]
    yield Table(
        "Each layer with all controls partialled out, for new participants and these images only",
        [
            "Region",
            "Network",
            "Layer",
            f"Partial {found[0][1].method.title()}",
            "95% interval",
            "Corrected p",
        ],
        rows,
        folded=len(rows) > 20,
    )
