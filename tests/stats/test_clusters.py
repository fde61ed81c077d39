from itertools import product

import mne
import numpy as np
import pytest
import xarray as xr
from references import geometry
from scipy import ndimage, stats
from scipy.io import loadmat

import brainlike as bl
from brainlike.stats.clusters import cluster_test

TAILS = {"greater": 1, "less": -1, "two-sided": 0}


def curves(values, *dims):
    dims = ("subject", *dims, "time")
    return xr.DataArray(
        values, {dim: np.arange(size) for dim, size in zip(dims, values.shape, strict=True)}, dims
    )


def noise(rng, *shape):
    return 2 * ndimage.gaussian_filter1d(rng.normal(size=shape), 1.5, mode="wrap")


def plain_statistic(t, tfce, threshold):
    out = np.zeros(len(t))
    for side in (t, -t):
        for height in np.arange(0, side.max(), 0.2) if tfce else [threshold]:
            for (run,) in ndimage.find_objects(ndimage.label(side > height)[0]):
                out[run] += height**2 * 0.2 * len(t[run]) ** 0.5 if tfce else side[run].sum()
    return out


@pytest.mark.parametrize("tail", TAILS)
@pytest.mark.parametrize("tfce", [False, True])
def test_agrees_with_mne(rng, tail, tfce):
    values, side = noise(rng, 7, 40) + 1.5 * np.sin(np.arange(40) / 4), TAILS[tail]
    threshold = {"start": 0, "step": 0.2} if tfce else None
    # MNE's lower-tailed TFCE turns its p values round, so it gets the mirror image to test.
    mirror = -1 if tfce and side < 0 else 1
    statistic, clusters, p, null = mne.stats.permutation_cluster_1samp_test(
        mirror * values, threshold, n_permutations=1000, tail=mirror * side, verbose="error"
    )
    ours = cluster_test(curves(values), tfce=tfce, tail=tail)
    np.testing.assert_allclose(ours.data["statistic" if tfce else "t"], mirror * statistic, atol=1e-10)
    assert ours.data.attrs["exact"]
    expected = np.ones(40)
    for cluster in clusters:
        if not tfce:
            np.testing.assert_allclose(ours.data["statistic"].values[cluster], statistic[cluster].sum())
    null = np.abs(null)
    if side:
        # One-sided, MNE counts the data twice, in place of the flip of all signs.
        null[-1] = abs(cluster_test(curves(-values), tfce=tfce, tail=tail).data["statistic"]).max()
    for cluster, theirs in zip(clusters, p, strict=True):
        size = abs(statistic[cluster].sum())
        expected[cluster] = np.mean(null >= size - 1e-9) if side else theirs
        assert abs(expected[cluster][0] - theirs) <= 1 / len(null)
    np.testing.assert_array_equal(ours.p, expected)
    assert ours.p.min() < 0.05


@pytest.mark.parametrize("tfce", [False, True])
def test_further_axes_are_one_family_with_shared_flips(rng, tfce):
    values = noise(rng, 6, 3, 12) + np.linspace(-2, 2, 12) ** 2
    values[0] = 0  # Pairs of flips then tie.
    maps = np.array(
        [
            [plain_statistic(t, tfce, 2) for t in stats.ttest_1samp((values.T * signs).T, 0).statistic]
            for signs in ((1, *rest) for rest in product([1, -1], repeat=5))
        ]
    )
    options = {"tfce": True} if tfce else {"threshold": 2}
    ours = cluster_test(curves(values, "layer").transpose(), tail="two-sided", **options)
    np.testing.assert_allclose(abs(ours.data["statistic"]), maps[0])
    np.testing.assert_array_equal(ours.p, (maps.max((1, 2)) >= maps[0][..., None] - 1e-9).mean(-1))


@pytest.mark.parametrize("tfce", [False, True])
def test_table_finds_a_planted_effect_in_scores_from_compare(rng, tfce):
    models = geometry(rng, 12, 2)
    models[1] = 1
    brain = rng.normal(size=(12, 30, 66))
    brain[:, 10:18] += 2 * models[0]
    scores = bl.compare(
        bl.RDMs(models, range(12), {"layer": ["right", "constant"]}),
        bl.RDMs(brain, range(12), {"subject": range(12), "time": range(0, 300, 10)}),
    )
    result = cluster_test(scores, **({"tfce": True} if tfce else {"threshold": 4}))
    (row,) = result.table().to_dict("records")
    assert (row["layer"], row["first_detectable"], row["last_detectable"]) == ("right", 100, 170)
    assert (row["p"], row["covers"]) == (2**-12, "new participants, for these stimuli only")
    assert (result.t.sel(layer="constant") == 0).all()
    assert (result.p.sel(layer="constant") == 1).all()
    assert "onset" not in repr(result)


def test_pairs_match_by_label_and_order_changes_nothing(rng):
    first, second = curves(noise(rng, 16, 2, 30) + 0.5, "layer"), curves(noise(rng, 16, 30))
    expected = cluster_test(first - second, tail="two-sided", n_permutations=500)
    shuffled = [side.isel(subject=rng.permutation(16), time=rng.permutation(30)) for side in (first, second)]
    with bl.memory_budget("100kB"):
        xr.testing.assert_allclose(cluster_test(*shuffled, n_permutations=500).data, expected.data)
    xr.testing.assert_allclose(cluster_test(first + 50, chance=50).p, cluster_test(first).p)
    assert not expected.data["null"].equals(
        cluster_test(first, second, n_permutations=500, seed=1).data["null"]
    )


@pytest.mark.parametrize("tfce", [False, True])
def test_no_variance_rounding_and_gaps_make_no_wrong_cluster(rng, tfce):
    scores = curves(rng.uniform(1, 2, (8, 10)))
    assert cluster_test(scores * (1 + 1e-15), scores, tfce=tfce).table().empty
    with pytest.warns(bl.BrainlikeWarning, match="same nonzero score at 1 samples"):
        result = cluster_test(xr.where(scores.time == 4, 0.3, 0 * scores), tfce=tfce)
    assert result.p.values.tolist() == [1] * 4 + [2**-8] + [1] * 5
    assert np.isfinite(result.t).all()
    with pytest.warns(bl.BrainlikeWarning, match="gaps in the times"):
        table = cluster_test(scores.drop_sel(time=[4, 5]), tfce=tfce).table()
    assert table[["first_detectable", "last_detectable"]].values.tolist() == [[0, 3], [6, 9]]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: cluster_test(x[:4]), "at least 5 participants"),
        (lambda x: cluster_test(x[:5], -x[:5]), "at least 6 participants"),
        (lambda x: cluster_test(x, x[1:]), "'subject' differ; missing from other: '0'"),
        (lambda x: cluster_test(x, x.assign_attrs(shared_weights=1)), "own weights.*permutation_test"),
        (lambda x: cluster_test(x.assign_attrs(method="tau-a"), x.assign_attrs(method="pearson")), "methods"),
        (lambda x: cluster_test(x.where(x.time != 3)), "first at subject 0, time 3"),
        (lambda x: cluster_test(x.assign_coords(time=[0, 1, 1, 2, 3])), "must be unique"),
        (lambda x: cluster_test(x.assign_coords(time=list("abcde"))), "finite numbers"),
        (lambda x: cluster_test(x.mean("subject")), "needs a 'subject'"),
        (lambda x: cluster_test(x.values), "must be a DataArray"),
        (lambda x: cluster_test(x.expand_dims("t")), "rename that axis"),
        (lambda x: cluster_test(x, x, chance=0.5), "chance"),
        (lambda x: cluster_test(x, tail=1), "tail must be"),
        (lambda x: cluster_test(x, threshold=-2), "positive t"),
        (lambda x: cluster_test(x, n_permutations=10), "at least 21"),
    ],
)
def test_refusals(rng, call, message):
    with pytest.raises(bl.InputError, match=message):
        call(curves(noise(rng, 8, 5)))


def test_cosines_are_not_zero_by_chance(rng):
    with pytest.warns(bl.BrainlikeWarning, match="cosine is above zero"):
        cluster_test(curves(noise(rng, 8, 5)).assign_attrs(method="cosine"))


@pytest.mark.parametrize("tfce", [False, True])
def test_quick_calibration(rng, tfce):
    studies = [curves(noise(rng, 12, 2, 30), "layer") for _ in range(300)]
    p = [cluster_test(one, tfce=tfce, n_permutations=200, seed=i).p.min() for i, one in enumerate(studies)]
    assert 0.02 <= np.mean(np.array(p) <= 0.05) <= 0.07


@pytest.mark.parametrize("tfce", [False, True])
def test_published_peak_lies_in_a_significant_cluster(data, tfce):
    values = loadmat(data / "eeg-timecourses" / "stats_rsa.mat")["rmodel"][..., 0]
    scores = xr.DataArray(values, {"time": -100 + 4 * np.arange(175)}, ("subject", "time", "model"))
    result = cluster_test(scores, tfce=tfce, n_permutations=2000)
    assert result.data["mean"].sel(model=4).idxmax() == 108
    assert len(result.table(0.01).query("model == 4 and 0 < first_detectable < 108 < last_detectable")) == 1
