"""RDMs as maps on which alike conditions lie close together."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image, ImageOps

from .style import panels, plain

THUMBNAIL_PIXELS = 64
_MAP_PIXELS = 720


def classical_mds(square: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Points (condition, 2), and each dimension's share of the positive eigenvalues.

    Missing cells take the mean of the others. If any cell is negative, all are raised until none
    is. In each dimension the point furthest from the centre is on the positive side.
    """
    pairs = ~np.eye(len(square), dtype=bool)
    present = square[pairs & ~np.isnan(square)]
    if not present.size:
        return np.zeros((len(square), 2)), np.zeros(2)
    squared = (pairs * (np.nan_to_num(square, nan=present.mean()) - min(present.min(), 0))) ** 2
    values, vectors = np.linalg.eigh(
        (squared.mean(0) + squared.mean(1, keepdims=True) - squared - squared.mean()) / 2
    )
    values = np.maximum(values[::-1], 0)
    points = vectors[:, ::-1][:, :2] * np.sqrt(values[:2])
    return points * np.sign(points[np.abs(points).argmax(0), [0, 1]]), values[:2] / (values.sum() or 1)


def mds_figure(
    squares: Sequence[np.ndarray],
    titles: Sequence[str],
    thumbnails: Sequence[Image.Image],
    figure: Figure | None = None,
) -> Figure:
    """Draw each (condition, condition) array's classical MDS, with each condition's picture as its point."""
    figure, axes, _ = panels(figure, len(squares), (5.0, 5.5))
    side = int(np.clip(0.6 * _MAP_PIXELS / np.sqrt(len(thumbnails)), 12, THUMBNAIL_PIXELS))
    tiles = [ImageOps.pad(picture, (side, side), color="white") for picture in thumbnails]
    for panel, square, title in zip(axes, squares, titles, strict=True):
        points, shares = classical_mds(square)
        _scatter(panel, points, tiles)
        panel.set_title(plain(title, 50), fontsize=10)
        panel.set(xticks=[], yticks=[])
        panel.set(xlabel=f"dimension 1 ({shares[0]:.0%})", ylabel=f"dimension 2 ({shares[1]:.0%})")
    return figure


def _scatter(panel: Axes, points: np.ndarray, tiles: list[Image.Image]) -> None:
    # One pasted picture draws far faster than an artist for each condition.
    canvas = Image.new("RGB", (_MAP_PIXELS, _MAP_PIXELS), "white")
    centred = points - (points.min(0) + points.max(0)) / 2
    unit = centred * [1, -1] / (2.05 * np.abs(centred).max() or 1) + 0.5
    for tile, (left, top) in zip(tiles, unit * (_MAP_PIXELS - tiles[0].width), strict=True):
        canvas.paste(tile, (round(left), round(top)))
    panel.imshow(np.asarray(canvas), interpolation="none")
