"""Figures 4 to 8 and their tests: the analysis as the paper describes it."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ...plot.layer_shares import plot_growth, plot_increments
from ...plot.over_time import Line, Marks, TimePanel, plot_over_time
from ...plot.style import colours
from ..page import Block, Bullets, Picture
from ..tables import table_of
from ..wording import ms, ms_span, number
from .findings import Findings

_R2 = "Held-out R² (share of variance)"
_COVERS = "It covers new seeds only, with these participants and images."
_MOST_ROWS = 15


def depth_blocks(found: Findings) -> Iterator[Block]:
    yield (
        "The sections marked 'as published' follow Loke et al. (2022). Their Mann-Whitney tests take a "
        "network's seeds as the sample. All seeds are scored on the same participants and images, so a small "
        "p says only that another seed would do the same here. For claims about people or objects, use the "
        "answer above."
    )
    power = found.published.tests["all"]["power"]
    if not power.empty and (limits := [text for text in power["statement"].unique() if text]):
        yield Bullets(limits)
    yield from _by_depth(found, "all", "All layers", 4)


def _by_depth(found: Findings, layer_set: str, which: str, figure: int) -> Iterator[Block]:
    r2, tests = found.over_seeds("r2").sel(layer_set=layer_set), found.published.tests[layer_set]
    shown = []
    for state in found.states:
        lines = [Line(name, r2.sel(family=name, state=state).values, c) for name, c in found.families.items()]
        ceiling = found.fit["lower"].sel(state=state).values, found.fit["upper"].sel(state=state).values
        shown.append(TimePanel(state, lines, _depth_marks(found, tests["depth"], state), ceiling))
    noise = 1 / found.fit.attrs["test_subjects"]
    marked = " Rows above mark the samples at which two networks differ, in the colour of the higher."
    yield Picture(
        f"explained variance, {which.lower()}",
        f"{which}: variance of the EEG RDMs explained, averaged over "
        f"seeds.{marked if shown[0].marks else ''} The upper ceiling is about {noise:.2f} for pure noise. "
        f"Counterpart of the paper's Figure {figure}.",
        partial(plot_over_time, found.times, shown, _R2, found.window),
    )
    yield from _spans(found, layer_set, "depth", "State", "between networks")


def _depth_marks(found: Findings, tests: pd.DataFrame, state: str) -> list[Marks]:
    if tests.empty:
        return []
    marks = []
    for (first, second), rows in tests[tests["state"] == state].groupby(["first", "second"], sort=False):
        hits = rows[rows["significant"]]
        wins = hits["statistic"] > hits["n_first"] * hits["n_second"] / 2
        higher = [found.families[first if won else second] for won in wins]
        marks.append(Marks(f"{first} / {second}", hits["time"].to_numpy(), higher))
    return marks if len(marks) <= _MOST_ROWS else []


def _spans(found: Findings, layer_set: str, test: str, within: str, between: str) -> Iterator[Block]:
    tests = found.published.tests[layer_set]
    if tests[test].empty:
        return
    alpha = found.settings["published"]["alpha"]
    name = f"The paper's Mann-Whitney test {between}, {ms_span(*found.window)} ms, FDR {alpha:g}"
    spans = tests["spans"][tests["spans"]["test"] == test]
    if not tests["power"]["reachable"][tests["power"]["test"] == test].any():
        yield f"{name}: with so few seeds no sample can be significant, whatever the data."
        return
    if spans.empty:
        yield f"{name}: no sample is significant. {_COVERS}"
        return
    spans = spans.assign(
        lower=spans["second"].where(spans["higher"] == spans["first"], spans["first"]),
        period=[ms_span(*ends) for ends in zip(spans["start"], spans["end"], strict=True)],
    )
    rows = spans.groupby(["within", "higher", "lower"], sort=False)["period"].agg(", ".join).reset_index()
    columns = {within: "within", "Higher R²": "higher", "Lower R²": "lower", "Significant (ms)": "period"}
    yield from table_of(f"{name}. {_COVERS}", rows, columns, folded=len(rows) > 12)


def state_blocks(found: Findings) -> Iterator[Block]:
    r2, tests = found.over_seeds("r2").sel(layer_set="all"), found.published.tests["all"]
    palette = dict(zip(found.states, colours(len(found.states), ordered=False), strict=True))
    by_family = [
        TimePanel(name, [Line(s, r2.sel(family=name, state=s).values, c) for s, c in palette.items()])
        for name in found.families
    ]
    yield Picture(
        "explained variance by state",
        "Variance explained in each state, averaged over seeds. Counterpart of the paper's Figure 5A.",
        partial(plot_over_time, found.times, by_family, "Held-out R² (share)", found.window, width=3.1),
    )
    baseline, *others = found.states
    differences = []
    for state in others:
        gap = r2.sel(state=baseline) - r2.sel(state=state)
        lines = [Line(name, gap.sel(family=name).values, colour) for name, colour in found.families.items()]
        marks = [
            Marks(name, _significant(tests["state"], name, {baseline, state}), colour)
            for name, colour in found.families.items()
        ]
        differences.append(TimePanel(f"{baseline} - {state}", lines, marks))
    yield Picture(
        "difference between states",
        "The difference between states. Rows above mark each network's significant samples. A mask that only "
        "adds noise makes such a difference too. Counterpart of the paper's Figure 5B.",
        partial(
            plot_over_time, found.times, differences, "Difference in R² (share of variance)", found.window
        ),
    )
    yield from _spans(found, "all", "state", "Network", "between states")
    yield from table_of(
        "The first significant sample of that test. It is not an onset: it comes later with fewer seeds or "
        "more noise, earlier with a zero-phase filter, and never before the window.",
        tests["onsets"][tests["onsets"]["reachable"].astype(bool)],
        {
            "Network": "family",
            "States": ("{} / {}".format, "first", "second"),
            "First significant (ms)": (ms, "time"),
            "Significant samples": "n_significant",
        },
    )


def _significant(tests: pd.DataFrame, family: str, pair: set[str]) -> np.ndarray:
    if tests.empty:
        return np.empty(0)
    own = (tests["family"] == family) & tests["first"].isin(pair) & tests["second"].isin(pair)
    return tests["time"][own & tests["significant"]].to_numpy()


def layer_blocks(found: Findings) -> Iterator[Block]:
    table = found.layer_table()
    curves: dict[str, Any] = {state: {} for state in found.states}
    maps: dict[str, Any] = {state: {} for state in found.states}
    increments, best = found.over_seeds("increment").transpose(..., "layer", "time"), []
    for (family, state), rows in table.groupby(["family", "state"], sort=False):
        top = rows["growing"].max()
        curves[state][family] = rows["growing"].to_numpy() / (top if top > 0 else np.nan)
        maps[state][family] = increments.sel(family=family, state=state).values[: len(rows)]
        if not np.isnan(top):
            most = rows.nlargest(3, "increment")["layer"]
            summary = {"all": rows["growing"].iloc[-1], "most": ", ".join(map(str, most)), "n": len(rows)}
            best.append({**rows.loc[rows["growing"].idxmax()], **summary})
    window = f"{ms_span(*found.window)} ms"
    yield Picture(
        "growing sets of layers",
        f"R² as layers are added in order, averaged over {window} and over seeds, as a share of its maximum "
        "(triangles). A network whose R² never rises above zero is not drawn. Counterpart of the paper's "
        "Figure 6.",
        partial(plot_growth, curves, "R² (share of its maximum)"),
    )
    yield from table_of(
        f"Layers, over {window}. The maximum is picked on the test scores, as in the paper, and is not "
        "tested.",
        pd.DataFrame(best),
        {
            "Network": "family",
            "State": "state",
            "Maximum at layer": ("{} of {} ({})".format, "layer", "n", "layer_name"),
            "R² there": (number, "growing"),
            "R² with all": (number, "all"),
            "Layers that add most": "most",
        },
    )
    if "without last" in found.published.tests:
        yield from _by_depth(found, "without last", "Without the last layer", 7)
    yield Picture(
        "increment of each layer",
        "What each layer adds to the R² of those before it: the paper's 'unique R²'. It depends on the "
        "order, and so favours early layers. Colours are logarithmic, except near zero. Counterpart of the "
        "paper's Figure 8.",
        partial(plot_increments, found.times, maps, "Increment in R² (share of variance)"),
    )
