"""Exact principal components from the images' Gram matrix, which is small however wide the layer."""

import numpy as np
from scipy.linalg import eigh

# Below this share of the largest variance, a component is rounding and its direction arbitrary.
_NULL = 1e-12


def principal_scores(gram: np.ndarray, fitted: slice, scored: slice, components: int) -> np.ndarray:
    """Scores (image, component) of the `scored` images on the components of the `fitted` ones.

    `gram` is of units centred on the fitted images. Each component's sign makes its most extreme
    fitted image positive. Components beyond the rank of the layer score zero.
    """
    inner = gram[fitted, fitted]
    variances, vectors = eigh(inner, subset_by_index=(len(inner) - components, len(inner) - 1))
    variances, vectors = variances[::-1], vectors[:, ::-1]
    signs = np.sign(vectors[np.abs(vectors).argmax(0), np.arange(components)])
    real = variances > _NULL * variances[0]
    return gram[scored, fitted] @ (vectors * (signs / np.sqrt(np.where(real, variances, np.inf))))
