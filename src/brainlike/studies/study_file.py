"""From a TOML file to checked settings."""

import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, NonNegativeInt, PrivateAttr, ValidationError

from ..core.errors import InputError, StudyError, cause, suggestion
from .engine.settings import Execution
from .fields import AnyPath, Label, Labels, Section, as_written


class Study(Section):
    """What every kind of study has."""

    study: str
    out: AnyPath | None = None
    seed: NonNegativeInt = 0
    participants: Labels | None = None
    """Everyone who must be there."""
    exclude: dict[Label, Annotated[str, Field(min_length=1)]] = Field({})
    """The reason, by participant."""
    simulated: str | None = None
    """What was simulated; the report then says so at its top."""
    execution: Execution = Execution()
    _folder: Path = PrivateAttr()

    @classmethod
    def checked(cls, table: Mapping[str, Any], folder: Path) -> Self:
        """Settings whose paths start at `folder`, or a StudyError with every problem."""
        context: dict[str, Any] = {"folder": folder.absolute(), "choices": {}}
        try:
            study = cls.model_validate(dict(table), context=context)
        except ValidationError as error:
            raise StudyError(_problems(error, context["choices"], cls.model_fields)) from None
        study._folder = context["folder"]
        return study

    @property
    def folder(self) -> Path:
        return self._folder

    def as_written(self, path: Path) -> str:
        return as_written(path, self.folder)

    def image_folders(self) -> list[Path]:
        """Where no output may land, since it would be taken for an image."""
        return []

    def record(self) -> dict[str, Any]:
        """Every setting that can change a result, defaults included, as JSON values."""
        return self.model_dump(mode="json", exclude={"out", "execution"}, context={"folder": self.folder})

    def announcements(self) -> list[str]:
        """What a report says above all else."""
        lines = (
            [f"Simulated data, which say nothing about any brain: {self.simulated}"] if self.simulated else []
        )
        if self.exclude:
            reasons = "; ".join(f"{subject} ({reason})" for subject, reason in self.exclude.items())
            lines.append(f"Excluded participants: {reasons}.")
        return lines


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(cause(error)) from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: is not UTF-8 text; save it as such.") from error
    except tomllib.TOMLDecodeError as error:
        hint = " Write paths with / or in 'single quotes'." if "\\" in path.read_text("utf-8-sig") else ""
        raise InputError(f"{path}: is not valid TOML: {error}.{hint}") from error


def _problems(error: ValidationError, choices: Mapping[str, Any], top: Mapping[str, Any]) -> Iterator[str]:
    for fault in error.errors():
        key = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in fault["loc"])
        if fault["type"] == "extra_forbidden":
            name = str(fault["loc"][-1])
            # In TOML, a line added at the end of a file falls into its last table.
            misplaced = "The study's own key of that name goes above the first [table]."
            lines = [f"unknown key. {misplaced if name in top else suggestion(name, choices[name])}"]
        elif fault["type"] == "missing":
            lines = ["is missing."]
        elif fault["type"] == "value_error":
            lines = str(fault["ctx"]["error"]).splitlines()
        elif fault["type"] in ("model_type", "dict_type"):
            lines = [f"must be a table of keys; got {fault['input']!r}."]
        else:
            wanted = (
                fault["msg"].replace("Input should", "must").replace("greater than or equal to", "at least")
            )
            lines = [f"{wanted}; got {fault['input']!r}."]
        yield from (f"{key[1:]}: {line}" if key else line for line in lines)
