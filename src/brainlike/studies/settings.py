"""What a comparison is asked to do. Any front, such as the command line, fills this in."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..networks.loading import NetworkLike


@dataclass(frozen=True)
class BrainFile:
    path: Path
    key: str | None = None
    dims: Sequence[str] | None = None


@dataclass(frozen=True)
class NetworkChoice:
    network: NetworkLike
    layers: Sequence[str] | None = None


@dataclass(frozen=True)
class CompareStudy:
    images: Path
    brain: Sequence[BrainFile]
    networks: Sequence[NetworkChoice]
    conditions: Path | None = None
    """A text file that states the order of unlabelled rows, one name per line."""
    method: str = "spearman"
    metric: str = "correlation"
    n_boot: int = 1000
    seed: int = 0
    announcements: Sequence[str] = ()
    """Shown above the answer."""
