"""Pictures in labelled rows."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from .style import PAGE_INCHES, SMALL, inches, panels, plain

_GAP = 0.05
_LINE = 0.14


def picture_grid(
    rows: Sequence[Sequence[np.ndarray]],
    names: Sequence[str],
    titles: Sequence[Sequence[str]],
    figure: Figure | None = None,
    side: float = 1.25,
    blocks: int = 1,
) -> Figure:
    """Draw uint8 pictures `side` inches wide, each row with its name and each picture under its title.

    A row may have no titles. Rows fill `blocks` columns of the page from left to right. Everything is
    in one panel, since a panel for each picture takes seconds to lay out.
    """
    columns = max(map(len, rows))
    names = [plain(name, 20) for name in names]
    margin = inches(names) + 3 * _GAP
    side = min(side, (PAGE_INCHES / blocks - margin) / columns - _GAP)
    height = side * rows[0][0].shape[0] / rows[0][0].shape[1]
    block_width = margin + columns * (side + _GAP)
    captions = [[plain(title, max(4, int(side / 0.065))) for title in row] for row in titles]
    figure, (panel,), _ = panels(figure, 1, (1, 1))
    figure.set_layout_engine("none")
    top = 0.0
    for start in range(0, len(rows), blocks):
        band = range(start, min(start + blocks, len(rows)))
        lines = max((text.count("\n") + 1 for index in band for text in captions[index]), default=0)
        top += _GAP + lines * _LINE + (_GAP if lines else 0)
        for index in band:
            lefts = (index - start) * block_width + margin + np.arange(columns) * (side + _GAP)
            panel.text(lefts[0] - _GAP, top + height / 2, names[index], ha="right", va="center", size=SMALL)
            for left, picture in zip(lefts, rows[index], strict=False):
                panel.imshow(picture, extent=(left, left + side, top + height, top))
            for left, text in zip(lefts, captions[index], strict=False):
                panel.text(left + side / 2, top - _GAP / 2, text, ha="center", va="bottom", size=SMALL - 1)
        top += height
    size = min(blocks, len(rows)) * block_width, top + _GAP
    figure.set_size_inches(size)
    panel.set(xlim=(0, size[0]), ylim=(size[1], 0), position=(0, 0, 1, 1))
    panel.set_axis_off()
    return figure
