"""The answer of an occlusion study: differences that hold for new participants and scenes."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import pandas as pd

from ...plot.tap_scores import TapPanel, plot_differences, plot_taps
from ...rdm.scoring import METHODS
from ..page import Block, Finding, Picture
from ..tables import Columns, table_of
from ..wording import ALPHA, counted, interval, joined, number, p_clause, p_value, percent
from .findings import Findings, by

_DIFFERENCES: Columns = {
    "Region": "region",
    "First": "first",
    "Second": "second",
    "First - second": (number, "difference"),
    "95% interval": (interval, "low", "high"),
    "Corrected p": (p_value, "p_corrected"),
    "Note": "note",
}


def _score_title(found: Findings) -> str:
    return METHODS[found.settings["headline"]["method"]].title


def _asked(found: Findings, *questions: str) -> pd.DataFrame:
    table = found.headline["differences"]
    return table[table["question"].isin(questions)]


def answer_blocks(found: Findings) -> Iterator[Block]:
    groups, ceilings = found.headline["groups"], found.headline["ceilings"].set_index("region")
    whole = by(groups[(groups["section"] == "") & ~groups["control"]], "region")
    differences = by(_asked(found, "networks", "sections"), "region")
    controls = by(_asked(found, "controls"), "region")
    for region, networks in whole.items():
        rows = list(differences.get(region, pd.DataFrame()).itertuples())
        support = [*map(_score, networks.itertuples()), _ceiling(ceilings.loc[region])]
        support += [sentence for row in rows for sentence in _difference(row)]
        support += _against_controls(controls.get(region))
        yield Finding(region, _conclusion(rows, networks), support)
    first = ceilings.iloc[0]
    yield (
        f"Scores are the {first['statistic']}, from {counted(first['n_subjects'], 'participant')} and "
        f"{counted(first['n_conditions'], 'scene')}. Intervals are 95% and uncorrected. The tests "
        f"generalise to {first['covers']}. A blind tap responds alike to every scene, so it has no score."
    )


def _against_controls(table: pd.DataFrame | None) -> Iterator[str]:
    """A resemblance that pixels or an untrained network share says little, so the answer must tell."""
    for network, own in {} if table is None else by(table[table["defined"]], "first").items():
        verdicts = {
            "scores higher than": own["higher"] == network,
            "scores lower than": own["higher"] == own["second"],
            "does not reliably differ from": own["higher"] == "",
        }
        clauses = [
            f"{verb} {joined(own['second'][which])}" for verb, which in verdicts.items() if which.any()
        ]
        yield f"Of the controls, {network} {'; it '.join(clauses)}."


def _reliable(row: Any) -> bool:
    return bool(row.p_corrected < ALPHA)


def _conclusion(differences: list[Any], networks: pd.DataFrame) -> str:
    above = [row.network for row in networks.itertuples() if _reliable(row)]
    clauses = [
        f"{joined(above)} {'resembles' if len(above) == 1 else 'resemble'} it"
        if above
        else "no network reliably resembles it"
    ]
    clauses += [
        f"{row.higher} scores higher than {row.second if row.higher == row.first else row.first}"
        for row in differences
        if row.higher
    ]
    if len(clauses) == 1 and any(row.defined for row in differences):
        clauses.append("no difference is reliable")
    return "; ".join(clauses)


def _score(row: Any) -> str:
    if row.n_blind == row.n_layers:
        return f"{row.network} is blind here in every tap."
    taps = f", in the {row.n_layers - row.n_blind} of its {row.n_layers} taps that see" if row.n_blind else ""
    return f"{row.network} scores {_estimate(row.mean, row)}{taps}."


def _estimate(value: float, row: Any) -> str:
    return f"{number(value)} ({interval(row.low, row.high)}; {p_clause(row.p_corrected)})"


def _ceiling(row: pd.Series) -> str:
    if pd.isna(row["lower"]):
        return "There is no noise ceiling."
    doubt = (
        "" if row["reliable"] else ", and is not reliably above zero: participants may share no geometry here"
    )
    return f"The noise ceiling is {interval(row['lower'], row['upper'])}{doubt}."


def _difference(row: Any) -> Iterator[str]:
    if not row.defined:
        yield f"The difference between {row.first} and {row.second} is {row.note[0].lower()}{row.note[1:]}"
        return
    yield f"The difference, {row.first} minus {row.second}, is {_estimate(row.difference, row)}."
    if row.note:
        yield row.note


def _differences(found: Findings, name: str, caption: str, *questions: str) -> Iterator[Block]:
    table = _asked(found, *questions)
    if not table.empty:
        named = table.assign(
            pair=table["first"] + " minus " + table["second"], reliable=table["higher"] != ""
        )
        label = f"Difference in {_score_title(found)}"
        lines = "Lines are uncorrected 95% intervals."
        yield Picture(name, f"{caption} {lines}", partial(plot_differences, by(named, "pair"), label))


def headline_blocks(found: Findings) -> Iterator[Block]:
    caption = "Differences between networks, and between a decoder and its encoder, in each region."
    yield from _differences(found, "Headline differences", caption, "networks", "sections")
    layers, ceilings = found.headline["layers"], found.headline["ceilings"].set_index("region")
    for network in found.tested:
        own = layers[layers["network"] == network]
        panels = {
            region: TapPanel(
                taps,
                tuple(ceilings.loc[region, ["lower", "upper"]]),
            )
            for region, taps in by(own, "region").items()
        }
        yield Picture(
            f"Unweighted layers of {network}",
            f"The unweighted RDM of each tap of {network} against the brain's, with "
            "uncorrected 95% intervals.",
            partial(plot_taps, panels, _score_title(found)),
        )
    caption = "Differences between networks and sections. Holm's correction covers the whole table."
    yield from table_of(caption, _asked(found, "networks", "sections"), _DIFFERENCES)
    caption = "Each decoder tap against its mirror image. Holm's correction covers the whole table."
    yield from table_of(caption, _asked(found, "mirrors"), _DIFFERENCES, folded=True)
    groups = found.headline["groups"]
    yield from _groups("Networks and their sections", groups[~groups["control"]])


def _groups(caption: str, groups: pd.DataFrame) -> Iterator[Block]:
    columns: Columns = {
        "Region": "region",
        "Network": "network",
        "Section": "section",
        "Taps that see": (lambda count, blind: f"{count - blind} of {count}", "n_layers", "n_blind"),
        "Score": (number, "mean"),
        "95% interval": (interval, "low", "high"),
        "Corrected p": (p_value, "p_corrected"),
        "Share of the lower ceiling": (percent, "share"),
    }
    yield from table_of(caption, groups, columns, folded=True)


def control_blocks(found: Findings) -> Iterator[Block]:
    if not found.controls:
        return
    kinds = {
        "untrained": "An untrained inpainter shows what the architecture gives without learning.",
        "whole image": "A network on the whole image is read at every position, so that it sees as much of "
        "the occluded scene as an inpainter's latent layers do.",
        "pixels": "The visible pixels show what needs no network.",
    }
    texts = [text for kind, text in kinds.items() if kind in found.controls.values()]
    yield " ".join([*texts, "Here no network or control is reduced to principal components."])
    yield from _differences(found, "Controls", "Each network against each control.", "controls")
    caption = "Networks against controls. Holm's correction covers the whole table."
    yield from table_of(caption, _asked(found, "controls"), _DIFFERENCES, folded=True)
    groups = found.headline["groups"]
    yield from _groups("The controls' own scores, and the networks' at all units", groups[groups["control"]])
