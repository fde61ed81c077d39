"""What a comparison's page says about control models, and about the levels of a factor."""

from collections.abc import Iterator
from functools import partial

import pandas as pd
import xarray as xr

from ...plot.scores import score_figure, time_unit
from ..page import Block, Finding, Picture, bullets
from ..tables import Columns, table_of
from ..wording import ALPHA, interval, joined, moment, number, p_clause, p_value
from .findings import Comparison, Contrasts, over_regions

NOISE_CAUTION = "Noise alone lowers a score, so read a difference beside the levels' noise ceilings."


_LAYER: Columns = {"Network": "network", "Layer": "layer"}
_TEST: Columns = {"95% interval": (interval, "low", "high"), "Corrected p": (p_value, "p_corrected")}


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
        yield from table_of(
            f"{one.region}: paired differences between the levels of {one.by}, which generalise to "
            f"{one.covers}. {NOISE_CAUTION}",
            one.table,
            {
                **_LAYER,
                "First": "first",
                "Second": "second",
                "First less second": (number, "difference"),
                **_TEST,
            },
        )
        if one.clusters is not None:
            yield from _cluster_blocks(one.region, one.clusters)


def _cluster_blocks(region: str, clusters: pd.DataFrame) -> Iterator[Block]:
    if clusters.empty:
        yield f"In {region}, no layer's time course has a significant cluster of differences."
        return
    unit, first_leads = time_unit(clusters["first_detectable"].to_numpy()), clusters["statistic"] > 0
    yield from table_of(
        f"{region}: significant clusters of differences over time, for these images only",
        clusters.assign(
            higher=clusters["first"].where(first_leads, clusters["second"]),
            lower=clusters["second"].where(first_leads, clusters["first"]),
        ),
        {
            **_LAYER,
            "Higher": "higher",
            "Lower": "lower",
            f"First detectable ({unit})": (moment, "first_detectable"),
            f"Last ({unit})": (moment, "last_detectable"),
            "Corrected p": (p_value, "p"),
        },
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
    found = {result.region.name: result.controls for result in comparison.regions if result.controls}
    if not found:
        return
    first = next(iter(found.values()))
    yield from bullets(first.notes)
    yield _control_picture(comparison)
    yield from table_of(
        "Control models from the stimulus table; p values are corrected over these and the networks",
        over_regions({name: controls.scores for name, controls in found.items()}),
        {
            "Region": "region",
            "Model": "model",
            comparison.method.title: (number, "mean"),
            "95% interval": (interval, "low", "high"),
            "p, above zero": (p_value, "p_corrected"),
        },
    )
    yield from table_of(
        "Networks' held-out scores against the controls",
        over_regions({name: controls.pairs for name, controls in found.items()}),
        {
            "Region": "region",
            "Network": "first",
            "Control": "second",
            "Network less control": (number, "difference"),
            "Standard error": (number, "sem"),
            "Corrected p": (p_value, "p_corrected"),
        },
    )
    yield from table_of(
        "Each layer with all controls partialled out, for new participants and these images only",
        over_regions({name: controls.partial for name, controls in found.items()}),
        {"Region": "region", **_LAYER, f"Partial {first.method.title()}": (number, "score"), **_TEST},
    )
