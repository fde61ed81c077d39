"""Whether models fit the brain better in one state than in another."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from ..core.errors import InputError, listing
from ..core.threads import spread
from ..rdm.comparison import check_comparable
from ..rdm.rdms import RDMs, check_rdms
from .arena import Arena
from .bootstrap import resampled_covariances
from .bootstrap_options import check_bootstrap, population_of
from .candidates import LineUp, Models, check_cells
from .corrections import holm


def contrast(
    models: Models,
    brain: RDMs,
    by: str,
    *,
    method: str = "spearman",
    generalize: str | Sequence[str] = ("subject", "condition"),
    n_boot: int = 1000,
    seed: int = 0,
) -> pd.DataFrame:
    """Each model RDM's score in one level of the within-participant axis `by`, less that in another.

    All levels share every draw of participants and conditions, so the tests are paired. They are
    two-sided, and `p_corrected` is Holm's over the whole table. Noise alone lowers a score, so read a
    difference beside the levels' noise ceilings.
    """
    check_rdms("brain", brain)
    check_comparable(brain)
    check_bootstrap(method, n_boot, seed)
    brain.axis(by)
    levels = brain.coords[by]
    if others := [dim for dim in brain.dims if dim not in (by, "subject")]:
        raise InputError(f"The brain RDMs also have the axes {listing(others)}; select or average those.")
    if by == "subject" or len(levels) < 2:
        raise InputError(
            f"A contrast needs at least 2 levels within participants; got {by} {listing(levels)}."
        )
    population, line_up = population_of(brain, generalize), LineUp.of(models, brain)
    if any(entry.fit for entry in line_up.candidates):
        raise InputError("A contrast takes fixed RDMs, not Reweighted ones.")
    counts = population.condition_counts(np.random.default_rng(seed), brain.conditions, n_boot)
    values = brain.grouped([by], [dim for dim in brain.dims if dim == "subject"])
    rows = pd.DataFrame(
        [(entry.name, label) for entry in line_up.candidates for label in entry.labels],
        columns=["model", "layer"],
    )

    tables = []
    for pair in combinations(range(len(levels)), 2):
        # Both levels are scored on the cells that both have.
        shared = np.where(np.isnan(values[list(pair)]).any(0), np.nan, values[list(pair)])
        fixed = [line_up.fixed_at({by: level}) for level in pair]
        check_cells(fixed, shared[0], brain)
        first, second = (_scores(Arena(*side, method), counts) for side in zip(fixed, shared, strict=True))
        difference = (first - second)[0].mean(1)
        sem = population.sem(resampled_covariances(first - second))
        margin = population.margin(sem)
        tables.append(
            rows.assign(first=levels[pair[0]], second=levels[pair[1]], difference=difference, sem=sem).assign(
                low=difference - margin,
                high=difference + margin,
                p=population.p_not_zero(difference, sem),
            )
        )
    table = pd.concat(tables, ignore_index=True)
    return table.assign(p_corrected=holm(table["p"].to_numpy()))


def _scores(arena: Arena, counts: np.ndarray) -> np.ndarray:
    found = np.empty((len(counts), arena.models.values.shape[1], arena.subjects.values.shape[1]))

    def work(draws: slice) -> None:
        found[draws] = arena.scores(counts[draws])

    spread(work, len(counts), arena.models.values.nbytes + arena.subjects.values.nbytes, least=8)
    return found
