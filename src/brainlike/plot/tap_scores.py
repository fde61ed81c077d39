"""Scores of a network's taps, in a panel for each region."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from .style import (
    PAGE_INCHES,
    SMALL,
    colours,
    inches,
    legend_below,
    name_ticks,
    plain,
    tick_room,
    titled_panels,
)

SECTION_COLOURS = {
    "spatial encoder": "#0072B2",
    "latent": "#E69F00",
    "spatial decoder": "#009E73",
    "": "0.55",
}
_CEILING: dict[str, Any] = {"color": "0.88", "lw": 0, "zorder": 0}


@dataclass(frozen=True)
class TapPanel:
    taps: pd.DataFrame
    """`layer`, `section`, `mean`, `low`, `high` and `blind`, in order of depth."""
    ceiling: tuple[float, float] = (np.nan, np.nan)
    means: Mapping[str, float] = field(default_factory=dict)
    """By section."""
    links: Sequence[tuple[str, str, bool]] = ()
    """Pairs of layers that differ, and whether one of the two is blind."""


def plot_taps(shown: Mapping[str, TapPanel], ylabel: str, figure: Figure | None = None) -> Figure:
    """A bar for each tap, coloured by its section. A blind tap gets the word, and no bar."""
    names = [plain(name) for name in next(iter(shown.values())).taps["layer"]]
    width = tick_room(names, 5.2)
    figure, axes = titled_panels(figure, list(shown), (width, 3.0 + inches(names)))
    entries: dict[str, Any] = {}
    for axis, panel in zip(axes, shown.values(), strict=True):
        entries |= _bars(axis, panel)
        name_ticks(axis, names)
        axis.set(xlim=(-0.7, len(names) - 0.3), xlabel="Layer", ylabel=ylabel)
    legend_below(figure, dict(sorted(entries.items(), key=lambda entry: entry[0] not in SECTION_COLOURS)))
    return figure


def _bars(axis: Axes, panel: TapPanel) -> dict[str, Any]:
    taps, entries = panel.taps.reset_index(drop=True), dict[str, Any]()
    seeing = taps[~taps["blind"]]
    if len(seeing):
        fills = [SECTION_COLOURS[name] for name in seeing["section"]]
        axis.bar(
            seeing.index,
            seeing["mean"],
            0.8,
            color=fills,
            yerr=seeing[["low", "high"]].sub(seeing["mean"], axis=0).abs().fillna(0).to_numpy().T,
            error_kw={"lw": 0.9},
        )
    axis.axhline(0, color="k", lw=0.6)
    for position in taps.index[taps["blind"]]:
        place: dict[str, Any] = {
            "xytext": (0, 3),
            "textcoords": "offset points",
            "ha": "center",
            "va": "bottom",
        }
        axis.annotate("blind", (position, 0), rotation=90, size=SMALL, color="0.35", **place)
    for name, own in taps[taps["section"] != ""].groupby("section", sort=False):
        entries[str(name)] = Patch(color=SECTION_COLOURS[str(name)])
        if np.isfinite(mean := panel.means.get(str(name), np.nan)):
            ends = own.index.min() - 0.4, own.index.max() + 0.4
            entries["section mean"] = axis.plot(ends, [mean] * 2, "--", color="#D55E00", lw=1.2)[0]
    if np.isfinite(panel.ceiling).all():
        entries["noise ceiling"] = axis.axhspan(*panel.ceiling, **_CEILING)
        axis.hlines(panel.ceiling, 0, 1, "0.7", lw=0.6, zorder=0, transform=axis.get_yaxis_transform())
    axis.use_sticky_edges = False
    axis.autoscale_view()
    low, high = axis.get_ylim()
    high = max(high, 0.25 * (high - low)) if taps["blind"].any() else high
    step, at = 0.035 * (high - low), dict(zip(taps["layer"], taps.index, strict=True))
    links = sorted(panel.links, key=lambda link: abs(at[link[0]] - at[link[1]]))
    for row, (first, second, blind) in enumerate(links):
        style: dict[str, Any] = {"color": "0.6", "ls": ":"} if blind else {"color": "k"}
        line = axis.plot(
            [at[first], at[second]], [low - step * (row + 0.5)] * 2, marker="|", ms=4, lw=1, **style
        )
        entries["differs from a blind tap" if blind else "mirror images differ"] = line[0]
    axis.set_ylim(low - step * (len(links) + bool(links) / 2), high)
    return entries


def plot_networks(
    shown: Mapping[str, tuple[pd.DataFrame, Sequence[str]]], ylabel: str, figure: Figure | None = None
) -> Figure:
    """By region: the taps (`network`, `mean`, `blind`) as dots on their network's bar, and lines of text."""
    networks = list(next(iter(shown.values()))[0]["network"].unique())
    lines = max(len(text) for _, text in shown.values())
    width = min(PAGE_INCHES, max(2.7, 0.8 + 0.9 * len(networks)))
    figure, axes = titled_panels(figure, list(shown), (width, 3.2 + 0.15 * lines))
    palette = colours(len(networks), ordered=False)
    for axis, (taps, text) in zip(axes, shown.values(), strict=True):
        for position, (name, colour) in enumerate(zip(networks, palette, strict=True)):
            own = taps[taps["network"] == name]
            x, blind = position + np.linspace(-0.3, 0.3, len(own) + 2)[1:-1], own["blind"].to_numpy()
            axis.bar(position, own["mean"].mean(), 0.75, color=colour, alpha=0.35)
            axis.plot(x[~blind], own["mean"][~blind], "o", color=colour, ms=4)
            axis.plot(x[blind], own["mean"][blind], "x", color="0.25", ms=4)
        axis.axhline(0, color="k", lw=0.6)
        axis.use_sticky_edges = False
        axis.autoscale_view()
        axis.set_xticks(range(len(networks)), [plain(name, 13) for name in networks])
        axis.set_xlabel("\n".join(["Network", *(plain(line, 44) for line in text)]), size=SMALL + 1)
        axis.set_ylabel(ylabel)
    marks = {
        "layer": Line2D([], [], marker="o", color="0.25", ms=4, ls=""),
        "mean of the layers": Patch(color="0.8"),
    }
    if any(taps["blind"].any() for taps, _ in shown.values()):
        marks["blind layer, counted as 0"] = Line2D([], [], marker="x", color="0.25", ms=4, ls="")
    legend_below(figure, marks)
    return figure


def plot_sweep(shown: Mapping[str, pd.DataFrame], ylabel: str, figure: Figure | None = None) -> Figure:
    """By region: each `network`'s `mean` and `sd` against the number of `components`."""
    figure, axes = titled_panels(figure, list(shown), (5.2, 2.9))
    entries = {}
    for axis, table in zip(axes, shown.values(), strict=True):
        networks, counts = table.groupby("network", sort=False), sorted(table["components"].unique())
        for number, ((name, own), colour) in enumerate(
            zip(networks, colours(len(networks), False), strict=True)
        ):
            x = own["components"] * 2 ** (0.12 * (number - (len(networks) - 1) / 2))
            bars = axis.errorbar(x, own["mean"], own["sd"].fillna(0), fmt="o-", color=colour, ms=4, lw=1.2)
            entries[str(name)] = bars[0]
        axis.axhline(0, color="k", lw=0.6)
        axis.set_xscale("log", base=2)
        axis.set_xticks(counts, [str(count) for count in counts])
        axis.minorticks_off()
        axis.set(xlim=(counts[0] / 1.5, counts[-1] * 1.5), xlabel="Principal components", ylabel=ylabel)
    legend_below(figure, entries)
    return figure


def plot_differences(shown: Mapping[str, pd.DataFrame], xlabel: str, figure: Figure | None = None) -> Figure:
    """By contrast: a row for each `region`, with its `difference`, `low`, `high` and `reliable`."""
    regions = [plain(name, 24) for name in next(iter(shown.values()))["region"]]
    figure, axes = titled_panels(figure, list(shown), (5.2, 1.3 + 0.25 * len(regions)))
    for axis, table in zip(axes, shown.values(), strict=True):
        for y, row in enumerate(table.itertuples()):
            if np.isnan(row.difference):
                note: dict[str, Any] = {"va": "center", "ha": "center", "size": SMALL, "backgroundcolor": "w"}
                axis.text(
                    0.5,
                    y,
                    "undefined: one side is blind",
                    color="0.35",
                    transform=axis.get_yaxis_transform(),
                    **note,
                )
                continue
            axis.plot([row.low, row.high], [y, y], color="#0072B2", lw=1.4)
            axis.plot(row.difference, y, "o", color="#0072B2", mfc=None if row.reliable else "w", ms=6)
        axis.axvline(0, color="k", lw=0.6, zorder=0)
        if axis is not axes[0]:
            axis.sharex(axes[0])
        axis.set_yticks(range(len(regions)), regions)
        axis.set(ylim=(len(regions) - 0.4, -0.6), xlabel=xlabel, ylabel="Region")
    axes[0].autoscale(axis="x")
    dot: dict[str, Any] = {"marker": "o", "color": "#0072B2", "ms": 6}
    legend_below(
        figure,
        {"reliable after correction": Line2D([], [], **dot), "not reliable": Line2D([], [], mfc="w", **dot)},
    )
    return figure
