import h5py
import numpy as np
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from brainlike.core import netcdf
from brainlike.core.errors import InputError
from brainlike.rdm.files.read import read_rdms
from brainlike.rdm.rdms import RDMs

LABELS = st.sampled_from(["é", "007", "7", "NA", "nan", "a b", "a/b.png", "顔", "$x$"])


@settings(max_examples=20)
@given(
    conditions=st.lists(LABELS, min_size=2, unique=True),
    subjects=st.lists(LABELS, min_size=1, unique=True),
    times=st.lists(st.floats(-1, 1), min_size=1, max_size=3, unique=True),
    seed=st.integers(0, 999),
)
def test_round_trip(tmp_path_factory, conditions, subjects, times, seed):
    n, path = len(conditions), tmp_path_factory.mktemp("trip") / "é 1.nc"
    values = np.random.default_rng(seed).normal(size=(len(subjects), len(times), n * (n - 1) // 2))
    values[values > 1] = np.nan
    RDMs(values, conditions, {"subject": subjects, "time": times}, metric="crossnobis", notes=["é"]).save(
        path
    )
    rdms = read_rdms(path)
    assert_array_equal(rdms.values, values)
    assert (rdms.conditions, rdms.metric, rdms.notes) == (tuple(conditions), "crossnobis", ("é",))
    assert [(dim, labels.tolist()) for dim, labels in rdms.coords.items()] == [
        ("subject", subjects),
        ("time", times),
    ]


@pytest.fixture
def saved(tmp_path, make_rdms):
    RDMs(make_rdms(3, 2)[0], ["10", "2", "1"], ("subject",)).save(tmp_path / "IT.nc")
    return tmp_path / "IT.nc"


def test_checked_against_images_by_label(saved, make_images, refused):
    rdms = read_rdms(saved, images=make_images("1", "2", "10"))
    assert rdms.conditions == ("1", "2", "10")
    with h5py.File(saved) as file:
        assert_array_equal(rdms.values, file["dissimilarity"][()][:, ::-1])
    refused(saved, "missing from the file: '3'", images=make_images("3"))


def test_xarray_reads_the_file_as_it_would_its_own(tmp_path):
    coords = {"subject": ["é", "7"], "time": np.float32([0.1]), "run": [3]}
    values = np.array([1, np.nan, 2, 3, 4, 5]).reshape(2, 1, 1, 3)
    RDMs(values, ["b", "a", "c"], coords).save(tmp_path / "ours.nc")
    data = xr.Dataset({"dissimilarity": ((*coords, "pair"), values)}, coords | {"condition": list("bac")})
    netcdf.save(data.assign_attrs(notes="[]"), tmp_path / "theirs.nc", "RDMs")
    ours, theirs = (xr.load_dataset(tmp_path / f"{name}.nc") for name in ("ours", "theirs"))
    xr.testing.assert_identical(ours, theirs)
    assert {name: ours[name].dtype for name in ours.variables} == {
        name: theirs[name].dtype for name in theirs.variables
    }
    assert_array_equal(read_rdms(tmp_path / "theirs.nc").values, values)


@pytest.mark.parametrize(
    "encoding",
    [
        {"dissimilarity": {"zlib": True}},
        {"dissimilarity": {"_FillValue": -1.0}},
        {"dissimilarity": {"dtype": "int16", "scale_factor": 0.25, "_FillValue": -1}},
        {"condition": {"dtype": "S1"}},
    ],
)
def test_a_repacked_file_is_decoded(tmp_path, encoding):
    RDMs([[0.5, np.nan, 1.25]], ["é", "bb", "c"], {"subject": [4]}).save(tmp_path / "a.nc")
    xr.load_dataset(tmp_path / "a.nc").to_netcdf(tmp_path / "b.nc", encoding=encoding)
    rdms = read_rdms(tmp_path / "b.nc")
    assert_array_equal(rdms.values, [[0.5, np.nan, 1.25]])
    assert (rdms.conditions, rdms.coords["subject"].tolist()) == (("é", "bb", "c"), [4])


def test_an_axis_that_lost_its_labels_is_counted(saved, tmp_path):
    xr.load_dataset(saved).drop_vars("subject").to_netcdf(tmp_path / "b.nc")
    assert read_rdms(tmp_path / "b.nc").coords["subject"].tolist() == [0, 1]


def test_an_axis_name_that_netcdf_cannot_hold_is_refused(tmp_path):
    with pytest.raises(InputError, match="'a/b' cannot be stored"):
        RDMs(np.ones((1, 3)), range(3), ["a/b"]).save(tmp_path / "a.nc")
    assert not any(tmp_path.iterdir())


def test_a_newer_version_is_refused(saved, refused):
    with h5py.File(saved, "r+") as file:
        file.attrs["format_version"] += 1
    refused(saved, "format version 2.*upgrade")


def test_foreign_netcdf_is_refused(tmp_path, refused):
    xr.Dataset({"x": ("pair", np.ones(3))}).to_netcdf(tmp_path / "x.nc", engine="h5netcdf")
    refused(tmp_path / "x.nc", "not written by brainlike")


@pytest.mark.parametrize("suffix", [".nc", ".h5"])
def test_labels_in_the_other_byte_order_come_back_usable(tmp_path, suffix):
    labels = np.array([7, 3], np.dtype(np.int32).newbyteorder())
    RDMs([[1, 2, 3], [3, 2, 1]], list("abc"), {"subject": labels}).save(tmp_path / f"x{suffix}")
    found = read_rdms(tmp_path / f"x{suffix}").coords["subject"]
    assert found.tolist() == [7, 3]
    assert found.dtype.isnative  # pandas refuses to look up any other.
