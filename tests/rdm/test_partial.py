import numpy as np
import pytest
import xarray as xr
from references import geometry, rdms
from scipy import stats

import brainlike as bl
from brainlike.rdm.partial import partial_compare

both_methods = pytest.mark.parametrize("method", ["pearson", "spearman"])


def plain_partial(x, y, nuisance, method):
    """From the inverse of the correlation matrix, on the cells that all have."""
    rows = np.vstack([x, y, nuisance])
    rows = rows[:, ~np.isnan(rows).any(0)]
    precision = np.linalg.inv(np.corrcoef(stats.rankdata(rows, axis=1) if method == "spearman" else rows))
    return -precision[0, 1] / np.sqrt(precision[0, 0] * precision[1, 1])


@both_methods
@pytest.mark.parametrize("missing", [0, 0.03])
def test_own_axes_go_together_and_shared_axes_are_paired(rng, method, missing):
    models, brain, nuisance = (geometry(rng, 12, *shape).round(1) for shape in [(2, 3), (4, 2), (2, 4, 3)])
    for values in (models, brain, nuisance):
        values[rng.random(values.shape) < missing] = np.nan
    shuffled = rdms(nuisance, "control", "subject", "layer").sel(
        condition=rng.permutation(12), layer=[2, 0, 1]
    )
    left, right = rdms(models, "seed", "layer"), rdms(brain, "subject", "time")
    found = partial_compare(left, right, shuffled, method=method)
    assert found.dims == bl.compare(left, right).dims
    for seed, layer, subject, time in np.ndindex(found.shape):
        expected = plain_partial(
            models[seed, layer], brain[subject, time], nuisance[:, subject, layer], method
        )
        assert found.values[seed, layer, subject, time] == pytest.approx(expected)


@both_methods
def test_redundant_nuisances_change_nothing_at_any_scale(rng, method):
    model, brain, control = geometry(rng, 10, 3)
    flat = np.full(45, 0.1)
    nuisance = rdms([control, 1e-12 * control, flat, 3 - 1e9 * control], "control")
    found = partial_compare(rdms(1e-12 * model), rdms(brain), nuisance, method=method)
    assert found.item() == pytest.approx(plain_partial(model, brain, control, method))
    sides = rdms([model, control], "layer"), rdms([brain, flat], "layer")
    xr.testing.assert_allclose(
        partial_compare(*sides, rdms(flat), method=method), bl.compare(*sides, method=method)
    )


@both_methods
def test_a_wholly_explained_model_scores_zero(rng, method):
    controls = geometry(rng, 10, 2)
    copy = np.exp(controls[0]) if method == "spearman" else np.float32([2, -1] @ controls + 7)
    brain = rdms(controls[0] + rng.normal(size=45))
    assert partial_compare(rdms(copy), brain, rdms(controls, "control"), method=method) == 0


def test_over_partials_out_an_axis_that_the_models_have_too(rng):
    values = geometry(rng, 10, 5)
    named = rdms(values, "model")
    sides = named.sel(model=[0, 1]), named.sel(model=2), named.sel(model=[3, 4])
    with pytest.raises(bl.InputError, match="name it in `over`"):
        partial_compare(*sides)
    expected = [plain_partial(model, values[2], values[3:], "spearman") for model in values[:2]]
    np.testing.assert_allclose(partial_compare(*sides, over="model"), expected)


def test_too_few_cells_and_bad_input_are_explained(rng):
    model, control, *brain = geometry(rng, 5, 5)
    brain[1][3:] = brain[2][:] = np.nan
    with pytest.warns(bl.BrainlikeWarning, match="2 scores are NaN"):
        found = partial_compare(rdms(model), rdms(brain, "subject"), rdms(control))
    assert np.isnan(found).values.tolist() == [False, True, True]
    with pytest.raises(bl.InputError, match="missing from the nuisance RDMs: '4'"):
        partial_compare(rdms(model), rdms(model), rdms(control[:6]))
    with pytest.raises(bl.InputError, match="method must be"):
        partial_compare(rdms(model), rdms(model), rdms(control), method="tau-a")
