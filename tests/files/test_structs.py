import numpy as np
import pytest
from numpy.testing import assert_array_equal

from brainlike.rdm.files.read import read_rdm_sets, read_rdms


def cells(shape, entries):
    array = np.empty(shape, object)
    for index, entry in zip(np.ndindex(shape), entries, strict=True):
        array[index] = entry
    return array


def struct(shape, **fields):
    array = np.empty(shape, [(field, object) for field in fields])
    for field, entries in fields.items():
        array[field] = cells(shape, entries)
    return array


CROSSED = [f"hIT | {subject} | Session: {session}" for subject in ("KO", "BE") for session in (1, 2)]


@pytest.mark.parametrize(
    ("shape", "names", "coords"),
    [
        ((1, 2, 2), CROSSED, {"subject": ["KO", "BE"], "session": [1, 2]}),
        ((1, 4), CROSSED, {"subject": ["KO", "BE"], "session": [1, 2]}),
        ((1, 2, 2), ["hIT"] * 4, {"subject": [1, 2], "session": [1, 2]}),
        ((1, 1, 2), CROSSED[:2], {"session": [1, 2]}),
        ((1, 1, 2), ["first", "second"], {"session": [1, 2]}),
        ((1, 2), ["run 3", "run 5"], {"session": [3, 5]}),
        ((1, 2), ["hIT | Zoé", "hIT | BE"], {"subject": ["Zoé", "BE"]}),
        ((2, 1), ["sub-01", "sub-07"], {"subject": ["sub-01", "sub-07"]}),
        ((1, 2), ["hIT", "hIT"], {"subject": [1, 2]}),
        ((1, 2), ["HMAX", "V1"], {"model": ["HMAX", "V1"]}),
        ((1, 2), ["model | HMAX", "model | V1"], {"model": ["HMAX", "V1"]}),
        ((1, 1), ["hIT"], {}),
    ],
)
def test_axes_follow_names_and_shape(write_mat, make_rdms, shape, names, coords):
    condensed, square = make_rdms(5, len(names))
    rdms = read_rdms(write_mat(RDMs=struct(shape, RDM=square, name=names, color=[[0, 0, 1]] * len(names))))
    assert [(name, labels.tolist()) for name, labels in rdms.coords.items()] == list(coords.items())
    assert_array_equal(rdms.values.reshape(condensed.shape), condensed)


def test_entries_go_where_their_names_say(write_mat, make_rdms):
    condensed, _ = make_rdms(5, 4)
    order = [0, 3, 2, 1]
    rdms = read_rdms(write_mat(x=struct((1, 4), RDM=condensed[order], name=[CROSSED[i] for i in order])))
    assert_array_equal(rdms.values, condensed.reshape(2, 2, -1))


def test_regions_become_sets(write_mat, make_rdms):
    condensed, square = make_rdms(5, 4)
    names = ["V1 | BE", "V1 | KO", "IT | BE", "IT | KO"]
    sets = read_rdm_sets(write_mat(x=struct((2, 2), RDM=square, name=names)))
    assert list(sets) == ["V1", "IT"]
    assert sets["IT"].dims == ("subject",)
    assert_array_equal(sets["IT"].values, condensed[2:])


def test_unclear_axes_need_dims(write_mat, make_rdms, refused):
    square = make_rdms(5, 4)[1]
    refused(write_mat(x=struct((1, 3), RDM=square[:3], name=CROSSED[:3])), "dims")
    refused(write_mat(x=struct((1, 4), RDM=square, name=["BE", "BE", "KO", "KO"])), "dims")
    refused(write_mat(x=struct((1, 2), RDM=square[:2], name=["sub1 | V1", "sub1 | IT"])), "dims")
    refused(write_mat(x=struct((1, 1, 4), RDM=square)), "dims")
    path = write_mat(x=struct((2, 2), RDM=square))
    refused(path, "dims")
    assert_array_equal(
        read_rdms(path, dims=("session", "subject")).sel(session=1, subject=2).square(), square[1]
    )


def test_dims_rename_axes_but_never_contradict_the_file(write_mat, make_rdms, refused):
    square = make_rdms(5, 4)[1]
    path = write_mat(x=struct((1, 2), RDM=square[:2], name=["KO", "BE"]))
    assert read_rdms(path, dims=("subject",)).coords["subject"].tolist() == ["KO", "BE"]
    refused(path, "dims says otherwise", dims={"subject": ["BE", "KO"]})
    refused(
        write_mat(x=struct((1, 2, 2), RDM=square, name=CROSSED)), "in that order", dims=("session", "subject")
    )


def test_cells_and_fields_are_sets(write_mat, make_rdms):
    condensed, square = make_rdms(5, 2)
    path = write_mat(
        cell=cells((1, 2), square),
        data={"IT": square, "tr": 2.0},
        people=struct((1, 2), V1=square, age=[20, 31]),
    )
    sets = read_rdm_sets(path)
    assert set(sets) == {"cell", "data.IT", "people.V1"}
    for rdms in sets.values():
        assert rdms.dims == ("subject",)
        assert_array_equal(rdms.values, condensed)


def test_faulty_entries(write_mat, make_rdms, refused):
    square = make_rdms(5)[1]
    refused(write_mat(x=struct((1, 2), RDM=[square, square[1:, 1:]])), r"Entry \(1, 2\) has shape \(4, 4\)")
    refused(write_mat(x=struct((1, 2), RDM=[square, np.empty((0, 0))])), r"Entry \(1, 2\) holds no RDM")
    refused(write_mat(x=cells((1, 2), make_rdms(5, 2, 4)[1])), "must hold one RDM")


@pytest.mark.parametrize("field", ["stimuli", "labels"])
def test_labels_inside_a_struct(write_mat, make_rdms, refused, field):
    square = make_rdms(4, 2)[1]
    backwards, forwards = cells((1, 4), "dcba"), cells((1, 4), "abcd")
    for stored in {"RDM": square, field: backwards}, struct((1, 2), RDM=square, **{field: [backwards] * 2}):
        assert_array_equal(
            read_rdms(write_mat(x=stored), conditions=list("abcd")).square(), square[:, ::-1, ::-1]
        )
    path = write_mat(x=struct((1, 2), RDM=square, **{field: [backwards, forwards]}))
    refused(path, "different orders", conditions=list("abcd"))
