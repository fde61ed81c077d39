"""Taking the cores over from PyTorch's own threads."""

from collections.abc import Callable
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

from ...core.threads import spread

_SOFT = 1


@cache
def _pauses() -> list[Any]:
    libraries = ThreadpoolController().select(prefix="libgomp").lib_controllers
    return [pause for one in libraries if (pause := getattr(one.dynlib, "omp_pause_resource_all", None))]


def spread_between_operations(work: Callable[[slice], object], count: int, item_bytes: float) -> None:
    """`spread`, after resting GNU OpenMP's threads. They would spin for milliseconds beside ours."""
    for pause in _pauses():
        pause(_SOFT)
    spread(work, count, item_bytes)
