import warnings

import numpy as np
import pytest
import xarray as xr
from fit import plain_masking as plain
from fit.masking_case import STATES, experiment_of, make_case, with_gaps
from numpy.testing import assert_allclose

from brainlike.core import netcdf
from brainlike.core.errors import BrainlikeWarning, InputError
from brainlike.core.threads import thread_limit
from brainlike.fit.crossvalidation import cross_validate
from brainlike.fit.experiment import LayerScores
from brainlike.fit.layer_fits import fit_layers
from brainlike.fit.resamples import stimulus_rule
from brainlike.fit.sources import Trials
from brainlike.fit.splits import HoldOut
from brainlike.stats.layer_tests import layer_tests

pytestmark = pytest.mark.filterwarnings("ignore:Some cells have no trial")


@pytest.fixture(scope="module")
def case():
    return make_case()


def close(ours, theirs):
    assert_allclose(ours, theirs, rtol=0, atol=1e-8)


def check_against_scipy(case, metric="correlation", **options):
    """Compare every result, and return ours with SciPy's R² (layer set, network, state, time)."""
    fit = fit_layers(experiment_of(case, metric=metric), resamples=3, test_subjects=3, **options)
    splits = [
        (list(fit.subject.values[subjects]), fit.image.values[train], fit.image.values[test])
        for subjects, train, test in zip(
            fit.test_subject.values, fit.train_image.values, fit.test_image.values, strict=True
        )
    ]
    settings = {name: options[name] for name in ("intercept", "standardize") if name in options}

    def sets(values):  # (split, network, state, time, step, ...) to (split, layer set, network, ...)
        sizes = [len(network.layers) for network in case["networks"]]
        picked = [[values[:, n, :, :, size - back] for n, size in enumerate(sizes)] for back in (1, 2)]
        return np.moveaxis(picked, 2, 0)

    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # Means of nothing.
        theirs = plain.analyse(case, STATES, splits, metric=metric, **settings)
        by_split = np.nanmean(theirs["each"], -1)
        close(fit.by_subject, np.nanmean(sets(theirs["each"]), 0))
    close(fit.by_split, sets(by_split))
    close(fit.r2, sets(by_split).mean(0))
    close(fit.growing, by_split.mean(0))
    close(fit.increment, np.diff(by_split.mean(0), prepend=0))
    close(fit.growing_group, theirs["group"].mean(0))
    close(fit.r2_group, sets(theirs["group"]).mean(0))
    close(fit.weights, sets(theirs["weights"]).mean(0))
    close([fit.lower, fit.upper], (theirs["bounds"] ** 2).mean(1))
    close([fit.lower_r, fit.upper_r], theirs["bounds"].mean(1))
    return fit, sets(by_split).mean(0)


@pytest.mark.parametrize("change", [dict, with_gaps])
def test_the_whole_analysis_equals_plain_scipy(change):
    fit, r2 = check_against_scipy(change(make_case(n_seeds=5)))
    r2 = r2[0].reshape(2, 5, 2, 3)[..., 1:]  # (family, seed, state, the window's samples)
    tests = layer_tests(fit, window=(0.1, 0.2), alpha=0.05)
    for index, state in enumerate(STATES):
        ours = tests["depth"][tests["depth"]["state"] == state]
        close([ours["p"], ours["p_fdr"]], plain.mann_whitney(r2[:, :, index]))
    p, adjusted = plain.mann_whitney(r2.transpose(2, 1, 0, 3).reshape(2, 5, -1))
    close([tests["state"]["p"], tests["state"]["p_fdr"]], [p, adjusted])
    first = [[0.1, 0.2][row.argmax()] if row.any() else np.nan for row in adjusted.reshape(2, 2) < 0.05]
    assert not np.isnan(first[1])
    close(tests["onsets"]["time"], first)


@pytest.mark.parametrize(
    "options",
    [{"intercept": False}, {"standardize": True}, {"split_by": "image"}, {"metric": "sqeuclidean"}],
    ids=str,
)
def test_options_equal_plain_scipy(case, options):
    check_against_scipy(with_gaps(case), **options)


def test_held_out_cells_equal_plain_scipy(case):
    stimuli = case["stimuli"].copy()
    stimuli["background"] += stimuli["object"].str[-1].map({"0": "a", "1": "a", "2": "b", "3": "b"})
    stimuli["object"] = stimuli["image"]
    stimuli = stimuli.sort_values(["category", "background"])
    networks = [
        LayerScores({name: x[stimuli.index] for name, x in each.layers.items()}, each.family, each.depth)
        for each in case["networks"]
    ]
    fit, _ = check_against_scipy(case | {"stimuli": stimuli, "networks": networks}, test_cells=0.5)
    cell = (stimuli["category"] + stimuli["background"]).to_numpy()
    for train, test in zip(fit.train_image.values, fit.test_image.values, strict=True):
        assert len(set(cell[train])) == len(set(cell[test])) == 6 and not set(cell[train]) & set(cell[test])


def test_it_agrees_with_cross_validate(case):
    experiment, stimuli = experiment_of(case), case["stimuli"].copy()
    stimuli["cell"] = stimuli["category"] + stimuli["background"]
    kept = {name: (table["mask"] == "masked").to_numpy() for name, table in case["tables"].items()}
    brain = Trials(
        {name: case["trials"][name][rows] for name, rows in kept.items()},
        {name: case["tables"][name][rows].merge(stimuli, "left") for name, rows in kept.items()},
        condition="cell",
    )
    models = Trials(case["networks"][1].layers, stimuli, condition="cell", dim="layer")
    rules = [HoldOut("subject", test=2), stimulus_rule(experiment, 0.5, "object")]
    with pytest.warns(BrainlikeWarning, match="no score"):
        general = cross_validate(models, brain, hold_out=rules, method="r2", cumulative=True, repeats=2)
    fit = fit_layers(experiment, resamples=2).sel(network="deep seed 0", state="masked")
    close(fit.growing, general["by_split"].mean("split"))


def test_planted_layers_get_the_weight():
    fit = fit_layers(experiment_of(make_case(noise=0.3, n_channels=20)), resamples=10)
    deep = fit.sel(network="deep seed 0", layer_set="all")
    for time, layer in [(0.1, "conv1"), (0.2, "conv3")]:
        at = deep.sel(state="unmasked", time=time).swap_dims(layer="layer_name")
        assert at.weights.sel(layer_name=layer) > 0.85 * at.weights.sum()
        assert at.increment.idxmax() == layer and at.r2 > 0.8
    assert deep.r2.sel(state="masked", time=0.2) < 0.05 and deep.r2.sel(time=0).max() < 0.05
    assert fit.r2.sel(network="shallow seed 0", state="unmasked", time=0.2).max() < 0.5


@pytest.mark.parametrize(("n_subjects", "held_out"), [(59, 15), (20, 5), (2, 1)])
def test_splits_keep_objects_whole_and_cells_even(n_subjects, held_out):
    case = make_case(n_subjects)
    fit = fit_layers(experiment_of(case).at_times([1]), resamples=3)
    assert (fit.test_subject.sum("subject") == held_out).all() and (fit.train_image != fit.test_image).all()
    for tested in fit.test_image.values:
        stimuli = case["stimuli"].assign(tested=tested)
        assert (stimuli.groupby("object")["tested"].nunique() == 1).all()
        assert (stimuli.groupby(["category", "background"])["tested"].sum() == 2).all()
    assert len(np.unique(fit.test_image, axis=0)) > 1


def test_order_and_threads_change_nothing(case, tmp_path):
    with thread_limit(1):
        fit = fit_layers(experiment_of(case), resamples=2)
    images = {"image": case["stimuli"]["image"].to_numpy()}
    labelled = [
        LayerScores(
            {name: xr.DataArray(x, images, ("image", "component")) for name, x in each.layers.items()},
            each.family,
            each.depth,
        )
        for each in case["networks"]
    ]
    shuffled = case["stimuli"].sample(frac=1, random_state=0)
    trials = dict(reversed(case["trials"].items()))
    with thread_limit(2):
        other = fit_layers(
            experiment_of(case, stimuli=shuffled, networks=labelled, trials=trials), resamples=2
        )
    xr.testing.assert_allclose(fit, other.sel(image=fit.image), atol=1e-10)
    netcdf.save(fit, tmp_path / "fit.nc", "layer fits")
    xr.testing.assert_equal(netcdf.load(tmp_path / "fit.nc", "layer fits"), fit)


def test_one_layer_and_constant_layers(case):
    layer = case["networks"][0].layers["conv1"]
    networks = [
        LayerScores({"only": layer}, "one", 1),
        LayerScores({"dead": np.zeros_like(layer), "same": layer * 0 + layer[0], "only": layer}, "three", 3),
    ]
    fit = fit_layers(experiment_of(case, networks=networks), resamples=2)
    assert (fit.r2[1, 0] == 0).all() and (fit.weights[0, 1, ..., :2] == 0).all()
    close(fit.r2[0, 0], fit.r2[0, 1])


def test_a_flat_cell_in_a_layer_is_told(case):
    layer = case["networks"][0].layers["conv1"] * (case["stimuli"]["category"] != "cat").to_numpy()[:, None]
    networks = [*case["networks"], LayerScores({"conv": layer}, "blind", 1)]
    with pytest.warns(BrainlikeWarning, match="A layer of 'blind seed 0' has a flat pattern"):
        assert "blind" in fit_layers(experiment_of(case, networks=networks), resamples=1).attrs["notes"]


def test_a_state_that_one_side_lacks_is_missing_and_not_zero(case):
    tables = {
        name: table if name == "s1" else table.assign(mask="unmasked")
        for name, table in case["tables"].items()
    }
    with pytest.warns(BrainlikeWarning, match="4 of 4 resamples lack some scores"):
        fit = fit_layers(experiment_of(case, tables=tables), resamples=4, test_subjects=4)
    assert fit.test_subject.sel(subject="s1").any()
    assert fit.r2.sel(state="masked").isnull().all() and fit.r2.sel(state="unmasked").notnull().all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"test_subjects": 8}, "needs at least 9"),
        ({"test_stimuli": 1.5}, "fraction"),
        ({"test_stimuli": None}, "must each be a number"),
        ({"split_by": "trial"}, "split_by must be one of"),
        ({"resamples": 0}, "resamples must be"),
        ({"test_stimuli": 1}, "No resample could be scored"),
    ],
)
def test_bad_settings(case, options, message):
    with pytest.raises(InputError, match=message):
        fit_layers(experiment_of(case), **{"resamples": 1} | options)
