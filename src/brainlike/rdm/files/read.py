"""Read RDMs from any supported file."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ...core.atomic import PathLike
from ...core.errors import InputError, listing, suggestion
from ...core.file_patterns import FilePattern
from ...core.image_files import Images
from ...core.labels import positions
from ...core.paths import on_disk
from ...core.table_cells import WORKBOOKS
from ..rdms import Dims, RDMs
from ..stacking import stack
from .axes import Axis, array_axes, axis_coords, dim_names
from .groups import check_strays, files_by_participant, join_participants, of_participant, over_all_conditions
from .hdf5 import is_own_netcdf, read_hdf5, read_netcdf
from .matlab import read_mat, read_mat_rdms
from .matrices import read_text, read_workbook
from .numpy_files import read_npy, read_npz
from .rows import Stated, image_labels, own_labels, positional_labels, stated_conditions, texts_in
from .sets import rdm_keys
from .shapes import choose_reading
from .structs import stack_entries
from .toolbox import interpret
from .triangles import completed
from .variables import Described, RDMStruct, Unreadable, Variables, is_cell, is_numeric

Readers = Mapping[str, Callable[[Path], Variables]]

ARRAY_READERS: Readers = {".mat": read_mat, ".npy": read_npy, ".npz": read_npz, ".nc": read_netcdf}
# A new format is one more entry here.
_READERS: Readers = {
    **ARRAY_READERS,
    ".mat": read_mat_rdms,
    **dict.fromkeys((".h5", ".hdf5"), read_hdf5),
    **dict.fromkeys((".csv", ".tsv", ".txt"), read_text),
    **dict.fromkeys(WORKBOOKS, read_workbook),
}
_PICKLES = (".pkl", ".pickle", ".p", ".joblib", ".pt", ".pth")
_SIMILARITY = re.compile(r"(?<!dis)(?<!dis[\W_])similarit|(?<![a-z])rsms?(?![a-z])", re.IGNORECASE)
# NumPy, Net2Brain and Meadows give these keys to every file, so they name no region.
_STOCK_KEYS = ("arr_0", "Net_RDM", "rdmutv")


def read_rdms(
    path: PathLike,
    *,
    key: str | None = None,
    images: Images | None = None,
    conditions: Iterable[Any] | None = None,
    dims: Dims | None = None,
) -> RDMs:
    """Read one RDM set from a MATLAB, NumPy, HDF5, netCDF, CSV or xlsx file.

    A path with `*` or `{subject}` names one file for each participant.

    `key` picks the variable where there are several sets. A file with labels is read by them, and
    checked against `images` or `conditions`. In one without, the rows follow `conditions`, or else
    the image names. One unnamed axis is `subject`; `dims` names several, in the file's order, or
    maps their names to labels.
    """
    stated, file = stated_conditions(images, conditions), on_disk(path)
    if not file.exists():
        pattern = FilePattern(Path(), str(file)).per_participant()
        if pattern.fields:
            return _read_group(pattern, key, stated, dims)
        file = pattern.filled({})
    return _RDMFile(file, stated).only(key, dims)


def _read_group(pattern: FilePattern, key: str | None, stated: Stated | None, dims: Dims | None) -> RDMs:
    files = files_by_participant(pattern)
    each, layers = {}, {}
    for subject, own in files.items():
        opened = [(labels, _RDMFile(path, stated)) for labels, path in own]
        parts = [(labels, file.path, file.only(key, dims)) for labels, file in opened]
        each[subject] = {"": of_participant(parts)}
        # Net2Brain writes a file for each layer of a model.
        layers["".join(texts_in(opened[0][1].variables.get("layer_name")))] = each[subject][""]
    if "" not in layers and len(layers) == len(files):
        return stack(layers, "layer")
    check_strays(pattern, files)
    return join_participants(each)[""]


def read_rdm_sets(
    path: PathLike,
    *,
    key: str | None = None,
    images: Images | None = None,
    conditions: Iterable[Any] | None = None,
    dims: Dims | None = None,
) -> dict[str, RDMs]:
    """Every RDM set in a file, by region: its key, or else the file's stem. See `read_rdms`.

    A set with a `region` axis gives one entry for each of its labels.
    """
    file = _RDMFile(path, stated_conditions(images, conditions))
    keys = file.keys(key)
    sets: dict[str, RDMs] = {}
    for name in keys:
        rdms = file.read(name, dims)
        if "region" in rdms.dims:
            prefix = f"{name} " if len(keys) > 1 else ""
            sets |= {f"{prefix}{region}": rdms.sel(region=region) for region in rdms.coords["region"]}
        else:
            sets[file.path.stem if key is None and len(keys) == 1 and name in _STOCK_KEYS else name] = rdms
    return sets


class _RDMFile:
    def __init__(self, path: PathLike, stated: Stated | None) -> None:
        self.path = on_disk(path)
        self.stated = stated
        self.skipped: list[str] = []
        with self._naming():
            self.variables = read_variables(self.path, _READERS)
        # A Meadows export of a group has a pair of variables for each participant.
        self.arrangers = [
            name
            for name in self.variables
            if name.startswith("rdmutv_")
            and name.replace("rdmutv", "stimuli", 1) in self.variables
            and "rdmutv" not in self.variables
        ]

    def _title(self, key: str | None) -> str:
        """The key as a suffix to the file's name, where it has one of its own."""
        return "" if key in (None, self.path.stem) else f":{key}"

    @contextmanager
    def _naming(self, key: str | None = None) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            cause = " ".join(str(error).removeprefix(str(self.path)).lstrip(",:").split())
            raise InputError(f"{self.path}{self._title(key)}: {cause}") from error

    def keys(self, key: str | None) -> list[str]:
        with self._naming():
            if key is not None:
                if key not in self.variables and not (key == "rdmutv" and self.arrangers):
                    raise InputError(f"Has no key {key!r}. {suggestion(key, self.variables)}")
                return [key]
            keys = rdm_keys(self.variables, len(self.stated.names) if self.stated else None)
            keys = [name for name in self.variables if name in keys or name in self.arrangers]
            if not keys:
                raise InputError(f"Holds no RDMs; its variables: {listing(self.variables)}.")
            self.skipped = [name for name in self.variables if name not in keys]
            return list(dict.fromkeys("rdmutv" if name in self.arrangers else name for name in keys))

    def only(self, key: str | None, dims: Dims | None) -> RDMs:
        keys = self.keys(key)
        if len(keys) > 1:
            raise InputError(
                f"{self.path}: Holds several RDM sets; choose one as the key: {listing(keys, 30)}."
            )
        return self.read(keys[0], dims)

    def read(self, key: str, dims: Dims | None) -> RDMs:
        variable = self.variables[key] if key in self.variables else self._arranged()
        source = f"{self.path.name}{self._title(key)}"
        with self._naming(key):
            if isinstance(variable, Unreadable):
                raise InputError(f"It {variable.reason}.")
            if isinstance(variable, Described):
                variable = interpret(variable, self.stated, source)
            if not isinstance(variable, RDMs):
                variable = self._interpret(key, variable, dims)
            elif dims is not None:
                axes = [Axis(len(own), name, own.tolist()) for name, own in variable.coords.items()]
                coords, metric, notes = axis_coords(axes, dims), variable.metric, variable.notes
                variable = RDMs(variable.values, variable.conditions, coords, metric=metric, notes=notes)
            if _SIMILARITY.search(f"{key} {variable.metric}"):
                note = f"{source} is named as if it held similarities, but was read as dissimilarities."
                variable = variable.noted(note)
            return in_stated_order(variable, self.stated)

    def _arranged(self) -> RDMs:
        each = {}
        for key in self.arrangers:
            with self._naming(key):
                rdms = self._interpret(key, np.asarray(self.variables[key]), ())
            each[key.removeprefix("rdmutv_").replace("_", "-")] = rdms
        return over_all_conditions(each)

    def _interpret(self, key: str, variable: np.ndarray | RDMStruct, dims: Dims | None) -> RDMs:
        labels = own_labels(self.variables, key, self.stated)
        count, source = None, ""
        if labels:
            count, source = len(labels), "labels in the file"
        elif self.stated:
            count, source = len(self.stated.names), self.stated.source
        values, axes, n_rows, notes = _arrange(key, variable, count, source, dims)
        if not labels:
            labels, note = positional_labels(n_rows, self.stated)
            notes.append(note)
        coords = axis_coords(axes, dims)
        if "time" in coords and coords["time"] is None:
            notes.append("stores no times; its time axis counts samples from 0")
        if dims is None and "model" in coords:
            notes.append("holds named RDMs, read as models; dims=('subject',) reads them as participants")
        notes = [f"{self.path.name}{self._title(key)} {note}." for note in notes]
        if doubtful := [name for name in self.skipped if _may_matter(self.variables[name])]:
            notes.append(f"Variables of {self.path.name} that were not read as RDMs: {listing(doubtful)}.")
        return RDMs(values, labels, coords, notes=notes)


def in_stated_order(rdms: RDMs, stated: Stated | None) -> RDMs:
    """The same RDMs in the order of the stated conditions, which must be their own."""
    if stated is None:
        return rdms
    labels = image_labels(rdms.conditions)
    if len(set(labels)) == len(labels):
        rdms = RDMs.trusted(rdms.values, labels, rdms.coords, rdms.metric, rdms.notes)
    positions(rdms.conditions, stated.names, "conditions", ("the file", f"the {stated.source}"))
    return rdms if rdms.conditions == stated.names else rdms.sel(condition=stated.names)


def read_variables(path: Path, readers: Readers) -> Variables:
    if not path.is_file():
        raise InputError("Is a folder; give a file." if path.is_dir() else "No such file.")
    reader = readers.get(path.suffix.lower())
    if reader not in (read_netcdf, read_hdf5) and is_own_netcdf(path):  # Those two see it for themselves.
        reader = read_netcdf
    if reader is None and path.suffix.lower() in _PICKLES:
        raise InputError(
            "Is a pickle, which can run code and is never loaded. If you trust it, load it yourself and save "
            "it again: an array with numpy.save, or rsatoolbox RDMs with rdms.save('x.h5', file_type='hdf5')."
        )
    if reader is None:
        raise InputError(f"Unknown extension {path.suffix!r}; those read are {listing(readers, 20)}.")
    try:
        return reader(path)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # Damaged bytes surface from the parsers as a dozen unrelated types.
        raise InputError(
            f"Cannot be read as a {path.suffix} file; it may be corrupt or truncated ({error})."
        ) from error


def _may_matter(variable: object) -> bool:
    return is_numeric(variable) and variable.size > 3


def _arrange(
    key: str, variable: np.ndarray | RDMStruct, count: int | None, source: str, dims: Dims | None
) -> tuple[np.ndarray, list[Axis], int, list[str]]:
    """The values with the conditions last, the axes before them, the number of conditions, and notes."""
    if is_numeric(variable):
        variable, notes = completed(variable, count)
        reading = choose_reading(variable, count, source, None if dims is None else len(dim_names(dims)))
        values = reading.moved_last(variable)
        conditions_last = reading.axes[-1] == variable.ndim - 1
        axes = array_axes(key, values.shape[: -len(reading.axes)], conditions_last)
        return values, axes, reading.n_conditions, notes
    if is_cell(variable) and variable.size:
        variable = RDMStruct(variable, None)
    if not isinstance(variable, RDMStruct):
        raise InputError("Holds no numbers, so no RDMs.")
    entries, axes = stack_entries(key, variable)
    whole = [completed(entry, count) for entry in entries]
    entries, notes = [entry for entry, _ in whole], [note for _, own in whole for note in own]
    reading = choose_reading(entries[0], count, source, 0)
    if len(reading.axes) != entries[0].ndim:
        raise InputError(f"Each entry must hold one RDM, but they have shape {entries[0].shape}.")
    values = np.reshape(entries, (*(axis.size for axis in axes), *entries[0].shape))
    return values, axes, reading.n_conditions, notes
