"""What a network is shown and where it is read, and how much of the scene its units see."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from .style import SMALL, colours, inches, legend_below, name_ticks, plain, tick_room, titled_panels
from .tap_scores import SECTION_COLOURS

Edges = Sequence[float]
"""Left, top, right and bottom, in shares of the image."""


def plot_input(
    scene: np.ndarray,
    size: Sequence[float],
    parts: Mapping[str, tuple[Edges, Edges]],
    figure: Figure | None = None,
) -> Figure:
    """A grey scene of `size` degrees. Each part has a box for its voxels, and one for its network units."""
    figure, (axis,) = titled_panels(figure, [""], (5.2, 0.6 + min(4.5, 4.4 * size[1] / size[0])))
    width, height = size
    axis.imshow(scene, "gray", vmin=0, vmax=255, extent=(-width / 2, width / 2, -height / 2, height / 2))
    entries = {}
    for (name, boxes), colour in zip(parts.items(), colours(len(parts), False), strict=True):
        for (left, top, right, bottom), what, style in zip(
            boxes, ("voxels", "units"), ("-", "--"), strict=True
        ):
            corner = (left - 0.5) * width, (0.5 - bottom) * height
            box = Rectangle(corner, (right - left) * width, (bottom - top) * height, clip_on=False)
            box.set(fill=False, edgecolor=colour, linestyle=style, linewidth=2)
            entries[f"{name}: {what}"] = axis.add_patch(box)
    axis.set(xlabel="Horizontal position (°)", ylabel="Vertical position (°)")
    legend_below(figure, entries)
    return figure


def plot_sizes(networks: Mapping[str, pd.DataFrame], figure: Figure | None = None) -> Figure:
    """By network: each `layer`'s `units`, with its `shape` and the colour of its `section`."""
    most, widest = max(map(len, networks.values())), max(taps["units"].max() for taps in networks.values())
    figure, axes = titled_panels(figure, list(networks), (5.2, 1.1 + 0.19 * most))
    for axis, taps in zip(axes, networks.values(), strict=True):
        fills = [SECTION_COLOURS[name] for name in taps["section"]]
        bars = axis.barh(range(len(taps)), taps["units"], color=fills, log=True)
        axis.bar_label(bars, list(taps["shape"]), padding=3, size=SMALL)
        axis.set_yticks(range(len(taps)), [plain(name) for name in taps["layer"]])
        axis.set(xlim=(1, float(widest) ** 1.4 + 1), ylim=(most - 0.4, -0.6))
        axis.set(xlabel="Units (channels x rows x columns)", ylabel="Layer")
    sections = {name for taps in networks.values() for name in taps["section"]}
    if named := [name for name in SECTION_COLOURS if name and name in sections]:
        legend_below(figure, {name: Patch(color=SECTION_COLOURS[name]) for name in named})
    return figure


def plot_fields(
    networks: Mapping[str, pd.DataFrame],
    areas: Mapping[str, pd.DataFrame],
    width: float,
    figure: Figure | None = None,
) -> Figure:
    """Networks' fields (`layer`, `degrees`, `pixels`) beside areas' (`eccentricity`, `degrees`, `sem`).

    `width` is the scene's, in degrees.
    """
    titles = ["Networks"] * bool(networks) + ["Voxels"] * bool(areas)
    names = [
        f"{plain(row.layer)} ({row.pixels:g} px)" for table in networks.values() for row in table.itertuples()
    ]
    figure, axes = titled_panels(
        figure, titles, (tick_room(names, 5.2) if names else 5.2, 2.8 + inches(names))
    )
    palette, entries, start = iter(colours(len(networks) + len(areas), False)), dict[str, Any](), 0
    for name, table in networks.items():
        x = start + np.arange(len(table))
        entries[name] = axes[0].plot(x, table["degrees"], "s-", color=next(palette), ms=4, lw=1)[0]
        start += len(table)
    if networks:
        name_ticks(axes[0], names)
        axes[0].set(xlabel="Layer", ylabel="Width of the receptive field (°)")
    for name, table in areas.items():
        columns = table["eccentricity"], table["degrees"], table["sem"].fillna(0)
        entries[name] = axes[-1].errorbar(*columns, fmt="o-", color=next(palette), ms=4, lw=1.2)[0]
    if areas:
        axes[-1].set(
            xlabel="Eccentricity (°)", ylabel="Width of the pRF out to ±2\N{GREEK SMALL LETTER SIGMA} (°)"
        )
        axes[-1].set_xlim(left=0)
    for axis in axes:
        entries["width of the scene"] = axis.axhline(width, color="0.4", ls=":", lw=1)
        if axis is not axes[0]:
            axis.sharey(axes[0])
        _log_degrees(axis)
    legend_below(figure, entries)
    return figure


def _log_degrees(axis: Axes) -> None:
    axis.set_yscale("log")
    axis.autoscale(axis="y")
    axis.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axis.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axis.yaxis.set_minor_formatter(NullFormatter())
    axis.grid(axis="y", color="0.92")
