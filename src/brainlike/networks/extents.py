"""Which pixels the units along one axis of a map see, on an image without edges."""

from dataclasses import dataclass
from fractions import Fraction
from math import gcd, lcm

import numpy as np


@dataclass(frozen=True, eq=False)
class Extent:
    """The first and last pixel of a few units, after which the pattern repeats `shift` pixels on.

    Upsampling makes neighbours differ. A unit that sees nothing runs from infinity to minus infinity.
    """

    first: np.ndarray
    last: np.ndarray
    shift: int

    @property
    def stride(self) -> Fraction:
        return Fraction(self.shift, len(self.first))

    @property
    def size(self) -> int:
        return int((self.last - self.first).max()) + 1

    def at(self, units: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        repeats, phases = np.divmod(units, len(self.first))
        return self.first[phases] + repeats * self.shift, self.last[phases] + repeats * self.shift

    def window(self, kernel: int, stride: int, padding: int, dilation: int = 1) -> "Extent":
        """After a convolution or a pool."""
        common = gcd(len(self.first), stride)
        outputs = np.arange(len(self.first) // common)[:, None]
        first, last = self.at(outputs * stride - padding + np.arange(kernel) * dilation)
        return Extent(first.min(1), last.max(1), self.shift * stride // common)

    def transposed(self, kernel: int, stride: int, padding: int, dilation: int = 1) -> "Extent":
        outputs = np.arange(len(self.first) * stride)[:, None]
        inputs, between = np.divmod(outputs + padding - np.arange(kernel) * dilation, stride)
        first, last = self.at(inputs)
        reached = between == 0
        return Extent(
            first.min(1, where=reached, initial=np.inf),
            last.max(1, where=reached, initial=-np.inf),
            self.shift,
        )

    def joined(self, other: "Extent") -> "Extent":
        """What either sees. Both have the same stride."""
        units = np.arange(lcm(len(self.first), len(other.first)))
        (first, last), (other_first, other_last) = self.at(units), other.at(units)
        return Extent(
            np.minimum(first, other_first), np.maximum(last, other_last), int(self.stride * len(units))
        )


PIXELS = Extent(np.zeros(1), np.zeros(1), 1)
