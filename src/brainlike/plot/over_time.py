"""Time courses of several models, with a ceiling behind them and rows of significant samples above."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import blended_transform_factory

from .style import PAGE_INCHES, SMALL, panels, plain

_HEIGHT, _LEGEND = 2.9, 1.6
_ROW = 0.125
"""Inches for each row of marks."""


@dataclass(frozen=True)
class Line:
    label: str
    values: np.ndarray
    colour: Any
    style: str = "-"
    band: tuple[np.ndarray, np.ndarray] | None = None


@dataclass(frozen=True)
class Marks:
    label: str
    times: np.ndarray
    """In seconds."""
    colour: Any
    """One, or one for each time."""


@dataclass(frozen=True)
class TimePanel:
    title: str
    lines: Sequence[Line]
    marks: Sequence[Marks] = ()
    ceiling: tuple[np.ndarray, np.ndarray] | None = None


def plot_over_time(
    times: np.ndarray,
    shown: Sequence[TimePanel],
    ylabel: str,
    window: Sequence[float] | None = None,
    figure: Figure | None = None,
    width: float = 4.6,
    share_y: bool = True,
    columns: int | None = None,
) -> Figure:
    """`times` and the shaded `window` are in seconds, and are shown in ms. One legend serves all panels."""
    rows = max(len(panel.marks) for panel in shown)
    height = min(_HEIGHT, 0.75 * width)
    if columns:
        width = max(width, (PAGE_INCHES - _LEGEND) / (columns + 1) + 0.01)
    size = width, height + rows * _ROW
    figure, axes, columns = panels(figure, len(shown), size, (_LEGEND, 0.1))
    legend: dict[str, Any] = {}
    ms = 1000 * np.asarray(times)
    for index, (axis, panel) in enumerate(zip(axes, shown, strict=True)):
        if window is not None:
            span = axis.axvspan(*(1000 * edge for edge in window), color="#fdf3dc", lw=0, zorder=0)
            legend.setdefault("test window", span)
        if panel.ceiling is not None:
            legend.setdefault("noise ceiling", axis.fill_between(ms, *panel.ceiling, color="0.8", lw=0))
        axis.axhline(0, color="0.5", lw=0.6)
        for line in panel.lines:
            if line.band is not None:
                axis.fill_between(ms, *line.band, color=line.colour, alpha=0.18, lw=0)
            (drawn,) = axis.plot(ms, line.values, line.style, color=line.colour, lw=1.3)
            legend.setdefault(line.label, drawn)
        axis.set(xlabel="Time from stimulus onset (ms)", xlim=(ms[0], ms[-1]))
        axis.set_title(plain(panel.title, int(11 * width)), fontsize=10)
        axis.spines[["top", "right"]].set_visible(False)
        if index % columns == 0 or not share_y:
            axis.set_ylabel(ylabel)
    limits = np.array([axis.get_ylim() for axis in axes])
    for axis, panel, own in zip(axes, shown, limits, strict=True):
        low, high = (limits.min(), limits.max()) if share_y else own
        _mark(axis, panel.marks, low, high, rows, height - 0.7)
    legend.pop("", None)
    if labels := [plain(label, 22) for label in legend]:
        figure.legend(legend.values(), labels, loc="outside right upper", fontsize=SMALL, frameon=False)
    return figure


def _mark(axis: Axes, marks: Sequence[Marks], low: float, high: float, rows: int, inches: float) -> None:
    """The rows lie above the data, each named at the right, and the y axis ends where the data do."""
    step = (high - low) * _ROW / inches
    axis.set_ylim(low, high)
    axis.set_yticks([tick for tick in axis.get_yticks() if low <= tick <= high])
    axis.set_ylim(low, high + rows * step)
    axis.spines["left"].set_bounds(low, high)
    at_right = blended_transform_factory(axis.transAxes, axis.transData)
    for row, mark in enumerate(marks):
        level = high + (rows - row - 0.5) * step
        axis.axhline(level, color="0.9", lw=0.4, zorder=0)
        if len(mark.times):
            axis.scatter(
                1000 * mark.times, np.full(len(mark.times), level), 7, marker="s", color=mark.colour, lw=0
            )
        place: dict[str, Any] = {"transform": at_right, "ha": "right", "va": "center"}
        axis.text(1, level, plain(mark.label, 200), size=SMALL - 1.5, color="0.25", **place)
