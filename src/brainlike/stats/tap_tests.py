"""The summaries and tests of Svanera et al. (2020), each labelled with what it covers."""

from itertools import combinations

import numpy as np
import pandas as pd

from ..core.columns import check_columns
from ..core.errors import InputError, listing
from ..core.labels import as_labels
from .bootstrap import COVERS
from .corrections import fdr
from .pairwise import pairwise_tests
from .taps import checked_taps

_TAP = ["network", "layer"]
_RESULTS = ["first", "second", "n_first", "n_second", "difference", "statistic"]
_NETWORKS_COVER = "these participants and these stimuli only; layers count as independent, which they are not"


def published_tests(scores: pd.DataFrame, taps: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """The tables `layers`, `sections`, `sweep`, `networks` (t tests) and `mirrors` (Wilcoxon tests).

    `scores` has the columns `subject`, `region`, `network`, `layer`, `components`, `score` and `blind`,
    and `taps` is from `tap_table`. All but `sweep` use each tap's largest count of components. As
    published, a blind tap enters with its score of 0; the tests that this touches are flagged.
    """
    taps = checked_taps(taps)
    keys = ["subject", "region", *_TAP, "components"]
    check_columns(scores, [*keys, "score", "blind"])
    table = scores[[*keys, "score", "blind"]].assign(**{name: as_labels(scores[name], name) for name in _TAP})
    if table.empty or table.duplicated(keys).any():
        raise InputError(f"scores needs rows, and only one for each combination of {listing(keys)}.")
    table = table.merge(taps, on=_TAP, how="left")
    if len(unknown := table[table["control"].isna()]):
        raise InputError(
            f"taps has no row for layer {unknown['layer'].iloc[0]!r} of {unknown['network'].iloc[0]!r}."
        )
    largest = table[table["components"] == table.groupby(_TAP)["components"].transform("max")]

    layers = largest.groupby(["region", *_TAP, "section"], sort=False, as_index=False).agg(
        mean=("score", "mean"), sem=("score", "sem"), blind=("blind", "all")
    )
    sections = layers.groupby(["region", "network", "section"], sort=False, as_index=False).agg(
        mean=("mean", "mean"), n_blind=("blind", "sum")
    )
    by_count = table.groupby(["region", *_TAP, "components"], sort=False, as_index=False)["score"].mean()
    sweep = by_count.groupby(["region", "network", "components"], sort=False, as_index=False).agg(
        mean=("score", "mean"), sd=("score", "std")
    )
    controls = taps["network"][taps["control"]]
    return {
        "layers": layers,
        "sections": sections,
        "sweep": sweep,
        "networks": _between_networks(layers[~layers["network"].isin(controls)]),
        "mirrors": _between_mirrors(largest[~largest["network"].isin(controls)]),
    }


def _between_networks(layers: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for region, own in layers.groupby("region", sort=False):
        for pair in combinations(own["network"].unique(), 2):
            both = own[own["network"].isin(pair)]
            row = pairwise_tests(both, "network", test="t", over=None, pairs=[pair], value="mean").iloc[0]
            n_blind = int(both["blind"].sum())
            flag = f"{n_blind} blind taps count as 0: this partly compares what the networks can see."
            note = f"{row['note']} {flag if n_blind else ''}".strip()
            rows.append({**row, "region": region, "n_blind": n_blind, "note": note})
    return _table(rows, ["region", *_RESULTS, "dof", "p", "p_fdr", "n_blind", "note"], _NETWORKS_COVER)


def _between_mirrors(scores: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for (region, network), own in scores.groupby(["region", "network"], sort=False):
        mirrored = own[own["mirror"].isin(own["layer"])]
        pairs = list(dict.fromkeys(zip(mirrored["layer"], mirrored["mirror"], strict=True)))
        if not pairs:
            continue
        blind = set(own["layer"][own["blind"].astype(bool)])
        for row in pairwise_tests(own, "layer", test="wilcoxon", pairs=pairs).to_dict("records"):
            touched = bool(blind & {row["first"], row["second"]})
            flag = "A blind tap counts as 0: this is no comparison of two representations."
            note = f"{row['note']} {flag if touched else ''}".strip()
            rows.append({**row, "region": region, "network": network, "blind": touched, "note": note})
    return _table(rows, ["region", "network", *_RESULTS, "p", "p_fdr", "blind", "note"], COVERS["subject"])


def _table(rows: list[dict], columns: list[str], covers: str) -> pd.DataFrame:
    table = pd.DataFrame(rows, columns=columns)
    return table.assign(p_fdr=fdr(table["p"].to_numpy(np.float64)), covers=covers)
