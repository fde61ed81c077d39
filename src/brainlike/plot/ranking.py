"""Many models in rows, since their names cannot be read on end."""

from collections.abc import Sequence

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from .style import SMALL, colours, inches, panels, plain

_ROW_INCHES, _WIDTH = 0.16, 2.9


def plot_ranking(
    shown: Sequence[tuple[str, xr.Dataset]], dim: str, score_title: str, figure: Figure | None = None
) -> Figure:
    """By title, `mean`, `low`, `high` and any `lower` and `upper` along `dim`, the best first."""
    order = np.argsort(-np.nansum([data["mean"].values for _, data in shown], 0), kind="stable")
    names, rows = [plain(name, 200) for name in shown[0][1][dim].values[order]], np.arange(len(order))
    size, extra = (_WIDTH, 1 + _ROW_INCHES * len(rows)), (0.5 + inches(names), 0.3)
    figure, axes, columns = panels(figure, len(shown), size, extra)
    (colour,), band = colours(1, ordered=False), None
    for index, (axis, (title, data)) in enumerate(zip(axes, shown, strict=True)):
        own = {name: np.broadcast_to(values, len(rows))[order] for name, values in data.items()}
        if "lower" in own and not np.isnan(own["lower"]).all():
            edges = (rows[:, None] + [-0.5, 0.5]).ravel()
            band = axis.fill_betweenx(edges, own["lower"].repeat(2), own["upper"].repeat(2), color="0.82")
        axis.hlines(rows, own["low"], own["high"], color=colour, linewidth=1.2)
        axis.plot(own["mean"], rows, "o", color=colour, markersize=4)
        axis.axvline(0, color="0.4", linewidth=0.6)
        axis.set_yticks(rows, names if index % columns == 0 else [""] * len(rows))
        axis.set(ylim=(len(rows) - 0.5, -0.5), xlabel=plain(score_title, 34))
        axis.set_ylabel("" if index % columns else plain(dim))
        axis.set_title(plain(title, 30), fontsize=10)
        axis.grid(axis="y", color="0.93")
        axis.set_axisbelow(True)
        axis.spines[["top", "right"]].set_visible(False)
    limits = [axis.get_xlim() for axis in axes]
    for axis in axes:
        axis.set_xlim(np.min(limits), np.max(limits))
    if band:
        figure.legend([band], ["noise ceiling"], loc="outside upper right", fontsize=SMALL, frameon=False)
    return figure
