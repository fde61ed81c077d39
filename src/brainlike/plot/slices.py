"""Volumes of scores, cut through their peaks."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from .style import PAGE_INCHES, SMALL, plain

_DIVERGING = colormaps["RdBu_r"].with_extremes(bad="0.85")
_SIDES = (("left", "right"), ("back", "front"), ("bottom", "top"))


@dataclass(frozen=True)
class Volume:
    """Scores (x, y, z) whose axes run to the right, the front and the top, with NaN outside the mask."""

    scores: np.ndarray
    affine: np.ndarray
    marked: np.ndarray | None = None


def peak_slices(volumes: Mapping[str, Volume], label: str, figure: Figure) -> Figure:
    """A row of three cuts for each volume, on one colour scale. Marked voxels are outlined."""
    figure.set_size_inches(PAGE_INCHES * 0.8, 2.5 * len(volumes) + 0.2)
    figure.set_layout_engine("constrained")
    grid = figure.subplots(len(volumes), 3, squeeze=False)
    limit = max(float(np.nanmax(np.abs(volume.scores))) for volume in volumes.values()) or 1
    for row, (title, volume) in zip(grid, volumes.items(), strict=True):
        peak = np.unravel_index(np.nanargmax(volume.scores), volume.scores.shape)
        place, sizes = volume.affine @ [*peak, 1], np.linalg.norm(volume.affine[:3, :3], axis=0)
        row[0].annotate(
            plain(title, 26), (-0.3, 0.5), xycoords="axes fraction", rotation=90, ha="right", va="center"
        )
        for axis, panel in enumerate(row):
            across, up = (other for other in range(3) if other != axis)
            picture = panel.imshow(
                volume.scores.take(peak[axis], axis).T,
                _DIVERGING,
                vmin=-limit,
                vmax=limit,
                origin="lower",
                aspect=sizes[up] / sizes[across],
                interpolation="nearest",
            )
            if volume.marked is not None:
                panel.plot(*_outline(volume.marked.take(peak[axis], axis)), color="black", linewidth=1)
            panel.set(xticks=[], yticks=[])
            panel.set_title(f"{'xyz'[axis]} = {place[axis]:z.0f} mm", fontsize=SMALL)
            panel.set_xlabel(" to ".join(_SIDES[across]), fontsize=SMALL)
            panel.set_ylabel(" to ".join(_SIDES[up]), fontsize=SMALL)
    figure.colorbar(picture, ax=grid, label=plain(label), shrink=min(1, 1.5 / len(volumes)))
    return figure


def _outline(marked: np.ndarray) -> np.ndarray:
    """The edges between marked and other cells (across, up) as one line with gaps: (2, point)."""
    edges = []
    for axis in range(2):
        step = np.eye(2)[axis]
        changes = np.diff(marked, axis=axis, prepend=False, append=False)
        starts = np.argwhere(changes) - 0.5
        edges.append(np.stack([starts, starts + 1 - step, np.full_like(starts, np.nan)], 1).reshape(-1, 2))
    return np.concatenate(edges).T
