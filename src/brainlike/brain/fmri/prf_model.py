"""How much of a Gaussian receptive field each aperture covers.

An aperture is a sum of signed quadrants, one at each corner of its outline, and a Gaussian's mass in a
quadrant is a product of two normal integrals. So the overlap is exact, however small the field, and its
cost follows the outline's length rather than the area.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import ArrayLike
from PIL import Image
from scipy.special import ndtr

from ...core.errors import InputError
from ...core.kernel import kernel_inner, kernel_summing
from ...core.threads import spread
from ...stimuli.apertures import as_apertures, check_proportions
from ...stimuli.field import Screen

MOST_PIXELS = 200
"""Along the longer side. Finer apertures are averaged down to it."""

_LANES = 32  # Fields that share one pass over the corners, in vector instructions.
# The normal integral comes from a Taylor series about the nearest node: good to 1e-11, and faster than erf.
_FAR, _PER_SIGMA = 7, 128
_NODES = np.linspace(-_FAR, _FAR, 2 * _FAR * _PER_SIGMA + 1)
_BELOW, _DENSITY = ndtr(_NODES), np.exp(-0.5 * _NODES**2) / np.sqrt(2 * np.pi)


@dataclass(frozen=True)
class Outlines:
    """The distinct frames of some runs. The corners of frame `f` are `starts[f]` to `starts[f + 1]`."""

    x_edges: np.ndarray
    y_edges: np.ndarray
    starts: np.ndarray
    rows: np.ndarray
    columns: np.ndarray
    weights: np.ndarray

    @property
    def count(self) -> int:
        return len(self.starts) - 1

    def overlaps(self, fields: np.ndarray, slopes: bool = False) -> np.ndarray:
        """(term, frame, field), for fields (field, 3) of x, y and sigma.

        The first term is the overlap. With `slopes`, its derivatives by x, y and log sigma follow.
        """
        out = np.empty((4 if slopes else 1, self.count, len(fields)))

        def fill(part: slice) -> None:
            corners = self.starts, self.rows, self.columns, self.weights
            across, down = (np.zeros((len(edges), 3, _LANES)) for edges in (self.x_edges, self.y_edges))
            _overlaps(self.x_edges, self.y_edges, *corners, fields, part.start, part.stop, across, down, out)

        fields = np.ascontiguousarray(fields, float)
        spread(fill, len(fields), len(self.weights), _LANES)
        return out


def outlines(runs: Sequence[np.ndarray], screen: Screen) -> tuple[Outlines, list[np.ndarray]]:
    """Also, for each run, which distinct frame each of its frames is."""
    runs = [as_apertures(frames) for frames in runs]
    for frames in runs:
        check_proportions(frames, screen)
    finest = np.max([frames.shape[1:] for frames in runs], axis=0)
    rows, columns = (max(1, round(side)) for side in finest * min(1, MOST_PIXELS / finest.max()))
    known: dict[bytes, int] = {}
    corners: list[tuple[np.ndarray, ...]] = []

    def number(frame: np.ndarray) -> int:
        key = sha256(frame.tobytes()).digest()
        if key not in known:
            known[key] = len(corners)
            small = Image.fromarray(frame.astype(np.float32)).resize((columns, rows), Image.Resampling.BOX)
            steps = np.diff(np.diff(np.pad(np.asarray(small, float), 1), axis=0), axis=1)
            corners.append((*np.nonzero(steps), steps[steps != 0]))
        return known[key]

    numbers = [np.array([number(frame) for frame in frames]) for frames in runs]
    starts = np.cumsum([0, *(len(one[0]) for one in corners)])
    joined = [np.concatenate(part) for part in zip(*corners, strict=True)]
    return Outlines(*screen.edges((rows, columns)), starts, *joined), numbers


def as_fields(fields: ArrayLike) -> np.ndarray:
    fields = np.asarray(fields, float)
    if fields.shape[1:] != (3,) or not np.isfinite(fields).all() or (fields[:, 2] <= 0).any():
        raise InputError("Each receptive field is a finite x, y and sigma in degrees, with sigma above 0.")
    return fields


def _on_the_stack(context: Any) -> Any:
    """Four terms of every lane. No array can overlap the stack, so loops into it need not check for that."""

    def emit(context: Any, builder: Any, *_: Any) -> Any:
        return cgutils.alloca_once(builder, context.get_data_type(types.float64), 4 * _LANES)

    return types.CPointer(types.float64)(), emit


_room_for_sums: Any = intrinsic(_on_the_stack)


@kernel_inner
def _tabulate(edges: np.ndarray, centre: float, sigma: float, lane: int, table: np.ndarray) -> None:
    """The mass below each edge, and its derivatives by the centre and by log sigma."""
    narrowness = 1 / sigma
    for edge in range(len(edges)):
        z = min(_FAR, max(-_FAR, (edges[edge] - centre) * narrowness))
        node = np.uint64((z + _FAR) * _PER_SIGMA + 0.5)
        near = _NODES[node]
        off = z - near
        tilt, bend = near * off, (near * near - 1) * off * off
        density = _DENSITY[node] * (1 - tilt + bend * 0.5)
        table[edge, 0, lane] = _BELOW[node] + _DENSITY[node] * off * (1 - tilt * 0.5 + bend * (1 / 6))
        table[edge, 1, lane] = -density * narrowness
        table[edge, 2, lane] = -density * z


@kernel_summing
def _overlaps(
    x_edges: np.ndarray,
    y_edges: np.ndarray,
    starts: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    weights: np.ndarray,
    fields: np.ndarray,
    first: int,
    last: int,
    across: np.ndarray,
    down: np.ndarray,
    out: np.ndarray,
) -> None:
    sums = _room_for_sums()
    for block in range(first, last, _LANES):
        lanes = min(_LANES, last - block)
        for lane in range(lanes):
            x, y, sigma = fields[block + lane, 0], fields[block + lane, 1], fields[block + lane, 2]
            _tabulate(x_edges, x, sigma, lane, across)
            _tabulate(y_edges, y, sigma, lane, down)
        for frame in range(len(starts) - 1):
            for place in range(len(out) * _LANES):
                sums[place] = 0
            for corner in range(starts[frame], starts[frame + 1]):
                # Rows run against y, hence the sign.
                row, column, weight = np.uint64(rows[corner]), np.uint64(columns[corner]), -weights[corner]
                if len(out) == 1:
                    for lane in range(_LANES):
                        sums[lane] += weight * across[column, 0, lane] * down[row, 0, lane]
                    continue
                for lane in range(_LANES):
                    left, below = weight * across[column, 0, lane], weight * down[row, 0, lane]
                    sums[lane] += left * down[row, 0, lane]
                    sums[_LANES + lane] += below * across[column, 1, lane]
                    sums[2 * _LANES + lane] += left * down[row, 1, lane]
                    sums[3 * _LANES + lane] += below * across[column, 2, lane] + left * down[row, 2, lane]
            for term in range(len(out)):
                for lane in range(lanes):
                    out[term, frame, block + lane] = sums[term * _LANES + lane]
