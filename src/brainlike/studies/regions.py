"""From brain files to uniquely named regions with one RDM per participant."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..core.errors import InputError, listing
from ..fit.sources import REPEATS
from ..rdm.comparison import LEAST_CELLS
from ..rdm.files.read import read_rdm_sets
from ..rdm.rdms import RDMs
from ..report.comparison import Region
from ..stats.bootstrap import LEAST_CONDITIONS
from ..stats.choice import LEAST_FOR_HALVES
from .settings import CompareStudy

_MOST_SPLIT = 24


def read_regions(study: CompareStudy) -> list[Region]:
    conditions = _read_conditions(study.conditions) if study.conditions else None
    regions, paths = [], []
    for file in study.brain:
        sets = read_rdm_sets(
            file.path, key=file.key, images=study.images, conditions=conditions, dims=file.dims
        )
        for key, rdms in sets.items():
            for name, part in _split(file.path, key, rdms):
                regions.append(_region(name, part))
                paths.append(file.path)
                _check(file.path, regions[-1])
    names = _unique_names([region.name for region in regions], paths)
    return [replace(region, name=name) for region, name in zip(regions, names, strict=True)]


def _read_conditions(path: Path) -> list[str]:
    try:
        lines = path.expanduser().read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: is not UTF-8 text; save it as such, one condition per line.") from error
    names = [line.strip() for line in lines if line.strip()]
    if not names:
        raise InputError(f"{path}: names no conditions; give one per line.")
    return names


def _split(path: Path, name: str, rdms: RDMs) -> Iterator[tuple[str, RDMs]]:
    """Each label of an axis that is not participants, repeats or numeric time is a region of its own."""
    for dim, labels in rdms.coords.items():
        if dim in ("subject", *REPEATS) or (dim == "time" and labels.dtype.kind in "iuf"):
            continue
        if len(labels) > _MOST_SPLIT:
            raise InputError(
                f"{path}: axis {dim!r} has {len(labels)} labels, too many to analyse each as a region; the "
                f"axes with another meaning are {listing(('subject', *REPEATS, 'time'))} (see --dims)."
            )
        note = f"each label of the axis {dim!r} is analysed as a region of its own, not as a participant."
        noted = RDMs.trusted(rdms.values, rdms.conditions, rdms.coords, rdms.metric, [*rdms.notes, note])
        for label in labels:
            yield from _split(path, f"{name}, {dim} {label}", noted.sel({dim: label}))
        return
    yield name, rdms


def _region(name: str, rdms: RDMs) -> Region:
    repeats = tuple(dim for dim in rdms.dims if dim in REPEATS)
    if repeats:
        rdms = rdms.mean(repeats)
    if "subject" not in rdms.dims:
        coords = {"subject": np.array([1]), **rdms.coords}
        rdms = RDMs.trusted(rdms.values[None], rdms.conditions, coords, rdms.metric, rdms.notes)
    if "time" not in rdms.dims:
        return Region(name, rdms, averaged=repeats)
    times = rdms.coords["time"]
    from_onset = times >= -1e-9  # Evenly spaced floats can miss zero by a rounding error.
    window = times[from_onset] if from_onset.any() else times
    return Region(name, rdms.sel(time=window).mean("time"), rdms, window, repeats)


def _check(path: Path, region: Region) -> None:
    least = LEAST_CONDITIONS if region.n_subjects > 1 else LEAST_FOR_HALVES
    if (count := len(region.rdms.conditions)) < least:
        who = "" if region.n_subjects > 1 else " with one participant"
        raise InputError(f"{path}: has {count} conditions; a comparison{who} needs at least {least}.")
    rdms = region.over_time or region.rdms
    sparse = np.count_nonzero(~np.isnan(rdms.values), axis=-1) < LEAST_CELLS
    if sparse.any():
        raise InputError(
            f"{path}: in {region.name}, the RDM of {rdms.title(tuple(np.argwhere(sparse)[0]))} has fewer "
            f"than {LEAST_CELLS} cells; the rest are missing (NaN)."
        )


def _unique_names(keys: list[str], paths: list[Path]) -> list[str]:
    """Names that clash gain as much of their file's path as tells them apart."""
    names = keys
    for source in (lambda path: path.stem, lambda path: f"{path.parent.name}/{path.name}", str):
        counts = Counter(names)
        names = [
            name if counts[name] == 1 else source(path) + ("" if key == path.stem else f":{key}")
            for name, key, path in zip(names, keys, paths, strict=True)
        ]
    for name, key, path in zip(names, keys, paths, strict=True):
        if names.count(name) > 1:
            raise InputError(f"{path}: the region {key!r} is given twice.")
    return names
