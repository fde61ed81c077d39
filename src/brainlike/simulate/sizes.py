"""How large an experiment is, and how clean."""

from collections.abc import Mapping
from dataclasses import fields, replace
from math import inf
from typing import Any, TypeVar

from ..core.errors import InputError, check_choice, check_count, suggestion
from ..core.limits import MOST_REPEATS, MOST_SIDE

Size = TypeVar("Size", bound=Any)


def check_snr(snr: float) -> None:
    if not 0 <= snr < inf:
        raise InputError(f"snr must be a number of at least 0; got {snr!r}.")


def resized(
    sizes: Mapping[str, Size], name: str, changes: Mapping[str, Any], least: Mapping[str, int]
) -> Size:
    """The dataclass `sizes[name]` with the changes that are not None. Counts start at `least`, or at 1."""
    check_choice("size", name, sizes)
    known = [field.name for field in fields(sizes[name])]
    given = {key: value for key, value in changes.items() if value is not None}
    for key, value in given.items():
        if key not in known:
            raise InputError(f"A size has no {key!r}. {suggestion(key, known)}")
        if isinstance(getattr(sizes[name], key), int):
            check_count(key, value, least.get(key, 1), MOST_SIDE if key == "pixels" else MOST_REPEATS)
    return replace(sizes[name], **given)
