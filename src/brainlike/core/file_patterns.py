"""File names with places for a participant, a session and a run, and `*` for any other text."""

import glob
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from unicodedata import normalize

from .errors import InputError, listing, suggestion
from .labels import as_label, natural_sorted
from .paths import on_disk

FIELDS = ("subject", "session", "run")
_PLACE = re.compile(r"\{(\w*)\}")
_MORE_THAN_A_PERSON = re.compile(r"[\W_](run|ses|session|task)[\W_\d]", re.IGNORECASE)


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
        path = on_disk(self.folder / Path(text).expanduser())
        if "*" not in text or _PLACE.search(text):
            return path
        names = self._names(_globbed(Path(text).expanduser().as_posix()))
        if len(names) > 1:
            raise InputError(f"{path}: must be one file, but could be {listing(names)}; move the others.")
        return self.folder / names[0] if names else path

    def matches(self) -> list[dict[str, str]]:
        """The labels of every file that fits, in natural order. A place that recurs holds one label."""
        expression, wildcards, seen = "", "", set()
        for index, part in enumerate(_PLACE.split(as_label(Path(self.text).expanduser().as_posix()))):
            if index % 2:
                expression += f"(?P={part})" if part in seen else f"(?P<{part}>[^/]+?)"
                wildcards += "*"
                seen.add(part)
            else:
                expression += "[^/]*".join(map(re.escape, part.split("*")))
                wildcards += _globbed(part)
        found = (re.fullmatch(expression, as_label(name), re.IGNORECASE) for name in self._names(wildcards))
        return [match.groupdict() for match in found if match]

    def per_participant(self) -> "FilePattern":
        """Where `*` stands for several files, the same pattern with `{subject}` for what tells them apart."""
        if self.fields or "*" not in self.text or (self.folder / self.text).is_file():
            return self
        count = len(self._names(_globbed(Path(self.text).expanduser().as_posix())))
        if count < 2:
            return self
        parts = re.split(r"\*+", self.text)
        singly = ["*".join(parts[:at]) + "{subject}" + "*".join(parts[at:]) for at in range(1, len(parts))]
        for text in "{subject}".join(parts), *singly:
            pattern = FilePattern(self.folder, text)
            if len({labels["subject"] for labels in pattern.matches()}) == count:
                return pattern
        raise InputError(
            f"{self.text}: no one * tells its {count} files apart; write {{subject}}, and {{session}} or "
            "{run}, where those labels stand."
        )

    def stray(self, subject: str, subjects: Collection[str]) -> str | None:
        """A place in a name takes any text, so `03_old` or `03_run-2` would count as one more person."""
        if twin := original_of(subject, subjects):
            fault = f"another file of participant {twin}"
        elif _MORE_THAN_A_PERSON.search(subject):
            fault = "one run, session or task"
        else:
            return None
        file = self.filled({"subject": subject})
        return f"{file} would be a participant {subject!r}, but looks like {fault}"

    def _names(self, wildcards: str) -> list[str]:
        spellings = {wildcards, normalize("NFC", wildcards), normalize("NFD", wildcards)}
        names = [name for one in spellings for name in glob.glob(one, root_dir=self.folder)]  # noqa: PTH207
        # A Mac finds one file under each spelling.
        return natural_sorted({as_label(name): Path(name).as_posix() for name in sorted(names)}.values())


def _globbed(text: str) -> str:
    return "*".join(map(glob.escape, text.split("*")))


def original_of(label: str, labels: Collection[str]) -> str | None:
    """The other label of which this one seems a copy: `03` for `03_old`, `03 (1)` or `3`."""
    for other in labels:
        padded = label.isdecimal() and len(other) > len(label) and other.lstrip("0") == label.lstrip("0")
        if padded or (label != other and label.startswith(other) and not label[len(other)].isalnum()):
            return other
    return None
