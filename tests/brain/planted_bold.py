"""Simulated BOLD runs, made without brainlike."""

import json

import nibabel
import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter, map_coordinates
from scipy.signal import lfilter
from scipy.spatial.transform import Rotation
from scipy.stats import gamma


def response(events, times):
    """(time, event): SPM's response to each, in closed form."""

    def integral(t):
        return (gamma.cdf(t, 6) - gamma.cdf(t, 16) / 6) / (5 / 6)

    since = np.asarray(times)[:, None] - events["onset"].to_numpy()
    return integral(since) - integral(since - events["duration"].to_numpy())


def blocks(names, rng, every=12.0, duration=6.0):
    order = rng.permutation(list(names))
    return pd.DataFrame(
        {"onset": 6 + every * np.arange(len(order)), "duration": duration, "trial_type": order}
    )


def series(events, patterns, times, rng, noise=1.0, rho=0.3):
    """(time, voxel) about 1,000, with drift. `patterns` are in percent, by name."""
    signal = response(events, times) @ np.array([patterns[name] for name in events["trial_type"]])
    drift = np.outer(
        np.cos(np.pi * (np.arange(len(times)) + 0.5) / len(times)), rng.normal(size=signal.shape[1])
    )
    return 1000 + 10 * (signal + drift + noise * lfilter([1], [1, -rho], rng.normal(size=signal.shape), 0))


def save(path, values, shape=None, tr=2.0, unit="sec", affine=None, **sidecar):
    """`values` are (time, voxel) of a volume of `shape`, or else volumes."""
    volumes = values if shape is None else values.T.reshape(*shape, -1)
    image = nibabel.Nifti1Image(volumes.astype(np.float32), np.eye(4) if affine is None else affine)
    if volumes.ndim == 4:
        image.header.set_zooms((*image.header.get_zooms()[:3], tr))
        image.header.set_xyzt_units("mm", unit)
    path.parent.mkdir(parents=True, exist_ok=True)
    nibabel.save(image, path)
    if sidecar:
        path.with_name(path.name.split(".")[0] + ".json").write_text(json.dumps(sidecar))
    return path


class Head:
    """nilearn's copy of the MNI152 brain, to be scanned in any position."""

    def __init__(self):
        from nilearn.datasets.struct import MNI152_FILE_PATH

        image = nibabel.load(MNI152_FILE_PATH).slicer[::2, ::2, ::2]
        self.values, self.affine = gaussian_filter(image.get_fdata(), 0.7), image.affine
        self.values *= 1000 / self.values.max()

    def scan(self, shape, affine, move, contrast=None):
        """`move` takes the brain's points to the scanner's."""
        to_voxels = np.linalg.inv(move @ self.affine) @ affine
        places = nibabel.affines.apply_affine(to_voxels, np.indices(shape).reshape(3, -1).T)
        values = self.values if contrast is None else contrast(self.values)
        return map_coordinates(values, places.T, order=1).reshape(shape)


def grid(shape, sizes, centre=(0, -18, 10), tilt=0.0):
    linear = Rotation.from_euler("x", tilt, degrees=True).as_matrix() * sizes
    return nibabel.affines.from_matvec(linear, centre - linear @ (np.array(shape) - 1) / 2)


def movement(shift, degrees, scales=1.0):
    linear = Rotation.from_euler("xyz", degrees, degrees=True).as_matrix() * scales
    return nibabel.affines.from_matvec(linear, np.asarray(shift, float))


def apart(first, second, points):
    """The furthest that two transforms put any of the points from each other."""
    return np.linalg.norm(nibabel.affines.apply_affine(first - second, points), axis=1).max()


def t2_like(values):
    """White matter dark, and fluid bright."""
    return np.interp(values, [0, 150, 350, 700, 1000], [0, 300, 1000, 750, 500])
