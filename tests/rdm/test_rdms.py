import numpy as np
import pytest
import xarray as xr
from scipy.spatial.distance import squareform

import brainlike as bl


def test_square_and_condensed_input_agree(rng):
    values = rng.random((2, 10))
    square = np.array([squareform(row) for row in values])
    rdms = bl.RDMs(square, list("abcde"), ("subject",))
    assert np.array_equal(rdms.values, values)
    assert np.array_equal(rdms.square(), square)
    assert rdms.dims == ("subject",)


def test_later_changes_to_the_input_do_not_reach_the_rdms(rng):
    values = rng.random(3)
    rdms = bl.RDMs(values, list("abc"))
    values[:] = 0
    assert rdms.values.all()
    assert not rdms.values.flags.writeable


def test_selection_is_by_label(rng):
    values = rng.random((2, 3, 6))
    rdms = bl.RDMs(values, list("abcd"), {"subject": ["x", "y"], "time": [0.0, 0.1, 0.2]})
    assert np.array_equal(rdms.sel(subject="y", time=0.1).values, values[1, 1])
    assert np.array_equal(rdms.sel(time=slice(0.05, 0.2)).values, values[:, 1:])
    assert np.array_equal(rdms.sel(subject=["y", "x"]).values, values[::-1])
    assert np.array_equal(
        rdms.sel(condition=["d", "a", "b"]).square(), rdms.square()[..., [3, 0, 1], :][..., [3, 0, 1]]
    )
    with pytest.raises(bl.InputError, match="no 'z'; its labels: 'x', 'y'"):
        rdms.sel(subject="z")


def test_times_are_selected_by_value_and_masks_by_position(rng):
    rdms = bl.RDMs(rng.random((4, 3)), list("abc"), {"time": np.array([0, 3, 1, 2]) * 0.1})
    assert np.array_equal(rdms.sel(time=slice(0.1, 0.3)).values, rdms.values[1:])
    assert np.array_equal(rdms.sel(time=slice(0, 0.1)).values, rdms.values[[0, 2]])
    assert np.array_equal(rdms.sel(time=0.3).values, rdms.values[1])
    assert np.array_equal(rdms.sel(time=[True, False, False, True]).values, rdms.values[[0, 3]])


def test_input_with_labels_of_its_own_is_read_by_them(rng):
    values, names = rng.random((2, 6)), list("abcd")
    coords = {"subject": ["x", "y"], "row": names, "column": names}
    array = xr.DataArray([squareform(row) for row in values], coords).sel(
        row=list("dbca"), column=list("cabd")
    )
    result = bl.RDMs(array.transpose("row", "subject", "column"), names, ["subject"])
    assert np.array_equal(result.values, values)
    assert result.coords["subject"].tolist() == ["x", "y"]
    assert np.array_equal(bl.RDMs(array, names, {"subject": ["y", "x"]}).values, values[::-1])
    assert np.array_equal(bl.RDMs(array[0].to_pandas(), names).values, values[0])
    with pytest.raises(bl.InputError, match="own labels: 'e'"):
        bl.RDMs(array[0].to_pandas(), list("abce"))
    with pytest.raises(bl.InputError, match="ordered sequence"):
        bl.RDMs(values[0], set(names))


def test_mean_uses_the_cells_that_are_there():
    rdms = bl.RDMs([[1, np.nan, np.nan], [3, 5, np.nan]], list("abc"), ["subject"])
    np.testing.assert_array_equal(rdms.mean("subject").values, [2, 5, np.nan])


@pytest.mark.parametrize(
    ("values", "conditions", "dims", "message"),
    [
        ([[0, 1], [2, 0]], "ab", (), r"not symmetric: \(a, b\) is 1 but \(b, a\) is 2"),
        ([[0, 1], [np.nan, 0]], "ab", (), "not symmetric"),
        ([[1, 0.2], [0.2, 1]], "ab", (), "similarities"),
        (np.ones(6), "abc", (), "do not fit 3 conditions"),
        (np.ones((2, 3)), "abc", (), "leading axes"),
        (np.ones(3), "aab", (), "repeat: 'a'"),
        ([1, np.inf, 1], "abc", (), "infinity"),
        (np.ones((2, 3)), "abc", {"subject": ["x"]}, "length 2, but 1 labels"),
        (np.ones((2, 3)), "abc", {"subject": ["x", "x"]}, "repeat: 'x'"),
    ],
)
def test_bad_input_names_its_cause(values, conditions, dims, message):
    with pytest.raises(bl.InputError, match=message):
        bl.RDMs(values, list(conditions), dims)


def test_a_saved_file_opens_in_plain_xarray_with_its_version(tmp_path, rng):
    rdms = bl.RDMs(rng.random((2, 3)), ["é", "007", "NA"], {"subject": ["a", "b"]})
    rdms.save(tmp_path / "x.nc")
    data = xr.load_dataset(tmp_path / "x.nc")
    assert data.attrs["format_version"] == 1
    assert list(data["condition"].values) == ["é", "007", "NA"]
    assert np.array_equal(data["dissimilarity"], rdms.values)


def test_stacking_matches_conditions_by_label():
    first, second = bl.RDMs([1.0, 2.0, 3.0], ["a", "b", "c"]), bl.RDMs([30.0, 20.0, 10.0], ["c", "b", "a"])
    group = bl.RDMs.stack({"01": first, "02": second})
    assert group.coords["subject"].tolist() == ["01", "02"]
    assert group.values.tolist() == [[1, 2, 3], [10, 20, 30]]
    for wrong in ([first, second], {}, {"01": first.values}):
        with pytest.raises(bl.InputError):
            bl.RDMs.stack(wrong)
