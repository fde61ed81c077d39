"""From the files of a participant's runs to time courses, and on to betas."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ...core.atomic import PathLike
from ...core.errors import InputError, listing, warn
from ...core.paths import on_disk
from ...core.tables import TableLike
from ..volumes import (
    Mask,
    check_same_grid,
    check_series,
    masked,
    open_volumes,
    read_mask,
    read_volumes,
    smoothed,
)
from .bids import confounds_of, events_of, is_fmriprep
from .design import nuisance_terms, regressors
from .events import read_confounds, read_events
from .fits import Fits
from .glm import fit_glm
from .runs import Run, RunFiles, Scans
from .settings import Processing
from .timing import correct_slices, timing_of

if TYPE_CHECKING:
    from .alignment import Alignment

_LEAST_VOLUMES = 5


def read_scans(
    bold: PathLike | Sequence[PathLike],
    events: TableLike | Sequence[TableLike] | None = None,
    *,
    mask: PathLike | Mask | None = None,
    label: int | str | None = None,
    confound_files: PathLike | Sequence[PathLike] | None = None,
    stimulus: str | None = "trial_type",
    template: PathLike | None = None,
    anatomy: PathLike | None = None,
    **options: Any,
) -> Scans:
    """Read one participant's runs (NIfTI or VTC), with a table or PRT of events for each.

    `label` chooses a region of an atlas or a VOI file; with no `mask`, every voxel that varies is read.
    With `stimulus=None`, no events are read. `options` are the fields of `Processing`.
    """
    settings = Processing.of(options)
    if not (paths := [on_disk(path) for path in _listed(bold)]):
        raise InputError("bold names no run.")
    tables = _one_each("events", events, len(paths)), _one_each("confound_files", confound_files, len(paths))
    files = [
        RunFiles(path, own, on_disk(confounds) if confounds else None, str(number))
        for number, (path, own, confounds) in enumerate(zip(paths, *tables, strict=True), 1)
    ]
    alignment = alignment_of(paths[0], settings, template, anatomy)
    grid = open_volumes(on_disk(template or paths[0]))
    if mask is None:
        mask = Mask(np.ones(grid.shape[:3], bool), grid.affine, str(template or paths[0]))
    elif not isinstance(mask, Mask):
        mask = read_mask(mask, label, grid)
    return scans_of(files, mask, settings, stimulus, alignment)


def _listed(value: Any) -> list[Any]:
    return [value] if isinstance(value, str | os.PathLike) or hasattr(value, "columns") else list(value)


def _one_each(name: str, value: Any, count: int) -> list[Any]:
    each = [None] * count if value is None else _listed(value)
    if len(each) != count:
        raise InputError(f"There are {count} runs, but {name} has {len(each)} entries; give one for each.")
    return each


def alignment_of(
    first: Path, settings: Processing, template: PathLike | None, anatomy: PathLike | None
) -> "Alignment | None":
    """Where the head is in a participant's `first` run, if any run is to be moved."""
    if anatomy and not template:
        raise InputError("anatomy serves the registration to a template; name one.")
    if not settings.motion and not template:
        return None
    from .alignment import align

    return align(first, settings.drop, *(on_disk(one) if one else None for one in (template, anatomy)))


def scans_of(
    files: Sequence[RunFiles],
    mask: Mask,
    settings: Processing,
    stimulus: str | None = "trial_type",
    alignment: "Alignment | None" = None,
) -> Scans:
    steps: list[str] = []
    notes: list[str] = []
    runs = [_run(one, mask, settings, stimulus, alignment, steps, notes) for one in files]
    _check_copies(runs)
    kept = np.all([_usable(run, settings.scale) for run in runs], axis=0)
    if not kept.any():
        raise InputError(f"No voxel of {mask.source or 'the mask'} has a signal in every run.")
    if not kept.all() and not mask.inside.all():
        notes.append(
            f"{np.sum(~kept)} of {len(kept)} voxels are flat, empty or missing in a run, and were left out."
        )
    for index, run in enumerate(runs):
        values = run.of_voxels(kept).values
        if settings.scale:
            mean = values.mean(0, dtype=float).astype(values.dtype)
            values = (values - mean) * (100 / mean)
        runs[index] = replace(run, values=values)
    if settings.scale:
        steps.append("Each voxel was scaled to percent of its mean in the run.")
    if settings.highpass:
        steps.append(f"Drifts below {settings.highpass:.3g} Hz were modelled with cosines.")
    quality = alignment.quality([run.motion for run in runs if run.motion is not None]) if alignment else {}
    steps = list(dict.fromkeys(steps))
    return Scans(runs, mask.where(kept), settings.hrf, steps, list(map(warn, notes)), quality)


def _run(
    files: RunFiles,
    mask: Mask,
    settings: Processing,
    stimulus: str | None,
    alignment: "Alignment | None",
    steps: list[str],
    notes: list[str],
) -> Run:
    path, drop = files.bold, settings.drop
    image = read_volumes(path)
    check_series(image)
    if (count := image.shape[3]) - drop < _LEAST_VOLUMES:
        dropped = f", of which {drop} are dropped" if drop else ""
        raise InputError(f"{path}: has {count} volumes{dropped}; too few.")
    timing = timing_of(path, image, settings.model_copy(update={"tr": files.tr or settings.tr}))
    times = timing.start + timing.tr * np.arange(drop, count)
    if drop:
        steps.append(f"The first {drop} volumes of each run were left out.")
    if timing.slices is not None:
        steps.append("Slices were moved to the middle of the acquisition with cubic splines.")
    steps.append(f"The TR was {timing.tr:g} s, and volumes were modelled at {timing.start:.3g} s into it.")

    volumes, motion = correct_slices(np.asarray(image.dataobj)[..., drop:], timing), None
    if settings.smooth:
        volumes = smoothed(volumes, image.affine, settings.smooth)
        steps.append(f"Volumes were smoothed with a Gaussian of {settings.smooth:g} mm FWHM.")
    if alignment is None:
        values = masked(type(image)(volumes, image.affine, extra=image.extra), mask)
    else:
        check_same_grid(alignment.grid, image)
        values, motion = alignment.sample(volumes, mask, settings.motion)
        steps += alignment.steps(settings.motion)
        notes += [f"Run {files.label}: {note}" for note in alignment.remarks(motion)]

    confounds = []
    if motion is not None and settings.confounds:
        confounds.append(motion)
        steps.append("The six motion estimates were confounds.")
    if settings.confounds and (table := files.confounds or confounds_of(path)):
        frame = read_confounds(table, settings.confounds, count)
        confounds.append(frame.to_numpy()[drop:])
        kinds = dict.fromkeys(re.sub(r"(?<=outlier)\d+$", "*", name) for name in frame)
        steps.append(f"The columns {listing(kinds, 40)} of each run's table were confounds.")
    elif isinstance(settings.confounds, list) or (settings.confounds and is_fmriprep(path)):
        raise InputError(f"{path}: has no table of confounds; give confound_files, or confounds = false.")
    nuisance = nuisance_terms(
        len(times), timing.tr, settings.highpass, np.hstack(confounds) if confounds else None
    )

    events, written = None, files.events if files.events is not None else events_of(path)
    if stimulus is not None and written is not None:
        events = read_events(written, timing.tr, stimulus, settings.baseline or ())
        if (last := events["onset"].max()) >= count * timing.tr:
            raise InputError(
                f"{path}: lasts {count * timing.tr:g} s, but has an event at {last:g} s; "
                "check the TR, and that onsets are seconds from the first volume."
            )
    return Run(values, timing.tr, times, nuisance, events, files.label, path.name, drop, motion)


def _check_copies(runs: Sequence[Run]) -> None:
    """A run that is there twice would agree with itself, and bias every cross-validated distance."""
    owners: dict[bytes, Run] = {}
    for run in runs:
        first = owners.setdefault(sha256(run.values[:_LEAST_VOLUMES].tobytes()).digest(), run)
        if (
            first is not run
            and np.array_equal(first.values, run.values, equal_nan=True)
            and np.any(run.values)
        ):
            raise InputError(f"{first.source} and {run.source} hold the same run.")


def _usable(run: Run, scale: bool) -> np.ndarray:
    low, high = run.values.min(0), run.values.max(0)
    varying = np.isfinite(low) & np.isfinite(high) & (high > low)
    if not scale:
        return varying
    with np.errstate(invalid="ignore", over="ignore"):
        bright = varying & (run.values.mean(0) > run.values.std(0))
    if bright.sum() < 0.1 * varying.sum():
        raise InputError(
            f"{run.source}: its voxels vary about zero, so they have no percent; set scale = false."
        )
    return bright


def fit_scans(scans: Scans, noise: str = "ar1") -> Fits:
    """One GLM for each run, with one regressor for each of its conditions."""
    runs = []
    for run in scans.runs:
        if run.events is None:
            raise InputError(f"{run.source}: has no events; give their file.")
        try:
            design = regressors(run.events, run.times, scans.hrf)
            runs.append(fit_glm(run.values, design, run.nuisance, noise, run.label))
        except InputError as error:
            raise InputError(f"{run.source}: {error}") from error
    hrf = {"spm": "SPM's", "glover": "Glover's"}[scans.hrf]
    how = "with first-order autoregressive noise" if noise == "ar1" else "by ordinary least squares"
    step = f"Each run had its own GLM, with {hrf} response and one regressor per condition, fitted {how}."
    return Fits(runs, scans.mask, [*scans.steps, step], scans.notes, scans.quality)
