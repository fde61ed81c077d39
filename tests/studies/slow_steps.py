"""Steps with a known sum, and a program that runs them: CACHE WORKERS COUNT [FOLDER to wait in]."""

import os
import sys
import time
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_info

from brainlike.core.memory import budget
from brainlike.core.threads import thread_count
from brainlike.studies.engine.engine import Engine
from brainlike.studies.engine.settings import Execution
from brainlike.studies.engine.steps import Step
from brainlike.studies.engine.store import Store

LENGTH = 20_000


def part(number, wait_in=None, kill_once=None):
    if wait_in:
        Path(wait_in, f"{os.getpid()}.pid").touch()
        time.sleep(300)
    if kill_once and number == 2 and not Path(kill_once).exists():
        Path(kill_once).touch()
        os.kill(os.getpid(), 9)
    time.sleep(0.002)  # So that twenty short runs cannot finish them all.
    return np.full(LENGTH, number)


def total(parts):
    return int(np.sum(parts))


def plan(count, **options):
    parts = [Step(f"part {n}", "studies.slow_steps:part", n, **options) for n in range(count)]
    return Step("total", "studies.slow_steps:total", parts)


def expected(count):
    return LENGTH * count * (count - 1) // 2


def resources(given):
    pools = [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]
    blas = max(pools, default=1)  # Apple's BLAS is not listed.
    found = {"threads": thread_count(), "blas": blas, "torch": os.environ.get("OMP_NUM_THREADS")}
    return found | {"memory": budget(), "pid": os.getpid(), "given": given}


if __name__ == "__main__":
    cache, workers, count, *wait_in = sys.argv[1:]
    try:
        options = {"wait_in": wait_in[0]} if wait_in else {}
        Engine(Execution(workers=int(workers)), Store(Path(cache))).finish(plan(int(count), **options))
    except KeyboardInterrupt:
        sys.exit(130)
