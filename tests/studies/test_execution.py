"""Real processes: signals, a pool, and a Dask cluster on loopback. The steps are those of `slow_steps`."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
from studies import slow_steps

import brainlike as bl
from brainlike.studies.engine.cluster import slurm_cluster
from brainlike.studies.engine.engine import Engine
from brainlike.studies.engine.settings import Execution, Slurm
from brainlike.studies.engine.steps import Step
from brainlike.studies.engine.store import Store

SOURCES = [Path(__file__).parents[1], Path(bl.__file__).parents[1]]
ENVIRONMENT = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, SOURCES))}
posix = pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")


def start(stack, *arguments):
    process = subprocess.Popen(
        [sys.executable, *map(str, arguments)],
        env=ENVIRONMENT,
        text=True,
        start_new_session=True,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
    )
    stack.enter_context(process)
    stack.callback(lambda: process.poll() is None and process.kill())
    return process


def wait_for(condition):
    for _ in range(3000):
        if found := condition():
            return found
        time.sleep(0.02)
    pytest.fail("It never happened.")


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@posix
def test_twenty_kills_at_random_moments_change_nothing(tmp_path, stack):
    rng, cache = np.random.default_rng(0), tmp_path / "cache"
    for _ in range(20):
        before = Store(cache).size()[0]
        process = start(stack, "-m", "studies.slow_steps", cache, 1, 400)
        wait_for(lambda: len(list(cache.glob("*.npz"))) > before)  # noqa: B023
        time.sleep(rng.uniform(0, 0.01))
        process.kill()
        assert process.wait() == -signal.SIGKILL
    engine = Engine(Execution(workers=1), Store(cache))
    assert engine.finish(slow_steps.plan(400)) == slow_steps.expected(400)
    assert len(engine.computed) <= 401 - 20


@posix
def test_ctrl_c_stops_the_workers_and_prints_nothing(tmp_path, stack):
    process = start(stack, "-m", "studies.slow_steps", tmp_path / "cache", 2, 4, tmp_path)
    workers = wait_for(lambda: len(found := list(tmp_path.glob("*.pid"))) == 2 and found)
    os.killpg(process.pid, signal.SIGINT)
    # Each step would wait for minutes, and the pipe stays open for as long as any worker lives.
    assert process.communicate(timeout=60)[1] == ""
    assert process.returncode == 130
    with pytest.raises(ProcessLookupError):
        os.kill(int(workers[0].stem), 0)


def test_workers_end_when_their_parent_is_killed(tmp_path, stack):
    process = start(stack, "-m", "studies.slow_steps", tmp_path / "cache", 2, 4, tmp_path)
    wait_for(lambda: len(list(tmp_path.glob("*.pid"))) == 2)
    process.kill()
    process.communicate(timeout=60)  # As above, a living worker would keep the pipe open.
    assert not list(tmp_path.glob("cache/*.npz"))


def test_loading_the_cluster_leaves_ctrl_c_alone():
    assert "dask" not in getattr(signal.getsignal(signal.SIGINT), "__module__", "")


def test_two_runs_share_one_cache(tmp_path, stack):
    runs = [start(stack, "-m", "studies.slow_steps", tmp_path, 1, 100) for _ in range(2)]
    assert [(run.communicate()[1], run.returncode) for run in runs] == [("", 0)] * 2
    assert Engine(Execution(), Store(tmp_path)).finish(slow_steps.plan(100)) == slow_steps.expected(100)


def test_workers_share_out_the_cores_and_the_memory(tmp_path):
    parts = [Step(f"part {n}", "studies.slow_steps:resources", n) for n in range(2)]
    whole = Step("whole", "studies.slow_steps:resources", parts, threaded=True)
    found = Engine(Execution(workers=2, memory="1GB"), Store(tmp_path)).finish(whole)
    assert (found["threads"], found["memory"], found["pid"]) == (2, 10**9, os.getpid())
    for part in found["given"]:
        assert (part["threads"], part["blas"], part["torch"], part["memory"]) == (1, 1, "1", 5 * 10**8)
        assert part["pid"] != os.getpid()


@pytest.mark.usefixtures("no_figures")
def test_one_worker_two_workers_and_a_cluster_that_loses_a_worker_agree(experiment, stack):
    folder = experiment.folder
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    local += ["--scheduler-file", folder / "scheduler.json"]
    start(stack, "-m", "dask", "scheduler", "--port", 0, *local)
    workers = [start(stack, "-m", "dask", "worker", "--nthreads", 1, "--no-nanny", *local) for _ in range(2)]

    def scores(name, **place):
        results = bl.run(experiment.write(by="task", execution={"cache": name, **place}))
        assert "arrays, participant 04" in results.computed
        return results.scores, (results.folder / "contrasts.csv").read_text()

    one, two = scores("one", workers=1), scores("two", workers=2)
    address = json.loads(
        wait_for(lambda: (folder / "scheduler.json").exists() and (folder / "scheduler.json").read_text())
    )["address"]
    for other in (two, scores("cluster", scheduler=address)):
        assert other[0].equals(one[0]) and other[1] == one[1]

    engine = Engine(Execution(scheduler=address), Store(folder / "killed"))
    assert engine.finish(slow_steps.plan(6, kill_once=str(folder / "killed.pid"))) == slow_steps.expected(6)
    wait_for(lambda: [worker.poll() is None for worker in workers].count(True) == 1)


@pytest.mark.skipif(sys.platform != "linux", reason="names the loopback interface as Linux does")
def test_the_slurm_job_script():
    slurm = Slurm(
        jobs=3,
        cores=8,
        memory="32GB",
        partition="gpu",
        account="lab",
        interface="lo",
        directives=["--gres=gpu:1"],
        setup=["module load python"],
    )
    with slurm_cluster(slurm) as cluster:
        lines = cluster.job_script().splitlines()
    for line in ["-p gpu", "-A lab", "--cpus-per-task=8", "--mem=30G", "-t 04:00:00", "--gres=gpu:1"]:
        assert f"#SBATCH {line}" in lines
    assert lines[-3:-1] == ["module load python", "export BRAINLIKE_THREADS=8"]
    assert "dask_worker" in lines[-1] and "--nthreads 1" in lines[-1]
