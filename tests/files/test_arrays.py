import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy.spatial.distance import squareform

from brainlike.rdm.files.read import read_rdm_sets, read_rdms


@given(
    form=st.sampled_from(["v5", "v7.3", "npz"]),
    n=st.integers(3, 10),
    subjects=st.integers(2, 10),
    square=st.booleans(),
    subjects_last=st.booleans(),
    seed=st.integers(0, 999),
)
def test_round_trip(tmp_path_factory, writers, form, n, subjects, square, subjects_last, seed):
    condensed = np.random.default_rng(seed).normal(size=(subjects, n * (n - 1) // 2))
    condensed[0, 0] = np.nan
    square |= subjects == condensed.shape[1]  # Condensed, that shape is ambiguous.
    values = np.array([squareform(row) for row in condensed]) if square else condensed
    name, save = writers[form]
    path = tmp_path_factory.mktemp("trip") / name
    save(path, {"brain": np.moveaxis(values, 0, -1) if subjects_last else values})
    rdms = read_rdms(path, conditions=range(n))
    assert rdms.coords["subject"].tolist() == list(range(1, subjects + 1))
    assert_array_equal(rdms.values, condensed)


def test_one_rdm_has_no_axis(write, make_rdms):
    condensed, square = make_rdms(6)  # 6 x 6 is also the shape of 6 condensed RDMs of 4 conditions.
    for rdms in read_rdm_sets(write(a=condensed, b=square)).values():
        assert rdms.dims == ()
        assert_array_equal(rdms.values, condensed)


def test_npy_is_named_by_its_stem(tmp_path, make_rdms):
    condensed, square = make_rdms(5, 1)
    np.save(tmp_path / "V1.npy", square)
    sets = read_rdm_sets(tmp_path / "V1.npy")
    assert sets["V1"].sizes == {"subject": 1}
    assert_array_equal(sets["V1"].values, condensed)


def test_ambiguous_shapes_are_refused(write, make_rdms, rng, refused):
    refused(write(x=1 - np.eye(5)[:, :, None] * np.eye(5)), "ambiguous.*axes 1 and 2.*axes 2 and 3")
    refused(write(x=rng.random((10, 10))), "ambiguous.*axis 1.*axis 2", conditions=range(5))
    refused(write(x=make_rdms(8, 15)[0]), "ambiguous.*6 conditions.*8 conditions.*pass images")


def test_a_symmetric_matrix_is_never_read_as_condensed(write, make_rdms, refused):
    refused(write(x=make_rdms(10)[1]), "10 conditions.*there are 5", conditions=range(5))
    refused(write(x=make_rdms(7, 15)[1]), "dims must name", dims=("subject", "time"))


@pytest.mark.parametrize("order", [(0, 1, 2, 3), (2, 3, 0, 1), (0, 2, 3, 1)])
def test_several_axes_need_dims(write, make_rdms, refused, order):
    condensed, square = make_rdms(5, 4, 4)
    path = write(x=square.transpose(order))
    refused(path, r"lengths \(4, 4\).*dims")
    rdms = read_rdms(path, dims={"time": [0.0, 0.1, 0.2, 0.3], "subject": None})
    assert rdms.dims == ("time", "subject")
    assert_array_equal(rdms.sel(time=0.2, subject=1).values, condensed[2, 0])


def test_one_participant_over_time_is_not_many_participants(write, make_rdms, refused):
    refused(write(x=make_rdms(5, 1, 7)[1]), "dims")


@pytest.mark.parametrize("key", ["MEG_RDMs_early", "Net_RDM"])
def test_known_layouts_are_subject_by_time(write, make_rdms, key):
    condensed, square = make_rdms(5, 3, 4)
    rdms = read_rdms(write(**{key: square}))
    assert rdms.sizes == {"subject": 3, "time": 4}
    assert_array_equal(rdms.values, condensed)
    assert "stores no times" in rdms.notes[1]


@pytest.mark.parametrize("conditions", [None, range(8)])
def test_other_variables_are_skipped(write, make_rdms, rng, conditions):
    others = {
        "times": np.linspace(-0.1, 0.5, 28),
        "ages": rng.integers(20, 40, 15),
        "affine": rng.random((4, 4)),
        "patterns": rng.random((8, 300)),
        "colour": [0.5, 0, 1],
        "nRDMs": 15,
        "comment": "pilot",
    }
    sets = read_rdm_sets(write(V1=make_rdms(8, 15)[1], IT=make_rdms(8)[0], **others), conditions=conditions)
    assert set(sets) == {"V1", "IT"}
    assert "'patterns'" in sets["V1"].notes[-1]


def test_faulty_sets_are_never_dropped(write, make_rdms, rng, refused):
    good = make_rdms(8, 2)[1]
    for faulty, cause in [
        (np.triu(good) + np.tril(good) / 2, "not symmetric"),
        (np.triu(1 - good), "upper triangle.*similarities"),
        (rng.random((2, 8, 8)), "not symmetric"),
        (1 - good, "similarities"),
        (good * 1j, "real numbers"),
        (make_rdms(7, 2)[1], "7 conditions.*there are 8"),
        (np.triu(make_rdms(7, 2)[1]), "7 conditions.*there are 8"),
        (make_rdms(7, 2)[0], "7 conditions.*there are 8"),
        (make_rdms(7)[0], "7 conditions.*there are 8"),
    ]:
        path = write(V1=good, IT=faulty)
        refused(path, f":IT: .*{cause}", conditions=range(8))
        assert list(read_rdm_sets(path, key="V1", conditions=range(8))) == ["V1"]
    refused(write(V1=good, IT_RDMs=good[..., 1:]), "neither square nor condensed")


@pytest.mark.parametrize(("half", "blank"), [(np.triu, 0), (np.tril, np.nan)])
def test_one_triangle_is_mirrored(write, make_rdms, half, blank):
    condensed, square = make_rdms(6, 4)  # 6 x 6 is also the shape of condensed RDMs.
    values = np.where(half(np.ones((6, 6))), square, blank)
    sets = read_rdm_sets(write(first=values, last=values.transpose(1, 2, 0), one=values[0]))
    for key, expected in {"first": condensed, "last": condensed, "one": condensed[0]}.items():
        assert_array_equal(sets[key].values, expected)
        assert "triangle, which was mirrored" in sets[key].notes[0]


@pytest.mark.parametrize(
    ("key", "doubted"), [("similarity", True), ("IT_RSM", True), ("dissimilarity", False)]
)
def test_a_name_that_says_similarity_is_noted(tmp_path, make_rdms, key, doubted):
    np.savez(tmp_path / "x.npz", **{key: make_rdms(5)[0]})
    assert ("as if it held similarities" in read_rdms(tmp_path / "x.npz").notes[-1]) == doubted
