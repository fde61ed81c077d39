"""What all figures share: colours, panels, and labels that stay text."""

import re
import textwrap
from collections.abc import Mapping, Sequence
from math import ceil
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

# Okabe and Ito's colours, and viridis, stay apart under every common colour blindness.
_DISTINCT = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
SEQUENTIAL = colormaps["viridis"].with_extremes(bad="0.85")
PAGE_INCHES = 11.0
SMALL = 8
"""The font size of ticks and legends."""


class _Wrapper(textwrap.TextWrapper):
    """Names such as `resnet34.a1_in1k` have no spaces, and would be cut anywhere."""

    wordsep_re = re.compile(r"(\s+)|(?<=\w[_/-])|(?<=\.)(?=[a-z])")


def colours(count: int, ordered: bool) -> list:
    if count == 1 or (not ordered and count <= len(_DISTINCT)):
        return list(_DISTINCT[:count])
    return list(SEQUENTIAL(np.linspace(0, 0.9, count)))


def plain(label: object, width: int = 60) -> str:
    """A label that matplotlib shows as it is, never as mathematics, in lines of at most `width`."""
    text = "".join(char if char.isprintable() else " " for char in str(label))
    return _Wrapper(width).fill(text).replace("$", r"\$")


def inches(labels: list[str]) -> float:
    """About the length of the longest line among small labels."""
    return 0.07 * max((len(line) for label in labels for line in label.splitlines()), default=0)


def tick_room(names: Sequence[str], least: float) -> float:
    """The width in inches of a panel with these upright names along it, as far as the page allows."""
    return float(np.clip(1 + len(names) * _tick_inches(names), least, PAGE_INCHES))


def name_ticks(axis: Axes, names: Sequence[str]) -> None:
    """Upright names at 0, 1, 2, ... Where `tick_room` cannot hold all, only every nth is named."""
    step = ceil(len(names) * _tick_inches(names) / (PAGE_INCHES - 1))
    axis.set_xticks(range(len(names))[::step], names[::step], rotation=90)


def _tick_inches(names: Sequence[str]) -> float:
    return 0.15 * max(name.count("\n") + 1 for name in names)


def panels(
    figure: Figure | None, count: int, size: tuple[float, float], extra: tuple[float, float] = (0, 0)
) -> tuple[Figure, list[Axes], int]:
    """Panels of `size` inches in even rows that fit a page, plus `extra` inches; and the number of columns.

    With no `figure`, pyplot makes one, so that it shows in notebooks and with `plt.show()`.
    """
    if figure is None:
        from matplotlib import pyplot

        figure = pyplot.figure()
    rows = ceil(count / max(1, int((PAGE_INCHES - extra[0]) / size[0])))
    columns = ceil(count / rows)
    figure.set_size_inches(columns * size[0] + extra[0], rows * size[1] + extra[1])
    figure.set_layout_engine("constrained", h_pad=0.08)
    grid = figure.add_gridspec(rows, columns)
    axes = [figure.add_subplot(grid[index]) for index in range(count)]
    for panel in axes:
        panel.tick_params(labelsize=SMALL)
    return figure, axes, columns


def titled_panels(
    figure: Figure | None, titles: Sequence[str], size: tuple[float, float]
) -> tuple[Figure, list[Axes]]:
    """Open panels, with room for `legend_below`."""
    figure, axes, _ = panels(figure, len(titles), size, (0, 0.45))
    for axis, title in zip(axes, titles, strict=True):
        axis.set_title(plain(title, 45), fontsize=10)
        axis.spines[["top", "right"]].set_visible(False)
    return figure, axes


def legend_below(figure: Figure, entries: Mapping[str, Any]) -> None:
    labels = [plain(name, 36) for name in entries]
    columns = max(1, int(figure.get_figwidth() / (inches(labels) + 0.6)))
    place: dict[str, Any] = {"loc": "outside lower center", "ncols": min(columns, len(labels))}
    figure.legend(entries.values(), labels, fontsize=SMALL, frameon=False, **place)
