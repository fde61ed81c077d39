"""Joining RDMs along a new axis."""

from collections.abc import Mapping

import numpy as np

from ..core.errors import InputError, listing
from ..core.labels import as_labels
from .rdms import RDMs


def stack(parts: Mapping[str, RDMs], dim: str) -> RDMs:
    """The parts along a new first axis `dim`, matched by label. A note that not all have names its owners."""
    (first_name, first), *_ = parts.items()
    if dim in first.dims:
        raise InputError(f"{dim} {first_name} has an axis {dim!r} already.")
    blocks, owners = [], dict[str, list[str]]()
    for name, part in parts.items():
        sides = f"{dim} {name}", f"{dim} {first_name}"
        if set(part.dims) != set(first.dims) or part.metric != first.metric:
            raise InputError(
                f"{sides[0]} has the axes {listing(part.dims)} and metric {part.metric}, "
                f"but {sides[1]} has {listing(first.dims)} and {first.metric}."
            )
        if "time" in part.dims and part.coords["time"].dtype.kind in "iuf":
            check_same_times(part.coords["time"], first.coords["time"], *sides)
            part = RDMs.trusted(
                part.values, part.conditions, part.coords | {"time": first.coords["time"]}, None, part.notes
            )
        blocks.append(part.aligned_to(first, sides).grouped(*([own] for own in first.dims)))
        for note in part.notes:
            owners.setdefault(note, []).append(name)
    notes = [
        note if len(who) == len(parts) else f"{dim} {', '.join(who)}: {note}" for note, who in owners.items()
    ]
    coords = {dim: np.array(as_labels(parts, dim)), **first.coords}
    return RDMs.trusted(np.stack(blocks), first.conditions, coords, first.metric, notes)


def check_same_times(times: np.ndarray | None, others: np.ndarray | None, owner: str, other: str) -> None:
    def described(axis: np.ndarray | None) -> str:
        return "no times" if axis is None else f"{len(axis)} times from {axis[0]:g} to {axis[-1]:g}"

    if times is None or others is None:
        same = times is others
    else:
        same = times.shape == others.shape and np.allclose(times, others, 0, 1e-6)
    if not same:
        raise InputError(f"{owner} has {described(times)}, but {other} has {described(others)}.")
