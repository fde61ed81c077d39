"""The report's section on each participant's regions."""

from collections.abc import Mapping
from dataclasses import astuple
from functools import partial

import numpy as np
import pandas as pd

from ..brain.fmri.regions import VisualRegions
from ..plot.coverage import Panel, plot_coverage
from .page import Block, Picture, Section, Table, bullets
from .wording import attributed, counted, joined, percent

_FEW_VOXELS = 10


def counts_table(regions: Mapping[str, VisualRegions]) -> pd.DataFrame:
    """For each participant and region, the voxels that are left after each rule."""
    return _by_subject({subject: own.counts for subject, own in regions.items()})


def _by_subject(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(tables, names=["subject", None]).reset_index(0).reset_index(drop=True)


def regions_text(regions: Mapping[str, VisualRegions]) -> str:
    """Sentences for the Methods."""
    return " ".join(attributed({subject: own.steps for subject, own in regions.items()}))


def regions_section(regions: Mapping[str, VisualRegions], title: str = "Regions") -> Section:
    first = next(iter(regions.values()))
    sizes = pd.DataFrame({subject: own.sizes["voxels"] for subject, own in regions.items()})
    spans = (f"{name} {_span(row)}" for name, row in sizes.iterrows())
    blocks: list[Block] = [
        f"Median voxel counts over {counted(len(regions), 'participant')}, with their range: {joined(spans)}."
    ]
    if first.parts:
        blocks.append(_coverage_picture(regions, first))
    rows = [[subject, *(_size(own, name) for name in first.masks)] for subject, own in regions.items()]
    share = ", and the share of its part of the field within 2 sigma of one of their pRFs" * bool(first.parts)
    blocks.append(Table(f"Each region's voxels{share}.", ["Participant", *first.masks], rows))
    if first.parts:
        blocks += _rule_tables(counts_table(regions))
    if any(own.delay for own in regions.values()):
        delays = ", ".join(f"{subject}: {own.delay or 0:+g}" for subject, own in regions.items())
        blocks.append(f"Seconds by which the HRF of each participant's mapping runs was delayed: {delays}.")
    notes = attributed({subject: [*own.notes, *_small(own)] for subject, own in regions.items()})
    return Section(title, blocks + bullets(notes))


def _span(counts: pd.Series) -> str:
    return f"{counts.median():g} ({counts.min()} to {counts.max()})"


def _size(regions: VisualRegions, name: str) -> str:
    count = regions.masks[name].count
    return f"{count} ({percent(regions.coverage(name))})" if regions.parts else str(count)


def _small(regions: VisualRegions) -> list[str]:
    few = [name for name, mask in regions.masks.items() if mask.count < _FEW_VOXELS]
    return [f"{name} has fewer than {_FEW_VOXELS} voxels, so its distances are noisy." for name in few]


def _rule_tables(counts: pd.DataFrame) -> list[Table]:
    longest = max((own["rule"] for _, own in counts.groupby(["subject", "region"], sort=False)), key=len)
    rules, names = list(dict.fromkeys([*longest, *counts["rule"]])), list(counts["region"].unique())
    spans = {key: _span(own) for key, own in counts.groupby(["rule", "region"])["voxels"]}
    summary = [[rule, *(spans.get((rule, name), "") for name in names)] for rule in rules]
    rows = []
    for (subject, name), own in counts.groupby(["subject", "region"], sort=False):
        left = dict(zip(own["rule"], own["voxels"], strict=True))
        rows.append([str(subject), str(name), *(str(left.get(rule, "")) for rule in rules)])
    return [
        Table("Voxels left after each rule, in order: the median and range.", ["Rule", *names], summary),
        Table(
            "Voxels left after each rule, for each participant.",
            ["Participant", "Region", *rules],
            rows,
            True,
        ),
    ]


def _coverage_picture(regions: Mapping[str, VisualRegions], first: VisualRegions) -> Picture:
    size = first.screen.width, first.screen.height
    caption = (
        f"Each participant's visual field, {size[0]:g}° wide and {size[1]:g}° high, centred on fixation. "
        "Dots are the centres of well-fitted pRFs. Those of a region are coloured by area and counted above "
        "the panel; the tint is what they cover out to 2 sigma. Boxes are the parts of the field."
    )
    parts = {name: astuple(rectangle) for name, rectangle in first.parts.items()}
    each = [_panel(subject, own.voxels) for subject, own in regions.items()]
    return Picture("Coverage of the visual field", caption, partial(plot_coverage, each, size, parts))


def _panel(subject: str, voxels: pd.DataFrame) -> Panel:
    fields = {
        str(area): own.loc[own["region"] != "", ["x", "y", "sigma"]].to_numpy() * np.array([1, 1, 2])
        for area, own in voxels.groupby("area", sort=False)
    }
    return Panel(
        subject, fields, voxels.loc[voxels["fitted"] & (voxels["region"] == ""), ["x", "y"]].to_numpy()
    )
