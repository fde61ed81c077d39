"""The answer: depth, masking and their interaction, for new participants, objects and seeds."""

from collections.abc import Iterator
from functools import partial
from itertools import chain, cycle
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ...plot.over_time import Line, Marks, TimePanel, plot_over_time
from ...plot.style import colours
from ...stats.masking_models import DESIGN, EQUAL, TRAINED, UNTRAINED
from ...stats.masking_result import BEYOND, NO_EFFECT, RELIABILITY, REVERSED, UNDECIDED
from ..page import Block, Finding, Picture
from ..tables import Columns, table_of
from ..wording import ABSENT, counted, interval, joined, ms, ms_span, number, p_clause, p_value
from .findings import Findings

_SCALES = {"raw": "raw", "corrected": "corrected for reliability"}
_CONCLUSIONS = {
    BEYOND: "found, and more than a difference in reliability",
    RELIABILITY: "found, but accounted for by reliability",
    REVERSED: "found, but it reverses once reliability is allowed for",
    UNDECIDED: "found, but reliability may account for it",
}
_CONTROLS = {EQUAL: "With as many predictors for every depth", UNTRAINED: "With untrained networks"}
_SCORE = "Held-out correlation (Pearson r)"


def _latency(value: float, low: float, high: float) -> str:
    return ABSENT if np.isnan(value) else f"{ms(value)} ({ms(low)} to {ms(high)})"


_EFFECTS: Columns = {
    "Effect": "effect",
    "Verdict": (lambda verdict: "none found" if verdict == NO_EFFECT else verdict, "verdict"),
    "Raw p": (p_value, "p_raw"),
    "p, corrected for reliability": (p_value, "p_corrected"),
    "Raw size (r)": (number, "height"),
    "Half peak (ms)": (_latency, "half_peak", "half_peak_low", "half_peak_high"),
    "Peak (ms)": (_latency, "peak", "peak_low", "peak_high"),
    "Note": "note",
}


def answer_blocks(found: Findings) -> Iterator[Finding | str]:
    effects = found.headline
    table = effects.table()
    for row in table[table["models"] == TRAINED].itertuples():
        about = row.effect[0].upper() + row.effect[1:]
        yield Finding(
            about,
            _conclusion(row, effects.data.attrs["alpha"]),
            [row.sentence, *_corrected(row, effects.data)],
        )
    yield (
        f"These tests generalise to {effects.covers}, within these categories and backgrounds. They rest on "
        f"{counted(found.fit.sizes['subject'], 'participant')} and "
        f"{counted(found.fit.sizes['network'], 'network')} ({joined(found.families)}), and each p is "
        "corrected over time. r is the correlation of a network's reweighted layers with the RDMs of "
        "held-out participants on held-out objects."
    )
    if (table[table["models"] == TRAINED]["verdict"] == NO_EFFECT).any():
        yield "An effect that was not found may still exist: its band below shows how large it could be."
    yield from _in_controls(table)
    yield from effects.notes


def _in_controls(table: pd.DataFrame) -> Iterator[str]:
    """Whether the effects that were found also appear, with the same sign, in the control networks."""
    signs = np.sign(table.set_index(["models", "effect"])["height"])
    found, sentences = signs[TRAINED].dropna(), []
    for models, where in _CONTROLS.items():
        if models in signs and len(found):
            same = found.index[signs[models][found.index] == found].tolist()
            gone = [effect for effect in found.index if effect not in same]
            parts = [
                f"{verb} for {joined(names)}"
                for verb, names in (("holds", same), ("is not found", gone))
                if names
            ]
            sentences.append(f"{where}, the raw result {', and '.join(parts)}.")
    if sentences:
        yield " ".join(sentences)


def _conclusion(row: Any, alpha: float) -> str:
    if row.verdict == NO_EFFECT:
        return "found only after correcting for reliability" if row.p_corrected <= alpha else "none found"
    return "found" if row.effect == "depth" else _CONCLUSIONS[row.verdict]


def _corrected(row: Any, data: xr.Dataset) -> list[str]:
    if row.verdict == NO_EFFECT:
        return []
    if np.isnan(row.p_corrected):
        return ["There is no corrected effect, since the states' RDMs are never all reliable at once."]
    curve = data["estimate"].sel(models=TRAINED, effect=row.effect, scale="corrected")
    size = np.nan if np.isnan(row.peak) else float(curve.sel(time=row.peak, method="nearest"))
    at_peak = (
        "" if np.isnan(size) else f"is {size * np.sign(row.height):z.3f} in r at {ms(row.peak)} ms, and "
    )
    text = f"The corrected effect {at_peak}has {p_clause(row.p_corrected, 'p')} over time."
    if row.p_corrected <= data.attrs["alpha"] and row.verdict in (RELIABILITY, UNDECIDED):
        text += " That falls outside the raw effect's times, or within what an inexact correction can leave."
    return [text]


def effect_blocks(found: Findings) -> Iterator[Block]:
    effects, data = found.headline, found.headline.data
    table, periods = effects.table(), effects.periods()
    yield from table_of(
        "The effects. Each p is family-wise over time; latencies are of the raw effect, with 95% intervals.",
        table[table["models"] == TRAINED],
        _EFFECTS,
    )
    yield _effect_picture(found, TRAINED)
    yield from table_of(
        "When each effect is significant. The edges are not onsets or offsets.",
        periods[periods["models"] == TRAINED],
        {
            "Effect": "effect",
            "Scale": (_SCALES.get, "scale"),
            "Period (ms)": (ms_span, "start", "stop"),
            "Sign": (lambda sign: "+" if sign > 0 else "-", "sign"),
            "p": (p_value, "p"),
        },
        folded=True,
    )
    shown = [_score_panel(data, state, found.families) for state in found.states]
    yield Picture(
        "held-out scores",
        "The scores behind the effects, with participants and objects held out, and one standard error. The "
        "dotted line is what a perfect model would score, given the RDMs' reliability.",
        partial(plot_over_time, data["time"].values, shown, _SCORE, None),
    )


def _effect_picture(found: Findings, models: str) -> Picture:
    data = found.headline.data.sel(models=models)
    alpha, times, shown = found.settings["headline"]["alpha"], data["time"].values, []
    for scale, title in _SCALES.items():
        for effect, colour in zip(data["effect"].values, colours(data.sizes["effect"], False), strict=True):
            one = data.sel(effect=effect, scale=scale)
            line = Line("", one["estimate"].values, colour, band=(one["low"].values, one["high"].values))
            marks = Marks("", times[one["p"].values <= alpha], "black")
            shown.append(TimePanel(f"{effect}, {title}", [line], [marks]))
    return Picture(
        f"effects, {models}",
        f"Each effect over time, with its simultaneous {1 - alpha:.0%} band; black marks are significant "
        f"samples. Masking is {found.states[0]} less the other state, depth is the trend over log depth "
        "from the shallowest to the deepest network, and the interaction is how much larger that trend is in "
        f"{found.states[0]} trials. Corrected effects exist only where the RDMs are reliable.",
        partial(
            plot_over_time,
            *(times, shown, "Difference in r", found.settings["headline"]["window"]),
            width=3.1,
            share_y=False,
            columns=min(3, data.sizes["effect"]),
        ),
    )


def _score_panel(data: xr.Dataset, state: str, models: dict[str, Any]) -> TimePanel:
    lines = []
    for name, colour in models.items():
        score, sem = (data[key].sel(model=name, state=state).values for key in ("score", "score_sem"))
        lines.append(Line(name, score, colour, band=(score - sem, score + sem)))
    return TimePanel(state, [*lines, Line("ceiling", data["ceiling"].sel(state=state).values, "0.3", ":")])


def control_blocks(found: Findings) -> Iterator[Block]:
    effects, data = found.headline, found.headline.data
    if (data["model_set"] == TRAINED).all():
        return
    yield (
        "A deeper network has more layers, and so more predictors; 'equal predictors' gives every network as "
        "many as the shallowest has. Untrained networks show what the architecture explains without "
        "learning. The category and background models know only which cells share a label."
    )
    table = effects.table()
    yield from table_of(
        "The same effects in the control networks.",
        table[table["models"] != TRAINED],
        {"Networks": "models", **_EFFECTS},
    )
    yield from table_of(
        "The deepest trained network less each control, where that is largest and where it is least. Bands "
        "are simultaneous, and each p is family-wise over time.",
        effects.controls(),
        {
            "Network": "family",
            "Control": "control",
            "State": "state",
            "Where": "extreme",
            "Time (ms)": (ms, "time"),
            "Advantage (r)": (number, "advantage"),
            "Band": (interval, "low", "high"),
            "p": (p_value, "p"),
        },
    )
    deepest = data["model_family"] == list(found.families)[-1]
    models = data["model"][deepest | (data["model_set"] == DESIGN)].values.tolist()
    # Controls often coincide with what they control for, so their lines are broken.
    looks = list(
        zip(models, colours(len(models), ordered=False), chain("-", cycle(["--", ":"])), strict=False)
    )
    shown = [
        TimePanel(
            state,
            [
                Line(name, data["score"].sel(model=name, state=state).values, colour, style)
                for name, colour, style in looks
            ],
        )
        for state in found.states
    ]
    yield Picture(
        "controls",
        "The held-out scores of the deepest network and of each control.",
        partial(plot_over_time, data["time"].values, shown, _SCORE, None),
    )
