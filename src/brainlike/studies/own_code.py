"""Importing the user's modules from beside a study file."""

import importlib
import pkgutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..core.errors import InputError
from ..networks.failures import one_line
from .engine.digests import file_sha256, joint_sha256


@contextmanager
def importable(folder: str) -> Iterator[None]:
    """The folder's modules are read afresh, and forgotten afterwards: another study may reuse their names."""
    if not folder:
        yield
        return
    before, bytecode = set(sys.modules), sys.dont_write_bytecode
    sys.path.insert(0, folder)
    sys.dont_write_bytecode = True  # Bytecode would hide an edit made within the same second.
    importlib.invalidate_caches()
    try:
        yield
    finally:
        for name in set(_modules_in(folder)) - before:
            del sys.modules[name]
        sys.path.remove(folder)
        sys.dont_write_bytecode = bytecode


def _source(name: str) -> Path | None:
    file = getattr(sys.modules.get(name), "__dict__", {}).get("__file__")
    return Path(file) if isinstance(file, str) and Path(file).is_file() else None


def _modules_in(folder: str) -> list[str]:
    """Not those of an environment that merely lies inside the folder."""
    tops = {path.stem: path for path in Path(folder).iterdir() if path.is_dir() or path.suffix == ".py"}
    own = {
        top
        for top, path in tops.items()
        if top in sys.modules and (_source(top) or path).is_relative_to(path)
    }
    return [name for name in sys.modules if name.partition(".")[0] in own]


def find(name: str) -> Any:
    """What `package.module:function` names."""
    try:
        return pkgutil.resolve_name(name)
    except (Exception, SystemExit) as error:  # Importing runs the user's code, such as an argument parser.
        raise InputError(f"{name} cannot be imported ({one_line(error)}).") from error


def source_sha256(folder: str, modules: Iterable[str]) -> str:
    """Of these modules, and of all that were imported from the folder."""
    sources = {name: _source(name) for name in sorted({*modules, *_modules_in(folder)})}
    return joint_sha256({name: file_sha256(path) for name, path in sources.items() if path})
