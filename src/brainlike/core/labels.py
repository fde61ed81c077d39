"""Labels are text, and things match by label, never by position."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from functools import lru_cache
from typing import Any
from unicodedata import normalize

import numpy as np
from natsort import natsort_keygen

from .errors import InputError, listing

_natural = lru_cache(maxsize=100_000)(natsort_keygen())


def as_label(value: Any) -> str:
    """The text of one label. Whole numbers lose their '.0', so 7 and 7.0 both match `7.png`."""
    if type(value) is int or (type(value) is str and value.isascii()):
        return str(value)
    if isinstance(value, bytes):
        value = value.decode()
    if not isinstance(value, str):
        if value is None or str(value) in ("nan", "<NA>", "NaT"):
            raise InputError("A label is missing (None or NaN); every entry needs one.")
        if isinstance(value, float | np.floating) and float(value).is_integer():
            value = int(value)
    # macOS spells accents in file names differently from most editors.
    return normalize("NFC", str(value))


def as_labels(values: Iterable[Any], what: str) -> tuple[str, ...]:
    if type(values) is range:
        return tuple(map(str, values))
    if type(values) is np.ndarray and values.ndim == 1 and values.dtype.kind in "iu":
        return tuple(map(str, values.tolist()))
    if isinstance(values, str | bytes | set | frozenset) or not isinstance(values, Iterable):
        raise InputError(f"{what} must be an ordered sequence of labels; got {values!r}.")
    if getattr(values, "ndim", 1) != 1:
        raise InputError(f"{what} must have one axis; got shape {np.asarray(values).shape}.")
    if type(values) is np.ndarray and values.dtype.kind == "U":
        return tuple([normalize("NFC", value) for value in values.tolist()])
    return tuple(map(as_label, np.asarray(values).tolist() if hasattr(values, "ndim") else values))


def check_unique(labels: Iterable[Hashable], what: str) -> None:
    labels = list(labels)
    if len(set(labels)) < len(labels):
        repeated = [label for label, count in Counter(labels).items() if count > 1]
        raise InputError(f"{what} must be unique, but these repeat: {listing(repeated)}.")


def natural_sorted(labels: Iterable[str]) -> list[str]:
    """Sort with numbers by value: 1, 2, 10."""
    return sorted(labels, key=lambda label: (_natural(label), label))


def encode(labels: Sequence[str]) -> tuple[tuple[str, ...], np.ndarray]:
    """The distinct labels in natural order, and each entry's position among them."""
    levels, codes = _encoded(tuple(labels))
    return levels, codes.copy()


@lru_cache(maxsize=16)  # Participants, regions and layers mostly share their labels.
def _encoded(labels: tuple[str, ...]) -> tuple[tuple[str, ...], np.ndarray]:
    levels = tuple(natural_sorted(set(labels)))
    position = {label: index for index, label in enumerate(levels)}
    return levels, np.array([position[label] for label in labels], dtype=np.intp)


def positions(
    labels: Sequence[Hashable], wanted: Sequence[Hashable], what: str, sides: tuple[str, str]
) -> np.ndarray:
    """Where each wanted label stands in `labels`. `sides` names the owners of the two sets."""
    position = {label: index for index, label in enumerate(labels)}
    wanted_set = set(wanted)
    absent = (
        [label for label in wanted if label not in position],
        [label for label in labels if label not in wanted_set],
    )
    if any(absent):
        gaps = [
            f"missing from {side}: {listing(gap)}" for side, gap in zip(sides, absent, strict=True) if gap
        ]
        raise InputError(f"The {what} differ; {'; '.join(gaps)}.")
    return np.array([position[label] for label in wanted], dtype=np.intp)
