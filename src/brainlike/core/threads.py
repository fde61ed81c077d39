"""One thread pool that spreads serial, GIL-free work over the cores."""

import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from functools import cache
from importlib import import_module

from joblib import cpu_count
from threadpoolctl import ThreadpoolController

from .errors import check_count
from .memory import budget

# Chunks of about this size stay in the processor's cache and still dwarf Python's overhead.
_CHUNK_BYTES = 4_000_000


class _State:
    """Everything that a forked child must not inherit."""

    def __init__(self) -> None:
        self.pools: dict[int, ThreadPoolExecutor] = {}
        self.local = threading.local()
        self.lock = threading.Lock()
        self.blas_limit = ExitStack()
        self.blas_users = 0


_state = _State()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: _State.__init__(_state))

_cores = cache(cpu_count)
_limits: list[int] = []


@cache
def _controller() -> ThreadpoolController:
    import_module("scipy.linalg")  # Kernels call SciPy's BLAS, which must be loaded to be found.
    return ThreadpoolController()


def thread_count() -> int:
    """All the cores that this process may use, unless BRAINLIKE_THREADS says otherwise."""
    if _limits:
        return _limits[-1]
    setting = os.environ.get("BRAINLIKE_THREADS")
    if setting is None:
        return _cores()
    check_count("BRAINLIKE_THREADS", int(setting) if setting.isdigit() else setting, 1)
    return int(setting)


@contextmanager
def thread_limit(count: int) -> Iterator[None]:
    """Hold kernels, networks and BLAS to `count` threads inside a `with` block."""
    _limits.append(count)
    try:
        with _controller().limit(limits=count, user_api="blas"):
            yield
    finally:
        _limits.pop()


@contextmanager
def _serial_blas() -> Iterator[None]:
    # The limit is process-wide, so the last caller out lifts it.
    with _state.lock:
        if _state.blas_users == 0:
            _state.blas_limit.enter_context(_controller().limit(limits=1, user_api="blas"))
        _state.blas_users += 1
    try:
        yield
    finally:
        with _state.lock:
            _state.blas_users -= 1
            if _state.blas_users == 0:
                _state.blas_limit.close()


def spread(work: Callable[[slice], object], count: int, item_bytes: float, least: int = 1) -> None:
    """Call `work` on slices that cover `range(count)`, on all cores.

    `item_bytes` is the memory that one item touches, which stands for its cost too. Slices hold
    about `least` items if the budget allows. Calls made from inside `work` stay on their thread.
    """
    threads, room = thread_count(), budget()
    item_bytes = max(item_bytes, 1)
    if count == 1 or 0 < count * item_bytes <= min(_CHUNK_BYTES, room / threads):
        work(slice(0, count))
        return
    step = max(1, int(min(max(_CHUNK_BYTES / item_bytes, least), room / threads / item_bytes)))
    n_parts = -(-count // step)
    if n_parts > 1:  # Equal shares, so that no core waits for the last one.
        n_parts = min(count, -(-n_parts // threads) * threads)
    parts = [slice(count * i // n_parts, count * (i + 1) // n_parts) for i in range(n_parts)]
    threads = min(threads, len(parts), max(1, int(room / item_bytes)))
    if threads <= 1 or getattr(_state.local, "busy", False):
        for part in parts:
            work(part)
        return

    def drain() -> None:
        _state.local.busy = True
        try:
            while True:
                try:
                    part = parts.pop()
                except IndexError:
                    return
                work(part)
        finally:
            parts.clear()  # After an error or Ctrl-C, the other threads stop too.
            _state.local.busy = False

    parts.reverse()
    if threads not in _state.pools:
        _state.pools[threads] = ThreadPoolExecutor(threads - 1, "brainlike")
    with _serial_blas():
        helpers = [_state.pools[threads].submit(drain) for _ in range(threads - 1)]
        try:
            drain()
        finally:
            started = [helper for helper in helpers if not helper.cancel()]
            wait(started)
    for helper in started:
        helper.result()
