"""Struct and cell arrays with one RDM in each entry, and the axes that their names and shape give."""

import re
from itertools import product
from math import prod

import numpy as np

from ...core.errors import InputError
from .axes import Axis
from .variables import RDMStruct, is_numeric, is_text

# The MATLAB RSA toolbox orders a struct's axes like this, and names entries "hIT | BE | Session: 1".
_TOOLBOX_AXES = ("region", "subject", "session")
_SESSION = re.compile(r"(?:session|sess?|run)[\W_]*(\d+)", re.IGNORECASE)
_SUBJECT = re.compile(r"(?:subject|subj?|participant|pp?|s)[\W_]*\d+|sub-[a-z0-9]+", re.IGNORECASE)


def stack_entries(key: str, struct: RDMStruct) -> tuple[list[np.ndarray], list[Axis]]:
    """The entries in row-major order of the returned axes."""
    entries = list(struct.entries.flat)
    for index, entry in np.ndenumerate(struct.entries):
        place = tuple(i + 1 for i in index)
        if not is_numeric(entry) or not entry.size:
            raise InputError(f"Entry {place} holds no RDM; fill a missing one with NaN.")
        if entry.shape != entries[0].shape:
            raise InputError(f"Entry {place} has shape {entry.shape}, but the first has {entries[0].shape}.")
    shape = struct.entries.shape
    texts = [] if struct.names is None else list(struct.names.flat)
    names = [str(text.item()) if is_text(text) and text.size == 1 else "" for text in texts]
    if len(set(names)) == len(entries) > 1 and (crossing := _crossing(key, names, shape)):
        order, axes = crossing
        return [entries[i] for i in order], axes
    return entries, _shape_axes(key, shape, names)


def _crossing(key: str, names: list[str], shape: tuple[int, ...]) -> tuple[list[int], list[Axis]] | None:
    """One axis for each part of the names that varies, if those parts are fully crossed."""
    rows = [tuple(part.strip() for part in name.split("|")) for name in names]
    if len({len(row) for row in rows}) > 1:
        return None
    levels = [list(dict.fromkeys(column)) for column in zip(*rows, strict=True)]
    position = {row: index for index, row in enumerate(rows)}
    if not prod(map(len, levels)) == len(position) == len(rows):
        return None
    of_models = "model" in f"{key} {names[0]}".lower()
    axes = [_part_axis(levels, part, of_models) for part, labels in enumerate(levels) if len(labels) > 1]
    roles = [axis.name for axis in axes]
    loses_axes = len(axes) < sum(size > 1 for size in shape)
    if loses_axes or len(set(roles)) < len(roles) or (len(shape) > 2 and "model" in roles):
        return None
    return [position[row] for row in product(*levels)], axes


def _part_axis(levels: list[list[str]], part: int, of_models: bool) -> Axis:
    labels = levels[part]
    sessions = [int(match[1]) for label in labels if (match := _SESSION.fullmatch(label))]
    if len(sessions) == len(labels):
        return Axis(len(labels), "session", sessions)
    if of_models:
        return Axis(len(labels), "model", labels)
    if all(map(_SUBJECT.fullmatch, labels)):
        return Axis(len(labels), "subject", labels)
    if len(levels) == 1:
        return Axis(len(labels), "model", labels)
    ends_in_session = all(map(_SESSION.fullmatch, levels[-1]))
    by_toolbox = len(levels) - ends_in_session == 2 and not all(map(_SUBJECT.fullmatch, levels[0]))
    return Axis(len(labels), _TOOLBOX_AXES[part] if by_toolbox else None, labels)


def _shape_axes(key: str, shape: tuple[int, ...], names: list[str]) -> list[Axis]:
    sizes = [size for size in shape if size > 1]
    if len(shape) == 3 and any(names):
        return [Axis(size, name) for size, name in zip(shape, _TOOLBOX_AXES, strict=True) if size > 1]
    if len(shape) == 2 and len(sizes) == 1 and len(set(names)) <= 1:
        return [Axis(sizes[0], "model" if "model" in key.lower() else "subject")]
    distinct = len(sizes) == 1 and len(set(names)) == sizes[0]
    return [Axis(size, None, names if distinct else None) for size in sizes]
