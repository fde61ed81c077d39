"""The steps that score people and networks on the task."""

import os
import re
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...brain.behaviour import human_accuracy
from ...core.errors import BrainlikeWarning, InputError
from ...core.tables import read_table
from ...report.masking.findings import Accuracy
from ...stats.accuracy import human_tests, network_tests, resemblance
from ..trial_labels import shown_names
from .networks import Member
from .plan import Design


def humans(
    logs: Mapping[str, Sequence[Path]],
    design: Design,
    options: dict[str, Any],
    ignore: list[str],
    needed: bool,
) -> Accuracy:
    """Accuracy by participant, background and state. Unless it is `needed`, a note says why there is none."""
    try:
        each = [_counts(name, log, design, options, ignore) for name in logs for log in logs[name]]
        counts = pd.concat(each).groupby(["subject", "background", "state"], sort=False).sum().reset_index()
        counts["accuracy"] = counts["hits"] / counts["trials"]
        return Accuracy(counts, human_tests(counts, ["background", "state"]))
    except InputError as error:
        if needed:
            raise
        # A cached note must hold no folder.
        why = re.sub(
            "|".join(re.escape(f"{log.parent}{os.sep}") for own in logs.values() for log in own),
            "",
            str(error),
        )
        return Accuracy(notes=[f"Human accuracy was not analysed; [behaviour] can say how to read it. {why}"])


def _counts(
    subject: str, path: Path, design: Design, options: dict[str, Any], ignore: list[str]
) -> pd.DataFrame:
    log = read_table(path, columns=options["columns"])
    _, kept = shown_names(log, options["image"], ignore)
    log = log.rows(np.flatnonzero(kept))
    if options["correct"] == "correct" and "correct" not in log and options["response"] in log:
        options = options | {"correct": None}
    counts = human_accuracy({subject: log}, pd.DataFrame(design.columns), **options)
    return counts.rename(columns={options["state"]: "state"}).drop(columns="accuracy")


def with_networks(
    found: Accuracy | None, answers: Sequence[tuple[Member, pd.DataFrame]], design: Design, seed: int
) -> Accuracy:
    found = found or Accuracy()
    if answers:
        rows = pd.concat(own.assign(family=member.family, seed=member.seed) for member, own in answers)
        rows["background"] = rows["image"].map(pd.DataFrame(design.columns).set_index("image")["background"])
        groups = rows.groupby(["family", "seed", "background"], sort=False)["correct"]
        found.networks = groups.agg(trials="size", hits="sum", accuracy="mean").reset_index()
        with warnings.catch_warnings(action="ignore", category=BrainlikeWarning):  # The tables have notes.
            found.network_anova, found.network_pairs = network_tests(found.networks)
    if answers and not found.humans.empty:
        found.resemblance = resemblance(found.humans, found.networks, state="state", seed=seed)
    return found
