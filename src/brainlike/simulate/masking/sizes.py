"""How large a simulated experiment is."""

from dataclasses import dataclass, fields, replace
from typing import Any

from ...core.errors import InputError, check_choice, check_count, suggestion

_LEAST = {
    "participants": 4,
    "objects": 4,
    "rate": 256,
    "pixels": 32,
    "references": 20,
    "width": 8,
    "examples": 10,
}
_DEPTHS = ("4", "6", "10", "18", "34")


@dataclass(frozen=True)
class Size:
    participants: int
    objects: int
    """In each of the 5 categories. Each is shown on 4 backgrounds, with and without a mask."""
    rate: int
    """Of the EEG, in Hz."""
    depths: tuple[int, ...]
    seeds: int
    pixels: int
    """The side of the images."""
    width: int
    examples: int
    """Training images in each category."""
    epochs: int
    references: int

    @property
    def components(self) -> int:
        return min(100, self.references // 4)


SIZES = {
    "tiny": Size(6, 4, 256, (4, 6), 2, 32, 8, 40, 3, 48),
    "small": Size(8, 8, 256, (4, 6, 10), 2, 48, 8, 100, 8, 60),
    "paper": Size(59, 24, 1024, (4, 6, 10, 18, 34), 10, 64, 16, 400, 12, 2986),
}


def size_of(name: str, **changes: Any) -> Size:
    """A named size with the changes that are not None."""
    check_choice("size", name, SIZES)
    known = [field.name for field in fields(Size)]
    given = {key: value for key, value in changes.items() if value is not None}
    for key, value in given.items():
        if key not in known:
            raise InputError(f"A size has no {key!r}. {suggestion(key, known)}")
        if key == "depths":
            for depth in value or [None]:
                check_choice("Each depth", str(depth), _DEPTHS)
            given[key] = tuple(sorted(set(map(int, value))))
        else:
            check_count(key, value, _LEAST.get(key, 1))
    return replace(SIZES[name], **given)
