"""What all figures share: colours, panels, and labels that stay text."""

import textwrap
from math import ceil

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


def colours(count: int, ordered: bool) -> list:
    if count == 1 or (not ordered and count <= len(_DISTINCT)):
        return list(_DISTINCT[:count])
    return list(SEQUENTIAL(np.linspace(0, 0.9, count)))


def plain(label: object, width: int = 60) -> str:
    """A label that matplotlib shows as it is, never as mathematics, in lines of at most `width`."""
    text = "".join(char if char.isprintable() else " " for char in str(label))
    return textwrap.fill(text, width).replace("$", r"\$")


def inches(labels: list[str]) -> float:
    """About the length of the longest line among small labels."""
    return 0.07 * max((len(line) for label in labels for line in label.splitlines()), default=0)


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
    figure.set_layout_engine("constrained")
    grid = figure.add_gridspec(rows, columns)
    axes = [figure.add_subplot(grid[index]) for index in range(count)]
    for panel in axes:
        panel.tick_params(labelsize=SMALL)
    return figure, axes, columns
