"""From one participant's trials to their RDMs."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ...brain.eeg.trials import CleanTrials
from ...brain.recordings import epochs_table, joined, pick_channels, read_array, read_epochs, spelled
from ...core.errors import InputError, listing
from ...core.labels import natural_sorted
from ...core.tables import Table, read_table
from ...rdm.compute import compute_rdms
from ...rdm.noise import Residuals
from ...rdm.patterns import Patterns, as_patterns
from ...rdm.rdms import RDMs
from ...rdm.stacking import stack
from ..participants import Recording
from ..trial_labels import trial_labels
from .regions import level_axis
from .settings import TrialOptions

if TYPE_CHECKING:
    from ...brain.fmri.fits import Fits
    from ...brain.volumes import Mask


def participant_rdms(
    recordings: Sequence[Recording],
    options: TrialOptions,
    mask_labels: Mapping[str, int | None],
    conditions: Mapping[str, str],
    by: str | None,
) -> dict[str, RDMs]:
    """By region; over the levels of `by` and over time, where there are such."""
    trials, regions = participant_trials(recordings, options, mask_labels, conditions, by)
    metric = options.metric_for(recordings[0].labels)
    return {
        region: _by_level(patterns, trials, metric, noise, conditions, by)
        for region, (patterns, noise) in regions.items()
    }


def participant_trials(
    recordings: Sequence[Recording],
    options: TrialOptions,
    mask_labels: Mapping[str, int | None],
    conditions: Mapping[str, str],
    by: str | None,
) -> tuple[pd.DataFrame, dict[str, tuple[Patterns, np.ndarray | Residuals | None]]]:
    """The trials' labels, and each region's patterns and residuals."""
    tables, parts, residuals = [], {}, {}
    for recording in recordings:
        path = next(iter(recording.files.values()))
        parts[path], table, own_noise = _read(recording, options, mask_labels)
        if (count := len(next(iter(parts[path].values())).values)) != len(table):
            raise InputError(f"{path}: has {count} trials, but {table.source} has {len(table)} rows.")
        tables.append(
            trial_labels(table, recording.labels, **options.labelling(), conditions=conditions, by=by)
        )
        if own_noise:  # A file that serves several runs counts once.
            residuals[recording.files["residuals"]] = own_noise
    trials = pd.concat(tables, ignore_index=True)
    metric = options.metric_for(recordings[0].labels)
    if residuals and metric not in ("crossnobis", "mahalanobis"):
        raise InputError(f"residuals serve crossnobis and mahalanobis; the metric is {metric}.")
    found = {}
    for region in next(iter(parts.values())):
        patterns = joined({path: regions[region] for path, regions in parts.items()})
        found[region] = patterns, _pooled([one[region] for one in residuals.values()], options.dof)
    return trials, found


def _pooled(residuals: Sequence[np.ndarray], dof: int | None) -> np.ndarray | Residuals | None:
    if not residuals:
        return None
    return Residuals.pooled([Residuals(one, dof) for one in residuals]) if dof else np.concatenate(residuals)


def bold_rdms(
    fits: "Fits", masks: Mapping[str, "Mask"], metric: str, conditions: Mapping[str, str], by: str | None
) -> dict[str, RDMs]:
    """The same, from a GLM of each run."""
    from ..fmri_steps import region_fits, trials_of

    found = {}
    for region in masks:
        own = region_fits(fits, masks, region)
        betas, trials = trials_of(own, conditions)
        rdms = _by_level(as_patterns(betas), trials, metric, own.noise_for(metric), conditions, by)
        notes = [*rdms.notes, *fits.notes]
        found[region] = RDMs.trusted(rdms.values, rdms.conditions, rdms.coords, rdms.metric, notes)
    return found


def eeg_rdms(
    trials: CleanTrials,
    regions: Mapping[str, list[str]] | None,
    metric: str,
    conditions: Mapping[str, str],
    by: str | None,
) -> dict[str, RDMs]:
    """The same, of preprocessed EEG."""
    found, known = {}, trials.data["channel"].values.tolist()
    for region, wanted in (regions or {"": ["eeg"]}).items():
        names = known if "eeg" in wanted else spelled(wanted, known + trials.quality.bad_channels, "channels")
        if not (good := [name for name in known if name in names]):
            raise InputError(f"None of {listing(wanted)} is a good data channel.")
        patterns = as_patterns(trials.data if good == known else trials.data.sel(channel=good))
        found[region] = _by_level(patterns, trials.labels, metric, None, conditions, by)
    return found


def _by_level(
    patterns: Patterns,
    trials: pd.DataFrame,
    metric: str,
    noise: np.ndarray | Residuals | None,
    conditions: Mapping[str, str],
    by: str | None,
) -> RDMs:
    every, levels = tuple(natural_sorted(set(conditions.values()))), {}
    for level in natural_sorted(set(trials["level"][trials["condition"] != ""])):
        kept = (trials["level"] == level) & (trials["condition"] != "")
        own, chosen = trials[kept], patterns if kept.all() else patterns.of_trials(kept.to_numpy())
        rdms = compute_rdms(chosen, own["condition"], metric=metric, runs=own["run"], residuals=noise)
        levels[level] = _padded(rdms, every, f" with {by} {level}" if by else "")
    if not levels:
        raise InputError("Every trial is ignored.")
    return stack(levels, level_axis(by)) if by else levels[""]


def _padded(rdms: RDMs, every: tuple[str, ...], where: str) -> RDMs:
    present = set(rdms.conditions)
    absent = [name for name in every if name not in present]
    notes = [*rdms.notes, *([f"There are no trials of {listing(absent)}{where}."] if absent else [])]
    return RDMs.trusted(rdms.padded_to(every).values, every, rdms.coords, rdms.metric, notes)


def _read(
    recording: Recording, options: TrialOptions, mask_labels: Mapping[str, int | None]
) -> tuple[dict[str, Patterns], Table, dict[str, np.ndarray]]:
    """Patterns by region, the trials' table, and any residuals by region."""
    files = recording.files
    table = read_table(files["trials"], columns=options.columns) if "trials" in files else None
    if table is None or "epochs" in files:
        epochs = read_epochs(files["epochs"])
        regions: Mapping[str, Any] = options.channels or {"": None}
        patterns = {name: pick_channels(epochs, wanted) for name, wanted in regions.items()}
        return patterns, epochs_table(epochs, files["epochs"], table), {}
    if "arrays" in files:
        return {"": read_array(files["arrays"], options.key, options.times)}, table, {}
    from ...brain.volumes import Mask, masked, read_mask, read_volumes

    masks = {name: read_mask(files[f"masks.{name}"], label) for name, label in mask_labels.items()}
    Mask.union(masks.values())  # They must share a grid, also where the betas have no affine.

    def by_region(key: str) -> dict[str, np.ndarray]:
        image = read_volumes(files[key])
        return {name: masked(image, mask) for name, mask in masks.items()}

    betas = {name: as_patterns(values) for name, values in by_region("betas").items()}
    return betas, table, by_region("residuals") if "residuals" in files else {}
