"""How large a simulated experiment is."""

from dataclasses import dataclass, replace
from typing import Any

from ...core.errors import check_choice
from ..sizes import resized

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
    "demo": Size(16, 12, 256, (4, 10), 4, 48, 8, 100, 12, 60),
    "paper": Size(59, 24, 1024, (4, 6, 10, 18, 34), 10, 64, 16, 400, 12, 2986),
}


def size_of(name: str, **changes: Any) -> Size:
    """A named size with the changes that are not None."""
    size = resized(SIZES, name, changes, _LEAST)
    for depth in size.depths or [None]:
        check_choice("Each depth", str(depth), _DEPTHS)
    return replace(size, depths=tuple(sorted(set(map(int, size.depths)))))
