"""The steps that set the networks against the EEG."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
import xarray as xr

from ...core.errors import InputError
from ...fit.experiment import Experiment, LayerScores
from ...fit.layer_fits import LAYER_SETS, fit_layers
from ...report.masking.findings import Published
from ...stats.layer_tests import layer_tests
from ...stats.masking_effects import masking_effects
from . import settings
from .logs import state_names
from .networks import Member
from .plan import Design

Networks = Sequence[tuple[Member, Mapping[str, xr.DataArray]]]


def published(
    design: Design, eeg: Mapping[str, Any], networks: Networks, options: settings.Published, seed: int
) -> Published:
    experiment = _experiment(design, eeg, networks)
    fit = fit_layers(experiment, **options.model_dump(exclude={"window", "alpha"}), seed=seed)
    sets = LAYER_SETS if experiment.networks["n_layers"].min() > 1 else LAYER_SETS[:1]
    tests = {
        name: layer_tests(fit, window=options.window, alpha=options.alpha, layer_set=name) for name in sets
    }
    return Published(fit, tests, fit.attrs["notes"].splitlines())


def headline(
    design: Design,
    eeg: Mapping[str, Any],
    networks: Networks,
    untrained: Networks,
    options: settings.Headline,
    seed: int,
) -> xr.Dataset:
    return masking_effects(
        _experiment(design, eeg, networks),
        untrained=_layer_scores(untrained) or None,
        controls=options.controls,
        window=(options.window[0], options.window[1]) if options.window else None,
        n_splits=options.splits,
        alpha=options.alpha,
        seed=seed,
    ).data


def _experiment(design: Design, eeg: Mapping[str, Any], networks: Networks) -> Experiment:
    stimuli = pd.DataFrame(design.columns)
    cell = ["category", "background"] if stimuli["background"].nunique() > 1 else ["category"]
    tables = {
        subject: own.labels.assign(mask=state_names(own.labels["level"], design.states))
        for subject, own in eeg.items()
    }
    trials = {subject: own.data.reset_coords(drop=True) for subject, own in eeg.items()}
    _check_distinct(trials)
    return Experiment(
        stimuli, trials, _layer_scores(networks), tables=tables, cell=cell, states=list(design.states)
    )


def _check_distinct(trials: Mapping[str, xr.DataArray]) -> None:
    """A copy would be tested on the weights that it trained, and would raise the ceiling."""
    seen: dict[bytes, str] = {}
    for subject, own in trials.items():
        if (first := seen.setdefault(own.values[0].tobytes(), subject)) != subject:
            raise InputError(
                f"participants {first} and {subject} have identical EEG; is one's file a copy of the other's?"
            )


def _layer_scores(networks: Networks) -> dict[str, LayerScores]:
    return {one.name: LayerScores(layers, one.family, one.depth, one.seed) for one, layers in networks}
