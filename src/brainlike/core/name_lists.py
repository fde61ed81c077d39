"""Text files with one name to a line."""

from pathlib import Path

from .atomic import PathLike
from .errors import InputError


def read_names(path: PathLike) -> list[str]:
    try:
        lines = Path(path).expanduser().read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: is not UTF-8 text; save it as such, one name per line.") from error
    names = [line.strip() for line in lines if line.strip()]
    if not names:
        raise InputError(f"{path}: holds no names; give one per line.")
    return names
