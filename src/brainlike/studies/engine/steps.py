"""A piece of work, described so that its result can be found again."""

import hashlib
import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from .digests import Digests, Stamps, code_version


class Step:
    """A call of `function`, named as `module:name` so that a cached study need not import it.

    An argument that is a step, also inside lists and dictionaries, stands for that step's result. Any
    `Path`, also inside settings, stands for the content of that file or of that folder's images. So the
    function must read no other file, and its result must not depend on the folders of those it reads.

    A `threaded` step uses all cores by itself; the others run side by side. `reads` names further things
    that the result depends on, which are not passed to the function. `cost` is an estimate of its
    seconds on this machine, for a dry run; it is no part of the key.
    """

    def __init__(
        self,
        title: str,
        function: str,
        /,
        *arguments: Any,
        threaded: bool = False,
        reads: Any = (),
        cost: float | None = None,
        **named: Any,
    ) -> None:
        self.title, self.function, self.threaded = title, function, threaded
        self.arguments, self.named, self.reads = arguments, named, reads
        self.cost, self.key = cost, ""
        self.stamps: dict[Path, Stamps] = {}
        """The state of its files when they were hashed."""

    @property
    def bytes_read(self) -> int:
        return sum(stamp.size for stamps in self.stamps.values() for stamp in stamps.values())

    def needs(self) -> list["Step"]:
        found: list[Step] = []
        replace_steps([self.arguments, self.named], found.append)
        return found

    def identify(self, digests: Digests) -> str:
        """Set `key`, from the code, the settings, the files' content and the keys of the steps it needs."""

        def of_file(path: Path) -> Any:
            digest, self.stamps[path] = digests.of(path)
            return {"name": "" if path.is_dir() else path.name, "sha256": digest}

        if not self.key:
            digests.read_all(self._unread_files())
            text = self._described(lambda step: {"step": step.identify(digests)}, of_file)
            self.key = hashlib.sha256(text.encode()).hexdigest()
        return self.key

    def _unread_files(self) -> list[Path]:
        found: list[Path] = []
        seen: set[Step] = set()

        def visit(step: Step) -> None:
            if not step.key and step not in seen:
                seen.add(step)
                step._described(visit, found.append)

        visit(self)
        return found

    def _described(self, of_step: Callable[["Step"], Any], of_file: Callable[[Path], Any]) -> str:
        def describe(value: Any) -> Any:
            if isinstance(value, Step):
                return of_step(value)
            if isinstance(value, Path):
                return of_file(value)
            if isinstance(value, BaseModel):
                return dict(value)
            if is_dataclass(value):
                return {field.name: getattr(value, field.name) for field in fields(value)}
            raise TypeError(f"A step's argument cannot be a {type(value).__name__}.")

        whole = [code_version(), self.function, self.arguments, self.named, self.reads]
        return json.dumps(whole, default=describe)

    def all_steps(self) -> Iterator["Step"]:
        """Itself and all that it rests on, each once, in an order in which they can run."""
        seen = set()

        def visit(step: Step) -> Iterator[Step]:
            if step.key not in seen:
                seen.add(step.key)
                for needed in step.needs():
                    yield from visit(needed)
                yield step

        return visit(self)


def replace_steps(value: Any, result: Callable[[Step], Any]) -> Any:
    if isinstance(value, Step):
        return result(value)
    if isinstance(value, Mapping):
        return {key: replace_steps(item, result) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(replace_steps(item, result) for item in value)
    return value
