"""Where in a volume the local geometry of responses is like a model's."""

import os
from collections.abc import Mapping
from numbers import Real
from typing import Any

import nibabel
import numpy as np

from ..core.errors import InputError, check_choice, warn
from ..core.paths import on_disk
from ..rdm.comparison import check_comparable
from ..rdm.compute import checked_design
from ..rdm.intake import as_numbers
from ..rdm.noise import Residuals
from ..rdm.pairs import pair_count
from ..rdm.patterns import Patterns
from ..rdm.rdms import RDMs, check_rdms
from ..rdm.scoring import METHODS, is_constant
from ..rdm.searchlight import Voxels, sphere_scores
from ..rdm.searchlight_scores import Scorer
from ..rdm.spheres import Spheres
from .maps import Maps, Space
from .volumes import Mask, check_same_grid, check_series, mask_voxels, masked, read_volumes


def searchlight(
    image: Any,
    labels: Any,
    models: RDMs | Mapping[str, RDMs],
    *,
    mask: Any,
    radius_mm: float,
    metric: str = "correlation",
    runs: Any = None,
    residuals: Any = None,
    method: str = "spearman",
) -> nibabel.Nifti1Image:
    """Each model's score in a sphere around every voxel of `mask`: an image with one volume per model.

    `image` has one volume per trial, and `residuals` one per sample. Each is a NIfTI image or a path, or a
    list of them, on the mask's grid; or an array (volume, voxel) in the order of `volume[mask]`.

    A sphere holds the mask's voxels within `radius_mm` of its centre. Its score is that of `compute_rdms` and
    `compare` on those voxels, which explain the other arguments, so noise is estimated within each sphere.
    Voxels outside the mask, or without a score, are NaN.

    `models` is RDMs, whose axes are flattened with the last running fastest, or a mapping from name to RDMs.
    The result's `extra["volumes"]` names its volumes, as does a comment in its header.
    """
    mask = mask if isinstance(mask, Mask) else _as_image(mask, "mask")
    inside = Mask(mask_voxels(mask), mask.affine)
    trials = _voxels(image, mask, "image")
    if isinstance(residuals, Residuals):
        residuals = Residuals(_voxels(residuals.values, mask, "residuals"), residuals.dof)
    elif residuals is not None:
        residuals = _voxels(residuals, mask, "residuals")
    options = {"metric": metric, "runs": runs, "residuals": residuals, "method": method}
    maps, notes = searchlight_maps(trials, labels, models, inside, Space.of(mask), radius_mm, **options)
    names = [
        ", ".join(filter(None, [name, rdms.title(index)])) or "model"
        for name, rdms in _named(models).items()
        for index in np.ndindex(rdms.values.shape[:-1])
    ]
    result = maps.image(names)
    result.extra["notes"] = [warn(note) for note in notes]
    return result


def searchlight_maps(
    trials: Voxels,
    labels: Any,
    models: RDMs | Mapping[str, RDMs],
    mask: Mask,
    space: Space,
    radius_mm: float,
    *,
    metric: str,
    runs: Any,
    residuals: Voxels | Residuals | None,
    method: str,
) -> tuple[Maps, list[str]]:
    """`searchlight` of voxels that are already read, and what is worth telling about it."""
    check_choice("method", method, METHODS)
    spheres = _spheres(mask, space, radius_mm)
    described = Patterns(trials.values[:, :0, None], {})
    conditions, design = checked_design(described, labels, metric, runs, residuals is not None)
    if isinstance(residuals, Residuals):
        residuals, design.dof = residuals
    if residuals is not None and len(residuals.values) < 2:
        raise InputError("The noise covariance needs at least 2 volumes of residuals.")
    brain = RDMs.trusted(np.empty(pair_count(len(conditions))), conditions, {})
    check_comparable(brain)
    rows = np.concatenate(
        [
            rdms.aligned_to(brain, (f"the model {name!r}" if name else "the models", "the labels")).grouped(
                rdms.dims
            )
            for name, rdms in _named(models).items()
        ]
    )
    scores, notes = sphere_scores(trials, residuals, spheres, design, Scorer(rows, method))
    if constant := np.count_nonzero(is_constant(rows)):
        notes.append(f"{constant} of {len(rows)} models are constant RDMs, which score 0 everywhere.")
    return Maps(scores, mask, space), notes


def _named(models: RDMs | Mapping[str, RDMs]) -> dict[str, RDMs]:
    named = {str(name): one for name, one in models.items()} if isinstance(models, Mapping) else {"": models}
    if not named:
        raise InputError("models is empty; give at least one.")
    for name, rdms in named.items():
        check_rdms(f"The model {name!r}" if name else "models", rdms)
    return named


def _spheres(mask: Mask, space: Space, radius_mm: float) -> Spheres:
    if isinstance(radius_mm, bool) or not isinstance(radius_mm, Real) or not 0 < radius_mm < np.inf:
        raise InputError(f"radius_mm must be a positive number of millimetres; got {radius_mm!r}.")
    axes = mask.affine[:3, :3] * space.millimetres
    if not np.isfinite(axes).all() or np.linalg.matrix_rank(axes) < 3:
        raise InputError("The mask's affine does not place its voxels in space.")
    spheres = Spheres(mask.inside, axes, float(radius_mm))
    if spheres.full_size == 1:
        sizes = " x ".join(f"{size:.3g}" for size in np.linalg.norm(axes, axis=0))
        raise InputError(f"With radius_mm {radius_mm:g}, a sphere holds one voxel; voxels are {sizes} mm.")
    return spheres


def _as_image(source: Any, what: str) -> Any:
    if isinstance(source, str | os.PathLike):
        return read_volumes(on_disk(source))
    if not isinstance(source, nibabel.spatialimages.SpatialImage):
        raise InputError(f"{what} must be a NIfTI image or a path; got {type(source).__name__}.")
    if source.affine is None:
        raise InputError(f"{what} has no affine, so the size of its voxels is unknown.")
    return source


def _voxels(source: Any, mask: Any, what: str) -> Voxels:
    if isinstance(source, np.ndarray) and source.ndim == 2:
        if source.shape[1] != (count := np.count_nonzero(mask_voxels(mask))):
            raise InputError(f"{what} has {source.shape[1]} columns, but the mask has {count} voxels.")
        return Voxels.of(_real(source, what))
    if isinstance(source, list | tuple) and source:
        images = (_as_image(one, what) for one in source)
        parts = [masked(one.slicer[..., None] if one.ndim == 3 else one, mask) for one in images]
        return Voxels.of(_real(np.concatenate(parts), what))
    image = _as_image(source, what)
    check_same_grid(image, mask)
    check_series(image)
    data = _real(np.asanyarray(image.dataobj), what)
    order: Any = "F" if data.flags.f_contiguous else "C"
    columns = np.ravel_multi_index(np.nonzero(mask_voxels(mask)), data.shape[:3], order=order)
    return Voxels(data.reshape(-1, data.shape[3], order=order).T, columns)


def _real(values: np.ndarray, what: str) -> np.ndarray:
    if values.dtype.kind not in "biuf":
        raise InputError(f"{what} must hold real numbers; got {values.dtype}.")
    return as_numbers(values, what) if np.ma.isMaskedArray(values) else np.asarray(values)
