"""From trials to RDMs."""

from dataclasses import dataclass, field
from itertools import product
from math import isfinite
from typing import Any

import numpy as np

from ..core.errors import InputError, check_choice, check_count, listing, warn
from ..core.labels import encode, positions
from ..core.threads import spread
from .averaging import cell_means, cell_residuals
from .intake import axis_labels
from .metrics import PLAIN_METRICS, WHITENED_METRICS, crossvalidated_distances, plain_distances
from .noise import Residuals, fit_whitener
from .pairs import pair_count, pair_indices
from .patterns import NOISE_GROUP, Patterns, as_patterns, without_gaps
from .rdms import RDMs

METRICS = (*PLAIN_METRICS, *WHITENED_METRICS)
Kept = np.ndarray | slice  # of the trials


def compute_rdms(
    patterns: Any, labels: Any, *, metric: str = "correlation", runs: Any = None, residuals: Any = None
) -> RDMs:
    """The dissimilarity of every pair of conditions, at every time.

    `patterns` is (trial, channel) or (trial, channel, time), a DataArray (whose other axes become
    leading axes), or `mne.Epochs`. `labels` and `runs` give each trial's condition and run, or name
    a metadata column or coordinate. Conditions come out in natural order.

    `sqeuclidean`, `mahalanobis` and `crossnobis` are squared distances per channel. The last two
    whiten with the noise in `residuals` (sample, channel), or else in a condition's repeats within
    a run; with neither they do not whiten, and say so. `crossnobis` needs `runs`. A GLM's
    residuals come as `Residuals(values, dof)`; a plain array is centred, and loses one degree of freedom.
    """
    data = as_patterns(patterns)
    conditions, design = checked_design(data, labels, metric, runs, residuals is not None)
    if isinstance(residuals, Residuals):
        residuals, design.dof = residuals
    noise = None if residuals is None else _matching_residuals(residuals, data)
    *others, _, _, n_times = data.values.shape
    values = np.empty((*others, n_times, pair_count(len(conditions))))
    for index in product(*map(range, others)):
        design.fill(values[index], data.values[index], None if noise is None else noise[index])
    if missing := design.missing:
        if missing == values.size:
            raise InputError(f"No distance can be computed: {design.why_missing()}.")
        design.notes.append(f"{missing} of {values.size} distances are missing: {design.why_missing()}.")
    coords = {name: axis_labels(name, ticks, len(ticks)) for name, ticks in data.coords.items()}
    notes = [warn(note) for note in dict.fromkeys(design.notes)]
    return RDMs.trusted(values if "time" in coords else values[..., 0, :], conditions, coords, metric, notes)


def checked_design(
    data: Patterns, labels: Any, metric: str, runs: Any, has_residuals: bool
) -> tuple[tuple[str, ...], "Design"]:
    """The conditions in natural order, and which trial is which."""
    check_choice("metric", metric, METRICS)
    conditions, condition = encode(data.per_trial(labels, "labels"))
    if len(conditions) < 2:
        raise InputError(f"An RDM needs at least 2 conditions; the labels hold only {listing(conditions)}.")
    run = np.zeros(len(condition), np.intp) if runs is None else encode(data.per_trial(runs, "runs"))[1]
    if metric == "crossnobis" and not run.any():
        raise InputError("crossnobis needs `runs`: each trial's run, with at least 2 different runs.")
    groups = data.columns.get(NOISE_GROUP)
    if (
        metric == "crossnobis"
        and groups is not None
        and len(set(zip(groups, run, strict=True))) > len(set(groups))
    ):
        raise InputError("These trials were whitened across runs, which biases crossnobis; turn whiten off.")
    if has_residuals and metric not in WHITENED_METRICS:
        raise InputError(f"residuals are used by {listing(WHITENED_METRICS)} only; got metric {metric!r}.")
    return conditions, Design(metric, len(conditions), condition, run, data.sensor_types)


def _matching_residuals(residuals: Any, data: Patterns) -> np.ndarray:
    noise = as_patterns(residuals, "residuals")
    values = noise.values
    if noise.channels is not None and data.channels is not None:
        sides = "the residuals", "the patterns"
        values = values[..., positions(noise.channels.tolist(), data.channels.tolist(), "channels", sides), :]
    if values.shape[-2] != data.values.shape[-2]:
        raise InputError(
            f"The patterns have {data.values.shape[-2]} channels, the residuals {values.shape[-2]}."
        )
    axes, noise_axes = ([dim for dim in side.coords if dim != "time"] for side in (data, noise))
    if axes != noise_axes:
        raise InputError(
            f"The residuals need the patterns' further axes ({listing(axes)}); got {listing(noise_axes)}."
        )
    for axis, dim in enumerate(axes):
        ticks = noise.coords[dim].tolist(), data.coords[dim].tolist()
        values = values.take(positions(*ticks, f"labels of {dim!r}", ("the residuals", "the patterns")), axis)
    return values


@dataclass
class Design:
    """Which trial is which, and what is worth telling about the recordings it has been used on."""

    metric: str
    n_conditions: int
    condition: np.ndarray
    run: np.ndarray
    sensor_types: tuple[str, ...]
    notes: list[str] = field(default_factory=list)
    missing: int = 0
    dof: int | None = None
    """Of the residuals, if they come from a GLM."""

    def fill(self, out: np.ndarray, trials: np.ndarray, residuals: np.ndarray | None) -> None:
        """Write the RDMs (time, pair) of one recording (trial, channel, time)."""
        kept: Kept = slice(None)
        if not isfinite(np.add.reduce(trials, None)) or (
            residuals is not None and not isfinite(residuals.sum())
        ):
            kept, trials, residuals = without_gaps(trials, residuals, self.notes)
        _, n_channels, n_times = trials.shape
        if self.metric == "correlation" and n_channels < 2:
            raise InputError("Correlation distance needs at least 2 channels; for one, use 'sqeuclidean'.")

        noise = self.noise(trials, residuals, kept)
        whiten = None if noise is None else fit_whitener(*noise)
        if whiten is None and len(self.sensor_types) > 1:
            raise InputError(
                f"The channels mix sensor types with different units ({listing(self.sensor_types)}); "
                "pick one type, or whiten with 'mahalanobis' or 'crossnobis'."
            )
        cells, present = self.cells(kept)
        n_cells = present.size
        if self.metric == "crossnobis" and present.shape[1] < 2:
            raise InputError("crossnobis needs usable trials in at least 2 runs.")

        def work(times: slice) -> None:
            means = cell_means(trials[:, :, times], cells, n_cells)
            self.distances(means if whiten is None else whiten(means), present, part := out[times])
            missing.append(int(np.count_nonzero(np.isnan(part))))

        missing: list[int] = []
        spread(work, n_times, 8 * (n_cells * n_channels + self.n_conditions**2))
        self.missing += sum(missing)

    def cells(self, kept: Kept) -> tuple[np.ndarray, np.ndarray]:
        """The cell into which each kept trial is averaged, and which cells (condition, run) have any."""
        cells, n_runs = self.condition[kept], 1
        if self.metric == "crossnobis":
            n_runs = self.run[kept].max() + 1
            cells = cells * n_runs + self.run[kept]
        counts = np.bincount(cells, minlength=self.n_conditions * n_runs)
        return cells, counts.reshape(-1, n_runs).astype(bool)

    def distances(self, means: np.ndarray, present: np.ndarray, out: np.ndarray) -> None:
        """Fill `out` (batch, pair) from means (batch, cell, channel), which are overwritten."""
        absent = None if np.count_nonzero(present) == present.size else np.asarray(~present.any(1))
        if self.metric == "crossnobis":
            crossvalidated_distances(means.reshape(len(means), *present.shape, -1), present, out)
        else:
            if absent is not None:
                means[:, absent] = means[:, [absent.argmin()]]  # Zeros would skew the centring.
            plain_distances(means, self.metric, out)
        if absent is not None:
            first, second = pair_indices(self.n_conditions)
            out[:, absent[first] | absent[second]] = np.nan

    def noise(
        self, trials: np.ndarray, residuals: np.ndarray | None, kept: Kept
    ) -> tuple[np.ndarray, int] | None:
        """The noise (sample, channel) to whiten the kept trials with, if any, and its degrees of freedom."""
        if self.metric not in WHITENED_METRICS:
            return None
        if residuals is not None:
            if len(residuals) < 2:
                raise InputError("The noise covariance needs at least 2 rows of residuals.")
            if self.dof is not None:
                check_count("dof", self.dof, 2)
                samples = np.moveaxis(residuals, 2, 0).reshape(-1, residuals.shape[1]).astype(float)
                if self.dof > len(samples):
                    raise InputError(f"{len(samples)} residuals cannot have {self.dof} degrees of freedom.")
                return samples, self.dof
            return cell_residuals(residuals, np.zeros(len(residuals), np.intp), 1)
        # Differences between runs are the very noise that crossnobis multiplies: whitening with
        # them would make pure noise positive. Differences within a run are independent of it.
        condition, n_runs = self.condition[kept], self.run.max() + 1
        sources = [(condition * n_runs + self.run[kept], n_runs * self.n_conditions)]
        if self.metric == "mahalanobis":
            sources.append((condition, self.n_conditions))
        for source in sources:
            noise, dof = cell_residuals(trials, *source)
            if dof > 1 and noise.any():
                return noise, dof
        within = " within a run" if self.metric == "crossnobis" else ""
        self.notes.append(
            f"The {self.metric} distances are not whitened: there are no residuals, "
            f"and no repeats of a condition{within} to estimate the noise from."
        )
        return None

    def why_missing(self) -> str:
        if self.metric == "crossnobis":
            return "a pair needs both its conditions in at least 2 runs"
        flat = ", or a flat pattern" if self.metric in ("correlation", "cosine") else ""
        return f"a condition has no usable trial{flat}"
