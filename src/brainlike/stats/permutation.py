"""Tests that shuffle which stimulus is which."""

from collections.abc import Callable

import numpy as np
import xarray as xr

from ..core.errors import InputError, check_choice, check_count
from ..core.limits import MOST_DRAWS
from ..core.memory import budget
from ..core.progress import progress
from ..fit.crossvalidation import cross_validate
from ..fit.sources import REPEATS
from ..rdm.comparison import check_comparable, compare
from ..rdm.pairs import pairs_among
from ..rdm.rdms import RDMs, check_rdms
from ..rdm.scoring import METHODS
from .bootstrap import COVERS, LEAST_DRAWS
from .candidates import Candidate, LineUp, Models, check_cells, places
from .choice import chosen_on_others

_LEAST_CONDITIONS = 4  # 24 orders, the first count that can reach p < .05
_SHUFFLE = "permutation"


def permutation_test(
    models: Models, brain: RDMs, *, method: str = "spearman", n_permutations: int = 1000, seed: int = 0
) -> xr.Dataset:
    """Is each model related to these participants' RDMs, more than with its conditions shuffled?

    `models` is as for `evaluate`. Each shuffle is shared by all participants, models and times, and
    a best layer is chosen, or a `Reweighted` model fitted and cross-validated, anew in each.

    The result holds `score`, `chance` (the shuffles' mean), the one-sided `p`, and `p_corrected` for
    all scores as one family, from the distribution of the largest standardised score.
    """
    check_rdms("brain", brain)
    check_comparable(brain)
    check_choice("method", method, METHODS)
    check_count("n_permutations", n_permutations, LEAST_DRAWS, MOST_DRAWS)
    check_count("seed", seed, 0)
    if (n := len(brain.conditions)) < _LEAST_CONDITIONS:
        raise InputError(f"A permutation test needs at least {_LEAST_CONDITIONS} conditions; got {n}.")
    brain = brain.sel(condition=sorted(brain.conditions))  # Row order then changes nothing.
    line_up = LineUp.of(models, brain)
    for place, values in places(brain):
        check_cells([entry.values_at(place) for entry in line_up.candidates], values, brain)
    shuffles = np.random.default_rng(seed).permuted(np.tile(np.arange(n), (n_permutations, 1)), axis=1)
    orders = np.concatenate([np.arange(n)[None], shuffles])

    with progress("Permutations", len(line_up.candidates) * len(orders)) as advance:
        each = [
            _scores(entry, line_up.named, brain, orders, method, seed, advance)
            for entry in line_up.candidates
        ]
    names = xr.Variable("model", [entry.name for entry in line_up.candidates])
    scores = (xr.concat(each, names) if line_up.named else each[0]).transpose(_SHUFFLE, ...)

    values = scores.values
    spread = values.std(0)
    standard = (values - values.mean(0)) / np.where(spread > 1e-12, spread, np.inf)
    largest = standard.reshape(len(values), -1).max(1).reshape(-1, *[1] * (values.ndim - 1))
    columns = {
        "score": values[0],
        "chance": values[1:].mean(0),
        "p": np.mean(standard >= standard[0] - 1e-9, 0),
        "p_corrected": np.mean(largest >= standard[0] - 1e-9, 0),
    }
    attrs = {"method": method, "n_permutations": n_permutations, "seed": seed}
    attrs["covers"] = COVERS["condition"]
    return xr.Dataset(
        {name: (scores.dims[1:], value) for name, value in columns.items()}, scores.coords, attrs
    )


def _scores(
    entry: Candidate,
    named: bool,
    brain: RDMs,
    orders: np.ndarray,
    method: str,
    seed: int,
    advance: Callable[[float], None],
) -> xr.DataArray:
    """The mean score in each order of the conditions."""
    # Fixed models are fewer to shuffle than the brain. A fit shares its predictors between shuffles.
    shuffled = brain if entry.fit else entry.rdms
    per_order = 8 * (shuffled.values.nbytes + 8 * entry.size * brain.values[..., 0].size)
    step = max(1, min(budget(), 400_000_000) // per_order)
    blocks = []
    for start in range(0, len(orders), step):
        block = orders[start : start + step]
        cells = pairs_among(np.argsort(block) if entry.fit else block, orders.shape[1])
        rdms = RDMs.trusted(
            shuffled.values.take(cells, -1),
            brain.conditions,
            {**shuffled.coords, _SHUFFLE: np.arange(len(block))},
        )
        if entry.fit:
            blocks.append(_refitted(entry, rdms, method, seed))
        else:
            blocks.append(
                _mean_score(
                    compare(rdms, brain, method=method),
                    list(entry.coords) if named else [],
                    "subject" in brain.dims,
                )
            )
        advance(len(block))
    return xr.concat([block.drop_vars(_SHUFFLE) for block in blocks], _SHUFFLE)


def _mean_score(scores: xr.DataArray, choice: list[str], grouped: bool) -> xr.DataArray:
    scores = scores.fillna(0)  # A shuffle can move the missing cells so that two RDMs have none in common.
    if not grouped:
        return scores.max(choice) if choice else scores
    if choice:
        core = [*choice, "subject"]
        scores = xr.apply_ufunc(chosen_on_others, scores, input_core_dims=[core], output_core_dims=[core[1:]])
    return scores.mean("subject")


def _refitted(entry: Candidate, brain: RDMs, method: str, seed: int) -> xr.DataArray:
    assert entry.fit is not None
    # Sessions are tested one by one here, as in `evaluate`; under their own name they would be averaged.
    aliases = {dim: f"each {dim}" for dim in REPEATS if dim in brain.dims}

    def renamed(rdms: RDMs) -> RDMs:
        coords = {aliases.get(dim, dim): labels for dim, labels in rdms.coords.items()}
        return RDMs.trusted(rdms.values, rdms.conditions, coords)

    return cross_validate(
        renamed(entry.rdms),
        renamed(brain),
        hold_out="condition" if entry.fit.own_weights else None,
        method=method,
        over=entry.fit.over,
        intercept=METHODS[method].centred,
        ridge=entry.fit.ridge,
        repeats=2,
        ceiling=False,
        seed=seed,
    )["score"].rename({alias: dim for dim, alias in aliases.items()})
