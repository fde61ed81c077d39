"""Finding which steps are not cached, and handing them to joblib or Dask, a generation at a time."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import Any

from ...core.errors import BrainlikeWarning, InputError, StudyError, cause
from ...core.memory import budget, parse_size
from ...core.progress import progress
from ...core.threads import thread_count
from .digests import Digests
from .local import run_here
from .settings import Execution
from .steps import Step
from .store import Missing, Store
from .worker import Outcome, work

Run = Callable[[Sequence[Step]], Iterator[Outcome]]


class Engine:
    def __init__(self, execution: Execution, store: Store) -> None:
        self.execution, self.store = execution, store
        self.cores = execution.workers or thread_count()
        self.digests = Digests(store, self.cores)
        self.memory = parse_size(execution.memory) if execution.memory else budget()
        self.problems: list[str] = []
        self.computed: list[str] = []
        """The titles of the steps that this run had to compute."""
        self._said: set[str] = set()

    def check(self, step: Step, *, again: bool = False) -> Any:
        """The result of a quick step, run here; or None, with its problem kept for `stop_if_problems`."""
        try:
            step.identify(self.digests)
        except (InputError, OSError) as error:
            self.problems.append(f"{step.title}: {cause(error)}")
            return None
        return self._obtain(step, self._in_turn, again)

    def stop_if_problems(self) -> None:
        if self.problems:
            raise StudyError(self.problems)

    def inputs(self, steps: Sequence[Step]) -> dict[Path, str]:
        """The digest of every file and folder that these steps rest on."""
        for step in steps:
            step.identify(self.digests)
        read = (path for last in steps for one in last.all_steps() for path in one.stamps)
        return {path: self.digests.of(path)[0] for path in read}

    def pending(self, last: Step) -> list[Step]:
        """The steps that must run for `last`. What only a cached step rests on is not needed."""
        last.identify(self.digests)
        needed = {last.key}
        steps = list(last.all_steps())
        for step in reversed(steps):
            if step.key in needed and not self.store.has(step.key):
                needed |= {one.key for one in step.needs()}
        return [step for step in steps if step.key in needed and not self.store.has(step.key)]

    def finish(self, last: Step) -> Any:
        """The result of `last`. If steps fail, all that does not rest on them is finished first."""
        with ExitStack() as stack:
            run: Run = partial(run_here, store=self.store, cores=self.cores, memory=self.memory)
            if (self.execution.scheduler or self.execution.slurm) and self.pending(last):
                from .cluster import connected

                run = stack.enter_context(connected(self.execution, self.store, self.memory))
            value = self._obtain(last, run, again=False)
        self.stop_if_problems()
        return value

    def _obtain(self, last: Step, run: Run, again: bool) -> Any:
        waiting = self.pending(last) or ([last] if again else [])
        for _ in range(2):
            if not self._run_all(waiting, run):
                return None
            try:
                return self.store.load(last.key)
            except Missing:
                waiting = [last]
        raise InputError(f"{self.store.folder}: what is written to this cache cannot be read back.")

    def _run_all(self, waiting: list[Step], run: Run) -> bool:
        failed: set[str] = set()
        while waiting:
            unfinished = {step.key for step in waiting} | failed
            ready = {step.key: step for step in waiting if unfinished.isdisjoint(_keys(step.needs()))}
            if not ready:
                break
            with closing(run(list(ready.values()))) as outcomes, progress("Steps", len(ready)) as advance:  # type: ignore[type-var]
                for outcome in outcomes:
                    self._hear(outcome, ready[outcome.key])
                    failed |= {outcome.key} if outcome.problem else set()
                    advance(1)
            waiting = [step for step in waiting if step.key not in ready]
        return not failed

    def _hear(self, outcome: Outcome, step: Step) -> None:
        for message in outcome.warnings:
            if message not in self._said:
                self._said.add(message)
                warnings.warn(message, BrainlikeWarning, stacklevel=2)
        if outcome.problem:
            self.problems.append(outcome.problem)
        else:
            self.computed.append(step.title)

    def _in_turn(self, steps: Sequence[Step]) -> Iterator[Outcome]:
        return (work(step, self.store, self.cores, self.memory) for step in steps)


def _keys(steps: Iterable[Step]) -> set[str]:
    return {step.key for step in steps}
