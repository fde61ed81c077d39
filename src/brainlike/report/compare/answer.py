"""The answer in plain sentences. None claims more than a corrected test supports."""

from math import isnan
from typing import Any

from ...plot.scores import time_unit
from ..page import Finding
from ..wording import ALPHA, counted, interval, joined, moment, moments, number, p_clause, percent, time_span
from .factors import contrast_findings
from .findings import Comparison, RegionResult

_MOST_NAMED, _MOST_PAIRS = 4, 15


def findings(comparison: Comparison) -> list[Finding]:
    return [_finding(result, comparison) for result in comparison.regions] + contrast_findings(comparison)


def as_text(comparison: Comparison) -> str:
    """The top of the report, for a terminal."""
    answers = [f"{one.about}: {one.conclusion}\n  {' '.join(one.support)}" for one in findings(comparison)]
    remarks = "\n".join(f"Note: {note}" for note in notes(comparison))
    return "\n\n".join(filter(None, [*comparison.announcements, *answers, scope(comparison), remarks]))


def scope(comparison: Comparison) -> str:
    """What the tests cover."""
    regions: dict[str, list[str]] = {}
    for result in comparison.regions:
        regions.setdefault(result.headline.covers, []).append(result.region.name)
    covers = [text + (f" ({joined(names)})" if len(regions) > 1 else "") for text, names in regions.items()]
    return (
        f"Intervals and tests generalise to {'; and to '.join(covers)}. They are about these particular "
        f"weights, not about architectures. Tests are at the {ALPHA:.0%} level and Holm-corrected within "
        "each region, not across regions; intervals are not corrected."
    )


def notes(comparison: Comparison) -> list[str]:
    """What to know about the inputs, each said once."""
    lines = list(comparison.notes)
    if (count := len(comparison.thumbnails)) < comparison.n_images:
        lines.append(
            f"The stimuli that tests resample are the {count} conditions, not the images within them."
        )
    regions: dict[str, list[str]] = {}
    for result in comparison.regions:
        name, headline = result.region.name, result.headline.notes
        if averaged := result.region.averaged:
            lines.append(f"{name}: the RDMs were averaged over {joined(averaged)} within each participant.")
        lines += [f"{name}: {omission}" for omission in result.omissions]
        for note in headline:
            regions.setdefault(note, []).append(name)
        if result.over_time:
            lines += [f"{name}, over time, {note}" for note in result.over_time.notes if note not in headline]
    for note, names in regions.items():
        about_brain = note.startswith("brain: ")
        lines.append(f"{joined(names)}: {note.removeprefix('brain: ')}" if about_brain else note)
    return lines


def _finding(result: RegionResult, comparison: Comparison) -> Finding:
    leader = next(result.summary.itertuples())
    support = [
        *_basis(result),
        _score(result, leader, comparison),
        *_ceiling(result, leader),
        *_layer(result, leader),
        *_differences(result),
        *_reweighted(result, leader),
        *_timing(result, leader),
    ]
    return Finding(result.region.name, _conclusion(result, leader, comparison), support)


def _conclusion(result: RegionResult, leader: Any, comparison: Comparison) -> str:
    summary, differences = result.summary, result.differences
    above = summary["network"][summary["p_corrected"] < ALPHA].tolist()
    best = f"{leader.network} (best layer: {leader.best_layer})"
    if not above:
        who = "no network scores" if len(summary) > 1 else f"{leader.network} does not score"
        return f"{who} reliably above zero."
    if leader.network not in above:
        return f"{best} has the highest score, but the test against zero is passed only by {joined(above)}."
    if len(summary) == 1:
        # An uncentred score is above zero by chance, so that is no finding.
        return (
            f"{best} scores {'reliably above zero' if comparison.method.centred else number(leader.score)}."
        )
    beaten = set(differences["second"][differences["holds"] & (differences["first"] == leader.network)])
    rivals = [name for name in summary["network"].iloc[1:] if name not in beaten]
    if not rivals:
        others = summary["network"].iloc[1] if len(summary) == 2 else "every other network"
        return f"{best} scores reliably higher than {others}."
    others = _any_of(rivals, len(summary) - 1, "networks")
    return f"{best} has the highest score, but is not reliably better than {others}."


def _any_of(rivals: list[str], total: int, kind: str) -> str:
    if len(rivals) <= _MOST_NAMED:
        return joined(rivals, "or")
    return f"{'any' if len(rivals) == total else len(rivals)} of the {total} other {kind}"


def _basis(result: RegionResult) -> list[str]:
    window = result.region.window
    return [] if window is None else [f"This is for the RDMs averaged over time, from {time_span(window)}."]


def _score(result: RegionResult, leader: Any, comparison: Comparison) -> str:
    verdict = "is" if leader.p_corrected < ALPHA else "is not"
    chance = "" if comparison.method.centred else ", though a cosine can be above zero by chance"
    return (
        f"With {counted(result.region.n_subjects, 'participant')}, the held-out {comparison.method.title} of "
        f"{leader.network} is {number(leader.score)} (95% interval {interval(leader.low, leader.high)}). "
        f"The network {verdict} reliably above zero ({p_clause(leader.p_corrected)}){chance}."
    )


def _ceiling(result: RegionResult, leader: Any) -> list[str]:
    if result.region.n_subjects == 1:
        return ["One participant gives no noise ceiling, and the result holds for this participant only."]
    if isnan(leader.lower):
        return ["There is no noise ceiling, because the participants share too few cells."]
    ceiling = f"lower noise ceiling ({number(leader.lower)})"
    if isnan(leader.share):
        return [f"The {ceiling} is not reliably above zero, so no share of it is given."]
    test = p_clause(leader.p_below_ceiling)
    verdict = (
        f"is reliably below it ({test})"
        if leader.p_below_ceiling < ALPHA
        else f"is not reliably below it ({test}), which does not show that they are equal"
    )
    return [f"It scores {percent(leader.share)} of the {ceiling} and {verdict}."]


def _layer(result: RegionResult, leader: Any) -> list[str]:
    tests, best = result.headline.layers[leader.network].pairwise, leader.best_layer
    if tests.empty:
        return [f"Only layer {best} was read."]
    tests = tests[(tests["first"] == best) | (tests["second"] == best)]
    open_ = tests[tests["p_corrected"] >= ALPHA]
    rivals = open_["first"].mask(open_["first"] == best, open_["second"]).tolist()
    if not rivals:
        return [f"Layer {best} scores reliably higher than each of its other layers."]
    others = _any_of(rivals, len(tests), "layers")
    return [f"Its best layer, {best}, is not reliably better than {others}."]


def _reweighted(result: RegionResult, leader: Any) -> list[str]:
    if result.reweighted is None:
        return []
    held_out = "images and participants" if result.region.n_subjects > 1 else "images"
    share = (
        ""
        if isnan(leader.reweighted_share)
        else f", {percent(leader.reweighted_share)} of the lower ceiling there"
    )
    return [
        f"With its layers reweighted, {leader.network} scores {number(leader.reweighted_score)} on held-out "
        f"{held_out} (95% interval {interval(leader.reweighted_low, leader.reweighted_high)}){share}."
    ]


def _timing(result: RegionResult, leader: Any) -> list[str]:
    if result.time_tests is None:
        return []
    clusters, timing = (
        table[(table["network"] == leader.network) & (table["layer"] == leader.best_layer)]
        for table in (result.time_tests.clusters, result.time_tests.latencies)
    )
    start = f"Over time, for these images only, layer {leader.best_layer}"
    if clusters.empty:
        return [f"{start} has no significant cluster."]
    unit = time_unit(clusters["first_detectable"].to_numpy())
    text = (
        f"{start} is first detectable at {moment(clusters['first_detectable'].min())} {unit} (not an onset)"
    )
    for row in timing.dropna(subset=["peak"] if len(timing) else []).itertuples():
        text += (
            f" and peaks at {moment(row.peak)} {unit} (95% interval {moments(row.peak_low, row.peak_high)})"
        )
    return [f"{text}."]


def _differences(result: RegionResult) -> list[str]:
    table = result.differences
    if table.empty:
        return []
    if len(table) == 1:
        pair = next(table.itertuples())
        return [
            f"Its lead of {number(pair.difference)} over {pair.second} "
            f"{'holds' if pair.holds else 'is not reliable'} ({p_clause(pair.p_corrected)})."
        ]
    held = table[table["holds"]]
    if held.empty:
        return ["No difference between networks is reliable."]
    if len(held) > _MOST_PAIRS:
        return [
            f"Of the {len(table):,} differences between networks, {len(held):,} hold; the report lists them."
        ]
    ranked, pairs = result.summary["network"].tolist(), set(zip(held["first"], held["second"], strict=True))
    beaten = {name: [other for other in ranked if (name, other) in pairs] for name in ranked}
    wins = "; ".join(f"{name} is above {joined(others)}" for name, others in beaten.items() if others)
    return [f"Differences that hold ({len(held)} of {len(table)}): {wins}."]
