"""The accuracy of people and of networks: the tests of Loke et al., and who resembles whom."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..core.columns import Names, as_names, check_columns
from ..core.errors import InputError, check_count, listing
from ..core.labels import natural_sorted
from ..core.limits import MOST_DRAWS
from .anova import anova, repeated_anova
from .bootstrap import draw_counts
from .pairwise import pairwise_tests

_ACCURACY = "accuracy"


def human_tests(accuracy: pd.DataFrame, factors: Names = ("background", "mask")) -> pd.DataFrame:
    """The repeated-measures ANOVA over `subject`. Factors with one level are left out.

    The table is empty where nothing is left to test, or there is one participant.
    """
    varied = _varied(accuracy, as_names(factors))
    if not varied or not _varied(accuracy, ["subject"]):
        return pd.DataFrame()
    return repeated_anova(accuracy, varied, value=_ACCURACY)


def network_tests(
    accuracy: pd.DataFrame, factor: str | None = "background"
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The ANOVA of `family` x `factor`, and paired t-tests of the levels within each family (`network`).

    `accuracy` has a row for each `family`, `seed` and level. As in the paper, the ANOVA takes every row as
    independent, and the false discovery rate is controlled within a family. Both cover new seeds only.
    A table is empty where there is nothing to test; that takes a family with two seeds.
    """
    check_columns(accuracy, ["family", "seed"])
    varied = _varied(accuracy, ["family", factor] if factor else ["family"])
    replicated = accuracy[accuracy.groupby("family")["seed"].transform("nunique") > 1]
    if replicated.empty or not varied:
        return pd.DataFrame(), pd.DataFrame()
    effects = anova(accuracy, varied, over="seed", value=_ACCURACY)
    if factor is None or factor not in varied:
        return effects, pd.DataFrame()
    # The tests' table has a `family` of its own: that of the correction.
    rows = replicated[["family", "seed", factor, _ACCURACY]].rename(columns={"family": "network"})
    return effects, pairwise_tests(
        rows, factor, test="paired-t", over="seed", by="network", family="network", value=_ACCURACY
    )


def resemblance(
    humans: pd.DataFrame,
    networks: pd.DataFrame,
    *,
    by: Names = ("background",),
    state: str = "mask",
    draws: int = 2000,
    seed: int = 0,
) -> pd.DataFrame:
    """How far people's accuracy in each `state` is from that of each `family` of networks.

    `distance` is the root mean square difference of the mean accuracies over the levels of `by`, and
    `closest` marks the smallest in a state. `low` and `high` hold 95% of its values, and `share_closest`
    is how often it is the smallest, when participants and seeds are resampled; stimuli are not.
    """
    check_count("draws", draws, 1, MOST_DRAWS)
    check_count("seed", seed, 0)
    by = as_names(by)
    check_columns(humans, ["subject", state, *by, _ACCURACY])
    check_columns(networks, ["family", "seed", *by, _ACCURACY])
    levels = sorted({*_levels(humans, by), *_levels(networks, by)})
    rng = np.random.default_rng(seed)
    states, families = humans[state].unique(), networks["family"].unique()
    people = _resampled_means(_cube(humans, "subject", [state, *by], [states, levels]), draws, rng)
    models = {}
    for family in natural_sorted(map(str, families)):
        rows = networks[networks["family"].astype(str) == family]
        own = rows["family"].unique()
        models[family] = _resampled_means(_cube(rows, "seed", ["family", *by], [own, levels]), draws, rng)
    means = np.hstack([models[str(family)] for family in families])
    distances = np.sqrt(np.square(people[:, :, None] - means[:, None]).mean(-1))  # (draw, state, family)
    closest = np.isclose(distances, distances.min(-1, keepdims=True), rtol=0, atol=1e-12)
    low, high = np.quantile(distances[1:], [0.025, 0.975], axis=0)
    columns = {
        "human": np.broadcast_to(people[0].mean(-1)[:, None], low.shape),
        "network": np.broadcast_to(means[0].mean(-1), low.shape),
        "distance": distances[0],
        "low": low,
        "high": high,
        "closest": closest[0],
        "share_closest": (closest / closest.sum(-1, keepdims=True))[1:].mean(0),
    }
    labels = {state: np.repeat(states, len(families)), "family": np.tile(families, len(states))}
    return pd.DataFrame(labels | {name: values.ravel() for name, values in columns.items()})


def _varied(table: pd.DataFrame, factors: list[str]) -> list[str]:
    check_columns(table, factors)
    return [name for name in factors if table[name].nunique() > 1]


def _levels(table: pd.DataFrame, names: list[str]) -> list[tuple[str, ...]]:
    return [tuple(map(str, row)) for row in table[names].to_numpy().tolist()]


def _cube(table: pd.DataFrame, unit: str, factors: list[str], levels: Sequence[Sequence]) -> np.ndarray:
    """Accuracy as (unit, level of the first factor, combination of the others)."""
    names = [unit, *factors]
    found = dict(zip(_levels(table, names), table[_ACCURACY], strict=True))
    if len(found) < len(table):
        raise InputError(f"There are several accuracies for one combination of {listing(names)}.")
    units = natural_sorted({key[0] for key in found})
    keys = [(one, str(first), *rest) for one in units for first in levels[0] for rest in levels[1]]
    values = np.array([found.get(key, np.nan) for key in keys], float)
    if np.isnan(values).any():
        gap = zip(names, keys[int(np.isnan(values).argmax())], strict=True)
        raise InputError(f"There is no accuracy for {', '.join(f'{name} {label}' for name, label in gap)}.")
    return values.reshape(len(units), *map(len, levels))


def _resampled_means(values: np.ndarray, draws: int, rng: np.random.Generator) -> np.ndarray:
    """The mean over the first axis, then that of each draw."""
    counts = draw_counts(rng, draws, len(values))
    return np.tensordot(np.vstack([np.ones(len(values)), counts]), values, 1) / len(values)
