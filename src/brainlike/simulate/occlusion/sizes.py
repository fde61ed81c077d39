"""How large a simulated occlusion experiment is."""

from dataclasses import dataclass
from typing import Any

from ...core.errors import InputError
from ..sizes import resized

_LEAST = {
    "participants": 4,
    "scenes": 8,
    "runs": 4,
    "block": 2,
    "slices": 2,
    "pixels": 32,
    "width": 8,
    "examples": 10,
    "references": 16,
}


@dataclass(frozen=True)
class Size:
    participants: int
    scenes: int
    runs: int
    repeats: int
    """Of each scene in each run."""
    block: int
    """The seconds for which a scene is shown, and the seconds of rest after it."""
    cycles: int
    """Of the wedge and the ring in each direction, and of the three checkerboards."""
    slices: int
    """Of each visual area. A slice has 192 voxels."""
    pixels: int
    """The side of the images."""
    width: int
    examples: int
    """Training images in each of the 6 categories."""
    epochs: int
    references: int

    @property
    def components(self) -> list[int]:
        """The paper's sweep, as far as the reference images bear it."""
        return [2**power for power in range(3, 11) if 2**power <= self.references // 2]


SIZES = {
    "tiny": Size(4, 12, 4, 1, 4, 4, 2, 32, 8, 20, 2, 24),
    "small": Size(8, 24, 4, 1, 4, 4, 3, 64, 8, 80, 4, 96),
    "paper": Size(18, 24, 8, 2, 12, 6, 8, 256, 16, 500, 5, 10_000),
}


def size_of(name: str, **changes: Any) -> Size:
    """A named size with the changes that are not None."""
    size = resized(SIZES, name, changes, _LEAST)
    if size.pixels.bit_count() != 1:
        raise InputError(f"pixels must be a power of two, such as 64, 128 or 256; got {size.pixels}.")
    return size
