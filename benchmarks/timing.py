"""How every benchmark measures and prints."""

import os
import time
import tracemalloc
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Row:
    work: str
    baseline: str
    ours_s: float
    baseline_s: float
    target: float | None = None

    HEADER = "| Work | Baseline | Ours | Theirs | Ratio | Target |\n|---|---|---|---|---|---|"

    @property
    def ratio(self):
        return self.baseline_s / self.ours_s

    def __str__(self):
        ratio = self.ratio
        target = (
            "" if self.target is None else f"{self.target:g}x" + ("" if ratio >= self.target else ", missed")
        )
        times = f"{duration(self.ours_s)} | {duration(self.baseline_s)}"
        return f"| {self.work} | {self.baseline} | {times} | {ratio:.{1 if ratio >= 1 else 2}f}x | {target} |"


def duration(seconds):
    return f"{seconds * 1000:.3g} ms" if seconds < 1 else f"{seconds:.3g} s"


def best_of(call, repeats=5, warm_up=True):
    """The shortest time of several calls, and the call's result."""
    if warm_up:
        call()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    return min(times), result


def time_and_memory(work):
    """Seconds of CPU, and the peak in MB, which is traced in a second run because tracing is slow."""
    start = time.process_time()
    work()
    seconds = time.process_time() - start
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    return seconds, peak


def real_data(name):
    """A folder of real data, or None where BRAINLIKE_TEST_DATA is not set."""
    root = os.environ.get("BRAINLIKE_TEST_DATA")
    return Path(root, name) if root else None
