"""Names and labels for the axes that do not run over conditions."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...core.errors import InputError, listing
from ..rdms import Dims


class Axis(NamedTuple):
    """What a file says about one axis."""

    size: int
    name: str | None = None
    labels: Sequence[Any] | None = None


def array_axes(key: str, sizes: tuple[int, ...], conditions_last: bool) -> list[Axis]:
    """The axes of a plain array, named where its layout is a known one."""
    if len(sizes) == 1:
        return [Axis(sizes[0], "subject")]
    if len(sizes) == 2 and conditions_last and (key.startswith("MEG_RDMs_") or key == "Net_RDM"):
        return [Axis(sizes[0], "subject"), Axis(sizes[1], "time")]
    return [Axis(size) for size in sizes]


def dim_names(dims: Dims) -> tuple[str, ...]:
    return (dims,) if isinstance(dims, str) else tuple(dims)


def axis_coords(axes: Sequence[Axis], dims: Dims | None) -> dict[str, Any]:
    """Each axis's labels by its name. `dims` may rename axes, but never contradicts the file."""
    own = [axis.name for axis in axes]
    sizes = tuple(axis.size for axis in axes)
    if dims is None and None in own:
        raise InputError(
            f"The file does not say what its axes of lengths {sizes}, beside the conditions, run over; "
            "name them in that order with dims, such as dims=('subject', 'time')."
        )
    names = tuple(map(str, own)) if dims is None else dim_names(dims)
    if len(names) != len(axes) or len(set(names)) != len(names):
        raise InputError(
            f"dims must name, once each, the {len(axes)} axes beside the conditions (lengths {sizes}); "
            f"got {listing(names)}."
        )
    coords = {}
    for name, axis in zip(names, axes, strict=True):
        if name in own and name != axis.name:
            raise InputError(f"The axes are {listing(own)}, in that order, but dims says {listing(names)}.")
        stated = dims[name] if isinstance(dims, Mapping) else None
        if stated is not None and axis.labels is not None and list(stated) != list(axis.labels):
            raise InputError(f"The file labels axis {name!r} {listing(axis.labels)}; dims says otherwise.")
        labels = axis.labels if stated is None else stated
        counted = labels is None and name in ("subject", "session")
        coords[name] = np.arange(1, axis.size + 1) if counted else labels
    return coords
