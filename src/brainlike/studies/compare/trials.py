"""From one participant's trials to their RDMs."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...brain.recordings import joined, pick_channels, read_array, read_epochs
from ...core.errors import InputError, listing
from ...core.labels import encode, natural_sorted
from ...core.tables import Table, match_images, read_table
from ...rdm.compute import compute_rdms
from ...rdm.patterns import Patterns, as_patterns
from ...rdm.rdms import RDMs
from ...rdm.stacking import stack
from ..participants import Recording
from .settings import TrialOptions


def participant_rdms(
    recordings: Sequence[Recording],
    options: TrialOptions,
    mask_labels: Mapping[str, int | None],
    conditions: Mapping[str, str],
    by: str | None,
) -> dict[str, RDMs]:
    """By region; over the levels of `by` and over time, where there are such."""
    tables, parts, residuals = [], {}, []
    for recording in recordings:
        path = next(iter(recording.files.values()))
        parts[path], table, own_noise = _read(recording, options, mask_labels)
        if (count := len(next(iter(parts[path].values())).values)) != len(table):
            raise InputError(f"{path}: has {count} trials, but {table.source} has {len(table)} rows.")
        tables.append(_labelled(table, recording, options, conditions, by))
        residuals.append(own_noise)
    trials = pd.concat(tables, ignore_index=True)
    metric = options.metric or (
        "crossnobis" if options.run or "run" in recordings[0].labels else "correlation"
    )
    if residuals[0] and metric not in ("crossnobis", "mahalanobis"):
        raise InputError(f"residuals serve crossnobis and mahalanobis; the metric is {metric}.")
    every = tuple(natural_sorted(set(conditions.values())))
    found = {}
    for region in next(iter(parts.values())):
        patterns = joined({path: regions[region] for path, regions in parts.items()})
        noise = np.concatenate([one[region] for one in residuals]) if residuals[0] else None
        levels = {}
        for level in natural_sorted(set(trials["level"][trials["condition"] != ""])):
            kept = (trials["level"] == level) & (trials["condition"] != "")
            own, chosen = trials[kept], patterns if kept.all() else patterns.of_trials(kept.to_numpy())
            rdms = compute_rdms(chosen, own["condition"], metric=metric, runs=own["run"], residuals=noise)
            levels[level] = _padded(rdms, every, f" with {by} {level}" if by else "")
        if not levels:
            raise InputError("Every trial is ignored.")
        found[region] = stack(levels, by) if by else levels[""]
    return found


def _padded(rdms: RDMs, every: tuple[str, ...], where: str) -> RDMs:
    absent = [name for name in every if name not in rdms.conditions]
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
        return patterns, _epochs_table(epochs, files["epochs"], table), {}
    if "arrays" in files:
        return {"": read_array(files["arrays"], options.key, options.times)}, table, {}
    from ...brain.volumes import masked, read_volumes

    masks = {name: (read_volumes(files[f"masks.{name}"]), label) for name, label in mask_labels.items()}

    def by_region(key: str) -> dict[str, np.ndarray]:
        image = read_volumes(files[key])
        return {name: masked(image, *mask) for name, mask in masks.items()}

    betas = {name: as_patterns(values) for name, values in by_region("betas").items()}
    return betas, table, by_region("residuals") if "residuals" in files else {}


def _epochs_table(epochs: Any, path: Path, log: Table | None) -> Table:
    """One row per epoch that was kept: from the log, or else the metadata and the `event` names."""
    if log is not None:
        # Events of other kinds were never trials; those that were rejected later still have their row.
        trials = [index for index, reasons in enumerate(epochs.drop_log) if "IGNORED" not in reasons]
        if len(log) == len(epochs) or len(log) != len(trials):
            return log
        return log.rows(np.searchsorted(trials, epochs.selection))
    names = {code: name for name, code in epochs.event_id.items()}
    frame = pd.DataFrame({"event": [names[code] for code in epochs.events[:, 2]]}, range(1, len(epochs) + 1))
    if epochs.metadata is not None:
        own = epochs.metadata.set_axis(frame.index)
        frame = own if "event" in own else own.join(frame)
    return replace(read_table(frame), source=str(path))


def _labelled(
    table: Table, recording: Recording, options: TrialOptions, conditions: Mapping[str, str], by: str | None
) -> pd.DataFrame:
    """Each trial's `condition` ('' if it is ignored), `run` and `level`."""
    ignored = ["" if name.casefold() == "n/a" else name for name in options.ignore]
    names = np.array(table.text(options.stimulus, optional="" in ignored))
    kept = ~np.isin(names, ignored)
    trials = pd.DataFrame({"condition": "", "run": "", "level": ""}, range(len(table)))
    if not kept.any():
        return trials
    used = table.rows(np.flatnonzero(kept))
    images = list(conditions)
    if set(names[kept]) <= set(conditions.values()) and set(names[kept]).isdisjoint(images):
        trials.loc[kept, "condition"] = names[kept]
    else:
        try:
            shown = match_images(used, options.stimulus, images)
        except InputError as error:
            raise InputError(f"{error} List trials that show no stimulus under ignore.") from error
        trials.loc[kept, "condition"] = [conditions[images[index]] for index in shown]
    runs = encode(used.text(options.run))[1] if options.run else np.zeros(len(used), int)
    trials.loc[kept, "run"] = [repr([*recording.labels.values(), int(run)]) for run in runs]
    if by:
        trials.loc[kept, "level"] = (
            [recording.labels[by]] * len(used) if by in recording.labels else used.text(by)
        )
    return trials
