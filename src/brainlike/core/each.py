"""Long work on each of many items: on all cores, under a progress bar."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from .progress import progress
from .threads import spread

Item = TypeVar("Item")
Result = TypeVar("Result")


def for_each(
    description: str, work: Callable[[Item], Result], items: Sequence[Item], item_bytes: float
) -> list[Result]:
    """The results, in the items' order. `item_bytes` is as for `spread`."""
    results: list[Any] = [None] * len(items)
    with progress(description, len(items)) as advance:

        def run(part: slice) -> None:
            for index in range(part.start, part.stop):
                results[index] = work(items[index])
                advance(1)

        spread(run, len(items), item_bytes)
    return results
