"""The paper's Figures 6 to 8, and its tests."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from ...plot.tap_scores import TapPanel, plot_networks, plot_sweep, plot_taps
from ..page import Block, Picture
from ..tables import Columns, table_of
from ..wording import ALPHA, number, p_clause, p_value, statistic
from .findings import Findings, by

_TAU = "Kendall's τa"


def sweep_blocks(found: Findings) -> Iterator[Block]:
    yield Picture(
        "Number of components",
        "As the paper's Figure 6: the score by the number of components, as the mean and standard deviation "
        "over layers, each averaged over participants. Blind taps count as 0. All other figures use "
        f"{found.settings['components'][-1]} components, or all that a narrower tap has.",
        partial(plot_sweep, by(found.published["sweep"], "region"), _TAU),
    )


def network_blocks(found: Findings) -> Iterator[Block]:
    tests = found.published["networks"]
    shown = {
        region: (taps, _p_lines(tests[tests["region"] == region]))
        for region, taps in by(found.published["layers"], "region").items()
    }
    yield Picture(
        "Networks as published",
        "As the paper's Figure 7: each dot is a layer, averaged over participants. The p values are those of "
        "its t test on layers, uncorrected.",
        partial(plot_networks, shown, _TAU),
    )
    columns: Columns = {
        "Region": "region",
        "First": "first",
        "Second": "second",
        "First - second": (number, "difference"),
        "t": (statistic, "statistic"),
        "Degrees of freedom": ("{:g}".format, "dof"),
        "p": (p_value, "p"),
        "p, FDR": (p_value, "p_fdr"),
        "Note": "note",
    }
    yield from _tests("The t tests between networks", tests, columns, folded=False)


def _p_lines(tests: pd.DataFrame) -> list[str]:
    """Of one test; more would not fit, and are in the table."""
    lines = [p_clause(p, "p") for p in tests["p"]] if len(tests) == 1 else []
    return [f"{line}, with blind taps" if tests["n_blind"].any() else line for line in lines]


def _tests(caption: str, tests: pd.DataFrame, columns: Columns, folded: bool) -> Iterator[Block]:
    if not tests.empty:
        yield from table_of(f"{caption}. They cover {tests['covers'].iloc[0]}.", tests, columns, folded)


def layer_blocks(found: Findings) -> Iterator[Block]:
    tables = found.published
    ceilings, mirrors = tables["ceilings"].set_index("region"), tables["mirrors"]
    for network, layers in by(tables["layers"], "network").items():
        sections, tests = (table[table["network"] == network] for table in (tables["sections"], mirrors))
        panels = {
            region: _panel(region, taps, sections, tests, ceilings)
            for region, taps in by(layers, "region").items()
        }
        lines = (
            " Lines below the bars join mirror-image layers that differ (Wilcoxon, p < 0.05, uncorrected)."
        )
        yield Picture(
            f"Layers of {network} as published",
            f"As the paper's Figure 8: the taps of {network}, with the standard error over participants."
            f"{'' if tests.empty else lines} Pooled leave-two-out predictions are biased downwards, "
            "so chance can lie below 0.",
            partial(plot_taps, panels, _TAU),
        )
    columns: Columns = {
        "Region": "region",
        "Network": "network",
        "Decoder": "first",
        "Encoder": "second",
        "Decoder - encoder": (number, "difference"),
        "W": ("{:g}".format, "statistic"),
        "p": (p_value, "p"),
        "p, FDR": (p_value, "p_fdr"),
        "Note": "note",
    }
    yield from _tests("The Wilcoxon tests between mirror-image layers", mirrors, columns, folded=True)


def _panel(
    region: str, taps: pd.DataFrame, sections: pd.DataFrame, mirrors: pd.DataFrame, ceilings: pd.DataFrame
) -> TapPanel:
    sections, mirrors = (table[table["region"] == region] for table in (sections, mirrors))
    ceiling = ceilings.loc[region]
    blind, differing = taps.groupby("section")["blind"].all(), mirrors[mirrors["p"] < ALPHA]
    return TapPanel(
        taps.assign(low=taps["mean"] - taps["sem"], high=taps["mean"] + taps["sem"]),
        (ceiling["lower"], ceiling["upper"]),
        {row.section: row.mean for row in sections.itertuples() if not blind[row.section]},
        [(row.first, row.second, row.blind) for row in differing.itertuples()],
    )
