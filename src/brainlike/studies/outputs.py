"""The files that every study ends with."""

import gzip
import zlib
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..core.atomic import remove_scratch, replacing_in
from ..core.errors import InputError
from ..plot.export import is_exported

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

REPORT, RESULTS, SCORES, FIGURES = "report.html", "results.nc", "scores.csv", "figures"
MAPS, OWN_MAPS = "searchlight", "maps"
"""The second holds a folder for each participant."""
_NIFTI_HEADER_BYTES = 348


@dataclass(frozen=True)
class Outputs:
    """The result of a study's last step."""

    answer: str
    files: dict[str, bytes]
    absent: list[str]
    """Tables that this kind of study can write, and this one did not."""


@dataclass(frozen=True, repr=False)
class Results:
    """A finished study."""

    folder: Path
    answer: str
    """The top of the report, as text."""
    computed: tuple[str, ...]
    """The steps that were not cached."""

    @property
    def report(self) -> Path:
        return self.folder / REPORT

    @cached_property
    def data(self) -> "xr.DataTree":
        """All of `results.nc`."""
        import xarray as xr

        with xr.open_datatree(self.folder / RESULTS, engine="h5netcdf") as tree:
            return tree.load()

    @property
    def scores(self) -> "pd.DataFrame":
        """The rows of `scores.csv`, with labels as text."""
        rows = self.data.to_dataset().to_dataframe().reset_index(drop=True)
        return rows[self.data.attrs["columns"].split()]

    def __repr__(self) -> str:
        return f"{self.answer}\n\nReport: {self.report}"


def check_folder(out: Path, image_folders: Iterable[Path]) -> None:
    """Fail now if `install` would."""
    for images in image_folders:
        if (out / FIGURES).resolve().is_relative_to(images.resolve()):
            raise InputError(
                f"{out}: its figures would land among the images in {images}; choose another folder."
            )
    for path in (out / REPORT, out / RESULTS, *out.glob("*.csv")):
        if path.is_dir():
            raise InputError(f"{path}: is a folder, where a file must be written.")
    for folder in (out, *filter(Path.exists, [out / FIGURES])):
        with replacing_in(folder):
            pass


def map_file(image: Any, name: str) -> bytes:
    """The content of the output `name`, a .nii.gz file that a later run can tell from the user's own."""
    image.header["descrip"] = _map_mark(name)
    return gzip.compress(image.to_bytes(), compresslevel=1, mtime=0)


def _map_mark(name: str) -> bytes:
    """It holds the path inside the outputs, so that a renamed or moved copy is the user's own."""
    return f"brainlike map {zlib.crc32(name.partition('/')[2].encode(errors='replace')):08x}".encode()


def _is_own_map(path: Path, out: Path) -> bool:
    try:
        with gzip.open(path) as file:
            return _map_mark(path.relative_to(out).as_posix()) in file.read(_NIFTI_HEADER_BYTES)
    except (OSError, EOFError, zlib.error):
        return False


def install(outputs: Outputs, out: Path) -> None:
    """Nothing in `out` changes until every file is complete."""
    earlier = [path for path in (out / FIGURES).glob("*") if is_exported(path)]
    maps = [*(out / MAPS).glob("*.nii.gz"), *(out / OWN_MAPS).glob("*/*.nii.gz")]
    earlier += [path for path in maps if _is_own_map(path, out)]
    if (out / RESULTS).exists():  # An earlier run's tables must not pass for this one's.
        earlier += [out / name for name in outputs.absent]
    with replacing_in(out) as draft:
        for name, content in outputs.files.items():
            if not (draft / name).resolve().is_relative_to(draft.resolve()):
                raise InputError(f"The cached output {name!r} lies outside {out}; clear the cache.")
            if (draft / name).exists():
                raise InputError(f"{out / name}: two labels differ only in case, which this disk ignores.")
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            (draft / name).write_bytes(content)
        # Asked of the disk, which on macOS and Windows takes `V1` and `v1` for one name.
        stale = [path for path in earlier if not (draft / path.relative_to(out)).exists()]
    for path in stale:
        path.unlink(missing_ok=True)
        if path.parent.parent == out / OWN_MAPS:
            with suppress(OSError):  # It goes with its last file.
                path.parent.rmdir()
    remove_scratch(out)
