"""One memory budget, from which every chunk size follows."""

import atexit
import gc
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from zipfile import ZipFile

from .errors import InputError

_DEFAULT = "4GB"
_LARGEST_INPUT = "64GB"
_UNITS = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9, "t": 10**12}
_overrides: list[int] = []


@cache
def parse_size(size: int | float | str) -> int:
    match = re.fullmatch(r"\s*(\d+(?:\.\d+)?)\s*([kmgt]?)b?\s*", str(size).lower())
    if not match or float(match[1]) == 0:
        raise InputError(f"A memory budget is a size such as '8GB' or '500MB'; got {size!r}.")
    return int(float(match[1]) * _UNITS[match[2]])


def budget() -> int:
    """Bytes that working arrays may take, beside the inputs, the results and the libraries."""
    return _overrides[-1] if _overrides else parse_size(os.environ.get("BRAINLIKE_MEMORY", _DEFAULT))


@contextmanager
def memory_budget(size: int | str) -> Iterator[None]:
    """Set the budget inside a `with` block, in bytes or as text such as '8GB'."""
    _overrides.append(parse_size(size))
    try:
        yield
    finally:
        _overrides.pop()


def collect_garbage_rarely() -> None:
    """For a process of our own. Imports make a million lasting objects, and searching them costs seconds."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


def check_size(what: str, n_bytes: float) -> None:
    """Refuse one input whose stated size no real study has, before anything is allocated for it."""
    limit = parse_size(os.environ.get("BRAINLIKE_LARGEST_INPUT", _LARGEST_INPUT))
    if n_bytes > limit:
        raise InputError(
            f"{what} would take {n_bytes / 1e9:,.1f} GB of memory, over the limit of {limit / 1e9:g} GB for "
            "one input; if that size is right, raise BRAINLIKE_LARGEST_INPUT."
        )


def unpacked_bytes(archive: Path) -> int:
    """What a zip file, such as a workbook or an `.npz`, says that it holds."""
    with ZipFile(archive) as opened:
        return sum(member.file_size for member in opened.infolist())
