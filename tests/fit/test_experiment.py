import numpy as np
import pandas as pd
import pytest
import xarray as xr
from fit.masking_case import STATES, TIMES, experiment_of, make_case, with_gaps
from fit.plain_masking import cell_rdm
from numpy.testing import assert_allclose, assert_array_equal

from brainlike.core.errors import BrainlikeWarning, InputError
from brainlike.fit.experiment import Experiment, LayerScores


@pytest.fixture(scope="module")
def case():
    return make_case(n_subjects=3, n_objects=6)


@pytest.mark.parametrize("metric", ["correlation", "cosine", "sqeuclidean"])
def test_a_weight_is_that_many_copies_of_a_stimulus(case, metric):
    gaps = with_gaps(case)
    with pytest.warns(BrainlikeWarning, match="no trial for 's2', 's3'"):
        experiment = experiment_of(gaps, metric=metric)
    weights = np.random.default_rng(0).integers(4, size=(2, 36))
    weights[1, experiment.cell_of_image == 2] = 0
    brain, layers = experiment.brain_rdms(weights), experiment.layer_rdms(weights)
    for draw, subject, state in np.ndindex(brain.shape[:3]):
        table, trials = (gaps[part][f"s{subject + 1}"] for part in ("tables", "trials"))
        image = pd.Index(experiment.images).get_indexer(table["image"])
        rows = np.repeat(np.arange(len(table)), weights[draw, image] * (table["mask"] == STATES[state]))
        expected = cell_rdm(trials[rows, :, 1], experiment.cell_of_image[image[rows]], 6, metric)
        assert_allclose(brain[draw, subject, state, 1], expected, atol=1e-12)
    rows = np.repeat(np.arange(36), weights[1])
    for ours, scores in zip(layers[1][1], case["networks"][1].layers.values(), strict=True):
        assert_allclose(ours, cell_rdm(scores[rows], experiment.cell_of_image[rows], 6, metric), atol=1e-12)
    assert_array_equal(experiment.brain_rdms(weights, [2, 0]), brain[:, [2, 0]])
    assert_array_equal(experiment.at_times(slice(1, 3)).brain_rdms(weights), brain[:, :, :, 1:])


def test_labelled_trials_equal_arrays_with_tables(case):
    trials = {
        name: xr.DataArray(
            values,
            {"time": TIMES, **{key: ("trial", list(column)) for key, column in case["tables"][name].items()}},
            ("trial", "channel", "time"),
        ).transpose("time", "trial", "channel")
        for name, values in case["trials"].items()
    }
    rdms = Experiment(case["stimuli"], trials).rdms()
    assert rdms.dims == ("subject", "state", "time") and list(rdms.coords["state"]) == list(STATES)
    assert_array_equal(rdms.values, experiment_of(case).rdms().values)
    assert all(values.flags.writeable for values in case["trials"].values())


def test_nan_trials_are_missing_trials(case):
    holed = case["trials"]["s1"].copy()
    holed[:2] = np.nan
    with pytest.warns(BrainlikeWarning, match="'s1': Left out for missing values: 2 of 72 trials"):
        ours = experiment_of(case, trials={"s1": holed})
    fewer = experiment_of(case, trials={"s1": holed[2:]}, tables=case["tables"]["s1"][2:])
    assert_array_equal(ours.rdms().values, fewer.rdms().values)


def test_a_labs_own_columns_and_order(case):
    stimuli = case["stimuli"].rename(columns={"category": "kind", "background": "scene"})
    stimuli["scene"] = pd.Categorical(stimuli["scene"], ["busy", "unused", "plain"])
    stimuli["object"] = stimuli["object"].str[-1].astype(int)  # Numbered anew in each category.
    experiment = experiment_of(
        case,
        stimuli=stimuli,
        networks=case["networks"][::-1],
        category="kind",
        cell=["kind", "scene"],
        states=STATES[::-1],
    )
    assert experiment.cells[:3] == ("cat / busy", "cat / plain", "bird / busy")
    assert len(experiment.objects) == 18 and experiment.families == ("shallow", "deep")
    rdms = experiment.rdms().sel(state=list(STATES), condition=list(experiment_of(case).cells))
    assert_allclose(rdms.values, experiment_of(case).rdms().values, atol=1e-14)
    bare = experiment_of(case, object=None, category=None, cell="category", state=None)
    assert (bare.states, len(bare.objects), bare.cells) == (("all",), 36, ("cat", "bird", "boat"))


def test_bad_input_names_its_cause(case):
    stimuli, table, network = case["stimuli"], case["tables"]["s1"], case["networks"][0]
    scores = pd.DataFrame(network.layers["fc"], stimuli["image"])
    mistakes = {
        "lacks the images 'cat0-plain'": {"stimuli": stimuli[1:], "networks": []},
        "must be unique": {"stimuli": pd.concat([stimuli, stimuli[:1]])},
        "no column 'backgrund'. Did you mean 'background'": {"cell": "backgrund"},
        "empty entries": {"stimuli": stimuli.assign(object=[None, *stimuli["object"][1:]])},
        "At least 3 cells": {"cell": "background"},
        "'s1': There are 72 trials, but their table has 71": {"tables": table[1:]},
        "'s2': There is no table": {"tables": {"s1": table}},
        "no time labels": {"times": None},
        "3 rising numbers": {"times": TIMES[::-1]},
        "states must be among": {"states": ["unmasked", "Masked"]},
        "Networks must be unique": {"networks": [network, network]},
        "differ in depth": {"networks": [network, LayerScores(network.layers, network.family, 9, 1)]},
        "missing from layer 'fc': 'cat0-plain'": {"networks": [LayerScores({"fc": scores[1:]}, "a", 1)]},
        "include NaN": {"networks": [LayerScores({"fc": scores * np.nan}, "a", 1)]},
    }
    for message, changes in mistakes.items():
        with pytest.raises(InputError, match=message):
            experiment_of(case, **changes)


def test_bad_weights(case):
    for weights in (np.ones(36), -np.ones((1, 36)), np.ones((1, 35))):
        with pytest.raises(InputError, match="weights must be"):
            experiment_of(case).brain_rdms(weights)
