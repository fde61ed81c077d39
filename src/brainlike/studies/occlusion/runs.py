"""What can be known of a participant's scene runs without reading their volumes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from ...brain.fmri.bids import events_of
from ...brain.fmri.events import read_events
from ...brain.fmri.settings import Processing
from ...brain.fmri.timing import timing_of
from ...brain.volumes import check_same_grid, check_series, open_volumes
from ...core.errors import InputError, listing
from ...core.tables import read_table
from ..fmri_steps import stated_events
from ..participants import Recording
from ..trial_labels import trial_labels


def check(
    recordings: Sequence[Recording],
    settings: Processing,
    scenes: list[str],
    labelling: Mapping[str, Any],
    columns: Sequence[str] | None,
) -> bool:
    """One grid, a TR, events that name scenes only, and no scene that is never shown."""
    images, shown = [open_volumes(one.files["bold"]) for one in recordings], set()
    baseline = [name for name in settings.baseline or () if name.casefold() not in map(str.casefold, scenes)]
    for one, image in zip(recordings, images, strict=True):
        path = one.files["bold"]
        check_series(image)
        check_same_grid(images[0], image)
        if (file := one.files.get("events") or events_of(path)) is None:
            raise InputError(f"{path}: has no events; give their file.")
        events = read_events(
            stated_events(one, columns) or file,
            timing_of(path, image, settings).tr,
            labelling["stimulus"],
            baseline,
        )
        table, names = replace(read_table(events), source=str(file)), dict(zip(scenes, scenes, strict=True))
        options: dict[str, Any] = {**labelling, "stimulus": "trial_type", "conditions": names, "by": None}
        conditions = trial_labels(table, one.labels, **options)["condition"].to_numpy()
        if len(endless := conditions[(conditions != "") & events["duration"].isna().to_numpy()]):
            raise InputError(f"{file}: an event of {endless[0]!r} has no duration.")
        shown |= set(conditions)
    if unseen := [name for name in scenes if name not in shown]:
        raise InputError(f"no run shows {listing(unseen)}; the folder of images must hold the scenes only.")
    return True
