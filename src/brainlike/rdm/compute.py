"""From trials to RDMs."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..core.errors import InputError, check_choice, listing, warn
from ..core.labels import encode, positions
from ..core.threads import spread
from .averaging import cell_means, cell_residuals
from .intake import axis_labels
from .metrics import crossvalidated_distances, plain_distances
from .noise import Whitener, fit_whitener
from .pairs import pair_count, pair_indices
from .patterns import NOISE_GROUP, Patterns, as_patterns, without_gaps
from .rdms import RDMs

METRICS = ("correlation", "cosine", "sqeuclidean", "mahalanobis", "crossnobis")
_WHITENED = ("mahalanobis", "crossnobis")


def compute_rdms(
    patterns: Any, labels: Any, *, metric: str = "correlation", runs: Any = None, residuals: Any = None
) -> RDMs:
    """The dissimilarity of every pair of conditions, at every time.

    `patterns` is (trial, channel) or (trial, channel, time), a DataArray (whose other axes become
    leading axes), or `mne.Epochs`. `labels` and `runs` give each trial's condition and run, or name
    a metadata column or coordinate. Conditions come out in natural order.

    `sqeuclidean`, `mahalanobis` and `crossnobis` are squared distances per channel. The last two
    whiten with the noise in `residuals` (sample, channel), or else in a condition's repeats within
    a run; with neither they do not whiten, and say so. `crossnobis` needs `runs`.
    """
    check_choice("metric", metric, METRICS)
    data = as_patterns(patterns)
    conditions, condition = encode(data.per_trial(labels, "labels"))
    if len(conditions) < 2:
        raise InputError(f"An RDM needs at least 2 conditions; the labels hold only {listing(conditions)}.")
    run = np.zeros_like(condition) if runs is None else encode(data.per_trial(runs, "runs"))[1]
    if metric == "crossnobis" and not run.any():
        raise InputError("crossnobis needs `runs`: each trial's run, with at least 2 different runs.")
    groups = data.columns.get(NOISE_GROUP)
    if (
        metric == "crossnobis"
        and groups is not None
        and len(set(zip(groups, run, strict=True))) > len(set(groups))
    ):
        raise InputError("These trials were whitened across runs, which biases crossnobis; turn whiten off.")
    if residuals is not None and metric not in _WHITENED:
        raise InputError(f"residuals are used by {listing(_WHITENED)} only; got metric {metric!r}.")
    noise = None if residuals is None else _matching_residuals(residuals, data)

    design = _Design(metric, len(conditions), condition, run, data.sensor_types)
    *others, _, _, n_times = data.values.shape
    values = np.empty((*others, n_times, pair_count(len(conditions))))
    for index in np.ndindex(*others):
        design.fill(values[index], data.values[index], None if noise is None else noise[index])
    if missing := design.missing:
        if missing == values.size:
            raise InputError(f"No distance can be computed: {design.why_missing()}.")
        design.notes.append(f"{missing} of {values.size} distances are missing: {design.why_missing()}.")
    coords = {name: axis_labels(name, ticks, len(ticks)) for name, ticks in data.coords.items()}
    notes = [warn(note) for note in dict.fromkeys(design.notes)]
    return RDMs.trusted(values if "time" in coords else values[..., 0, :], conditions, coords, metric, notes)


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
class _Design:
    """Which trial is which, and what is worth telling about the recordings it has been used on."""

    metric: str
    n_conditions: int
    condition: np.ndarray
    run: np.ndarray
    sensor_types: tuple[str, ...]
    notes: list[str] = field(default_factory=list)
    missing: int = 0

    def fill(self, out: np.ndarray, trials: np.ndarray, residuals: np.ndarray | None) -> None:
        """Write the RDMs (time, pair) of one recording (trial, channel, time)."""
        condition, run = self.condition, self.run
        if not np.isfinite(trials.sum()) or (residuals is not None and not np.isfinite(residuals.sum())):
            kept, trials, residuals = without_gaps(trials, residuals, self.notes)
            condition, run = condition[kept], run[kept]
        _, n_channels, n_times = trials.shape
        if self.metric == "correlation" and n_channels < 2:
            raise InputError("Correlation distance needs at least 2 channels; for one, use 'sqeuclidean'.")

        n_runs = run.max() + 1
        cells, n_cells = condition * n_runs + run, n_runs * self.n_conditions
        whiten = self._whitener(trials, cells, n_cells, residuals) if self.metric in _WHITENED else None
        if whiten is None and len(self.sensor_types) > 1:
            raise InputError(
                f"The channels mix sensor types with different units ({listing(self.sensor_types)}); "
                "pick one type, or whiten with 'mahalanobis' or 'crossnobis'."
            )
        if self.metric != "crossnobis":
            cells, n_cells = condition, self.n_conditions
        present = np.bincount(cells, minlength=n_cells).reshape(self.n_conditions, -1) > 0
        absent = np.asarray(~present.any(1))
        if self.metric == "crossnobis" and n_runs < 2:
            raise InputError("crossnobis needs usable trials in at least 2 runs.")

        def work(times: slice) -> None:
            means = cell_means(trials[:, :, times], cells, n_cells)
            if whiten is not None:
                means = whiten(means)
            if self.metric == "crossnobis":
                crossvalidated_distances(means.reshape(-1, *present.shape, n_channels), present, out[times])
            else:
                means[:, absent] = means[:, [cells[0]]]  # Zeros would skew the centring.
                plain_distances(means, self.metric, out[times])
            if absent.any():
                first, second = pair_indices(self.n_conditions)
                out[times, absent[first] | absent[second]] = np.nan
            missing.append(int(np.count_nonzero(np.isnan(out[times]))))

        missing: list[int] = []
        spread(work, n_times, 8 * (n_cells * n_channels + self.n_conditions**2))
        self.missing += sum(missing)

    def _whitener(
        self, trials: np.ndarray, cells: np.ndarray, n_cells: int, residuals: np.ndarray | None
    ) -> Whitener | None:
        if residuals is not None:
            if len(residuals) < 2:
                raise InputError("The noise covariance needs at least 2 rows of residuals.")
            return fit_whitener(*cell_residuals(residuals, np.zeros(len(residuals), np.intp), 1))
        # Differences between runs are the very noise that crossnobis multiplies: whitening with
        # them would make pure noise positive. Differences within a run are independent of it.
        sources = [(cells, n_cells)]
        if self.metric == "mahalanobis":
            sources.append((cells // (n_cells // self.n_conditions), self.n_conditions))
        for source in sources:
            noise, dof = cell_residuals(trials, *source)
            if dof > 1 and noise.any():
                return fit_whitener(noise, dof)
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
