"""Figures 1 and 3: the stimuli, and the accuracy of people and networks."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from ...plot.accuracy import plot_accuracy
from ...plot.pictures import picture_grid
from ..page import Block, Picture
from ..tables import Columns, table_of
from ..wording import counted, interval, joined, number, p_value, percent, statistic
from .findings import Findings
from .trial import trial_picture

_ANOVA: Columns = {
    "Effect": (lambda effect: effect.replace("family", "network"), "effect"),
    "F": (statistic, "F"),
    "df": ("{}, {}".format, "dof", "dof_error"),
    "p": (p_value, "p"),
    "Partial η²": (number, "partial_eta_squared"),
}


def stimulus_blocks(found: Findings) -> Iterator[Block]:
    yield f"There were {described_stimuli(found)}, in the states {joined(found.states)}."
    rows = found.examples
    pictures, titles = [list(row.values()) for row in rows.values()], [list(row) for row in rows.values()]
    yield Picture(
        "stimuli",
        "An object of each of the first categories on each background, and any frames of the mask that the "
        "study names. Counterpart of the paper's Figure 1A.",
        partial(picture_grid, pictures, list(rows), titles),
    )
    yield from trial_picture(found)


def described_stimuli(found: Findings) -> str:
    table = found.stimuli
    objects = len(table.drop_duplicates(["category", "object"]))
    backgrounds = table["background"].unique()
    text = f"{len(table)} images of {objects} objects in {table['category'].nunique()} categories"
    return text + (f" on the backgrounds {joined(backgrounds)}" if len(backgrounds) > 1 else "")


def behaviour_blocks(found: Findings) -> Iterator[Block]:
    accuracy = found.accuracy
    sides = {"Humans": (accuracy.humans, "state"), "Networks": (accuracy.networks, "family")}
    levels = found.stimuli["background"].unique().tolist()
    shown = {title: _groups(*side, levels) for title, side in sides.items() if not side[0].empty}
    if not shown:
        return
    yield from resemblances(found)
    yield Picture(
        "accuracy",
        "Accuracy by background. Dots are participants or seeds; diamonds and bars are means and standard "
        "errors. Counterpart of the paper's Figure 3.",
        partial(plot_accuracy, shown, 1 / found.stimuli["category"].nunique(), "Background", ["Networks"]),
    )
    yield from table_of(
        "Humans: repeated-measures ANOVA. It covers new participants, with these images.",
        accuracy.human_anova,
        {**_ANOVA, "Greenhouse-Geisser p": (p_value, "p_greenhouse_geisser"), "Note": "note"},
    )
    yield from table_of(
        "Networks: the paper's two-way ANOVA, which takes a seed's backgrounds as independent. It covers new "
        "seeds only, with these images.",
        accuracy.network_anova,
        {**_ANOVA, "Note": "note"},
    )
    yield from table_of(
        "Networks: paired t-tests between backgrounds, with the false discovery rate controlled within each "
        "network. They cover new seeds only, with these images.",
        accuracy.network_pairs,
        {
            "Network": "network",
            "Backgrounds": ("{} - {}".format, "first", "second"),
            "Difference in share correct": (number, "difference"),
            "t": (statistic, "statistic"),
            "df": ("{:g}".format, "dof"),
            "FDR p": (p_value, "p_fdr"),
            "Note": "note",
        },
        folded=True,
    )
    yield from table_of(
        "Root mean square difference between human and network accuracy over the backgrounds. Participants "
        "and seeds were resampled, and images were not.",
        accuracy.resemblance,
        {
            "State": "state",
            "Network": "family",
            "Humans": (percent, "human"),
            "Networks": (percent, "network"),
            "Difference in share correct": (number, "distance"),
            "95% interval": (interval, "low", "high"),
            "Closest in": (lambda share: f"{percent(share)} of draws", "share_closest"),
        },
        folded=True,
    )


def resemblances(found: Findings) -> Iterator[str]:
    table = found.accuracy.resemblance
    if table.empty or table["family"].nunique() < 2:
        return
    sentences = []
    for state, rows in table[table["closest"]].groupby("state", sort=False):
        first = rows.iloc[0]
        sentences.append(
            f"In {state} trials, people were {percent(first['human'])} correct, closest to "
            f"{joined(rows['family'])} ({percent(first['network'])} correct, {100 * first['distance']:.0f} "
            f"points away by background; closest in {percent(rows['share_closest'].sum())} of resamples)."
        )
    people = counted(found.accuracy.humans["subject"].nunique(), "participant")
    yield f"{' '.join(sentences)} This describes {people} on these images, and being closest is not a match."


def _groups(table: pd.DataFrame, by: str, levels: list[str]) -> dict[str, dict[str, np.ndarray]]:
    return {
        str(name): {level: rows["accuracy"][rows["background"] == level].to_numpy() for level in levels}
        for name, rows in table.groupby(by, sort=False)
    }
