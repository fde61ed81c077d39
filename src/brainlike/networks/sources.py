"""Telling files of weights or features from a timm name, without importing torch."""

import os
from pathlib import Path

from ..core.atomic import PathLike

_SUFFIXES = (".safetensors", ".pt", ".pth", ".tar", ".bin", ".ckpt")
FEATURE_SUFFIXES = (".npy", ".npz", ".mat", ".h5", ".hdf5", ".csv", ".tsv", ".txt", ".xlsx")


def is_checkpoint(network: PathLike) -> bool:
    """By its form alone, so that a stray file named `resnet18` cannot stand in for timm's weights."""
    path = Path(network)
    return path.suffix.lower() in _SUFFIXES or path.name != os.fspath(network)


def is_features(network: PathLike) -> bool:
    return Path(network).suffix.lower() in FEATURE_SUFFIXES
