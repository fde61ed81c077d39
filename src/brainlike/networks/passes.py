"""Activations in blocks of units, so that memory does not grow as images x all units."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from ..core.errors import InputError
from ..core.memory import budget
from ..core.progress import progress
from ..core.threads import spread, thread_count
from .reader import Reader
from .running import evaluating
from .taps import Tap


@dataclass(frozen=True)
class Block:
    """Some units of one tap, for every image."""

    tap: Tap
    units: slice
    values: np.ndarray
    """(image, unit). The next pass overwrites it."""


def unit_blocks(reader: Reader, paths: Sequence[Path], reserved: int) -> Iterator[Block]:
    """Every unit of every tap, one tap after another, in as few passes over the images as fit.

    `reserved` is the part of the budget that the caller needs for itself.
    """
    free = max(budget() - reserved - thread_count() * reader.image_bytes, budget() // 4)
    total = sum(tap.units for tap in reader.taps)
    capacity = min(total, max(1, free // (len(paths) * reader.dtype.itemsize)))
    passes = list(_plan(reader.taps, np.empty((len(paths), capacity), reader.dtype)))
    description = reader.network.name + (f" ({len(passes)} passes)" if len(passes) > 1 else "")
    # A pass ends at its deepest tap, so the depth stands for its cost.
    costs = [1 + blocks[-1].tap.call.depth for blocks in passes]
    with progress(description, sum(costs) * len(paths)) as advance:
        for blocks, cost in zip(passes, costs, strict=True):
            _fill(reader, paths, blocks, advance, cost)
            yield from blocks


def _plan(taps: Sequence[Tap], store: np.ndarray) -> Iterator[list[Block]]:
    """Lay the taps' units end to end in order of depth, and cut wherever the store is full."""
    capacity = store.shape[1]
    blocks: list[Block] = []
    used = 0
    for tap in sorted(taps, key=lambda tap: tap.call.depth):
        start = 0
        while start < tap.units:
            if used == capacity:
                yield blocks
                blocks, used = [], 0
            width = min(tap.units - start, capacity - used)
            blocks.append(Block(tap, slice(start, start + width), store[:, used : used + width]))
            start, used = start + width, used + width
    yield blocks


def _fill(
    reader: Reader, paths: Sequence[Path], blocks: list[Block], advance: Callable[[float], None], cost: float
) -> None:
    by_tap = {block.tap: block for block in blocks}

    def read(index: int) -> None:
        def keep(tap: Tap, units: torch.Tensor) -> None:
            block = by_tap[tap]
            row = block.values[index]
            torch.from_numpy(row).copy_(units[block.units])
            if not np.isfinite(row).all():
                raise InputError(
                    f"{paths[index]}: layer {tap.label!r} of {reader.network.name} gives NaN or infinity."
                )

        reader.read(paths[index], list(by_tap), keep)
        advance(cost)

    def read_all(part: slice) -> None:
        for index in range(part.start, part.stop):
            read(index)

    with evaluating(reader.network.module):
        spread(read_all, len(paths), reader.image_bytes)
