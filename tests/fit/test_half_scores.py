from itertools import combinations

import numpy as np
import pytest
import xarray as xr
from scipy.optimize import nnls
from scipy.spatial.distance import pdist

import brainlike as bl
from brainlike.core.errors import InputError
from brainlike.core.threads import thread_limit

N = 9
SCENES = [f"s{i}" for i in range(N)]


def labelled(values):
    return xr.DataArray(values, {"image": SCENES}, ("image", "component"))


def plain_score(features, betas):
    """The paper's procedure from unwhitened betas of 4 runs, with nothing of brainlike's."""
    pairs = list(combinations(range(N), 2))
    x = np.array([(features[i] - features[j]) ** 2 for i, j in pairs])

    def ldc(a, b):
        return np.array(
            [np.mean((betas[a, i] - betas[a, j]) * (betas[b, i] - betas[b, j])) for i, j in pairs]
        )

    taus = []
    for training in combinations(range(4), 2):
        train, test = ldc(*training), ldc(*sorted({0, 1, 2, 3} - set(training)))
        predicted = np.empty(len(pairs))
        for index, pair in enumerate(pairs):
            kept = [not set(pair) & set(other) for other in pairs]
            predicted[index] = x[index] @ nnls(x[kept], train[kept], maxiter=10_000)[0]
        signs = np.sign(predicted[:, None] - predicted) * np.sign(test[:, None] - test)
        taus.append(signs.sum() / (len(pairs) * (len(pairs) - 1)))
    return taus


@pytest.fixture(scope="module")
def case():
    rng = np.random.default_rng(1)
    features = {"planted": rng.normal(size=(N, 60)), "narrow": rng.normal(size=(N, 5))}
    features["blind"] = np.tile(rng.normal(size=60), (N, 1)) * (1 + 1e-7 * rng.random((N, 60)))
    betas = features["planted"][:, :3] @ rng.normal(size=(3, 40)) + 1.5 * rng.normal(size=(4, N, 40))
    with pytest.warns(UserWarning, match="not whitened"):
        return features, betas, bl.split_rdms(betas, conditions=SCENES)


def test_equals_plain_scipy(case):
    features, betas, halves = case
    shuffled = {name: labelled(values)[::-1] for name, values in features.items()}
    result = bl.left_out_scores(shuffled, halves, components=[60, 3, 16])
    for layer in ("planted", "narrow"):
        for count in (3, 16, 60):
            found, expected = (
                result.sel(layer=layer, components=count),
                plain_score(features[layer][:, :count], betas),
            )
            np.testing.assert_allclose(found["by_split"], expected, atol=1e-12)
            assert found["score"].item() == pytest.approx(np.mean(expected))
    assert result["used"].sel(layer="narrow").values.tolist() == [3, 5, 5]
    assert result["blind"].values.tolist() == [False, False, True]
    assert not result["by_split"].sel(layer="blind").any()
    assert result["score"].idxmax("layer").sel(components=3) == "planted"


def test_unweighted_rdms_are_squared_distances_and_zero_where_blind(case):
    features = case[0]
    rdms = bl.unweighted_rdms({name: labelled(values)[::-1] for name, values in features.items()})
    np.testing.assert_allclose(rdms.sel(layer="narrow").values, pdist(features["narrow"], "sqeuclidean") / 5)
    assert not rdms.sel(layer="blind").values.any()


def test_bad_input_names_its_cause(case):
    features, _, halves = case
    good = labelled(features["narrow"])
    for arguments, options, message in [
        (({"a": labelled(features["blind"])[1:]}, halves), {}, "missing from layer 'a': 's0'"),
        (({"a": good.where(good > 0)}, halves), {}, "NaN"),
        (({"a": good.values}, halves), {}, "labelled rows"),
        (({"a": good}, halves.sel(half="test")), {}, "axes 'half' and 'split'"),
        (({"a": good}, halves), {"components": [0]}, "at least 1"),
    ]:
        with pytest.raises(InputError, match=message):
            bl.left_out_scores(*arguments, **options)


def test_the_cost_counts_the_papers_fits():
    paper = {"n_subjects": 18, "n_regions": 4, "n_layers": 20, "n_runs": 8, "n_scenes": 24}
    with thread_limit(2):
        cost, sweep = (bl.left_out_cost(**paper, components=counts) for counts in (1024, [8, 1024]))
    assert cost.fits == 18 * 4 * 20 * 70 * 276 == sweep.fits / 2
    assert cost.seconds < sweep.seconds < 2 * cost.seconds
    assert "27,820,800 non-negative fits" in str(cost) and "2 cores" in str(cost)
