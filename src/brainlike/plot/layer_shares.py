"""What each further layer adds to a model."""

from collections.abc import Mapping

import numpy as np
from matplotlib.colors import SymLogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from .style import PAGE_INCHES, SMALL, colours, panels, plain

ByPanel = Mapping[str, Mapping[str, np.ndarray]]
"""By panel, then by model."""


def plot_growth(curves: ByPanel, ylabel: str, figure: Figure | None = None) -> Figure:
    """A score against the number of layers included, with a triangle on each model's maximum."""
    figure, axes, _ = panels(figure, len(curves), (4.6, 3.0), (1.6, 0))
    drawn = {}
    for axis, (title, lines) in zip(axes, curves.items(), strict=True):
        for colour, (name, values) in zip(colours(len(lines), ordered=True), lines.items(), strict=True):
            (drawn[name],) = axis.plot(np.arange(len(values)) + 1, values, ".-", color=colour, ms=3, lw=1.2)
            if not np.isnan(values).all():
                best = np.nanargmax(values)
                axis.plot(best + 1, values[best], "v", color=colour, ms=8, mec="white", mew=0.6, zorder=3)
        if axis is not axes[0]:
            axis.sharey(axes[0])
            axis.autoscale(axis="y")
        axis.set(
            xlabel="Layers included (count)", ylabel=ylabel, xlim=(0.3, max(map(len, lines.values())) + 0.7)
        )
        axis.set_title(plain(title), fontsize=10)
        axis.xaxis.set_major_locator(MaxNLocator(integer=True))
        axis.spines[["top", "right"]].set_visible(False)
    labels = [plain(name, 22) for name in drawn]
    figure.legend(drawn.values(), labels, loc="outside right upper", fontsize=SMALL, frameon=False)
    return figure


def plot_increments(times: np.ndarray, maps: ByPanel, label: str, figure: Figure | None = None) -> Figure:
    """(layer, time) arrays on one scale: a row of panels for each outer key, a column for each model."""
    shown = [(f"{name}, {row}", values) for row, models in maps.items() for name, values in models.items()]
    room, in_row = PAGE_INCHES - 1.01, min(6, len(shown) // len(maps))
    width = max(min(3.2, room / in_row), room / (in_row + 1) + 0.05)
    figure, axes, columns = panels(figure, len(shown), (width, 2.7), (1.0, 0))
    most = np.fmax.reduce([np.fmax.reduce(values, None) for _, values in shown])
    most = most if most > 0 else 1
    # One layer often takes most of a signal, and on a linear scale would hide all others.
    linear = 10 ** np.floor(np.log10(most / 10))
    scale = SymLogNorm(linear, 0.5, vmin=-most, vmax=most)
    ms = 1000 * np.asarray(times)
    for index, (axis, (title, values)) in enumerate(zip(axes, shown, strict=True)):
        layers = np.arange(len(values)) + 1
        image = axis.pcolormesh(ms, layers, values, cmap="RdBu_r", norm=scale, rasterized=True)
        axis.set_title(plain(title, int(12 * width)), fontsize=9)
        axis.set(xlabel="Time (ms)", ylabel="" if index % columns else "Layer (position)")
        axis.yaxis.set_major_locator(MaxNLocator(8, integer=True, min_n_ticks=1))
    figure.colorbar(image, ax=axes, label=label, shrink=0.8, extend="min", format="%g").ax.tick_params(
        labelsize=SMALL
    )
    return figure
