"""What a result was made from."""

import hashlib
import platform
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path

from .. import __version__

_LIBRARIES = ("numpy", "scipy", "numba", "xarray", "torch", "timm", "pillow", "matplotlib")


def versions() -> dict[str, str]:
    return {"brainlike": __version__, "Python": platform.python_version()} | {
        name: version(name) for name in _LIBRARIES
    }


def file_sha256(path: Path) -> str:
    with path.expanduser().open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def joint_sha256(digests: Mapping[str, str]) -> str:
    """One digest of named digests, in their order."""
    return hashlib.sha256("".join(f"{one}  {name}\n" for name, one in digests.items()).encode()).hexdigest()
