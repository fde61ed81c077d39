"""File names: those that systems leave behind, accents as they are spelled on disk, and labels as names."""

import re
import zlib
from contextlib import suppress
from pathlib import Path
from unicodedata import normalize

from .atomic import PathLike

# From macOS, Windows and Synology's file servers, which keep thumbnails beside the pictures.
_LITTER = {
    *(".ds_store", "__macosx", "@eadir", "#recycle"),
    *("thumbs.db", "desktop.ini", "$recycle.bin", "system volume information"),
}
WINDOWS_DEVICE = r"(?i:con|prn|aux|nul|com\d|lpt\d) *(?:\.|$)"
_UNSAFE = re.compile(rf'[\x00-\x1f/\\:*?"<>|%]|^\.|[. ]$|^(?={WINDOWS_DEVICE}).')
_LONGEST_NAME = 200


def is_litter(name: str) -> bool:
    return name.startswith("._") or name.lower() in _LITTER


def is_hidden(name: str) -> bool:
    return name.startswith(".") or is_litter(name)


def on_disk(path: PathLike) -> Path:
    """The path with `~` expanded, and its accents composed or not as the files have them.

    Files from a Mac may spell 'é' as two characters, which Linux tells from the one that people type.
    """
    path = Path(path).expanduser()
    if str(path).isascii() or path.exists():
        return path
    folder, wanted = on_disk(path.parent), normalize("NFC", path.name)
    with suppress(OSError):
        if not (folder / path.name).exists():
            for entry in folder.iterdir():
                if normalize("NFC", entry.name) == wanted:
                    return entry
    return folder / path.name


def file_name(label: str) -> str:
    """One name within a folder, whatever the label holds. What cannot stay is written as in a URL."""
    name = _UNSAFE.sub(lambda unsafe: f"%{ord(unsafe[0]):02X}", label).encode(errors="backslashreplace")
    if len(name) > _LONGEST_NAME:
        name = name[:_LONGEST_NAME] + f"-{zlib.crc32(name):08x}".encode()
    return name.decode(errors="ignore")
