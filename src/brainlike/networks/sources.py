"""Telling a file of weights from a timm name, without importing torch."""

import os
from pathlib import Path

from ..core.atomic import PathLike

_SUFFIXES = (".safetensors", ".pt", ".pth", ".tar", ".bin", ".ckpt")


def is_checkpoint(network: PathLike) -> bool:
    """By its form alone, so that a stray file named `resnet18` cannot stand in for timm's weights."""
    path = Path(network)
    return path.suffix.lower() in _SUFFIXES or path.name != os.fspath(network)
