"""The cache on disk: one file per result, which any number of runs may share."""

import json
import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ...core.atomic import SCRATCH_PREFIX, replacing_file
from ...core.errors import InputError
from ...core.folders import cache_root
from .encoding import Arrays, decode, encode

_ENTRY = re.compile(r"[0-9a-f]{64}\.npz")


class Missing(Exception):
    """There is no such entry, or it was damaged."""


def default_folder() -> Path:
    return cache_root() / "steps"


@dataclass(frozen=True)
class Store:
    folder: Path

    def _path(self, key: str) -> Path:
        return self.folder / f"{key}.npz"

    def has(self, key: str) -> bool:
        """Whether there is an entry. Only loading it shows that it is whole."""
        return self._path(key).is_file()

    def save(self, key: str, value: Any) -> None:
        arrays: Arrays = {}
        outline = json.dumps([key, encode(value, arrays)]).encode()
        try:
            with replacing_file(self._path(key)) as draft:
                np.savez(draft, allow_pickle=False, outline=np.frombuffer(outline, np.uint8), **arrays)
        except OSError as error:
            if isinstance(error, PermissionError) and self.has(key):
                return  # Windows cannot replace the equal entry that another run is reading.
            raise InputError(
                f"{self.folder}: cannot write to the cache ({error.strerror}); see `brainlike cache`."
            ) from error

    def load(self, key: str) -> Any:
        try:
            with self._path(key).open("rb") as file, np.load(file, allow_pickle=False) as arrays:
                # A damaged header could ask for less than the whole array, and so escape its checksum.
                if arrays.zip.testzip() is None:
                    stored, encoded = json.loads(arrays["outline"].tobytes())
                    if stored == key:
                        return decode(encoded, arrays)
        except MemoryError:
            raise
        except Exception as error:  # Damaged bytes surface from the parsers as many unrelated types.
            raise Missing from error
        raise Missing

    def _own(self) -> list[Path]:
        """Entries, and the drafts of killed runs. The folder may hold the user's files too."""
        names = os.listdir(self.folder) if self.folder.is_dir() else []  # noqa: PTH208
        return [
            self.folder / name for name in names if _ENTRY.fullmatch(name) or name.startswith(SCRATCH_PREFIX)
        ]

    def size(self) -> tuple[int, int]:
        """How many entries there are, and their bytes with those of any drafts."""
        own = self._own()
        files = [file for path in own for file in (path.iterdir() if path.is_dir() else [path])]
        return sum(path.is_file() for path in own), sum(file.stat().st_size for file in files)

    def clear(self) -> None:
        for path in self._own():
            shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
