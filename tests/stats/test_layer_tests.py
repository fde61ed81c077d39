import numpy as np
import pytest
import xarray as xr

from brainlike.core.errors import InputError
from brainlike.stats.layer_tests import layer_tests, smallest_p, window_samples

TIMES = np.arange(-26, 154) / 256


def scores(n_seeds, families=("ResNet-10", "ResNet-4"), states=("unmasked", "masked")):
    """The first family gains R² from sample 30 to 39, and the last state loses from 40 on."""
    family = np.repeat(families, n_seeds)
    r2 = np.random.default_rng(0).normal(0, 0.01, (1, len(family), len(states), len(TIMES)))
    r2[:, :n_seeds, :, 26 + 30 : 26 + 40] += 0.2
    r2[:, :, -1, 26 + 40 :] -= 0.2
    coords = {"layer_set": ["all"], "network": np.arange(len(family)), "state": list(states), "time": TIMES}
    fit = xr.DataArray(r2, coords, name="r2").to_dataset()
    return fit.assign_coords(family=("network", family), depth=("network", [int(f[7:]) for f in family]))


def test_the_papers_window_and_smallest_p():
    assert window_samples(TIMES, (0.09, 0.25)) == slice(26 + 23, 26 + 65)
    assert smallest_p(3, 3) == pytest.approx(0.1) and smallest_p(10, 10) == pytest.approx(1.83e-4, rel=0.01)
    with pytest.raises(InputError, match="in seconds"):
        window_samples(TIMES, (90, 250))


def test_planted_spans_and_onsets():
    tests = layer_tests(scores(10))
    assert len(tests["depth"]) == len(tests["state"]) == 2 * 42
    assert tests["spans"].values.tolist() == [
        ["depth", "unmasked", "ResNet-4", "ResNet-10", "ResNet-10", 30 / 256, 39 / 256],
        ["depth", "masked", "ResNet-4", "ResNet-10", "ResNet-10", 30 / 256, 39 / 256],
        ["state", "ResNet-4", "unmasked", "masked", "unmasked", 40 / 256, 0.25],
        ["state", "ResNet-10", "unmasked", "masked", "unmasked", 40 / 256, 0.25],
    ]
    assert tests["onsets"]["time"].tolist() == [40 / 256] * 2
    assert tests["onsets"]["statement"][0].endswith("first differ at 156 ms (FDR 0.01).")
    assert "may differ earlier" in layer_tests(scores(10), window=(0.2, 0.21))["onsets"]["statement"][0]


@pytest.mark.parametrize("n_seeds", [1, 3])
def test_too_few_seeds_are_stated(n_seeds):
    tests = layer_tests(scores(n_seeds).round(1), alpha=0.05)  # Rounded to ties, which lower SciPy's p.
    assert not tests["power"]["reachable"].any() and tests["spans"].empty
    assert tests["onsets"]["time"].isna().all()
    for statement in tests["onsets"]["statement"]:
        assert "can never reach 0.05" in statement and "needs 4 seeds" in statement


def test_one_family_or_one_state():
    tests = layer_tests(scores(10, ["ResNet-4"], ["none", "late", "early"]))
    assert tests["depth"].empty and tests["onsets"]["time"].notna().tolist() == [False, True, True]
    tests = layer_tests(scores(10, states=["all"]))
    assert tests["state"].empty and tests["onsets"].empty and len(tests["spans"]) == 1
    assert all(table.empty for table in layer_tests(scores(10, ["ResNet-4"], ["all"])).values())
