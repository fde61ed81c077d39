"""From a flat list of RDMs, each with labels such as a participant and a time, to named axes."""

import re
from collections.abc import Mapping, Sequence
from math import prod

import numpy as np
import pandas as pd

from ...core.errors import InputError, listing
from ...core.memory import check_size

_ROLES = {
    "subject": re.compile(r"(sub|subj|subject|participant|pp)s?([\W_]?(id|name|nr|number))?", re.IGNORECASE),
    "region": re.compile(r"(roi|region|area)s?", re.IGNORECASE),
    "session": re.compile(r"ses|sess|sessions?", re.IGNORECASE),
    "run": re.compile(r"runs?", re.IGNORECASE),
    "time": re.compile(r"times?", re.IGNORECASE),
    "layer": re.compile(r"layers?", re.IGNORECASE),
    "model": re.compile(r"models?|name", re.IGNORECASE),
}


def role_of(name: str) -> str | None:
    """Our name for an axis that others call `subj` or `ROI`."""
    return next((role for role, rule in _ROLES.items() if rule.fullmatch(name)), None)


def crossed(
    descriptors: Mapping[str, np.ndarray], count: int, n_pairs: int, dims: Sequence[str] | None = None
) -> tuple[np.ndarray, dict[str, np.ndarray], list[str]]:
    """Each RDM's flat place on the axes, their labels, and notes. `dims` are the axes that we wrote."""
    as_written = dims is not None and set(dims) <= set(descriptors) and _distinct(descriptors, dims) == count
    chosen = {dim: dim for dim in dims or ()} if as_written else _telling(descriptors)
    if not chosen:
        return np.arange(count), {"subject": np.arange(1, count + 1)} if count > 1 else {}, []
    if not as_written and _distinct(descriptors, list(chosen.values())) < count:
        raise InputError(
            f"Some of its {count} RDMs have the same {listing(chosen.values())}; label them apart, as by "
            "session, or average them."
        )
    codes, levels = zip(*(pd.factorize(descriptors[name]) for name in chosen.values()), strict=True)
    coords = {dim: np.array(labels.tolist()) for dim, labels in zip(chosen, levels, strict=True)}
    sizes = {dim: len(labels) for dim, labels in coords.items()}
    notes = []
    if absent := prod(sizes.values()) - count:
        needed = [dim for dim in chosen if dim not in ("session", "run")]
        if _distinct(descriptors, [chosen[dim] for dim in needed]) < prod(sizes[dim] for dim in needed):
            raise InputError(
                f"Its {count} RDMs do not fill the axes {sizes}; keep those of one group, or add the missing "
                "ones as NaN."
            )
        check_size(f"RDMs over the axes {sizes}", 8 * n_pairs * prod(sizes.values()))
        notes.append(f"lacks {absent} RDMs of some sessions or runs; they count as missing")
    return np.ravel_multi_index(codes, tuple(sizes.values())), coords, notes


def _distinct(descriptors: Mapping[str, np.ndarray], names: Sequence[str]) -> int:
    columns = [descriptors[name].tolist() for name in names]
    return len(set(columns[0] if len(columns) == 1 else zip(*columns, strict=True))) or 1


def _telling(descriptors: Mapping[str, np.ndarray]) -> dict[str, str]:
    """By axis, the descriptors that tell the RDMs apart. An age adds nothing to a participant."""
    ranked = [(role, name) for role in _ROLES for name in descriptors if role_of(name) == role]
    chosen: dict[str, str] = {}
    for dim, name in [*ranked, *((name, name) for name in descriptors)]:
        known = list(chosen.values())
        if dim not in chosen and _distinct(descriptors, [*known, name]) > _distinct(descriptors, known):
            chosen[dim] = name
    if not chosen and (names := [name for role, name in ranked if role == "subject"]):
        return {"subject": names[0]}  # One participant's repeats must not pass for a group.
    return chosen
