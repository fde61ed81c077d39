"""Rigid and affine registration of volumes, on SimpleITK. Transforms are 4 x 4 matrices in millimetres."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from scipy.ndimage import gaussian_filter

from ...core.errors import InputError
from ...core.threads import spread

try:
    import SimpleITK as sitk
except ImportError as error:
    raise InputError(
        "Motion correction and registration need the extra 'registration': pip install SimpleITK"
    ) from error

_LEAST_SIDE = 8
_MOTION_POINTS, _CONTRAST_POINTS = 10_000, 30_000
_SEED = 1
# ITK works in this many millimetres, so that a unit of shift, turn or stretch moves the head equally far.
# Its own scaling turns the optimiser's steps but keeps their length, and so can leap by whole radians.
_UNIT = 50.0
_BY_MASS = sitk.CenteredTransformInitializerFilter.MOMENTS
_PLAUSIBLE_SCALES = (0.6, 1.6)


@contextmanager
def _repeatable() -> Iterator[None]:
    """ITK's threads add up in any order, so that reruns would differ."""
    threads = sitk.ProcessObject.GetGlobalDefaultNumberOfThreads()
    sitk.ProcessObject.SetGlobalDefaultNumberOfThreads(1)
    try:
        yield
    except RuntimeError as error:
        reason = str(error).rpartition("): ")[2].split(". ")[0].strip()
        raise InputError(f"The registration failed ({' '.join(reason.split())}).") from error
    finally:
        sitk.ProcessObject.SetGlobalDefaultNumberOfThreads(threads)


def _image(values: np.ndarray, affine: np.ndarray) -> Any:
    if min(values.shape) < _LEAST_SIDE:
        raise InputError(f"Registration needs {_LEAST_SIDE} voxels a side; got shape {values.shape}.")
    image = sitk.GetImageFromArray(values.T)
    sizes = np.linalg.norm(affine[:3, :3], axis=0)
    image.SetSpacing((sizes / _UNIT).tolist())
    image.SetDirection((affine[:3, :3] / sizes).ravel().tolist())
    image.SetOrigin((affine[:3, 3] / _UNIT).tolist())
    return image


def _matrix(transform: Any) -> np.ndarray:
    matrix = np.eye(4)
    matrix[:3, :3] = np.reshape(transform.GetMatrix(), (3, 3))
    matrix[:3, 3] = np.multiply(transform.TransformPoint((0.0, 0.0, 0.0)), _UNIT)
    return matrix


def _method(transform: Any, share: float, first_step: float, last_step: float) -> Any:
    method = sitk.ImageRegistrationMethod()
    method.SetInitialTransform(transform, inPlace=True)
    method.SetInterpolator(sitk.sitkLinear)
    # Points between the voxels' centres keep interpolation from favouring whole-voxel shifts.
    method.SetMetricSamplingStrategy(method.RANDOM)
    method.SetMetricSamplingPercentage(min(share, 1.0), _SEED)
    method.SetMetricUseFixedImageGradientFilter(False)
    method.SetMetricUseMovingImageGradientFilter(False)
    method.SetOptimizerAsRegularStepGradientDescent(first_step / _UNIT, last_step / _UNIT, 300, 0.6, 1e-30)
    return method


def estimate_motion(volumes: np.ndarray, reference: np.ndarray, affine: np.ndarray) -> tuple[np.ndarray, ...]:
    """For each of volumes (x, y, z, time), where it holds the points of `reference`.

    The matrices (time, 4, 4) come first. Then the same as (time, 6): shifts of the volume's centre along x, y
    and z in millimetres, and turns about these axes in radians.
    """
    sizes = np.linalg.norm(affine[:3, :3], axis=0)

    def smoothed(volume: np.ndarray) -> Any:
        return _image(
            gaussian_filter(np.nan_to_num(volume), 0.8 * sizes.mean() / sizes, output=float), affine
        )

    # Tissue moves in and out at the edges of the field of view.
    inner = np.pad(np.ones(np.maximum(np.array(reference.shape) - 4, 0), np.uint8), 2)
    matrices, motion = np.empty((volumes.shape[3], 4, 4)), np.empty((volumes.shape[3], 6))

    def register(index: int, start: np.ndarray, first_step: float) -> None:
        fixed = smoothed(reference)  # ITK's images cannot be shared between threads.
        transform = sitk.Euler3DTransform(centre, *start[3:], start[:3])
        if np.ptp(volumes[..., index]) != 0:
            method = _method(transform, _MOTION_POINTS / inner.sum(), first_step, 0.004)
            method.SetMetricAsCorrelation()
            method.SetMetricFixedMask(_image(inner, affine))
            method.SetMetricMovingMask(_image(inner, affine))
            method.Execute(fixed, smoothed(volumes[..., index]))
        matrices[index], motion[index] = _matrix(transform), np.roll(transform.GetParameters(), 3)

    def work(part: slice) -> None:
        for index in range(part.start, part.stop):
            register(index, start, 0.5)

    centre = (affine[:3] @ [*(np.array(reference.shape) - 1) / 2, 1] / _UNIT).tolist()
    with _repeatable():
        # Each volume starts from the run's first, not from the one before, so the threads do not matter.
        register(0, np.zeros(6), 2.0)
        start = motion[0].copy()
        spread(work, len(motion), 100 * reference.size)
    return matrices, motion * np.repeat([_UNIT, 1], 3)


def register(fixed: Any, moving: Any, *, same_head: bool) -> np.ndarray:
    """Where the NIfTI volume `moving` holds the points of `fixed`, by mutual information.

    Two scans of the same head are matched rigidly, starting from their headers. Others are matched by an
    affine transform, starting from their centres of mass.
    """
    images = [
        _image(np.nan_to_num(one.get_fdata()).reshape(one.shape[:3]), one.affine) for one in (fixed, moving)
    ]
    with _repeatable():
        rigid = sitk.Euler3DTransform(
            sitk.CenteredTransformInitializer(*images, sitk.Euler3DTransform(), _BY_MASS)
        )
        if same_head:
            rigid.SetTranslation((0.0, 0.0, 0.0))
        _match(images, rigid, (8, 4, 2) if same_head else (8,))
        if same_head:
            return _matrix(rigid)
        free = sitk.AffineTransform(rigid.GetMatrix(), rigid.GetTranslation(), rigid.GetCenter())
        _match(images, free, (8, 4, 2))
    matrix = _matrix(free)
    scales = np.linalg.svd(matrix[:3, :3], compute_uv=False) * np.sign(np.linalg.det(matrix))
    if scales.min() < _PLAUSIBLE_SCALES[0] or scales.max() > _PLAUSIBLE_SCALES[1]:
        raise InputError(
            f"The registration failed: it would scale the head by {scales.min():.2f} to {scales.max():.2f}."
        )
    return matrix


def _match(images: list[Any], transform: Any, levels: tuple[int, ...]) -> None:
    """Refine `transform` at each level of detail, in millimetres."""
    for level in levels:
        fixed, moving = (sitk.SmoothingRecursiveGaussian(image, level / 2 / _UNIT) for image in images)
        method = _method(transform, _CONTRAST_POINTS / fixed.GetNumberOfPixels(), level / 4, level / 400)
        method.SetMetricAsMattesMutualInformation(32)
        method.Execute(fixed, moving)
