"""From brain files to regions with one RDM per participant."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from ...core.errors import InputError, listing
from ...core.labels import as_labels
from ...fit.sources import REPEATS
from ...rdm.comparison import LEAST_CELLS
from ...rdm.files.groups import of_participant
from ...rdm.files.read import read_rdm_sets
from ...rdm.rdms import RDMs
from ...report.compare.findings import Region
from ...stats.bootstrap import LEAST_CONDITIONS
from ...stats.choice import LEAST_FOR_HALVES
from ..participants import Recording

_MOST_SPLIT = 24


def level_axis(by: str) -> str:
    """The axis for a factor's levels. A lab's column may well be called `condition`."""
    return f"{by} level" if by in ("condition", "subject", "time", "layer", "model") else by


def read_sets(
    path: Path,
    key: str | None,
    dims: list[str] | None,
    stated: list[str] | None,
    images: Path | None,
    chosen: list[str] | None = None,
) -> dict[str, RDMs]:
    """`chosen` are a stimulus table's images, which may be fewer than the file's."""
    try:
        sets = read_rdm_sets(path, key=key, images=images, conditions=stated, dims=dims)
    except InputError:
        if chosen:
            with suppress(InputError):  # By the file's own labels, if it has any.
                sets = read_rdm_sets(path, key=key, dims=dims)
                return {name: _of_images(rdms, chosen) for name, rdms in sets.items()}
        raise
    return {name: _of_images(rdms, chosen) for name, rdms in sets.items()} if chosen else sets


def _of_images(rdms: RDMs, images: list[str]) -> RDMs:
    kept = rdms.sel(condition=images)
    if not (unused := [name for name in rdms.conditions if name not in kept.conditions]):
        return rdms
    note = f"The rows {listing(unused)} are not in the stimulus table, and were left out."
    return kept.noted(note)


def read_participant(recordings: Sequence[Recording], **rows: Any) -> dict[str, RDMs]:
    """One participant's RDMs, from a file for each of their sessions or runs."""
    files = []
    for recording in recordings:
        path = recording.files["rdms"]
        sets = read_sets(path, **rows)
        if len(sets) > 1:
            raise InputError(f"{path}: holds several RDM sets; choose one as the key: {listing(sets, 30)}.")
        files.append((recording.labels, path, next(iter(sets.values()))))
    return {"": of_participant(files)}


def outline(
    path: Path, sets: Mapping[str, RDMs], by: str | None, excluded: list[str]
) -> dict[str, list[str]]:
    """Check a file's sets, and give each one's participants."""
    try:
        for name, rdms in sets.items():
            list(regions_of(name, rdms, by, excluded))
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    return {name: list(_subjects(rdms)) for name, rdms in sets.items()}


def _subjects(rdms: RDMs) -> tuple[str, ...]:
    return as_labels(rdms.coords.get("subject", [1]), "subject")


def regions_of(
    name: str, rdms: RDMs, by: str | None, excluded: Collection[str]
) -> Iterator[tuple[str, dict[str, Region]]]:
    """Each region's name, and its levels of `by`; without `by`, the one level ''."""
    axis = level_axis(by) if by and level_axis(by) in rdms.dims else by
    if axis == "subject" or (axis and axis not in rdms.dims):
        raise InputError(
            f"by = {by!r}, but {name} has no such axis within participants; "
            f"it has {listing(rdms.dims)} (see dims)."
        )
    kept = [index for index, subject in enumerate(_subjects(rdms)) if subject not in excluded]
    if kept and len(kept) < rdms.sizes.get("subject", 1):
        rdms = rdms.sel(subject=rdms.coords["subject"][kept])
    for title, part in _split(name, rdms, axis):
        levels = {str(level): part.sel({axis: level}) for level in part.coords[axis]} if axis else {"": part}
        regions = {
            level: _region(f"{title}, {by} {level}" if by else title, one) for level, one in levels.items()
        }
        for region in regions.values():
            _check(region)
        yield title, regions


def _split(name: str, rdms: RDMs, by: str | None) -> Iterator[tuple[str, RDMs]]:
    """Each label of an axis that is not participants, repeats or numeric time is a region of its own."""
    for dim, labels in rdms.coords.items():
        if dim in ("subject", by, *REPEATS) or (dim == "time" and labels.dtype.kind in "iuf"):
            continue
        if len(labels) > _MOST_SPLIT:
            raise InputError(
                f"axis {dim!r} has {len(labels)} labels, too many to analyse each as a region; the "
                f"axes with another meaning are {listing(('subject', *REPEATS, 'time'))} (see --dims)."
            )
        note = f"each label of the axis {dim!r} is analysed as a region of its own, not as a participant."

        for label in labels:
            yield from _split(f"{name}, {dim} {label}", rdms.noted(note).sel({dim: label}), by)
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


def _check(region: Region) -> None:
    least = LEAST_CONDITIONS if region.n_subjects > 1 else LEAST_FOR_HALVES
    if (count := len(region.rdms.conditions)) < least:
        who = "" if region.n_subjects > 1 else " with one participant"
        raise InputError(f"{region.name} has {count} conditions; a comparison{who} needs at least {least}.")
    rdms = region.over_time or region.rdms
    sparse = np.count_nonzero(~np.isnan(rdms.values), axis=-1) < LEAST_CELLS
    if sparse.any():
        raise InputError(
            f"in {region.name}, the RDM of {rdms.title(tuple(np.argwhere(sparse)[0]))} has fewer "
            f"than {LEAST_CELLS} cells; the rest are missing (NaN)."
        )
