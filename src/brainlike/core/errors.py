"""Errors and warnings that are meant for the user."""

import warnings
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class InputError(ValueError):
    """The input cannot be analysed. The message is one line that names the cause."""


class StudyError(InputError):
    """Everything that is wrong with a study, one problem to a line."""

    def __init__(self, problems: Iterable[str]) -> None:
        self.problems = list(dict.fromkeys(" ".join(problem.splitlines()) for problem in problems))
        super().__init__(self.problems)

    def __str__(self) -> str:
        return "\n".join(self.problems)


class BrainlikeWarning(UserWarning):
    """The result is right, but rests on something the user should know."""


def warn(message: str) -> str:
    """Warn, and return the message so that it can also be kept with the result."""
    warnings.warn(message, BrainlikeWarning, stacklevel=3)
    return message


def listing(items: Iterable[object], most: int = 8) -> str:
    """Quote the first few items and count the rest."""
    names = [repr(str(item)) for item in items]
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest if names else "none"


def suggestion(name: str, known: Collection[str]) -> str:
    """A sentence with the near matches of a name, or else what there is to choose from."""
    near = get_close_matches(name, list(known), n=5)
    return f"Did you mean {listing(near)}?" if near else f"Choose from {listing(known, 12)}."


def cause(error: BaseException) -> str:
    """An error as a user should read it."""
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    return str(error)


@contextmanager
def reading(path: object, kind: str) -> Iterator[None]:
    """Name the file in whatever its parser raises."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:  # Damaged bytes surface from the parsers as many unrelated types.
        raise InputError(
            f"{path}: cannot be read as {kind}; it may be corrupt or truncated ({error})."
        ) from error


def check_choice(parameter: str, value: object, allowed: Collection[str]) -> None:
    if not isinstance(value, str) or value not in allowed:
        raise InputError(f"{parameter} must be one of {listing(allowed, 20)}; got {value!r}.")


def check_count(parameter: str, value: object, least: int, most: int | None = None) -> None:
    if isinstance(value, bool) or not hasattr(value, "__index__") or value.__index__() < least:
        raise InputError(f"{parameter} must be a whole number of at least {least}; got {value!r}.")
    if most is not None and value.__index__() > most:
        raise InputError(f"{parameter} is {value.__index__():,}, over the limit of {most:,}.")
