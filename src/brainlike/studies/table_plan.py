"""The check of the trial tables' columns, before long work."""

from collections.abc import Iterable, Mapping, Sequence

from .engine.engine import Engine
from .engine.steps import Step
from .participants import Recording

_CHECKS = "brainlike.studies.table_checks"


def check_columns(
    engine: Engine,
    key: str,
    everyone: Iterable[Sequence[Recording]],
    wanted: Mapping[str, str | None],
    columns: Sequence[str] | None,
) -> None:
    """That the trials' tables have the columns that the keys in `wanted` name.

    Where the labels are inside the recordings, the first stands for all. Any other fault is left to
    its participant's own step, so that the others' work is not held up.
    """
    recordings = [one for own in everyone for one in own if all(p.is_file() for p in one.files.values())]
    if not recordings:
        return
    first = recordings[0]
    named = {name: one for name, one in wanted.items() if one and not (name == "by" and one in first.labels)}
    source = next((name for name in ("trials", "events", "bold", "epochs", "raw") if name in first.files), "")
    files = [one.files[source] for one in (recordings[:1] if source in ("epochs", "raw") else recordings)]
    if "bold" in first.files:
        named |= {"onset": "onset", "duration": "duration"}
    step = Step(key, f"{_CHECKS}:missing_columns", source, list(dict.fromkeys(files)), named, columns)
    engine.problems += [f"{key}: {problem}" for problem in engine.check(step) or ()]
