"""Activations in blocks of units, so that memory does not grow as images x all units."""

import os
import shutil
import tempfile
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import torch

from ..core.atomic import PathLike
from ..core.errors import InputError
from ..core.memory import budget
from ..core.progress import announce, progress, rough_duration
from ..core.threads import thread_count
from .reader import Reader
from .regions import Part
from .taps import Tap

# A single pass that is shorter than this is not worth a word.
_LONG_SECONDS = 60
_DISK_BYTES_PER_SECOND = 300e6


@dataclass(frozen=True, eq=False)
class Block:
    """Some units of one part, for every image."""

    part: Part
    units: slice
    values: np.ndarray
    """(image, unit). The next pass overwrites it."""


Put = Callable[[Block, slice, np.ndarray], None]
"""Stores some images' rows of a block."""


def unit_blocks(
    reader: Reader,
    parts: Sequence[Part],
    reserved: int,
    seconds: Callable[[Part], float],
    scratch: PathLike | None = None,
) -> Iterator[Block]:
    """Every unit of every part, one part after another, in as few passes over the images as fit.

    The caller needs `reserved` bytes of the budget for itself, and about `seconds` for each part.
    With a `scratch` folder, one pass writes there what would otherwise take several.
    """
    count, itemsize = len(reader.paths), reader.dtype.itemsize
    free = max(budget() - reserved - reader.working_bytes, budget() // 4)
    total = sum(part.units for part in parts)
    capacity = min(total, max(1, free // (count * itemsize)))
    loads = list(_plan(parts, np.empty((capacity, count), reader.dtype)))
    size, spilled = count * total * itemsize, scratch is not None and len(loads) > 1
    if scratch is not None:
        _check_scratch(scratch, size if spilled else 0)
    passes = [[block for load in loads for block in load]] if spilled else loads
    if len(loads) > 1 or count * max(reader.seconds.values()) / thread_count() > _LONG_SECONDS / 2:
        reader.check()  # This times the form that will run, before a duration is promised.
    # A pass ends at its deepest tap.
    costs = [reader.seconds[blocks[-1].part.tap] / thread_count() for blocks in passes]
    shares = {part: seconds(part) / part.units for part in parts}
    duration = count * sum(costs) + sum(share * part.units for part, share in shares.items())
    if len(loads) > 1 or duration > _LONG_SECONDS:
        announce(
            f"{reader.network.name}: {count:,} images x {total:,} units ({size / 1e9:.3g} GB) take "
            f"{len(passes)} pass{'es' if len(passes) > 1 else ''} and "
            f"{rough_duration(duration + spilled * 2 * size / _DISK_BYTES_PER_SECOND)}."
            + (" A larger memory budget or a scratch folder would save passes." if len(passes) > 1 else "")
        )
    with progress(reader.network.name, duration) as advance:
        for blocks, cost in zip(passes, costs, strict=True):
            fill = partial(_fill, reader, blocks, cost, advance)
            for block in _through_file(fill, blocks, scratch) if spilled else _in_memory(fill, blocks):
                yield block
                advance(shares[block.part] * block.values.shape[1])


def _plan(parts: Sequence[Part], store: np.ndarray) -> Iterator[list[Block]]:
    """Lay the parts' units end to end in order of depth, and cut wherever the store is full."""
    capacity, count = store.shape
    blocks: list[Block] = []
    used = 0
    for part in sorted(parts, key=lambda part: part.tap.call.depth):
        start = 0
        while start < part.units:
            if used == capacity:
                yield blocks
                blocks, used = [], 0
            width = min(part.units - start, capacity - used)
            blocks.append(
                Block(part, slice(start, start + width), store[used:][:width].reshape(count, width))
            )
            start, used = start + width, used + width
    yield blocks


def _in_memory(fill: Callable[[Put], None], blocks: list[Block]) -> Iterator[Block]:
    fill(lambda block, rows, values: np.copyto(block.values[rows], values))
    yield from blocks


def _check_scratch(folder: PathLike, size: int) -> None:
    if not isinstance(folder, str | os.PathLike) or not Path(folder).is_dir():
        raise InputError(f"scratch must be an existing folder; got {str(folder)!r}.")
    if (free := shutil.disk_usage(folder).free) < size:
        raise InputError(f"{folder}: the activations need {size / 1e9:.3g} GB; {free / 1e9:.3g} GB are free.")


def _through_file(
    fill: Callable[[Put], None], blocks: list[Block], folder: PathLike | None
) -> Iterator[Block]:
    starts = dict(zip(blocks, np.cumsum([0, *(b.values.nbytes for b in blocks)]).tolist(), strict=False))
    lock = threading.Lock()

    def put(block: Block, rows: slice, values: np.ndarray) -> None:
        with lock:
            file.seek(starts[block] + rows.start * values[0].nbytes)
            file.write(np.ascontiguousarray(values).data)

    try:
        with tempfile.TemporaryFile(dir=folder) as file:
            fill(put)
            file.seek(0)
            for block in blocks:
                file.readinto(block.values.data)
                yield block
    except OSError as error:
        raise InputError(f"{folder}: cannot hold the activations ({error.strerror or error}).") from error


def _fill(
    reader: Reader, blocks: list[Block], cost: float, advance: Callable[[float], None], put: Put
) -> None:
    by_tap: dict[Tap, dict[Part, list[Block]]] = defaultdict(lambda: defaultdict(list))
    for block in blocks:
        by_tap[block.part.tap][block.part].append(block)

    def keep(tap: Tap, rows: slice, outputs: torch.Tensor) -> None:
        for part, its_blocks in by_tap[tap].items():
            units = reader.as_array(tap, part.crop(outputs))
            for block in its_blocks:
                reader.check_finite(tap, rows, units[:, block.units])
                put(block, rows, units[:, block.units])

    reader.read(list(by_tap), keep, lambda images: advance(cost * images))
