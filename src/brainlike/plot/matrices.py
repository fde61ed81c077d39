"""RDMs as pictures."""

from collections.abc import Sequence
from math import ceil

import numpy as np
from matplotlib.figure import Figure

from .style import SEQUENTIAL, inches, panels, plain

_MOST_NAMED = 16


def rdm_grid(
    squares: Sequence[np.ndarray],
    titles: Sequence[str],
    conditions: Sequence[str],
    figure: Figure | None = None,
) -> Figure:
    """Draw (condition, condition) arrays, each over its own range; diagonal and missing cells grey."""
    n = len(conditions)
    ticks = np.linspace(0, n - 1, n if n <= _MOST_NAMED else 4).round().astype(int)
    names = [plain(conditions[tick]) for tick in ticks]
    margin = 0.4 + inches(names)
    figure, axes, columns = panels(figure, len(squares), (2.1, 2.6), (margin + 1.0, margin))
    for index, (panel, square, title) in enumerate(zip(axes, squares, titles, strict=True)):
        cells = np.where(np.eye(n, dtype=bool), np.nan, square)
        low, high = np.fmin.reduce(cells, None), np.fmax.reduce(cells, None)
        scaled = (cells - low) / ((high - low) or 1)
        image = panel.imshow(scaled, SEQUENTIAL, vmin=0, vmax=1, interpolation="nearest")
        span = "all missing" if np.isnan(low) else f"{low:.3g} to {high:.3g}"
        panel.set_title(f"{plain(title, 28)}\n({span})".strip(), fontsize=9)
        panel.set(xticks=[], yticks=[])
        if index % columns == 0:
            panel.set_yticks(ticks, names)
            panel.set_ylabel("condition")
        if index >= (len(axes) - 1) // columns * columns:
            panel.set_xticks(ticks, names, rotation=90)
            panel.set_xlabel("condition")
    one_row = 0.7 / ceil(len(axes) / columns)
    bar = figure.colorbar(image, ax=axes, shrink=one_row, label="dissimilarity")
    bar.set_ticks([0, 1], labels=["least", "most"], fontsize=8)
    return figure
