"""The one way to compile a function.

Kernels are serial and release the GIL; `threads.spread` runs them side by side. numba's own
parallel back ends abort in forked children or under other thread pools.

Kernels make no arrays: their callers pass room in. They can then skip counting references, and compile
sooner. One that tries is refused when it is compiled.

A kernel is compiled anew for every type of its arguments. What only kernels call should be an inner
kernel, which compiles in about half the time.
"""

import hashlib
import re
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

from .compiler import Pipeline, compile_with_callers
from .folders import cache_root

Function = TypeVar("Function", bound=Callable[..., Any])
_RELATIVE_IMPORT = re.compile(r"^from (\.+)([\w.]+) import", re.MULTILINE)
_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_INNER = _OPTIONS | {"no_cpython_wrapper": True}
_SUMMING = {"reassoc", "contract"}


def _kernel_files(file: Path, found: dict[Path, str]) -> dict[Path, str]:
    """The source of a file, and of the files with kernels that it imports, at any remove."""
    if file not in found and file.is_file():
        source = file.read_text(encoding="utf-8")
        if "@kernel" in source or "numba" in source:
            found[file] = source
            for dots, module in _RELATIVE_IMPORT.findall(source):
                _kernel_files(file.parents[len(dots) - 1] / f"{module.replace('.', '/')}.py", found)
    return found


@cache
def _cache_folder(file: str) -> str | None:
    """A writable folder named after the source of all that a file's kernels can call, if there is one.

    numba checks only a function's own file, so a cached caller would keep an edited callee's old code.
    """
    digest = hashlib.sha256("".join(_kernel_files(Path(file), {}).values()).encode())
    folder = cache_root() / "kernels" / digest.hexdigest()[:16]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return None
    return str(folder)


def _compile(function: Function, **options: Any) -> Function:
    folder = _cache_folder(function.__code__.co_filename)
    config: Any = numba.config
    previous, config.CACHE_DIR = config.CACHE_DIR, folder or ""
    try:
        options |= _OPTIONS | {"nogil": True, "pipeline_class": Pipeline}
        return cast(Function, numba.njit(cache=folder is not None, **options)(function))
    finally:
        config.CACHE_DIR = previous


def kernel(function: Function) -> Function:
    """Compile on first call, and keep the result on disk where that is possible."""
    return _compile(function, fastmath=False)


def kernel_summing(function: Function) -> Function:
    """A kernel whose sums may be regrouped, which lets them use vector instructions."""
    return _compile(function, fastmath=_SUMMING)


def kernel_inner(function: Function) -> Function:
    """A summing kernel that other kernels call, by position. From Python it runs uncompiled."""
    compile_with_callers(function, _INNER | {"fastmath": _SUMMING})
    return function


def kernel_inner_strict(function: Function) -> Function:
    """An inner kernel that rounds exactly as written."""
    compile_with_callers(function, _INNER | {"fastmath": False})
    return function
