"""Word of long steps: a line beforehand, and a progress bar on a terminal."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

_console = Console(stderr=True)


def announce(message: str) -> None:
    """Say what is about to take long, also where the output goes to a log."""
    _console.print(message, markup=False, highlight=False, emoji=False, soft_wrap=True)


def rough_duration(seconds: float) -> str:
    if seconds < 60:
        return "under a minute"
    if seconds < 5400:
        minutes = round(seconds / 60)
        return f"about {minutes} minute{'s' if minutes > 1 else ''}"
    return f"about {round(seconds / 3600)} hours"


@contextmanager
def progress(description: str, total: float) -> Iterator[Callable[[float], None]]:
    """Yield a function that advances the bar by an amount. Any thread may call it."""
    if not (_console.is_terminal or _console.is_jupyter):
        yield lambda amount: None
        return
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
    with Progress(*columns, TimeRemainingColumn(), console=_console, transient=True) as bar:
        task = bar.add_task(description, total=total)
        yield lambda amount: bar.advance(task, amount)
