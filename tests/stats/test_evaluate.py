import numpy as np
import pytest
import rsatoolbox as rsa
import xarray as xr
from references import METHODS, PEER_NAMES, geometry, rdms, resample
from scipy import stats
from statsmodels.stats.multitest import multipletests

import brainlike as bl
from brainlike.stats.corrections import holm


@pytest.fixture
def study(rng):
    truth = rng.normal(size=(14, 6))
    layers = np.array([geometry(rng, 14, around=truth, noise=noise) for noise in (3, 0.3, 1)])
    return rdms(layers, "layer"), rdms(geometry(rng, 14, 6, around=truth), "subject")


@pytest.mark.parametrize("method", METHODS)
def test_over_participants_alone_it_is_the_t_test(study, method):
    result = bl.evaluate(*study, method=method, generalize="subject")
    scores = bl.compare(*study, method=method).values
    np.testing.assert_allclose(result.scores, scores)
    np.testing.assert_allclose(result.sem, stats.sem(scores, axis=1))
    np.testing.assert_allclose(result.p, stats.ttest_1samp(scores, 0, axis=1, alternative="greater").pvalue)
    paired = [stats.ttest_rel(scores[a], scores[b]).pvalue for a, b in [(0, 1), (0, 2), (1, 2)]]
    np.testing.assert_allclose(result.pairwise["p"], paired)
    np.testing.assert_allclose(result.pairwise["p_corrected"], multipletests(paired, method="holm")[1])
    assert result.ceiling["lower"] == pytest.approx(bl.noise_ceiling(study[1], method=method)["lower"])
    assert "these stimuli only" in result.covers


def test_holm_equals_statsmodels(rng):
    p = rng.random((5, 4)).round(2) ** 4
    np.testing.assert_allclose(holm(p).ravel(), multipletests(p.ravel(), method="holm")[1])
    np.testing.assert_array_equal(holm(np.append(np.nan, p)), np.append(np.nan, holm(p)))


@pytest.mark.parametrize("method", ["pearson", "spearman"])
def test_standard_errors_agree_with_rsatoolbox(study, method):
    layers, brain = study
    np.random.seed(0)  # noqa: NPY002  rsatoolbox draws from the global generator.
    models = [rsa.model.ModelFixed(str(i), np.array(values)) for i, values in enumerate(layers.values)]
    data = rsa.rdm.RDMs(np.array(brain.values))
    peer = rsa.inference.eval_dual_bootstrap(
        models, data, method=PEER_NAMES.get(method, method), k_pattern=1, k_rdm=1, N=200
    )
    result = bl.evaluate(layers, brain, method=method, n_boot=4000)
    # The peer's 200 draws leave each standard error uncertain by about 8%.
    np.testing.assert_allclose(result.sem, peer.get_sem(), rtol=0.2)
    assert result.data.attrs["dof"] == peer.dof


def test_the_corrected_variance_equals_a_plain_bootstrap(study, rng):
    layers, brain = study
    draws = []
    for _ in range(3000):
        subjects, conditions = rng.integers(6, size=6), rng.integers(14, size=14)
        cells = np.array([resample(row, conditions) for row in (*layers.values[:1], *brain.values)])
        drawn = np.corrcoef(cells[:, ~np.isnan(cells[0])])[0, 1:]
        whole = np.corrcoef(layers.values[0], brain.values)[0, 1:]
        draws.append([whole[subjects].mean(), drawn.mean(), drawn[subjects].mean()])
    v_s, v_c, v_sc = np.var(draws, axis=0)
    a, b = 6 / 5, 14 / 13
    expected = min(max(a * v_s + b * v_c - a * b * (v_sc - v_s - v_c), a * v_s, b * v_c), v_sc)
    assert bl.evaluate(layers, brain, method="pearson", n_boot=6000).sem[0] == pytest.approx(
        expected**0.5, rel=0.05
    )
    over_conditions = bl.evaluate(layers, brain, method="pearson", generalize="condition", n_boot=6000)
    assert over_conditions.sem[0] == pytest.approx((b * v_c) ** 0.5, rel=0.05)


@pytest.mark.parametrize("method", ["pearson", "spearman", "tau-a", "whitened-cosine"])
def test_the_ceilings_error_matches_a_jackknife_of_participants(rng, method):
    values = geometry(rng, 25, 30, around=rng.normal(size=(25, 6)), noise=rng.uniform(0.5, 2, (30, 1, 1)))
    without = [
        bl.noise_ceiling(rdms(np.delete(values, s, 0), "subject"), method=method)["lower"] for s in range(30)
    ]
    result = bl.evaluate(rdms(values[0]), rdms(values, "subject"), method=method, generalize="subject")
    assert result.data["lower_sem"] == pytest.approx(np.std(without) * np.sqrt(29), rel=0.1)


def test_null_data_give_nominal_error_rates_and_planted_effects_are_found(rng):
    null, planted = [], []
    for seed in range(100):
        truth = rng.normal(size=(20, 6))
        brain = rdms(geometry(rng, 20, 8, around=truth), "subject")
        models = {
            "many layers": rdms(geometry(rng, 20, 12), "layer"),
            "one": rdms(geometry(rng, 20)),
            "true": rdms(geometry(rng, 20, around=truth, noise=0)),
        }
        result = bl.evaluate(models, brain, n_boot=100, seed=seed)
        null.append([*result.p[:2], result.pairwise["p"][0], result.data["p_below_ceiling"][2]])
        planted.append([result.p[2], result.pairwise["p"][2], result.data["p_below_ceiling"][1]])
    assert np.mean(np.array(null) < 0.05, axis=0).max() <= 0.07
    assert np.mean(np.array(planted) < 0.05, axis=0).min() >= 0.8


@pytest.mark.parametrize("n_subjects", [1, 5])
def test_choosing_the_best_layer_does_not_inflate_its_score(rng, n_subjects):
    chosen, naive = [], []
    for _ in range(100):
        layers, brain = rdms(geometry(rng, 12, 20), "layer"), rdms(geometry(rng, 12, n_subjects), "subject")
        result = bl.evaluate({"net": layers}, brain, generalize="condition", n_boot=20)
        chosen.append(result.mean.item())
        naive.append(result.layers["net"].mean.max().item())
    assert abs(np.mean(chosen)) < 3 * stats.sem(chosen) < np.mean(naive)


def test_the_best_layer_is_chosen_on_the_other_participants(rng):
    layers, brain = rdms(geometry(rng, 10, 7), "layer"), rdms(geometry(rng, 10, 5), "subject")
    scores = bl.compare(layers, brain).values
    result = bl.evaluate({"net": layers}, brain, n_boot=20)
    np.testing.assert_allclose(
        result.scores[0], [scores[np.delete(scores, s, 1).mean(1).argmax(), s] for s in range(5)]
    )
    assert result.table()["best"][0] == str(scores.mean(1).argmax())


def test_a_chosen_layers_interval_covers_and_its_scores_are_not_taken_as_independent(rng):
    covered = []
    for _ in range(200):
        layers, brain = rdms(geometry(rng, 10, 8), "layer"), rdms(geometry(rng, 10, 12), "subject")
        result = bl.evaluate({"net": layers}, brain, generalize="subject", n_boot=200)
        covered.append(result.data["low"].item() <= 0 <= result.data["high"].item())
    assert np.mean(covered) >= 0.92
    result = bl.evaluate(
        {"net": layers}, rdms(geometry(rng, 10, 6, 4), "subject", "time"), generalize="subject"
    )
    with pytest.raises(bl.InputError, match="not independent"):
        bl.cluster_test(result.scores)
    assert bl.cluster_test(result.layers["net"].scores).p.shape == (8, 4)


def test_row_order_threads_and_budget_change_nothing(study, rng, monkeypatch):
    layers, brain = study
    expected = bl.evaluate(layers, brain, n_boot=50)
    assert expected.data.identical(bl.evaluate(layers, brain, n_boot=50).data)
    monkeypatch.setenv("BRAINLIKE_THREADS", "3")
    with bl.memory_budget("50kB"):
        result = bl.evaluate(layers, brain.sel(condition=rng.permutation(14)), n_boot=50)
    xr.testing.assert_allclose(result.data, expected.data, atol=1e-9)
    assert not np.allclose(bl.evaluate(layers, brain, n_boot=50, seed=1).sem, expected.sem)


def test_further_axes_are_crossed_or_paired(rng):
    models = rdms(geometry(rng, 8, 2, 4, 3), "layer", "subject", "time")
    brain = rdms(geometry(rng, 8, 3, 2, 4), "time", "region", "subject")
    result = bl.evaluate(models, brain, n_boot=30)
    assert result.mean.dims == ("layer", "time", "region")
    xr.testing.assert_allclose(result.mean, bl.compare(models, brain).mean("subject"))
    one = bl.evaluate(models.sel(time=2), brain.sel(time=2, region=1), n_boot=30)
    np.testing.assert_allclose(result.sem.sel(time=2, region=1), one.sem)
    assert len(result.table()) == 12
    assert list(result.pairwise.columns[:4]) == ["first", "second", "time", "region"]


def test_constant_and_identical_models_get_p_of_one_and_a_note(study):
    layers, brain = study
    result = bl.evaluate(
        {"flat": rdms(np.ones(91)), "a": layers.sel(layer=1), "b": layers.sel(layer=1)}, brain
    )
    assert (result.mean[0], result.p[0], result.pairwise["p"][2]) == (0, 1, 1)
    assert "flat: a constant RDM" in result.notes[0]
    assert not result.table().drop(columns="model").isna().any().any()


def test_no_share_of_a_ceiling_that_is_not_above_zero(rng):
    result = bl.evaluate(rdms(geometry(rng, 12)), rdms(geometry(rng, 12, 6), "subject"))
    assert result.table()["share"].isna().all()


def test_a_saved_result_opens_in_plain_xarray(study, tmp_path):
    layers, brain = study
    result = bl.evaluate({"a/b": layers, "c": layers.sel(layer=[0, 2])}, brain, n_boot=20)
    result.save(tmp_path / "result.nc")
    assert np.array_equal(xr.load_dataset(tmp_path / "result.nc")["mean"], result.mean)
    assert np.array_equal(
        xr.load_dataset(tmp_path / "result.nc", group="layers_1")["sem"], result.layers["c"].sem
    )


@pytest.mark.parametrize(
    ("n_conditions", "n_subjects", "options", "message"),
    [
        (4, 5, {}, "at least 5 of them; got 4"),
        (8, 1, {}, "at least 2 of them; got 1"),
        (8, 5, {"generalize": "stimuli"}, "must be one of 'subject', 'condition'"),
        (8, 5, {"n_boot": 1}, "at least 20"),
    ],
)
def test_too_little_data_gives_the_minimum(rng, n_conditions, n_subjects, options, message):
    with pytest.raises(bl.InputError, match=message):
        bl.evaluate(
            rdms(geometry(rng, n_conditions)),
            rdms(geometry(rng, n_conditions, n_subjects), "subject"),
            **options,
        )


@pytest.mark.parametrize("method", METHODS)
def test_five_stimuli_and_missing_cells_give_finite_p_values(rng, method):
    values = geometry(rng, 5, 3)
    values[0, 0] = np.nan
    result = bl.evaluate(
        rdms(geometry(rng, 5, 2), "layer"), rdms(values, "subject"), method=method, n_boot=200
    )
    assert np.isfinite(result.table()[["sem", "p", "p_below_ceiling"]]).all().all()
