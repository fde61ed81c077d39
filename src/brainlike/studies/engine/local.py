"""Running steps on this machine's cores, inside one memory budget."""

import os
import signal
import threading
import time
import warnings
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager, suppress

import psutil
from joblib import Parallel, delayed, parallel_config

from ...core.errors import InputError
from ...core.memory import collect_garbage_rarely
from .steps import Step
from .store import Store
from .worker import Outcome, work

# A step holds about this many times its files' size, once they are decoded and worked on.
_INFLATION = 4


def run_here(steps: Sequence[Step], store: Store, cores: int, memory: int) -> Iterator[Outcome]:
    """Steps that do not depend on each other: first side by side, then the threaded ones in turn."""
    pooled = [step for step in steps if not step.threaded]
    largest = max((step.bytes_read for step in pooled), default=0)
    processes = min(cores, len(pooled), memory // (_INFLATION * largest + 1))
    if processes > 1:
        yield from _in_processes(pooled, store, processes, cores // processes, memory // processes)
    for step in steps:
        if step.threaded or processes <= 1:
            yield work(step, store, cores, memory)


def _in_processes(
    steps: Sequence[Step], store: Store, processes: int, threads: int, memory: int
) -> Iterator[Outcome]:
    settings = {"inner_max_num_threads": threads, "initializer": _set_up, "initargs": (os.getpid(),)}
    with parallel_config("loky", **settings), _deaf_children():
        pool = Parallel(processes, return_as="generator_unordered", batch_size=1, max_nbytes=None)
        outcomes = pool(delayed(work)(step, store, threads, memory) for step in steps)
    try:
        yield from outcomes
    except BrokenExecutor as error:
        raise InputError(
            "A worker process died, most likely for lack of memory. What was finished is cached; "
            "run again with fewer workers."
        ) from error
    finally:
        with warnings.catch_warnings(action="ignore"):  # After Ctrl-C, joblib tells of the cancelled work.
            outcomes.close()


@contextmanager
def _deaf_children() -> Iterator[None]:
    """Processes started in here inherit that Ctrl-C is ignored, so that only their parent reports it."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)


def _set_up(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    collect_garbage_rarely()
    _follow(parent)


def _follow(parent: int) -> None:
    """End this worker when its parent is killed."""

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):  # On Windows, `os.getppid` outlives the parent.
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
