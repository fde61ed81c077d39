"""From neural activity to a BOLD run on disk."""

import json
from dataclasses import dataclass
from pathlib import Path

import nibabel as nib
import numpy as np
import pandas as pd
from scipy import ndimage, signal, stats

from .cortex import AREAS, grid_affine, grid_shape

TR = 1.0
NOISE = 0.7
"""The typical SD of one volume's noise, in percent of the baseline."""
AUTOCORRELATION = 0.4
_BLUR = 0.6
"""The noise's, in voxels. Neighbours then correlate at about 0.45."""
_SHARED, _SHARED_SIZE = 3, 0.2
_DRIFT = 1.5
"""The SD of each of a linear and a quadratic drift's end points, in percent."""
_LATENCY = 0.4
"""Seconds by which a participant's response peaks earlier or later, at most."""
_BASELINE = 4000
_HRF_SECONDS = 32


def haemodynamics(activity: np.ndarray, latency: float = 0) -> np.ndarray:
    """The two-gamma response to (volume, ...), each held for one TR. Sustained activity levels off at 1."""
    times = np.arange(-TR, _HRF_SECONDS, TR)
    steps = np.diff(stats.gamma.cdf(times, 6 + latency) - stats.gamma.cdf(times, 16) / 6)
    return signal.lfilter(steps / steps.sum(), 1, activity, axis=0)


def block_noise(seconds: int) -> float:
    """Roughly the SD, in percent, of the response estimated from one block."""
    response = haemodynamics(np.arange(0, seconds + _HRF_SECONDS, TR) < seconds)
    whitened = signal.lfilter([1, -AUTOCORRELATION], np.sqrt(1 - AUTOCORRELATION**2), response)
    return NOISE / float(np.linalg.norm(whitened))


@dataclass(frozen=True, eq=False)
class Session:
    """What stays the same over one participant's runs. Arrays are on the whole grid."""

    fields: pd.DataFrame
    affine: np.ndarray
    baseline: np.ndarray
    spread: np.ndarray
    shared: np.ndarray
    """(source, i, j, k): how fluctuations of the whole brain reach each voxel."""
    latency: float
    rng: np.random.Generator

    @classmethod
    def of(cls, fields: pd.DataFrame, slices: int, rng: np.random.Generator) -> "Session":
        shape = grid_shape(slices)
        return cls(
            fields,
            grid_affine(slices),
            _BASELINE * np.exp(0.1 * _smooth((1, *shape), 2, rng)[0]),
            NOISE * rng.lognormal(0, 0.25, shape),
            _SHARED_SIZE * _smooth((_SHARED, *shape), 2, rng),
            rng.uniform(-_LATENCY, _LATENCY),
            rng,
        )

    def noise(self, volumes: int) -> np.ndarray:
        """(volume, i, j, k), in percent, without the drift."""
        fresh = _smooth((volumes, *self.spread.shape), _BLUR, self.rng)
        fresh += np.tensordot(self.rng.standard_normal((volumes, _SHARED)), self.shared, 1)
        fresh[1:] *= np.sqrt(1 - AUTOCORRELATION**2)
        return self.spread * signal.lfilter([1], [1, -AUTOCORRELATION], fresh, axis=0)

    def write_run(self, stem: Path, activity: np.ndarray) -> None:
        """`activity` is (volume, voxel of `fields`), in percent signal change."""
        change, course = self.noise(len(activity)), np.linspace(-1, 1, len(activity))
        drifts = _DRIFT * _smooth((2, *self.spread.shape), 1, self.rng)
        change += np.tensordot(np.stack([course, course**2], 1), drifts, 1)
        i, j, k = self._places()
        change[:, i, j, k] += haemodynamics(activity, self.latency)
        values = np.rint(self.baseline * (1 + change / 100)).clip(0, np.iinfo(np.int16).max)
        self._save(np.moveaxis(values, 0, -1), f"{stem}_bold.nii.gz")
        Path(f"{stem}_bold.json").write_text(json.dumps({"RepetitionTime": TR}) + "\n")

    def write_areas(self, path: Path) -> None:
        labels = np.zeros(self.spread.shape)
        labels[self._places()] = self.fields["area"].map(AREAS)
        self._save(labels, path)

    def _places(self) -> tuple[np.ndarray, ...]:
        return tuple(self.fields[["i", "j", "k"]].to_numpy().T)

    def _save(self, values: np.ndarray, path: Path | str) -> None:
        image = nib.Nifti1Image(values.astype(np.int16), self.affine)
        image.header.set_zooms((*image.header.get_zooms()[:3], TR)[: values.ndim])
        image.header.set_xyzt_units("mm", "sec")
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        nib.save(image, path)


def _smooth(shape: tuple[int, ...], blur: float, rng: np.random.Generator) -> np.ndarray:
    """Random volumes of unit SD along the first axis."""
    white = rng.standard_normal(shape, np.float32)
    blurred = ndimage.gaussian_filter(white, blur, mode="wrap", axes=(1, 2, 3))
    return blurred / blurred.std()
