import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import loadmat

import brainlike as bl
from brainlike.core.errors import BrainlikeWarning, InputError

LABELS = st.sampled_from(
    ["é", "007", "7", "1", "NA", "nan", "a b", 'a,"b"', "a;b", "顔", "🙂", "=1+1", "-", "V1"]
)
AXES = {
    "subject": st.lists(LABELS, min_size=1, max_size=3, unique=True),
    "time": st.lists(st.floats(-1, 1, width=32), min_size=1, max_size=3, unique=True),
    "mask type": st.lists(st.integers(0, 9), min_size=1, max_size=2, unique=True),
}


@pytest.mark.parametrize("suffix", [".h5", ".mat", ".csv"])
@settings(max_examples=25)
@given(
    conditions=st.lists(LABELS, min_size=2, max_size=5, unique=True),
    axes=st.fixed_dictionaries({}, optional=AXES),
    seed=st.integers(0, 999),
)
def test_round_trip(tmp_path_factory, suffix, conditions, axes, seed):
    n, path = len(conditions), tmp_path_factory.mktemp("trip") / f"é 1{suffix}"
    values = np.random.default_rng(seed).normal(size=(*map(len, axes.values()), n * (n - 1) // 2))
    values[values > 1] = np.nan
    bl.RDMs(values, conditions, axes, metric="sqeuclidean", notes=["é"]).save(path)
    rdms = bl.read_rdms(path)
    assert_array_equal(rdms.values, values, strict=True)
    assert (rdms.conditions, rdms.dims) == (tuple(conditions), tuple(axes))
    for dim, labels in axes.items():
        found = rdms.coords[dim].tolist()
        # A table does not say whether 7 is text.
        assert found == labels or (suffix == ".csv" and list(map(str, found)) == labels)
    if suffix != ".csv":
        assert (rdms.metric, rdms.notes) == ("sqeuclidean", ("é",))


def test_other_programs_open_them(tmp_path, make_rdms):
    condensed, square = make_rdms(3, 2)
    rdms = bl.RDMs(condensed, ["é", "=b", "c"], {"subject": ["x", "y"]})
    for name, part in {"x.mat": rdms, "pairs.csv": rdms, "one.csv": rdms.sel(subject="y")}.items():
        part.save(tmp_path / name)
    stored = loadmat(tmp_path / "x.mat", squeeze_me=True)
    assert_array_equal(stored["RDMs"][:, :, 1], square[1])
    assert (list(stored["conditions"]), list(stored["labels1"])) == (["é", "=b", "c"], ["x", "y"])
    assert_allclose(pd.read_csv(tmp_path / "one.csv", index_col=0), square[1])
    last = pd.read_csv(tmp_path / "pairs.csv").iloc[-1].tolist()
    assert last == ["y", "'=b", "c", pytest.approx(square[1, 1, 2])]


@pytest.mark.parametrize("suffix", [".h5", ".mat", ".csv", ".dat", ""])
def test_netcdf_opens_under_any_name(tmp_path, suffix):
    bl.RDMs([1, 2, 3], list("cab")).save(tmp_path / "x.nc")
    path = (tmp_path / "x.nc").rename(tmp_path / f"x{suffix}")
    for rdms in bl.RDMs.load(path), bl.read_rdms(path):
        assert (rdms.conditions, rdms.values.tolist()) == (tuple("cab"), [1, 2, 3])


def test_what_a_format_cannot_hold(tmp_path):
    rdms = bl.RDMs([1, 2, 3], ["a ", "b", "c"])
    for name in "x.csv", "x.mat":
        (tmp_path / name).write_text("kept")
        with pytest.raises(InputError, match="'a ' would not come back"):
            rdms.save(tmp_path / name)
        assert (tmp_path / name).read_text() == "kept"
    with pytest.warns(BrainlikeWarning, match="written as netCDF"):
        rdms.save(tmp_path / "x.xlsx")


def test_time_courses_as_evoked(rng):
    times = -0.101 + np.arange(6) / 250  # No sample lies at zero.
    coords = {"time": times, "layer": ["conv1", "fc"], "subject": [1, 2, 3]}
    scores = xr.DataArray(rng.random((6, 2, 3)), coords)
    evoked = bl.to_evoked(scores)
    assert (evoked.ch_names, evoked.nave, evoked.info["sfreq"]) == (["conv1", "fc"], 3, 250)
    assert_allclose(evoked.times, times)
    assert_allclose(evoked.data, scores.values.mean(2).T)
    assert_array_equal(bl.to_evoked(scores.sel(layer="fc", subject=2)).data[0], scores[:, 1, 1])
    for faulty, cause in [(scores[[0, 1, 3]], "even steps"), (scores.drop_vars("time"), "in seconds")]:
        with pytest.raises(InputError, match=cause):
            bl.to_evoked(faulty)
