"""Scores over the epochs of training."""

from collections.abc import Mapping, Sequence

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from .style import SMALL, colours, panels, plain


def plot_curves(
    curves: Mapping[str, Mapping[str, Sequence[float]]], title: str = "", figure: Figure | None = None
) -> Figure:
    """One panel for each quantity, with a line for each of its labels. Values start at epoch 1."""
    figure, axes, _ = panels(figure, len(curves), (3.5, 2.8))
    for panel, (quantity, lines) in zip(axes, curves.items(), strict=True):
        drawn = [
            panel.plot(range(1, len(values) + 1), values, ".-", color=colour, markersize=4)[0]
            for colour, values in zip(colours(len(lines), ordered=False), lines.values(), strict=True)
        ]
        panel.set(xlabel="Epoch", ylabel=plain(quantity, 20))
        panel.xaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))
        panel.spines[["top", "right"]].set_visible(False)
        panel.legend(drawn, [plain(label) for label in lines], fontsize=SMALL, frameon=False)
    if title:
        figure.suptitle(plain(title))
    return figure
