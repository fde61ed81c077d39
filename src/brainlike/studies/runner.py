"""Running a study of any kind, from its file to its outputs."""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

from ..core.atomic import PathLike, replacing_in
from ..core.errors import InputError, StudyError, listing, suggestion, warn
from ..core.progress import rough_duration
from .engine import store
from .engine.engine import Engine
from .engine.steps import Step
from .kinds import KINDS
from .outputs import Results, check_folder, install
from .study_file import Study, read_toml


def run(study: PathLike, *, out: PathLike | None = None) -> Results:
    """Run a study file, computing only what is not cached, and return its results.

    They are written to `out`, or else to the file's own `out`, or else to `results` beside the file.
    """
    return run_settings(load_study(study), out)


def load_study(study: PathLike, execution: Mapping[str, Any] | None = None) -> Study:
    """`execution` overrides the file's table of that name."""
    path = Path(study).expanduser()
    table = read_toml(path)
    if execution and isinstance(own := table.setdefault("execution", {}), dict):
        for place in ("workers", "scheduler", "slurm"):
            own.pop(place, None)
        own |= execution
    return settings_from(table, path.parent)


def settings_from(table: Mapping[str, Any], folder: Path) -> Study:
    kind = table.get("study")
    if kind is None:
        raise InputError(f"study: is missing; the file must start with study = one of {listing(KINDS)}.")
    if not isinstance(kind, str) or kind not in KINDS:
        raise InputError(f"study: there is no study {kind!r}. {suggestion(str(kind), KINDS)}")
    return _plan_module(kind).Settings.checked(table, folder)


def run_settings(study: Study, out: PathLike | None = None) -> Results:
    folder = _out_folder(study, out)
    with _engine(study) as engine:
        outputs = engine.finish(_checked_plan(study, engine, folder))
    install(outputs, folder)
    return Results(folder, outputs.answer, tuple(engine.computed))


def dry_run(study: Study, out: PathLike | None = None) -> list[tuple[str, str]]:
    """Check the study, and give each step's state and title."""
    return [(state, step.title) for state, step in _states(study, out)]


def dry_run_text(study: Study, out: PathLike | None = None) -> str:
    """The same as lines, with the cost of those steps to run that can tell it."""
    lines, costs = [], []
    for state, step in _states(study, out):
        lines.append(f"{state:9}{step.title}")
        if state == "to run" and step.cost is not None:
            costs.append(step.cost)
            lines[-1] += f" ({rough_duration(step.cost)})"
    if costs:
        lines.append(f"The {len(costs)} steps with an estimate take {rough_duration(sum(costs))} here.")
    return "\n".join(lines)


def _states(study: Study, out: PathLike | None) -> list[tuple[str, Step]]:
    with _engine(study) as engine:
        last = _checked_plan(study, engine, _out_folder(study, out))
        pending = {step.key for step in engine.pending(last)}
        return [
            ("to run" if one.key in pending else "cached" if engine.store.has(one.key) else "unneeded", one)
            for one in last.all_steps()
        ]


def cache_of(study: Path | None) -> store.Store:
    """The cache that a study file uses, whatever else is wrong with the file."""
    execution = read_toml(study).get("execution", {}) if study else {}
    if not isinstance(execution, dict) or not isinstance(named := execution.get("cache", ""), str):
        raise InputError(f"{study}: execution.cache must be a path in quotes.")
    return store.Store(study.parent / Path(named).expanduser() if study and named else store.default_folder())


def _plan_module(kind: str) -> Any:
    return import_module(f".{kind}.plan", __package__)


def _out_folder(study: Study, out: PathLike | None) -> Path:
    return Path(out).expanduser() if out is not None else study.out or study.folder / "results"


def _checked_plan(study: Study, engine: Engine, out: Path) -> Step:
    try:
        check_folder(out, study.image_folders())
    except InputError as error:
        engine.problems.append(f"out: {error}")
    last = _plan_module(study.study).plan(study, engine)
    if engine.problems:
        raise StudyError(engine.problems)
    return last


@contextmanager
def _engine(study: Study) -> Iterator[Engine]:
    cache = store.Store(study.execution.cache or store.default_folder())
    try:
        with replacing_in(cache.folder):
            pass
    except InputError as error:
        if study.execution.cache or study.execution.scheduler or study.execution.slurm:
            raise InputError(f"execution.cache: {error}") from error
        warn(f"Nothing will be cached: {error} BRAINLIKE_CACHE moves the cache.")
    else:
        yield Engine(study.execution, cache)
        return
    with tempfile.TemporaryDirectory() as folder:
        yield Engine(study.execution, store.Store(Path(folder)))
