"""Timing one call beside all its peers."""

import time
from dataclasses import dataclass
from functools import partial

import numpy as np
from timing import Row

import brainlike as bl

TOOLKITS = ("rsatoolbox", "mne-rsa")
rng = np.random.default_rng(0)
same = partial(np.testing.assert_allclose, atol=1e-8)


@dataclass
class Race(Row):
    toolkit_ratio: float | None = None
    """Against the faster of the RSA toolkits, if either ran."""


def best(call, seconds=0.03):
    """The shortest time of the calls that fit in a moment, and the last one's result."""
    times, spent = [], 0
    while spent < seconds or (len(times) < 3 and spent < 10 * seconds):
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
        spent += times[-1]
    return min(times), result


def race(shape, ours, peers, check=same):
    """A row against the fastest of the peers, each of which must agree."""
    ours()
    our_s, found = best(ours)
    times = {}
    for name, call in peers.items():
        times[name], expected = best(call)
        check(found, expected)
    fastest = min(times, key=times.get)
    toolkit_ratio = min((times[name] / our_s for name in TOOLKITS if name in times), default=None)
    return Race(shape, fastest, our_s, times[fastest], 1, toolkit_ratio)


def rdms(count, n, dim, kind="float64"):
    values = rng.random((count, n * (n - 1) // 2))
    return bl.RDMs(np.round(3 * values) if kind == "tied" else values.astype(kind), range(n), [dim])
