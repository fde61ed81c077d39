"""Running steps on Dask workers, which read the inputs and write the cache on a shared file system."""

import os
import shlex
import signal
import threading
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

from ...core.errors import InputError
from ...core.memory import parse_size
from ...core.threads import thread_count
from .digests import code_version
from .settings import Execution, Slurm
from .steps import Step
from .store import Store
from .worker import Outcome, work

_on_ctrl_c = signal.getsignal(signal.SIGINT)
try:
    from dask_jobqueue import SLURMCluster
    from distributed import Client, KilledWorker, as_completed, get_worker
except ImportError as error:
    raise InputError("Running on a cluster needs the extra 'cluster': pip install dask-jobqueue") from error
if signal.getsignal(signal.SIGINT) is not _on_ctrl_c:  # dask-jobqueue makes Ctrl-C exit as a success.
    signal.signal(signal.SIGINT, _on_ctrl_c)

_CONNECT_SECONDS = 20
# Thread limits, the memory budget and torch's flags belong to the whole process.
_one_at_a_time = threading.Lock()


def slurm_cluster(slurm: Slurm) -> Any:
    """A cluster with no jobs yet. Each job is one worker, which gives all its cores to one step."""
    return SLURMCluster(
        job_name="brainlike",
        queue=slurm.partition,
        account=slurm.account,
        walltime=slurm.walltime,
        cores=1,
        job_cpu=slurm.cores,
        memory=slurm.memory,
        interface=slurm.interface,
        job_extra_directives=list(slurm.directives),
        job_script_prologue=[*slurm.setup, f"export BRAINLIKE_THREADS={shlex.quote(str(slurm.cores))}"],
        scheduler_options={"dashboard_address": None},
    )


@contextmanager
def connected(execution: Execution, store: Store, memory: int) -> Iterator[Callable[..., Iterator[Outcome]]]:
    """Yield a function that runs steps that do not depend on each other."""
    with ExitStack() as stack:
        address = execution.scheduler
        if execution.slurm:
            address = stack.enter_context(slurm_cluster(execution.slurm))
            address.adapt(minimum_jobs=0, maximum_jobs=execution.slurm.jobs)
            memory = min(memory, parse_size(execution.slurm.memory) // 2)
        try:
            client = stack.enter_context(Client(address, timeout=_CONNECT_SECONDS, set_as_default=False))
        except (OSError, ValueError) as error:
            raise InputError(
                f"execution.scheduler: no Dask scheduler answers at {address} ({error})."
            ) from error
        yield partial(_run, client, store, memory)


def _run(client: Any, store: Store, memory: int, steps: Sequence[Step]) -> Iterator[Outcome]:
    waiting = {}
    for step in steps:
        name = f"{step.function.rpartition(':')[2]}-{uuid.uuid4().hex}"
        waiting[client.submit(_work_there, step, store, memory, code_version(), key=name)] = step
    for future in as_completed(waiting, loop=client.loop):
        step = waiting.pop(future)
        try:
            outcome = future.result()
        except KilledWorker:
            outcome = Outcome(
                step.key, f"{step.title}: its workers kept dying, most likely for lack of memory."
            )
        except Exception as error:  # Such as a worker that has no brainlike, or a scheduler that went away.
            outcome = Outcome(step.key, f"{step.title}: {type(error).__name__} on the cluster: {error}")
        if not outcome.problem and not _arrived(store, step):
            outcome = Outcome(
                step.key, f"The workers do not share the cache {store.folder}; set execution.cache."
            )
        yield outcome


def _arrived(store: Store, step: Step) -> bool:
    list(store.folder.glob(f"{step.key}*"))  # A network file system may need a listing to see a new file.
    return store.has(step.key)


def _work_there(step: Step, store: Store, memory: int, version: str) -> Outcome:
    if code_version() != version:
        return Outcome(step.key, "A worker has another brainlike, or other libraries, than this machine.")
    threads = thread_count() if "BRAINLIKE_THREADS" in os.environ else get_worker().state.nthreads
    with _one_at_a_time:
        return work(step, store, threads, memory)
