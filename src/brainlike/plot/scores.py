"""Scores with their intervals under the noise ceiling."""

from collections.abc import Sequence
from itertools import product
from math import ceil

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..core.errors import InputError
from .ranking import plot_ranking
from .style import SMALL, colours, inches, name_ticks, panels, plain, tick_room

MOST_BANDS = 6
"""With more curves than this, intervals would hide the curves."""
_MOST_PANELS = 100
_MOST_UPRIGHT = 12
_LEGEND_ROWS = 18
_CEILING = {"color": "0.82", "linewidth": 0.8, "zorder": 0}


def time_unit(times: np.ndarray) -> str:
    return "s" if times.dtype.kind == "f" else "samples"


def score_figure(
    data: xr.Dataset, model_dims: Sequence[str], score_title: str, figure: Figure | None = None
) -> Figure:
    """Draw `mean` with its interval (`low`, `high`), and the ceiling (`lower`, `upper`) if there is one.

    Time runs along x, or else the models' first axis. Their next axis gives the colours, and all
    other axes the panels. Times that are `significant` get a bar under the curves. Many models
    get a row each instead, the best on top.
    """
    data = data[[name for name in ("mean", "low", "high", "lower", "upper", "significant") if name in data]]
    if not data["mean"].dims:
        data = data.expand_dims(model=[""])
    dims = [*model_dims, *(str(dim) for dim in data["mean"].dims if dim not in model_dims)]
    timed = "time" in dims and data["time"].dtype.kind in "iuf"
    data = data.sortby("time") if timed else data
    along = "time" if timed else "layer" if "layer" in dims else dims[0]
    across = next((dim for dim in model_dims if dim != along), None)
    apart = [dim for dim in dims if dim not in (along, across)]
    places = list(product(*(range(data.sizes[dim]) for dim in apart)))
    if len(places) > _MOST_PANELS:
        raise InputError(f"{len(places)} panels are too many to draw ({_MOST_PANELS} at most).")

    parts = [data.isel(dict(zip(apart, place, strict=True))) for place in places]
    shown = [(_title(here, apart), here) for here in parts]
    if list(model_dims) == [along] and along != "layer" and not timed and data.sizes[along] > _MOST_UPRIGHT:
        return plot_ranking(shown, along, score_title, figure)

    names = [plain(label) for label in data[across].values] if across else []
    legend_columns = ceil(len(names) / _LEGEND_ROWS)
    extra = legend_columns * (0.7 + inches(names)), 0.0 if across else 0.3
    if timed:
        size = 6.5 if len(places) == 1 else 4.2, 3.6
    else:
        ticks = [plain(label) for label in data[along].values]
        size = tick_room(ticks, 2.7), 2.9 + inches(ticks)
    figure, axes, columns = panels(figure, len(places), size, extra)

    legend: dict[int, tuple[object, str]] = {}
    for index, (panel, (title, here)) in enumerate(zip(axes, shown, strict=True)):
        series = [here.isel({across: i}) for i in range(len(names))] if across else [here]
        palette = colours(len(series), ordered=across == "layer")
        marks = _curves(panel, series, palette) if timed else _points(panel, series, palette, along)
        legend |= dict(enumerate(zip(marks, names, strict=False)))
        if band := _ceiling(panel, series[0], along, timed):
            legend[-1] = band, "noise ceiling"
        panel.axhline(0, color="0.4", linewidth=0.6, zorder=1)
        panel.spines[["top", "right"]].set_visible(False)
        panel.set_title(plain(title, int(10 * size[0])), fontsize=10)
        if index % columns == 0:
            panel.set_ylabel(plain(score_title))
    limits = [panel.get_ylim() for panel in axes]
    for panel in axes:
        panel.set_ylim(np.min(limits), np.max(limits))
    if legend:
        figure.legend(
            *zip(*legend.values(), strict=True),
            loc="outside right upper" if across else "outside upper right",
            ncols=max(legend_columns, 1),
            title=plain(across) if across else None,
            fontsize=SMALL,
            frameon=False,
        )
    return figure


def _title(data: xr.Dataset, dims: Sequence[str]) -> str:
    return ", ".join(f"{'' if dim == 'region' else f'{dim} '}{data[dim].item()}" for dim in dims)


def _ceiling(panel: Axes, data: xr.Dataset, along: str, timed: bool) -> object | None:
    if "lower" not in data or data["lower"].isnull().all():
        return None
    lower, upper = (np.broadcast_to(data[name].values, data.sizes[along]) for name in ("lower", "upper"))
    if timed:
        return panel.fill_between(data["time"].values, lower, upper, **_CEILING)  # type: ignore[arg-type]
    edges = (np.arange(len(lower))[:, None] + [-0.5, 0.5]).ravel()
    return panel.fill_between(edges, lower.repeat(2), upper.repeat(2), **_CEILING)  # type: ignore[arg-type]


def _curves(panel: Axes, series: list[xr.Dataset], palette: list) -> list:
    times = series[0]["time"].values
    lines = []
    for one, colour in zip(series, palette, strict=True):
        lines += panel.plot(times, one["mean"].values, "-" if len(times) > 1 else "o", color=colour)
        if len(series) <= MOST_BANDS:
            panel.fill_between(times, one["low"].values, one["high"].values, color=colour, alpha=0.15, lw=0)
    if "significant" in series[0]:
        bottom, top = panel.get_ylim()
        step = (top - bottom) * min(0.025, 0.3 / len(series))
        edges = np.concatenate([times[:1], (times[1:] + times[:-1]) / 2, times[-1:]]).repeat(2)[1:-1]
        for row, (one, colour) in enumerate(zip(series, palette, strict=True)):
            level, where = bottom - row * step, one["significant"].values.repeat(2)
            panel.fill_between(edges, level, level - 0.7 * step, where=where, color=colour, lw=0)
    panel.margins(x=0)
    panel.set_xlabel(f"time ({time_unit(times)})")
    return lines


def _points(panel: Axes, series: list[xr.Dataset], palette: list, along: str) -> list:
    labels = series[0][along].values
    x = np.arange(len(labels))
    shifts = np.linspace(-0.3, 0.3, len(series) + 2)[1:-1]
    lines = []
    for one, colour, shift in zip(series, palette, shifts, strict=True):
        panel.vlines(x + shift, one["low"].values, one["high"].values, color=colour, linewidth=1.2)
        joined = "o-" if along == "layer" else "o"
        lines += panel.plot(x + shift, one["mean"].values, joined, color=colour, markersize=4, linewidth=1)
    name_ticks(panel, [plain(label) for label in labels])
    panel.set_xlim(-0.5, len(labels) - 0.5)
    panel.set_xlabel(plain(along))
    return lines
