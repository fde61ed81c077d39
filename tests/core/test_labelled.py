import numpy as np
import pytest
import xarray as xr

from brainlike.core.labelled import coordinates, labelled


@pytest.mark.parametrize("labels", [[3, 1], [0.1, 0.2], ["é", "b"], np.array([1, 2], np.float32)])
def test_results_are_what_xarray_would_build(labels):
    coords, values = {"layer": np.array(labels), "subject": np.arange(3)}, np.arange(6.0).reshape(2, 3)
    expected = xr.DataArray(values, coords, list(coords), "score", {"method": "pearson"})
    found = labelled(values, coords, "score", {"method": "pearson"})
    xr.testing.assert_identical(found, expected)
    assert found["layer"].dtype == expected["layer"].dtype
    xr.testing.assert_identical(found.sel(layer=labels[1]), expected.sel(layer=labels[1]))
    dataset = xr.Dataset({"score": expected.variable}, coordinates(coords))
    xr.testing.assert_identical(dataset, expected.to_dataset())


def test_results_with_the_same_labels_stay_independent():
    def result():
        return labelled(np.zeros(2), {"time": np.array([0.0, 0.5])}, "score", {})

    first = result()
    first["time"].attrs["units"] = "ms"
    first["time"] = first["time"] * 1000
    assert result()["time"].values.tolist() == [0, 0.5]
    assert not result()["time"].attrs


def test_labels_that_are_equal_but_of_other_types_keep_their_own():
    for labels in ([1, 0, "a"], [True, False, "a"], [1.0, 0.0, "a"]):
        found = labelled(np.zeros(3), {"model": np.array(labels, object)}, "score", {})
        assert repr(found["model"].values.tolist()) == repr(labels)
