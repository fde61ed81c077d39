import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import stats
from scipy.optimize import nnls
from scipy.spatial.distance import pdist

from brainlike.core.errors import BrainlikeWarning, InputError
from brainlike.fit.experiment import Experiment, LayerScores
from brainlike.fit.layer_fits import fit_layers
from brainlike.simulate.masking.epochs import simulate_epochs
from brainlike.stats.bands import Curve, simultaneous
from brainlike.stats.held_out_scores import held_out_replicates
from brainlike.stats.jackknife import Replicates
from brainlike.stats.masking_effects import MaskingEffects, masking_effects
from brainlike.stats.masking_models import MaskingModels
from brainlike.stats.object_splits import ObjectSplits

TIMES = np.r_[-0.05, np.arange(0.08, 0.27, 0.02)]


def layer_scores(study):
    return [LayerScores(net.layers, net.family, net.depth, net.seed) for net in study.networks]


def build(study, trials=None, networks=None, tables=None, **options):
    return Experiment(
        study.stimuli,
        trials or dict(study.epochs()),
        layer_scores(study) if networks is None else networks,
        tables=study.trials if tables is None else tables,
        times=study.times,
        **options,
    )


def tiny(**options):
    sizes = {"participants": 4, "objects": 4, "depths": (1, 2), "seeds": 1, "channels": 6, "components": 5}
    return simulate_epochs(**sizes | {"times": np.array([0.1, 0.15, 0.2])} | options)


def quick(experiment, **options):
    return masking_effects(experiment, n_splits=1, controls=False, **options)


@pytest.fixture(scope="module")
def planted():
    study = simulate_epochs(participants=8, objects=8, depths=(2, 6), seeds=2, times=TIMES)
    rng = np.random.default_rng(0)
    untrained = [
        LayerScores({"only": rng.standard_normal((160, 5))}, f"ResNet-{depth}", depth) for depth in (2, 6)
    ]
    return masking_effects(build(study), untrained=untrained, n_splits=2)


def test_a_planted_effect_is_found_with_its_latency(planted):
    table = planted.table().set_index(["models", "effect"])
    for models in ("trained", "equal predictors"):
        assert (table.loc[models, "verdict"] == "beyond reliability").all()
        assert (table.loc[models, "height"] > 0).all()
        assert np.allclose(table.loc[models, "half_peak"], 0.155, atol=0.02, rtol=0)
    assert (table.loc["untrained", "verdict"] == "no effect").all()
    assert planted.periods()["start"].min() > 0.11
    assert planted.covers == "new participants, objects and seeds"
    assert planted.summary[0].startswith("Deeper networks fit better")


def test_noise_before_the_stimulus_is_not_corrected(planted):
    before = planted.data.isel(time=0)
    assert before["ceiling"].isnull().all()
    assert before["estimate"].sel(scale="corrected").isnull().all()
    assert before["estimate"].sel(scale="raw").notnull().all()


def test_effects_are_contrasts_of_the_scores_and_bands_agree_with_p(planted):
    data = planted.data
    for scale, scores in (("raw", data["score"]), ("corrected", data["score"] / data["ceiling"])):
        gain = scores.sel(model="ResNet-6") - scores.sel(model="ResNet-2")
        found = data["estimate"].sel(models="trained", effect="interaction", scale=scale)
        np.testing.assert_allclose(found, gain[0] - gain[1], atol=1e-12)
    assert (((data["low"] > 0) | (data["high"] < 0)) == (data["p"] <= 0.05)).all()


def test_networks_beat_their_controls(planted):
    best = planted.controls().query("extreme == 'largest'").set_index("control")
    assert list(best.index) == ["untrained", "category only", "background only", "category and background"]
    assert (best["low"][:3] > 0).all()


def test_the_result_survives_netcdf(planted, tmp_path):
    planted.data.to_netcdf(tmp_path / "effects.nc", engine="h5netcdf")
    again = MaskingEffects(xr.load_dataset(tmp_path / "effects.nc", engine="h5netcdf"))
    pd.testing.assert_frame_equal(again.table(), planted.table())
    assert repr(again) == repr(planted)


def test_a_mask_that_only_adds_noise_is_attributed_to_reliability():
    study = simulate_epochs("noise", participants=8, objects=8, depths=(4,), seeds=1, times=TIMES)
    result = masking_effects(build(study), controls=False, n_splits=2)
    assert result.table()[["effect", "verdict"]].values.tolist() == [["masking", "reliability"]]
    assert "these networks only" in result.covers
    assert any("same depth" in note for note in result.notes)


def test_scores_and_their_replicates_equal_a_plain_version():
    study = tiny(participants=5)
    experiment, epochs = build(study), dict(study.epochs())
    splits = ObjectSplits.draw(experiment, 1, np.random.default_rng(0))
    models = MaskingModels.of(experiment, None, False)
    found = held_out_replicates(experiment, models.predictors, models.codes, splits)
    cells, folds, units = experiment.cell_of_image, splits.folds[0], splits.unit_of_image
    assert (pd.Series(units).groupby(study.stimuli["object"]).nunique() == 1).all()

    def plain(unit=-1, trainer=-1):
        def rdm(patterns, side):
            kept = (splits.sides[0, units] == side) & (units != unit)
            return stats.zscore(
                pdist([patterns[kept & (cells == c)].mean(0) for c in range(20)], "correlation")
            )

        trials = [each[..., 2].reshape(2, 80, -1).astype(float) for each in epochs.values()]
        brain = np.array([[[rdm(state, side) for state in own] for own in trials] for side in (0, 1)])
        layers = np.array([[rdm(x, side) for x in study.networks[1].layers.values()] for side in (0, 1)])
        scores = np.zeros((5, 2))
        for side, who, state in np.ndindex(2, 5, 2):
            target = brain[side, (folds != folds[who]) & (np.arange(5) != trainer)].mean((0, 1))
            prediction = nnls(layers[side].T, target)[0] @ layers[1 - side]
            scores[who, state] += np.corrcoef(prediction, brain[1 - side, who, state])[0, 1] / 2
        return scores, np.mean([1 - pdist(half[:, 0], "correlation") for half in brain])

    scores, reliability = plain()
    np.testing.assert_allclose(found.observed[:, 1, :, 2], scores, atol=1e-5)
    np.testing.assert_allclose(found.means()[-1, 0, 2], reliability, atol=1e-5)
    np.testing.assert_allclose(found.by_objects[7, :, 1, :, 2], plain(unit=7)[0] - scores, atol=1e-5)
    change = (plain(trainer=0)[0] - scores)[1:].mean(0)
    np.testing.assert_allclose(found.by_participant[0, 1, :, 2], change, atol=1e-5)


@pytest.mark.parametrize("source", ["p", "o", "s", "pos", "oo", "poo"])
def test_each_source_of_variance_is_counted_about_once(source):
    """Times stand for independent studies of a score that is a mean over pairs of objects."""
    rng, n_studies, categories = np.random.default_rng(0), 300, np.arange(18) // 6
    sizes = [8 if "p" in source else 1, 6 if "s" in source else 1, *([18] * source.count("o") + [1, 1])[:2]]
    values = np.broadcast_to(rng.standard_normal((*sizes, n_studies)), (8, 6, 18, 18, n_studies))
    groups = rng.integers(6, size=(32, 3)) + np.array([0, 6, 12])
    kept = np.ones((51, 18))
    for row, left_out in enumerate([*range(18), *groups], 1):
        kept[row, left_out] = 0
    kept /= kept @ (categories[:, None] == categories)
    pairs = kept[:, :, None] * kept[:, None] * (categories[:, None] != categories)
    scores = np.tensordot(pairs, values, ([1, 2], [2, 3]))[..., None, :]
    changes, still = scores[1:] - scores[0], np.zeros((8, 1, 1, n_studies))
    replicates = Replicates(
        scores[0],
        np.zeros(6, int),
        changes.mean(2, keepdims=True),
        changes[:18].mean(1),
        still,
        categories,
        groups,
    )
    curve = replicates.curve(np.ones((1, 1, n_studies)))
    # Parts that come out below zero count as zero, which adds a little.
    assert 0.85 < np.mean(curve.sem**2) / np.mean(curve.estimate**2) < 1.55


def test_bands_lie_between_one_test_and_bonferroni():
    rng, everywhere = np.random.default_rng(0), np.ones(20, bool)
    for deviations, level in ((np.ones((1, 20)), 0.05), (np.eye(20), 1 - 0.95 ** (1 / 20))):
        margin, _ = simultaneous(Curve(np.zeros(20), deviations, np.full(20, 7)), everywhere, 0.05, rng)
        np.testing.assert_allclose(margin, stats.t.isf(level / 2, 7), rtol=0.05)


def test_three_states_are_each_compared_with_the_first():
    study = tiny()
    table = pd.concat([study.trials, study.trials[80:].assign(mask="late")], ignore_index=True)
    trials = {name: np.concatenate([epochs, epochs[:80]]) for name, epochs in study.epochs()}
    result = quick(build(study, trials, tables=table))
    assert result.data["effect"].values.tolist() == [
        "depth", "masking: masked", "masking: late", "interaction: masked", "interaction: late",
    ]  # fmt: skip
    copy = result.data.sel(effect="masking: late", scale="raw")
    assert (abs(copy["estimate"]) < 1e-6).all()
    assert (copy["p"] == 1).all()
    assert any("share the error rate" in note for note in result.notes)


def test_missing_trials_keep_the_participant_and_a_window_limits_the_tests():
    study = tiny(times=np.array([0, 0.1, 0.15, 0.2]))
    trials = dict(study.epochs())
    tables = dict.fromkeys(trials, study.trials) | {"1": study.trials[14:]}
    with pytest.warns(BrainlikeWarning, match="no trial"):
        experiment = build(study, trials | {"1": trials["1"][14:]}, tables=tables)
    result = quick(experiment, window=(0.1, 0.2))
    raw = result.data.sel(scale="raw")
    assert raw["sem"].notnull().all()
    assert (raw["p"].notnull() == (raw["time"] > 0)).all()


def test_the_order_of_the_stimulus_table_changes_nothing():
    study = tiny()
    order = np.random.default_rng(0).permutation(80)
    networks = [
        LayerScores({name: x[order] for name, x in net.layers.items()}, net.family, net.depth)
        for net in study.networks
    ]
    shuffled = Experiment(
        study.stimuli.iloc[order], dict(study.epochs()), networks, tables=study.trials, times=study.times
    )
    first, second = quick(build(study)).data, quick(shuffled).data
    xr.testing.assert_allclose(first[["estimate", "sem"]], second[["estimate", "sem"]], atol=1e-5)


@pytest.mark.parametrize(
    ("sizes", "options", "message"),
    [
        ({"participants": 3}, {}, "participants needs at least 4; got 3"),
        ({"objects": 3}, {}, "at least 4 in every cell"),
        ({}, {"networks": []}, "at least one network"),
        ({"depths": (2,)}, {"state": None}, "no effect to test"),
    ],
)
def test_designs_that_cannot_be_tested_are_refused(sizes, options, message):
    with pytest.raises(InputError, match=message):
        quick(build(tiny(**sizes), **options))


def test_unequal_cells_give_unrelated_noise_no_score(rng):
    objects = [
        (category, f"{category}{n}") for index, category in enumerate("abcdef") for n in range(4 + 4 * index)
    ]
    stimuli = pd.DataFrame(objects, columns=["category", "image"])
    trials = pd.DataFrame({"image": [*stimuli["image"]] * 2, "mask": np.repeat(["no", "yes"], len(stimuli))})

    def noise(*shape):  # On a pattern that all images share, as an evoked response is.
        return rng.normal(size=shape) + 2 * rng.normal(size=shape[1:])

    networks = [LayerScores({"only": noise(len(stimuli), 60)}, "net", 1, seed) for seed in range(3)]
    eeg = {subject: noise(len(trials), 40, 3) for subject in range(6)}
    experiment = Experiment(
        stimuli, eeg, networks, tables=trials, times=[0, 0.1, 0.2], object=None, cell="category"
    )
    assert abs(masking_effects(experiment, controls=False).data["score"].mean()) < 0.1
    fits = fit_layers(experiment, resamples=4)
    for side in ("train_image", "test_image"):
        assert (fits[side].to_pandas().T.groupby(stimuli["category"].to_numpy()).sum().nunique() == 1).all()
