"""SHA-256 of what a result is made from: files, and the code itself."""

import hashlib
import json
import re
import time
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from importlib.metadata import PackageNotFoundError, requires, version
from pathlib import Path
from typing import NamedTuple

from ...core.image_files import image_paths
from .companions import companions
from .store import Missing, Store

# Less than this is hashed on every run; more is hashed again only when its stamps change.
_ALWAYS_HASHED = 32_000_000
# File times can be this coarse, so a younger file could change again and keep its stamp.
_TICK_NS = 2_500_000_000


class Stamp(NamedTuple):
    """What changes when a file does, even if its modification time is put back."""

    size: int
    modified: int
    changed: int
    inode: int


Stamps = dict[Path, Stamp]


def stamps_of(path: Path) -> Stamps:
    """Of a file with its companions, or of a folder's images."""
    files = image_paths(path) if path.is_dir() else [path, *companions(path)]
    found = zip(files, map(Path.stat, files), strict=True)
    return {file: Stamp(one.st_size, one.st_mtime_ns, one.st_ctime_ns, one.st_ino) for file, one in found}


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def joint_sha256(digests: Mapping[str, str]) -> str:
    """One digest of named digests, in their order."""
    lines = "".join(f"{one}  {name}\n" for name, one in digests.items())
    return hashlib.sha256(lines.encode(errors="surrogateescape")).hexdigest()


class Digests:
    """The digests of one run's files. Each is read at most once."""

    def __init__(self, store: Store, threads: int = 1) -> None:
        self._store, self._threads = store, threads
        self._known: dict[Path, tuple[str, Stamps]] = {}

    def of(self, path: Path) -> tuple[str, Stamps]:
        """The digest of a file with its companions, or of a folder's images; and their stamps."""
        if path not in self._known:
            self._known[path] = self._read(path)
        return self._known[path]

    def read_all(self, paths: Iterable[Path]) -> None:
        """Hash them side by side."""
        if len(unread := [path for path in dict.fromkeys(paths) if path not in self._known]) > 1:
            with ThreadPoolExecutor(self._threads) as pool:
                list(pool.map(self.of, unread))

    def _read(self, path: Path) -> tuple[str, Stamps]:
        stamps = stamps_of(path)
        files = list(stamps)
        large = sum(one.size for one in stamps.values()) > _ALWAYS_HASHED
        settled = time.time_ns() - max(max(one.modified, one.changed) for one in stamps.values()) > _TICK_NS
        key = hashlib.sha256(json.dumps([str(path), [(str(f), s) for f, s in stamps.items()]]).encode())
        try:
            return self._store.load(key.hexdigest()), stamps
        except Missing:
            pass
        names = (file.relative_to(path).as_posix() if path.is_dir() else file.name for file in files)
        each = dict(zip(names, map(file_sha256, files), strict=True))
        digest = each[path.name] if files == [path] else joint_sha256(each)
        if large and settled:
            self._store.save(key.hexdigest(), digest)
        return digest, stamps


@cache
def library_versions() -> dict[str, str]:
    """Of every installed library that brainlike's results can depend on."""
    found = {}
    for requirement in requires("brainlike") or []:
        name = re.split(r"[^\w.-]", requirement)[0]
        if not re.search(r"extra == .(dev|cluster).", requirement):
            try:
                found[name] = version(name)
            except PackageNotFoundError:  # An extra that is not installed.
                continue
    return found


@cache
def code_version() -> str:
    """Every step's version. It follows the source itself, so that no mended fault lives on in a cache."""
    package = Path(__file__).parents[2]
    sources = sorted(path for pattern in ("*.py", "*.html") for path in package.rglob(pattern))
    own = {path.relative_to(package).as_posix(): file_sha256(path) for path in sources}
    return joint_sha256(own | library_versions())
