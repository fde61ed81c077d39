"""File names with places for a participant, a session and a run, and `*` for any other text."""

import glob
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from ..core.errors import InputError, listing, suggestion
from ..core.labels import natural_sorted

FIELDS = ("subject", "session", "run")
_PLACE = re.compile(r"\{(\w*)\}")


@dataclass(frozen=True)
class FilePattern:
    folder: Path
    text: str

    def __post_init__(self) -> None:
        if re.search(r"\}\*|\*\{", self.text):
            raise InputError(f"{self.text}: a label and * need some text between them, to tell them apart.")
        for name in _PLACE.findall(self.text):
            if name not in FIELDS and not self.filled({}).exists():
                raise InputError(f"{self.text}: nothing can fill {{{name}}}. {suggestion(name, FIELDS)}")

    def __str__(self) -> str:
        return str(self.filled({}))

    @property
    def fields(self) -> tuple[str, ...]:
        return tuple(name for name in FIELDS if f"{{{name}}}" in self.text)

    def filled(self, labels: Mapping[str, str]) -> Path:
        text = _PLACE.sub(lambda place: labels.get(place[1], place[0]), self.text)
        path = self.folder / Path(text).expanduser()
        if "*" not in text or _PLACE.search(text):
            return path
        names = self._names(_globbed(Path(text).expanduser().as_posix()))
        if len(names) > 1:
            raise InputError(f"{path}: must be one file, but could be {listing(names)}; move the others.")
        return self.folder / names[0] if names else path

    def matches(self) -> list[dict[str, str]]:
        """The labels of every file that fits, in natural order. A place that recurs holds one label."""
        expression, wildcards, seen = "", "", set()
        for index, part in enumerate(_PLACE.split(Path(self.text).expanduser().as_posix())):
            if index % 2:
                expression += f"(?P={part})" if part in seen else f"(?P<{part}>[^/]+?)"
                wildcards += "*"
                seen.add(part)
            else:
                expression += "[^/]*".join(map(re.escape, part.split("*")))
                wildcards += _globbed(part)
        found = (re.fullmatch(expression, name, re.IGNORECASE) for name in self._names(wildcards))
        return [match.groupdict() for match in found if match]

    def _names(self, wildcards: str) -> list[str]:
        names = glob.glob(wildcards, root_dir=self.folder)  # noqa: PTH207
        return natural_sorted(Path(name).as_posix() for name in names)


def _globbed(text: str) -> str:
    return "*".join(map(glob.escape, text.split("*")))
