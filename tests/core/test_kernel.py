import gc
import multiprocessing
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numba.core.codegen import JITCodeLibrary
from numba.core.errors import NumbaError
from references import rdms

import brainlike as bl
from brainlike.core.kernel import kernel, kernel_inner, kernel_inner_strict
from brainlike.core.threads import spread

CALLEE = "from brainlike.core.kernel import kernel\n@kernel\ndef value():\n    return {}\n"
CALLER = "from .callee import kernel, value\n@kernel\ndef call():\n    return value()\n"


def run_package(folder, value, cache):
    package = folder / "trial"
    package.mkdir(exist_ok=True)
    (package / "callee.py").write_text(CALLEE.format(value))
    if not (package / "caller.py").exists():
        (package / "caller.py").write_text(CALLER)
    code = "from trial.caller import call; print(call(), len(call.stats.cache_hits))"
    environment = {**os.environ, "BRAINLIKE_CACHE": str(cache)}
    return subprocess.check_output(
        [sys.executable, "-B", "-c", code], cwd=folder, env=environment, text=True
    ).split()


def test_the_cache_is_used_until_a_callee_in_another_file_changes(tmp_path):
    runs = [run_package(tmp_path, value, tmp_path / "cache") for value in (1, 1, 2)]
    assert runs == [["1", "0"], ["1", "1"], ["2", "0"]]


def test_kernels_work_where_no_cache_can_be_written(tmp_path):
    (tmp_path / "file").touch()
    assert run_package(tmp_path, 1, tmp_path / "file" / "cache") == ["1", "0"]
    assert not list(tmp_path.rglob("*.nbi"))


@kernel_inner_strict
def lost_to_rounding(large, small):
    return small - ((large + small) - large)


@kernel_inner
def total(values, start):
    found = 0.0
    for i in range(start, len(values)):
        found += values[i]
    return found


def test_inner_kernels_are_assembled_only_within_their_caller(monkeypatch):
    assembled, assemble = [], JITCodeLibrary._finalize_specific
    monkeypatch.setattr(
        JITCodeLibrary,
        "_finalize_specific",
        lambda library: (assembled.append(library.name), assemble(library)),
    )

    def caller(values):
        return total(values, 0) + total(values, 1) + lost_to_rounding(1e20, values[1])

    compiled = kernel(caller)
    compiled._cache.disable()
    assert compiled(np.array([1.0, 2.0, 4.0])) == 7 + 6 + 2
    assert caller.__qualname__ in assembled
    assert not {"total", "lost_to_rounding"} & set(assembled)
    assert gc.isenabled()


def test_a_kernel_that_makes_an_array_is_refused():
    with pytest.raises(NumbaError, match="NRT"):
        kernel(lambda n: np.empty(n)[0])(3)
    assert gc.isenabled()


def many_scores(seed):
    values = np.random.default_rng(seed).random((300, 1225))
    return bl.compare(rdms(values[:3], "layer"), rdms(values, "subject"), method="tau-a").values


def exit_with_check(expected):
    sys.exit(0 if np.array_equal(many_scores(0), expected) else 1)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.skipif(sys.platform != "linux", reason="forking is safe on Linux only")
def test_kernels_run_in_a_forked_child():
    child = multiprocessing.get_context("fork").Process(target=exit_with_check, args=(many_scores(0),))
    child.start()
    child.join(60)
    assert child.exitcode == 0


def test_kernels_run_from_several_threads():
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(many_scores, range(4)))
    assert all(np.array_equal(result, many_scores(seed)) for seed, result in enumerate(results))


def test_spread_covers_each_item_once_and_passes_errors_on(monkeypatch):
    monkeypatch.setenv("BRAINLIKE_THREADS", "3")
    seen = []
    spread(lambda part: seen.extend(range(100)[part]), 100, 1e6)
    assert sorted(seen) == list(range(100))
    with pytest.raises(ZeroDivisionError):
        spread(lambda part: 1 / (part.start - 40), 100, 1e6)
