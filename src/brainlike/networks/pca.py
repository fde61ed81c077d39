"""Exact principal components from the images' Gram matrix, which is small however wide the layer."""

from collections import defaultdict

import numpy as np
from numpy.typing import DTypeLike
from scipy.linalg import eigh, get_blas_funcs

from ..core.errors import InputError, check_count
from ..core.threads import spread
from .products import chunk_width, product_seconds

# Below this share of the largest variance, a component is rounding and its direction arbitrary.
_NULL = 1e-12
# Products in float32 are off by about 1e-7 of an image's mean squared length. An eigenvalue of at
# least this share of that length keeps five digits.
_RESOLVED = 1e-2
# Units in one float32 product. It is fixed, so that the memory budget changes no digit.
_SINGLE_WIDTH = 8192
# Squared lengths between which float32 neither overflows nor underflows.
_SINGLE_RANGE = 1e-20, 1e30
# The eigensolver's operations run this many times slower than those of a matrix product.
_EIGEN_SLOWNESS = 4


def check_components(components: int, fitted: int, kind: str) -> None:
    check_count("components", components, 1)
    if components >= fitted:
        raise InputError(f"{fitted} {kind} give at most {fitted - 1} components; got {components}.")


class Decomposition:
    """The PCA of `fitted` images, from blocks of units, with scores for them or for `others`.

    Each chunk of units is multiplied in `dtype`, and the chunks are summed in float64.
    """

    def __init__(self, fitted: int, others: int = 0, dtype: DTypeLike = np.float64) -> None:
        self._dtype = np.dtype(dtype)
        # In column order, so that BLAS and the eigensolver work in place, on the lower triangle.
        self._inner = np.zeros((fitted, fitted), order="F")
        self._cross = np.zeros((others, fitted), order="F")
        self._twins = [list(range(others or fitted))]

    def add(self, fitted: np.ndarray, others: np.ndarray | None = None) -> None:
        """Take in more units, (image, unit)."""
        count, single = len(fitted) + len(self._cross), self._dtype == np.float32
        width = min(fitted.shape[1], _SINGLE_WIDTH if single else chunk_width(count))
        syrk, gemm = get_blas_funcs(("syrk", "gemm"), dtype=self._dtype)
        buffer = np.empty(count * width, self._dtype)
        product = np.zeros(self._inner.shape if single else 0, self._dtype, order="F")
        for start in range(0, fitted.shape[1], width):
            units = slice(start, start + width)
            scored = (fitted if others is None else others)[:, units]
            self._part_twins(scored[:, ::61])  # A few units part most images, at little cost.
            self._part_twins(scored)
            chunk = buffer[: count * scored.shape[1]].reshape(count, -1)
            own, rest = chunk[: len(fitted)], chunk[len(fitted) :]
            _centre(fitted[:, units], scored[: len(rest)], own, rest)
            if not (own[0].any() or own.any()):  # Blind units add nothing.
                continue
            if single:
                _add_lower(syrk(1, own.T, c=product, trans=1, lower=1, overwrite_c=1), self._inner)
            else:
                syrk(1, own.T, beta=1, c=self._inner, trans=1, lower=1, overwrite_c=1)
            if len(rest):
                self._cross += gemm(1, rest.T, own.T, trans_a=1)

    def _part_twins(self, values: np.ndarray) -> None:
        """Keep the groups of scored images that have been equal in every unit so far."""
        groups = defaultdict(list)
        for number, twins in enumerate(self._twins):
            for row in twins:
                groups[number, (values[row] + 0).tobytes()].append(row)  # Adding turns -0.0 into 0.0.
        self._twins = [twins for twins in groups.values() if len(twins) > 1]

    def scores(self, components: int) -> np.ndarray | None:
        """(image, component), or None if the products were too coarse for them. It can be called once.

        Each component's sign makes its most extreme fitted image positive. Components beyond the rank
        of the layer score zero, and equal images have exactly equal scores.
        """
        inner, count = self._inner, len(self._inner)
        del self._inner
        length, single = inner.trace() / count, self._dtype == np.float32
        if not (_SINGLE_RANGE[0] < length < _SINGLE_RANGE[1] if single else np.isfinite(length)):
            return None
        if length == 0:
            return np.zeros((len(self._cross) or count, components))
        top = count - components, count - 1
        variances, vectors = eigh(inner, subset_by_index=top, overwrite_a=True, check_finite=False)
        del inner
        if single and variances[0] < _RESOLVED * length:
            return None
        variances, vectors = variances[::-1], vectors[:, ::-1]
        signs = np.sign(vectors[np.abs(vectors).argmax(0), np.arange(components)])
        real = variances > _NULL * variances[0]
        if len(self._cross):
            scores = self._cross @ (vectors * (signs / np.sqrt(np.where(real, variances, np.inf))))
        else:
            scores = vectors * (signs * np.sqrt(np.where(real, variances, 0)))
        for first, *twins in self._twins:
            scores[twins] = scores[first]
        return scores if np.isfinite(scores).all() else None


def decomposition_bytes(fitted: int, others: int, components: int) -> int:
    """The most memory that a float64 `Decomposition` needs, the eigensolver's included."""
    count = fitted + others
    return 8 * (fitted * (fitted + 2 * others + 64) + count * (2 * chunk_width(count) + 2 * components))


def decomposition_seconds(fitted: int, others: int, units: int) -> float:
    """Roughly how long a float64 `Decomposition` takes on this machine."""
    operations = fitted * (fitted + 2 * others) * units + _EIGEN_SLOWNESS * 4 / 3 * fitted**3
    return product_seconds(operations)


def _add_lower(product: np.ndarray, total: np.ndarray) -> None:
    def work(columns: slice) -> None:
        total[columns.start :, columns] += product[columns.start :, columns]

    spread(work, len(total), 12 * len(total))


def _centre(fitted: np.ndarray, others: np.ndarray, own: np.ndarray, rest: np.ndarray) -> None:
    def work(units: slice) -> None:
        # Taking away the first image leaves a constant unit exactly zero, and no large offset to round.
        for values, out in (fitted, own), (others, rest):
            np.subtract(values[:, units], fitted[0, units], out=out[:, units], dtype=out.dtype)
        means = own[:, units].mean(0)
        own[:, units] -= means
        rest[:, units] -= means

    spread(work, own.shape[1], own.itemsize * (len(own) + len(rest)), least=1024)
