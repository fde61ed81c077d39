"""Accuracy by condition: every observer, and their mean."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from .style import SMALL, colours, panels, plain

Groups = Mapping[str, Mapping[str, np.ndarray]]
"""By group and then by condition, each observer's share correct."""


def plot_accuracy(
    shown: Mapping[str, Groups],
    chance: float,
    row: str,
    ordered: Collection[str],
    figure: Figure | None = None,
) -> Figure:
    """A panel for each key, a row for each condition, and a colour for each group.

    In the `ordered` panels, the colours show the groups' order.
    """
    lines = max(sum(map(len, groups.values())) for groups in shown.values())
    figure, axes, _ = panels(figure, len(shown), (5.2, max(3.0, 1.6 + 0.17 * lines)))
    for number, (axis, (title, groups)) in enumerate(zip(axes, shown.items(), strict=True)):
        conditions = list(next(iter(groups.values())))
        step, handles = 0.8 / len(groups), []
        palette = colours(len(groups), ordered=title in ordered)
        for index, (colour, values) in enumerate(zip(palette, groups.values(), strict=True)):
            for level, condition in enumerate(conditions):
                scores, y = 100 * values[condition], level - 0.4 + (index + 0.5) * step
                spread = np.linspace(-0.3, 0.3, len(scores) + 2)[1:-1] * step
                axis.plot(scores, y + spread, ".", color=colour, ms=3.5, alpha=0.45, mew=0)
                error = scores.std(ddof=1) / np.sqrt(len(scores)) if len(scores) > 1 else None
                mean = axis.errorbar(
                    scores.mean(), y, xerr=error, fmt="D", color=colour, ms=5, mec="k", mew=0.5
                )
            handles.append(mean[0])
        for edge in np.arange(1, len(conditions)) - 0.5:
            axis.axhline(edge, color="0.88", lw=0.6)
        handles.append(axis.axvline(100 * chance, color="0.4", ls=":", lw=1))
        axis.set_yticks(range(len(conditions)), [plain(name, 16) for name in conditions])
        axis.set(xlim=(0, 102), ylim=(len(conditions) - 0.5, -0.5), xlabel="Accuracy (% correct)")
        axis.set_ylabel("" if number else plain(row))
        axis.set_title(plain(title), fontsize=10)
        axis.spines[["top", "right"]].set_visible(False)
        labels = [*(plain(name, 22) for name in groups), "chance"]
        place: dict[str, Any] = {"loc": "upper center", "bbox_to_anchor": (0.5, -0.17), "ncols": 3}
        axis.legend(handles, labels, fontsize=SMALL, frameon=False, **place)
    return figure
