"""Exact PCA of feature matrices that the user already has."""

from typing import Any, overload

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from ..core.errors import InputError
from .pca import Decomposition, check_components
from .products import unit_means

# With fewer images, the products are too cheap for float32 to be worth its rounding.
_SINGLE_FROM = 1024


@overload
def pca_scores(
    features: xr.DataArray, components: int, *, reference: ArrayLike | None = None
) -> xr.DataArray: ...
@overload
def pca_scores(features: ArrayLike, components: int, *, reference: ArrayLike | None = None) -> np.ndarray: ...
def pca_scores(features: Any, components: int, *, reference: Any = None) -> Any:
    """Scores (image, component) of `features` (image, unit, ...) on their exact principal components.

    The mean and the components are fitted on `reference`, if given: other images with the same units.
    Fewer units than `components` are only centred. A DataArray keeps its image labels, and its units
    are matched by label with a labelled reference. Memory-mapped files are read in blocks.
    """
    if isinstance(features, xr.DataArray) and isinstance(reference, xr.DataArray):
        reference = _aligned(reference, features)
    scored = _matrix(features, "features")
    fitted = scored if reference is None else _matrix(reference, "reference")
    if reference is not None and np.shape(reference)[1:] != np.shape(features)[1:]:
        shapes = f"{np.shape(reference)[1:]} and {np.shape(features)[1:]}"
        raise InputError(f"reference and features must have the same units; got shapes {shapes}.")
    check_components(components, len(fitted), "images" if reference is None else "reference images")
    reduced = scored.shape[1] >= components
    if reduced:
        scores = _scores(fitted, None if reference is None else scored, components)
    else:
        scores = scored - unit_means(fitted, slice(None))
    if scores is None or not np.isfinite(scores).all():
        raise InputError("The features hold NaN, infinity, or values too large to square.")
    if not isinstance(features, xr.DataArray):
        return scores
    images, axis = features.dims[0], "component" if reduced else "unit"
    if not reduced and features.ndim == 2:
        return features.copy(data=scores)
    coords = {name: labels for name, labels in features.coords.items() if labels.dims == (images,)}
    return xr.DataArray(scores, {**coords, axis: np.arange(scores.shape[1])}, (images, axis), features.name)


def _scores(fitted: np.ndarray, others: np.ndarray | None, components: int) -> np.ndarray | None:
    given = (fitted,) if others is None else (fitted, others)
    single = all(values.dtype == np.float32 for values in given) and len(fitted) >= _SINGLE_FROM
    for dtype in (np.float32, np.float64) if single else (np.float64,):
        decomposition = Decomposition(
            len(fitted), 0 if others is None else len(others), fitted.shape[1], dtype
        )
        with np.errstate(all="ignore"):
            decomposition.add(fitted, others)
            scores = decomposition.scores(components)
        # A unit that is constant in the reference is skipped, and any NaN of the others with it.
        if scores is not None and (others is None or all(np.isfinite(row).all() for row in others)):
            return scores
    return None


def _matrix(values: Any, name: str) -> np.ndarray:
    try:
        array = np.asarray(values)
    except (ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"{name} cannot be read as an (image, unit) array ({error}).") from error
    if array.dtype.kind not in "biuf" or array.ndim < 2 or array.size == 0:
        raise InputError(
            f"{name} must be real numbers of shape (image, unit); got {array.dtype} of shape {array.shape}."
        )
    if np.ma.is_masked(values):
        raise InputError(f"{name} has masked values, which a PCA cannot leave out.")
    return array.reshape(len(array), -1)


def _aligned(reference: xr.DataArray, features: xr.DataArray) -> xr.DataArray:
    units = features.dims[1:]
    if not set(units) <= set(reference.dims):
        raise InputError(f"reference must have the features' unit axes {units}; got {reference.dims}.")
    for axis in units:
        wanted, found = features.indexes.get(axis), reference.indexes.get(axis)
        if wanted is not None and found is not None and not wanted.equals(found):
            if not (found.is_unique and wanted.is_unique and set(wanted) == set(found)):
                raise InputError(f"reference and features have different labels along {axis!r}.")
            reference = reference.sel({axis: wanted})
    return reference.transpose(..., *units)
