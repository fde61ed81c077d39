"""How much of the brain's RDMs each network's layers explain over time, after Loke et al. (2022)."""

from typing import Any

import numpy as np
import xarray as xr

from ..core.errors import InputError, listing, warn
from ..core.progress import progress
from ..core.threads import spread
from ..rdm.comparison import LEAST_CELLS
from ..rdm.pairs import pair_count
from ..rdm.rdms import mean_of_present
from ..rdm.scoring import is_constant
from .experiment import Experiment
from .held_out import score, score_fits
from .resamples import Resamples, draw_resamples
from .solve import Training

LAYER_SETS = ("all", "without last")


def fit_layers(
    experiment: Experiment,
    *,
    resamples: int = 50,
    test_subjects: float = 15 / 59,
    test_stimuli: float = 0.5,
    split_by: str = "object",
    test_cells: float | None = None,
    intercept: bool = True,
    standardize: bool = False,
    seed: int = 0,
) -> xr.Dataset:
    """Held-out R² of non-negative fits of each network's first 1, 2, ... layers, by state and sample.

    Each resample holds out `test_subjects` and `test_stimuli` (numbers or fractions; whole objects,
    or with `split_by="image"` single images), alike for every network and state. Weights are fitted
    to the training participants' mean RDM of the training stimuli, and scored on each test
    participant's RDM of the test stimuli. `test_cells` holds out cells too. `standardize` z-scores
    each participant's RDMs.

    The result holds means over resamples: `r2` and `r2_group` (on the test participants' mean RDM)
    and the `weights`, with and without the last layer; `growing`, `growing_group` and each
    layer's `increment`; and the ceiling, `lower` and `upper`, which are squared mean correlations.
    """
    if not isinstance(experiment, Experiment) or experiment.networks.empty:
        raise InputError("fit_layers needs an Experiment with at least one network.")
    splits = draw_resamples(experiment, resamples, test_subjects, test_stimuli, split_by, test_cells, seed)
    totals = _Totals(experiment, resamples)
    with progress("Fitting layers", resamples) as advance:
        for split in range(resamples):
            _run_split(experiment, splits, split, intercept, standardize, totals)
            advance(1)
    result = _labelled(experiment, splits, totals)
    result.attrs = {
        "resamples": resamples,
        "test_subjects": int(splits.test_subjects[0].sum()),
        "test_stimuli": test_stimuli,
        "split_by": split_by,
        "test_cells": test_cells or 0,
        "intercept": int(intercept),
        "standardize": int(standardize),
        "metric": experiment.metric,
        "seed": seed,
    }
    notes = []
    if totals.flat:
        notes.append(
            f"A layer of {listing(experiment.networks['network'][sorted(totals.flat)])} has a flat pattern "
            "for some cell, whose pairs are left out of that network's fits and scores."
        )
    if unscored := int(np.isnan(result["by_split"].values[:, 0]).any((1, 2, 3)).sum()):
        why = f"too few trials or stimuli were left to give {LEAST_CELLS} pairs of cells on each side"
        if result["r2"].isnull().all():
            raise InputError(f"No resample could be scored: {why}.")
        notes.append(f"{unscored} of {resamples} resamples lack some scores: {why}.")
    result.attrs["notes"] = "\n".join([*experiment.notes, *map(warn, notes)])
    return result


class _Mean:
    """A running mean of the values that are present."""

    def __init__(self, *shape: int) -> None:
        self._sum, self._count = np.zeros(shape), np.zeros(shape, np.int32)

    def add(self, index: Any, values: np.ndarray) -> None:
        present = ~np.isnan(values)
        self._sum[index] += np.where(present, values, 0)
        self._count[index] += present

    def value(self) -> np.ndarray:
        return self._sum / np.where(self._count, self._count, np.nan)


class _Totals:
    """What is kept of the resamples. A target is one sample of one state."""

    def __init__(self, experiment: Experiment, n_splits: int) -> None:
        n_networks, n_layers = len(experiment.networks), experiment.networks["n_layers"].max()
        n_targets = len(experiment.states) * len(experiment.times)
        self.growing = _Mean(n_networks, n_targets, n_layers)
        self.growing_group = _Mean(n_networks, n_targets, n_layers)
        self.group = _Mean(n_networks, n_targets, 2)
        self.weights = _Mean(n_networks, n_targets, 2, n_layers)
        self.by_subject = _Mean(n_networks, len(experiment.subjects), n_targets, 2)
        self.by_split = np.empty((n_splits, n_networks, n_targets, 2))
        self.ceilings = np.empty((n_splits, 2, n_targets))
        self.flat: set[int] = set()  # Networks that lack cells which the stimuli have.

    def add(self, split: int, network: int, tested: np.ndarray, weights: np.ndarray, r2: np.ndarray) -> None:
        """From weights (target, step, layer) and r2 (target, step, test participants and then their mean)."""
        layers = np.s_[network, ..., : r2.shape[1]]
        mean = mean_of_present(r2[..., :-1], -1)
        self.growing.add(layers, mean)
        self.growing_group.add(layers, r2[..., -1])
        self.weights.add(layers, _with_and_without_last(weights))
        r2 = _with_and_without_last(r2)
        self.group.add(network, r2[..., -1])
        self.by_subject.add((network, tested), np.moveaxis(r2[..., :-1], -1, 0))
        self.by_split[split, network] = _with_and_without_last(mean)


def _with_and_without_last(values: np.ndarray) -> np.ndarray:
    """The last two steps (target, step, ...), last first. No layers explain nothing."""
    return np.stack([values[:, -1], values[:, -2] if values.shape[1] > 1 else 0 * values[:, 0]], 1)


def _run_split(
    experiment: Experiment, splits: Resamples, split: int, intercept: bool, standardize: bool, totals: _Totals
) -> None:
    tested = splits.test_subjects[split]
    sides = np.stack([splits.train_images[split], splits.test_images[split]])

    def brain(side: int, subjects: np.ndarray) -> np.ndarray:
        rdms = experiment.brain_rdms(sides[[side]], subjects)[0]
        rdms = rdms.reshape(len(rdms), -1, rdms.shape[-1])
        return _z_scores(rdms) if standardize else rdms

    training = mean_of_present(brain(0, ~tested), 0)
    others, own = mean_of_present(brain(1, ~tested), 0), brain(1, tested)
    targets = np.concatenate([own.swapaxes(0, 1), mean_of_present(own, 0)[:, None]], 1)
    pools = np.stack([others, targets[:, -1]], 1)
    totals.ceilings[split] = mean_of_present(score(pools, targets[:, :-1], "pearson"), -1).T

    layers, cells = experiment.layer_rdms(sides), np.arange(len(experiment.cells))
    shown = (sides @ np.eye(len(cells))[experiment.cell_of_image] > 0).sum(1)
    n_pairs = sum(map(pair_count, shown))

    def work(networks: slice) -> None:
        for network in range(networks.start, networks.stop):
            train, test = layers[network]
            if np.isfinite(layers[network].sum(1)).sum() < n_pairs:
                totals.flat.add(network)
            problem = Training(train, training, np.ones((1, len(cells)), np.int32), None, intercept)
            fit = problem.fit(cumulative=True)
            weights = fit.weights[0]
            r2 = score_fits(weights, fit.intercepts[0], test, targets, "r2")
            unfit = problem.moments.n_cells[0, problem.moments.kind] < LEAST_CELLS
            weights[unfit], r2[unfit] = np.nan, np.nan
            totals.add(split, network, tested, weights, r2)

    spread(work, len(layers), targets.nbytes)


def _z_scores(rdms: np.ndarray) -> np.ndarray:
    centred = rdms - mean_of_present(rdms, -1)[..., None]
    deviation = np.sqrt(mean_of_present(centred**2, -1))
    return centred / np.where(is_constant(rdms), np.inf, deviation)[..., None]


def _labelled(experiment: Experiment, splits: Resamples, totals: _Totals) -> xr.Dataset:
    def array(values: np.ndarray, dims: str) -> xr.DataArray:
        names = dims.split()
        at, shape = names.index("state"), values.shape
        values = values.reshape(*shape[:at], len(experiment.states), -1, *shape[at + 1 :])
        return xr.DataArray(values, dims=names)

    growing = array(totals.growing.value(), "network state time layer")
    networks, n_layers = experiment.networks, growing.sizes["layer"]
    result = xr.Dataset(
        {
            "r2": array(mean_of_present(totals.by_split, 0), "network state time layer_set"),
            "r2_group": array(totals.group.value(), "network state time layer_set"),
            "by_subject": array(totals.by_subject.value(), "network subject state time layer_set"),
            "by_split": array(totals.by_split, "split network state time layer_set"),
            "growing": growing,
            "growing_group": array(totals.growing_group.value(), "network state time layer"),
            "increment": growing - growing.shift(layer=1, fill_value=0),
            "weights": array(totals.weights.value(), "network state time layer_set layer"),
            "test_subject": (("split", "subject"), splits.test_subjects),
            "train_image": (("split", "image"), splits.train_images),
            "test_image": (("split", "image"), splits.test_images),
        },
        {
            "layer_set": list(LAYER_SETS),
            "state": list(experiment.states),
            "time": experiment.times,
            "layer": np.arange(1, n_layers + 1),
            "subject": list(experiment.subjects),
            "image": list(experiment.images),
            "layer_name": (
                ("network", "layer"),
                [[*names, *[""] * (n_layers - len(names))] for names in experiment.layer_names],
            ),
            **{name: ("network", np.array(networks[name].tolist())) for name in networks},
        },
    )
    for name, correlations in zip(("lower", "upper"), totals.ceilings.swapaxes(0, 1), strict=True):
        result[name] = array(mean_of_present(correlations**2, 0), "state time")
        result[f"{name}_r"] = array(mean_of_present(correlations, 0), "state time")
    result["by_subject"].attrs["shared_weights"] = 1
    return result.transpose("split", "layer_set", "network", "state", "time", "layer", "subject", "image")
