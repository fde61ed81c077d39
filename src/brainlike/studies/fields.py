"""The kinds of value that study files hold."""

from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    PlainSerializer,
    PlainValidator,
    SerializationInfo,
    ValidationInfo,
    model_validator,
)

from ..core.errors import InputError, StudyError, listing
from ..core.file_patterns import FilePattern
from ..core.image_files import image_paths
from ..core.labels import as_label
from ..core.paths import on_disk

Model = TypeVar("Model", bound=BaseModel)


class Section(BaseModel):
    """A table of a study file."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _note_unknown_keys(cls, table: Any, info: ValidationInfo) -> Any:
        """pydantic reports an unknown key without the known ones, from which a suggestion comes."""
        if isinstance(table, dict) and info.context:
            info.context["choices"] |= {key: cls.model_fields for key in table if key not in cls.model_fields}
        return table

    def given(self, *keys: str) -> list[str]:
        return [key for key in keys if key in self.model_fields_set and getattr(self, key) is not None]

    def narrowed(self, kind: type[Model], **changes: Any) -> Model:
        """The keys that a base class has. A step that is given only these is cached by only these."""
        return kind.model_construct(**{key: getattr(self, key) for key in kind.model_fields} | changes)

    def at_most_one(self, *keys: str) -> None:
        if len(given := self.given(*keys)) > 1:
            raise InputError(f"give only one of {listing(given)}.")

    def exactly_one(self, *keys: str) -> str:
        self.at_most_one(*keys)
        if not self.given(*keys):
            raise InputError(f"give one of {listing(keys)}.")
        return self.given(*keys)[0]

    def check_keys(self, source: str, needs: tuple[str, ...], refuses: tuple[str, ...]) -> None:
        """A setting that would have no effect is an error too, since its author expects one."""
        problems = [f"{source!r} needs {key!r} too." for key in needs if not self.given(key)]
        problems += [f"{key!r} does not go with {source!r}." for key in self.given(*refuses)]
        if problems:
            raise StudyError(problems)


def base_folder(info: ValidationInfo) -> Path:
    return info.context["folder"] if info.context else Path.cwd()


def _text_of_path(value: Any) -> str:
    if not isinstance(value, str | Path) or not str(value):
        raise InputError(f"must be a path in quotes; got {value!r}.")
    return str(value)


def _located(value: Any, info: ValidationInfo) -> Path:
    return on_disk(base_folder(info) / Path(_text_of_path(value)).expanduser())


def as_written(path: Path, folder: Path | None) -> str:
    return (path.relative_to(folder) if folder and path.is_relative_to(folder) else path).as_posix()


def _recorded(path: Path, info: SerializationInfo) -> str:
    return as_written(path, info.context["folder"] if info.context else None)


def _file(path: Path) -> Path:
    if not path.is_file():
        raise InputError(f"{path}: {'Is a folder; give a file' if path.is_dir() else 'No such file'}.")
    return path


def _images(path: Path) -> Path:
    image_paths(path)
    return path


def file_pattern(value: Any, info: ValidationInfo) -> FilePattern:
    pattern = FilePattern(base_folder(info), _text_of_path(value))
    if not pattern.fields:
        _file(pattern.filled({}))
    elif not pattern.matches():
        raise InputError(f"no file matches {pattern}.")
    return pattern


def named_folder(value: Any, info: ValidationInfo) -> Path | None:
    """The folder that a value names, where a pattern of files might stand."""
    folder = FilePattern(base_folder(info), value).filled({}) if isinstance(value, str) and value else None
    return folder if folder and folder.is_dir() else None


def _label(value: Any) -> Any:
    return as_label(value) if type(value) in (int, str) else value


def as_list(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def table_of(key: str) -> BeforeValidator:
    """Lets a text stand for a table with this one key."""
    return BeforeValidator(lambda value: {key: value} if isinstance(value, str) else value)


AnyPath = Annotated[Path, PlainValidator(_located), PlainSerializer(_recorded, when_used="json")]
"""Relative to the study file."""
File = Annotated[AnyPath, AfterValidator(_file)]
ImageFolder = Annotated[AnyPath, AfterValidator(_images)]
AS_PATTERN = PlainSerializer(lambda pattern: pattern.text)
Files = Annotated[FilePattern, PlainValidator(file_pattern), AS_PATTERN]
"""A file's name, in which `{subject}`, `{session}` and `{run}` stand for any label."""
Label = Annotated[str, BeforeValidator(_label)]
Labels = Annotated[list[Label], BeforeValidator(as_list)]
