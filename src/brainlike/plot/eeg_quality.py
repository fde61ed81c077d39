"""A small panel for each participant's EEG."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil
from typing import Any

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from .style import PAGE_INCHES, SMALL, colours, panels, plain

_MOST_COLUMNS, _MOST_LINES = 8, 32
_WIDTH, _FOOT, _ROW_INCHES = 0.88, 0.12, 1.25
# Down a panel of height 1: the ERP's zero and reach, then the reliability's zero and the height of r = 1.
_ERP_ZERO, _ERP_REACH, _R_ZERO, _R_UNIT = 0.47, 0.17, 0.9, 0.24


_NOTE: dict[str, Any] = {"size": SMALL - 1, "color": "0.35"}


@dataclass(frozen=True)
class Panel:
    name: str
    caption: str
    times: np.ndarray
    erp: np.ndarray
    """(channel, time)"""
    unit: str
    reliability: np.ndarray | None
    flagged: bool


def plot_eeg_quality(each: Sequence[Panel], figure: Figure | None = None) -> Figure:
    """All panels share one pair of axes, since a hundred of their own would take seconds to lay out."""
    columns = min(len(each), _MOST_COLUMNS)
    rows = ceil(len(each) / columns)
    size = min(PAGE_INCHES, 2.6 * columns), (rows + _FOOT) * _ROW_INCHES * (1.5 if columns < 6 else 1)
    figure, (axes,), _ = panels(figure, 1, size)
    figure.set_layout_engine("none")
    axes.set(position=(0.01, 0.01, 0.98, 0.98), xlim=(0, columns), ylim=(rows + _FOOT, 0))
    axes.set_axis_off()
    blue, red = colours(2, ordered=False)
    erps, curves, guides = [], [], []
    for index, panel in enumerate(each):
        top, left = divmod(index, columns)
        start, end = panel.times[[0, -1]]
        x = left + _WIDTH * (panel.times - start) / (end - start)
        peak = np.abs(panel.erp).max() or 1.0
        shown = panel.erp[:: ceil(len(panel.erp) / _MOST_LINES)]
        erps += [np.c_[x, top + _ERP_ZERO - _ERP_REACH * one / peak] for one in shown]
        if panel.reliability is not None:
            curves.append(np.c_[x, top + _R_ZERO - _R_UNIT * panel.reliability.clip(-0.3)])
            guides += [[(x[0], top + y), (x[-1], top + y)] for y in (_R_ZERO, _R_ZERO - _R_UNIT)]
        if start <= 0 <= end:
            onset = np.interp(0, panel.times, x)
            guides.append([(onset, top + _ERP_ZERO - _ERP_REACH), (onset, top + _R_ZERO)])
        if index + columns >= len(each):
            axes.text(x[0], top + 1.06, f"{1000 * start:z.0f}", ha="left", **_NOTE)
            axes.text(x[-1], top + 1.06, f"{1000 * end:z.0f} ms", ha="right", **_NOTE)
        if left == 0 and panel.reliability is not None:
            axes.text(x[-1], top + _R_ZERO - _R_UNIT + 0.01, "r = 1", ha="right", va="top", **_NOTE)
        colour = red if panel.flagged else "black"
        axes.text(left, top + 0.14, plain(panel.name[:12]), size=SMALL + 1, weight="bold", color=colour)
        scale = f"±{peak:.2g}" if peak < 99 else f"±{peak:.0f}"
        axes.text(x[-1], top + 0.14, f"{scale} {panel.unit}", ha="right", **_NOTE)
        axes.text(left, top + 0.26, panel.caption, size=SMALL - 1, color=colour)
    axes.add_collection(LineCollection(guides, colors="0.8", linewidths=0.5))
    axes.add_collection(LineCollection(erps, colors="0.25", linewidths=0.35, rasterized=True))
    axes.add_collection(LineCollection(curves, colors=blue, linewidths=0.9))
    return figure
