"""Where in the visual field each participant's regions look."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import ceil
from typing import Any

import numpy as np
from matplotlib.collections import EllipseCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from .style import PAGE_INCHES, SMALL, colours, panels, plain

_MOST_COLUMNS, _PANEL_INCHES = 5, 3.2
_GAP, _HEADING_INCHES, _LEGEND_INCHES = 0.07, 0.24, 0.5
_COVERED = "#F6EBC4"

Edges = tuple[float, float, float, float]
"""Left, right, bottom and top in degrees."""


@dataclass(frozen=True)
class Panel:
    name: str
    fields: Mapping[str, np.ndarray]
    """By area, the x, y and radius (voxel, 3) of the voxels in its regions."""
    others: np.ndarray
    """The x and y (voxel, 2) of fitted voxels in no region."""


def plot_coverage(
    each: Sequence[Panel], size: tuple[float, float], parts: Mapping[str, Edges], figure: Figure | None = None
) -> Figure:
    """Panels of a field of `size` degrees. They share one pair of axes, which is far quicker to lay out."""
    rows = ceil(len(each) / _MOST_COLUMNS)
    columns = ceil(len(each) / rows)
    width, height = size
    panel_inches = min(_PANEL_INCHES, PAGE_INCHES / columns)
    across = width * (1 + _GAP)
    per_inch = across / panel_inches
    down = height + _HEADING_INCHES * per_inch
    inches = columns * panel_inches, rows * down / per_inch + _LEGEND_INCHES
    figure, (axes,), _ = panels(figure, 1, inches)
    figure.set_layout_engine("none")
    margin = _LEGEND_INCHES / inches[1]
    axes.set(position=(0, margin, 1, 1 - margin), xlim=(0, columns * across), ylim=(-rows * down, 0))
    axes.set_axis_off()
    row, column = np.divmod(np.arange(len(each)), columns)
    origins = np.c_[(column + 0.5) * across, height / 2 - (row + 1) * down]
    placed = list(zip(each, origins, strict=True))

    outlines = [(-width / 2, width / 2, -height / 2, height / 2), *parts.values()]
    corners = [
        origin + np.array(one)[[[0, 2], [1, 2], [1, 3], [0, 3]]] for origin in origins for one in outlines
    ]
    axes.add_collection(
        PolyCollection(corners, facecolors="none", edgecolors="0.4", linewidths=0.5, clip_on=False)
    )
    others = [
        origin + one.others[(np.abs(one.others) <= (width / 2, height / 2)).all(1)] for one, origin in placed
    ]
    dots: dict[str, Any] = {"linestyle": "none", "marker": ".", "markeredgewidth": 0, "rasterized": True}
    axes.plot(*np.concatenate(others).T, color="0.6", markersize=2.5, **dots)
    areas = list(each[0].fields)
    shades = dict(zip(areas, colours(len(areas), ordered=False), strict=True))
    for area, colour in shades.items():
        fields = np.concatenate([one.fields[area] + (*origin, 0) for one, origin in placed])
        sides, places = 2 * fields[:, 2], {"offsets": fields[:, :2], "offset_transform": axes.transData}
        discs = EllipseCollection(sides, sides, 0, units="xy", facecolors=_COVERED, zorder=0, **places)
        axes.add_collection(discs).set_rasterized(True)
        axes.plot(*fields[:, :2].T, color=colour, markersize=3.5, **dots)
    for one, (x, y) in placed:
        top = y + height / 2 + 0.04 * per_inch
        axes.text(x - width / 2, top, plain(one.name[:12]), size=SMALL + 1, weight="bold")
        counts = "  ".join(f"{area[:6]}: {len(fields)}" for area, fields in one.fields.items())
        axes.text(x + width / 2, top, plain(counts if len(areas) <= 2 else ""), size=SMALL, ha="right")
    for name, (left, _, bottom, _) in parts.items():
        x, y = origins[0] + (left + 0.03 * per_inch, bottom + 0.02 * per_inch)
        axes.text(x, y, plain(name), size=SMALL - 1, va="bottom", color="0.2")
    keys = shades | {"in no region": "0.6", "covered by a region": _COVERED}
    handles = [Line2D([], [], color=colour, linestyle="none", marker="o") for colour in keys.values()]
    figure.legend(
        handles,
        list(map(plain, keys)),
        title=f"Each field is {width:g}° wide and {height:g}° high, centred on fixation",
        title_fontsize=SMALL,
        loc="lower center",
        ncols=len(keys),
        fontsize=SMALL,
        frameon=False,
    )
    return figure
