"""Computing one step, in whichever process it was sent to."""

import pkgutil
import traceback
import warnings
from dataclasses import dataclass, field
from typing import Any

from ...core.errors import BrainlikeWarning, InputError, cause
from ...core.memory import memory_budget
from ...core.threads import thread_limit
from .digests import Stamps, stamps_of
from .steps import Step, replace_steps
from .store import Missing, Store

_FOR_DEVELOPERS = (DeprecationWarning, PendingDeprecationWarning, FutureWarning, ResourceWarning)


@dataclass(frozen=True)
class Outcome:
    key: str
    problem: str | None = None
    warnings: list[str] = field(default_factory=list)


def result(step: Step, store: Store) -> Any:
    """A step's result, computed here if its entry is gone or damaged."""
    try:
        return store.load(step.key)
    except Missing:
        return _compute(step, store)


def _compute(step: Step, store: Store) -> Any:
    arguments, named = replace_steps([step.arguments, step.named], lambda needed: result(needed, store))
    value = pkgutil.resolve_name(step.function)(*arguments, **named)
    for path, before in step.stamps.items():
        if _portable(stamps_of(path)) != _portable(before):
            raise InputError(f"{path}: changed while the study was running; run it again.")
    store.save(step.key, value)
    return value


def _portable(stamps: Stamps) -> dict[object, tuple[int, int]]:
    """Another machine may see the same file under another inode."""
    return {file: (stamp.size, stamp.modified) for file, stamp in stamps.items()}


def work(step: Step, store: Store, threads: int, memory: int) -> Outcome:
    """Put a step's result into the cache, or say why not."""
    problem = None
    with warnings.catch_warnings(record=True) as caught, thread_limit(threads), memory_budget(memory):
        warnings.simplefilter("always", BrainlikeWarning)
        try:
            _compute(step, store)
        except (InputError, OSError) as error:
            problem = f"{step.title}: {cause(error)}"
        except Exception as error:  # Whatever one participant's data provoke, the others' work goes on.
            place = traceback.extract_tb(error.__traceback__)[-1]
            problem = (
                f"{step.title}: {type(error).__name__}: {error} ({place.filename}, line {place.lineno})."
            )
    said = [str(one.message) for one in caught if not issubclass(one.category, _FOR_DEVELOPERS)]
    return Outcome(step.key, problem, list(dict.fromkeys(said)))
