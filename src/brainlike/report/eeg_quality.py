"""The report's section on each participant's EEG."""

from collections.abc import Mapping
from functools import partial

import numpy as np
import pandas as pd

from ..brain.eeg.quality import Quality
from ..plot.eeg_quality import Panel, plot_eeg_quality
from .page import Block, Picture, Section, bullets
from .tables import Columns, table_of
from .wording import attributed, counted

_LEAST_SHARE = 0.8


def quality_table(qualities: Mapping[str, Quality]) -> pd.DataFrame:
    """One row per participant."""
    return pd.DataFrame(
        {
            "subject": subject,
            "trials": one.n_trials,
            "kept": one.n_kept,
            "dropped": "; ".join(f"{count} {reason}" for reason, count in one.dropped.items()),
            "bad_channels": " ".join(one.bad_channels),
            "components_removed": len(one.components or ()),
            "eog_correlations": "; ".join(f"{r:.2f} with {lead}" for r, lead in one.components or ()),
            "reliability": _mean_reliability(one),
        }
        for subject, one in qualities.items()
    )


def _mean_reliability(quality: Quality) -> float:
    curve = quality.reliability
    return np.nan if curve is None else float(curve.where(curve["time"] >= 0).mean())


def quality_section(qualities: Mapping[str, Quality], title: str = "EEG quality") -> Section:
    table, first = quality_table(qualities), next(iter(qualities.values()))
    times = first.erp["time"].values * 1000
    caption = (
        "For each participant: trials kept, and independent components (IC) removed. Grey: channels' ERPs "
        f"before any current source density and whitening, on its own scale, from {times[0]:.0f} to "
        f"{times[-1]:.0f} ms; the upright line is the onset. Blue, where conditions repeat: the correlation "
        "between the RDMs of odd and even trials, between lines at 0 and 1, cut off at -0.3. "
        "Orange text: under "
        f"{_LEAST_SHARE:.0%} of the trials were kept, or ICA found no eye component."
    )
    columns: Columns = {
        "Participant": "subject",
        "Trials kept": ("{} of {}".format, "kept", "trials"),
        "Dropped": "dropped",
        "Bad channels": "bad_channels",
        "Components removed (r)": "eog_correlations",
        "Reliability": (lambda r: "" if np.isnan(r) else f"{r:.2f}", "reliability"),
    }
    blocks: list[Block] = [
        f"{table['kept'].sum():,} of {table['trials'].sum():,} trials were kept, of "
        f"{counted(len(table), 'participant')}; the fewest of any one were {table['kept'].min():,}.",
        steps_text(qualities),
        Picture(title, caption, partial(plot_eeg_quality, [_panel(*pair) for pair in qualities.items()])),
        *table_of("Each participant. Reliability is the mean from the onset on.", table, columns),
    ]
    notes = attributed({subject: one.notes for subject, one in qualities.items()})
    return Section(title, blocks + bullets(notes))


def steps_text(qualities: Mapping[str, Quality]) -> str:
    return " ".join(attributed({subject: one.steps for subject, one in qualities.items()}))


def _panel(subject: str, quality: Quality) -> Panel:
    removed = "" if quality.components is None else f", {len(quality.components)} IC"
    return Panel(
        subject,
        f"{quality.n_kept}/{quality.n_trials} trials{removed}",
        quality.erp["time"].values,
        quality.erp.values,
        quality.erp.attrs["unit"],
        None if quality.reliability is None else quality.reliability.values,
        quality.n_kept < _LEAST_SHARE * quality.n_trials or quality.components == [],
    )
