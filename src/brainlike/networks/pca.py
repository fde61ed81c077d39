"""Exact principal components, from blocks of units."""

from collections import defaultdict

import numpy as np
from numpy.typing import DTypeLike
from scipy.linalg import get_blas_funcs

from ..core.errors import InputError, check_count
from ..core.threads import spread
from .eigenpairs import leading_eigenpairs
from .products import chunk_width, product_seconds

# Below this share of the largest variance, a component is rounding and its direction arbitrary.
_NULL = 1e-12
# Of the images within this share of the most extreme, the first gives the sign, so that rounding does not.
_TIED = 1 - 1e-9
# Products in float32 are off by about 1e-7 of an image's mean squared length. An eigenvalue of at
# least this share of that length keeps five digits.
_RESOLVED = 1e-2
# Units in one float32 product. It is fixed, so that the memory budget changes no digit.
_SINGLE_WIDTH = 8192
# Squared lengths between which float32 neither overflows nor underflows.
_SINGLE_RANGE = 1e-20, 1e30
# The eigensolver's operations run this many times slower than those of a matrix product.
_EIGEN_SLOWNESS = 4
# Units for each image, up to which they and their covariances take no more memory than the Gram matrix.
_NARROW = 0.6

_Solution = tuple[np.ndarray, np.ndarray, np.ndarray]
"""The components' variances, the fitted images' scores up to their scale, and the wanted scores."""


def check_components(components: int, fitted: int, kind: str) -> None:
    check_count("components", components, 1)
    if components >= fitted:
        raise InputError(f"{fitted} {kind} give at most {fitted - 1} components; got {components}.")


class Decomposition:
    """The PCA of `fitted` images, from blocks of their `units`, with scores for them or for `others`.

    Each chunk of a wide layer is multiplied in `dtype`, and the chunks are summed in float64.
    """

    def __init__(self, fitted: int, others: int, units: int, dtype: DTypeLike = np.float64) -> None:
        narrow = _is_narrow(fitted, units)
        self._route = _ByUnits(fitted, others, units) if narrow else _ByImages(fitted, others, units, dtype)
        self._twins = [list(range(others or fitted))]

    def add(self, fitted: np.ndarray, others: np.ndarray | None = None) -> None:
        """Take in more units, (image, unit)."""
        for start in range(0, fitted.shape[1], self._route.width):
            units = slice(start, start + self._route.width)
            scored = (fitted if others is None else others)[:, units]
            self._part_twins(scored[:, ::61])  # A few units part most images, at little cost.
            self._part_twins(scored)
            self._route.add(fitted[:, units], scored[:0] if others is None else scored)

    def _part_twins(self, values: np.ndarray) -> None:
        """Keep the groups of scored images that have been equal in every unit so far."""
        if not self._twins:
            return
        _, kinds, counts = np.unique(values[:, 0], return_inverse=True, return_counts=True)
        groups, shared = defaultdict(list), set(np.flatnonzero(counts[kinds] > 1).tolist())
        for number, twins in enumerate(self._twins):
            for row in filter(shared.__contains__, twins):
                groups[number, (values[row] + 0).tobytes()].append(row)  # Adding turns -0.0 into 0.0.
        self._twins = [twins for twins in groups.values() if len(twins) > 1]

    def scores(self, components: int) -> np.ndarray | None:
        """(image, component), or None if the products were too coarse for them. It can be called once.

        Each component's sign makes its most extreme fitted image positive. Components beyond the rank
        of the layer score zero, and equal images have exactly equal scores.
        """
        found = self._route.solve(components)
        del self._route
        if found is None:
            return None
        variances, own, scores = found
        extreme = np.abs(own) >= _TIED * np.abs(own).max(0)
        signs = np.sign(own[extreme.argmax(0), np.arange(components)])
        scores *= signs * (variances > _NULL * variances[0])
        for first, *twins in self._twins:
            scores[twins] = scores[first]
        return scores if np.isfinite(scores).all() else None


class _ByImages:
    """The images' Gram matrix, which is small however wide the layer."""

    def __init__(self, fitted: int, others: int, units: int, dtype: DTypeLike) -> None:
        self._single = np.dtype(dtype) == np.float32
        self.width = min(units, _SINGLE_WIDTH if self._single else chunk_width(fitted + others))
        # In column order, so that BLAS and the eigensolver work in place, on the lower triangle.
        self._inner = np.zeros((fitted, fitted), order="F")
        self._cross = np.zeros((others, fitted), order="F")
        self._product = np.zeros(self._inner.shape if self._single else 0, dtype, order="F")
        self._buffer = np.empty((fitted + others) * self.width, dtype)

    def add(self, fitted: np.ndarray, others: np.ndarray) -> None:
        syrk, gemm = get_blas_funcs(("syrk", "gemm"), dtype=self._buffer.dtype)
        chunk = self._buffer[: fitted.size + others.size].reshape(-1, fitted.shape[1])
        own, rest = _centre(fitted, others, chunk)
        if not (own[0].any() or own.any()):  # Blind units add nothing.
            return
        if self._single:
            _add_lower(syrk(1, own.T, c=self._product, trans=1, lower=1, overwrite_c=1), self._inner)
        else:
            syrk(1, own.T, beta=1, c=self._inner, trans=1, lower=1, overwrite_c=1)
        if len(rest):
            self._cross += gemm(1, rest.T, own.T, trans_a=1)

    def solve(self, components: int) -> _Solution | None:
        inner, count = self._inner, len(self._inner)
        del self._inner, self._product, self._buffer
        length = inner.trace() / count
        if not (_SINGLE_RANGE[0] < length < _SINGLE_RANGE[1] if self._single else np.isfinite(length)):
            return None
        if length == 0:
            return _blind(len(self._cross) or count, components)
        variances, vectors = leading_eigenpairs(inner, components)
        del inner
        if self._single and variances[-1] < _RESOLVED * length:
            return None
        spreads = np.sqrt(np.maximum(variances, _NULL * variances[0]))
        return (
            variances,
            vectors,
            self._cross @ (vectors / spreads) if len(self._cross) else vectors * spreads,
        )


class _ByUnits:
    """The units' covariances, for a layer with far fewer units than there are images."""

    def __init__(self, fitted: int, others: int, units: int) -> None:
        self.width, self._fitted, self._filled = units, fitted, 0
        self._centred = np.empty((fitted + others, units))

    def add(self, fitted: np.ndarray, others: np.ndarray) -> None:
        start, self._filled = self._filled, self._filled + fitted.shape[1]
        _centre(fitted, others, self._centred[:, start : self._filled])

    def solve(self, components: int) -> _Solution | None:
        own, rest = np.split(self._centred, [self._fitted])
        covariances = get_blas_funcs("syrk", dtype=own.dtype)(1, own.T, lower=1)
        if not np.isfinite(length := covariances.trace()):
            return None
        if length == 0:
            return _blind(len(rest) or len(own), components)
        variances, axes = leading_eigenpairs(covariances, components)
        scores = own @ axes
        return variances, scores, rest @ axes if len(rest) else scores


def _blind(images: int, components: int) -> _Solution:
    return np.zeros(components), np.zeros((1, components)), np.zeros((images, components))


def _is_narrow(fitted: int, units: int) -> bool:
    return units <= _NARROW * fitted


def decomposition_bytes(fitted: int, others: int, components: int) -> int:
    """The most memory that a float64 `Decomposition` needs, the eigensolver's included."""
    count = fitted + others
    return 8 * (fitted * (fitted + 2 * others + 64) + count * (2 * chunk_width(count) + 4 * components))


def decomposition_seconds(fitted: int, others: int, units: int) -> float:
    """Roughly how long a float64 `Decomposition` takes on this machine."""
    if _is_narrow(fitted, units):
        return product_seconds(fitted * units**2 + _EIGEN_SLOWNESS * 4 / 3 * units**3)
    operations = fitted * (fitted + 2 * others) * units + _EIGEN_SLOWNESS * 4 / 3 * fitted**3
    return product_seconds(operations)


def _add_lower(product: np.ndarray, total: np.ndarray) -> None:
    def work(columns: slice) -> None:
        total[columns.start :, columns] += product[columns.start :, columns]

    spread(work, len(total), 12 * len(total))


def _centre(fitted: np.ndarray, others: np.ndarray, room: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Both less the mean of the fitted images, one after the other in `room`."""
    own, rest = room[: len(fitted)], room[len(fitted) :]

    def work(units: slice) -> None:
        # Taking away the first image leaves a constant unit exactly zero, and no large offset to round.
        for values, out in (fitted, own), (others, rest):
            np.subtract(values[:, units], fitted[0, units], out=out[:, units], dtype=out.dtype)
        means = own[:, units].mean(0)
        own[:, units] -= means
        rest[:, units] -= means

    spread(work, own.shape[1], own.itemsize * (len(own) + len(rest)), least=4096)
    return own, rest
