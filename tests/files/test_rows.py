import struct

import h5py
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from brainlike.core.errors import InputError
from brainlike.rdm.files.read import read_rdm_sets, read_rdms


@pytest.fixture
def unlabelled(tmp_path, make_rdms):
    np.save(tmp_path / "IT.npy", make_rdms(4)[1])
    return tmp_path / "IT.npy"


@pytest.mark.filterwarnings("error")
def test_images_label_the_rows_with_a_note(unlabelled, make_images):
    rdms = read_rdms(unlabelled, images=make_images("10", "02", "01", "03"))
    assert rdms.conditions == ("01", "02", "03", "10")
    assert_array_equal(rdms.square(), np.load(unlabelled))
    assert "IT.npy has no condition labels" in rdms.notes[0]


@pytest.mark.parametrize(
    "names",
    [("1", "2", "3", "10"), ("a", "B", "c", "d"), ("a", "a-1", "b", "c"), ("x/c", "x/d", "y/a", "y/b")],
)
def test_an_uncertain_order_must_be_stated(unlabelled, make_images, refused, names):
    images = make_images(*names)
    refused(unlabelled, r"uncertain.*conditions=\[\.\.\.\].*--conditions FILE", images=images)
    rdms = read_rdms(unlabelled, images=images, conditions=[f"{name}.png" for name in names[::-1]])
    assert rdms.conditions == tuple(name.split("/")[-1] for name in names[::-1])
    assert_array_equal(rdms.square(), np.load(unlabelled))


def test_conditions_and_images_must_agree(unlabelled, make_images, refused):
    images = make_images("a", "b", "c")
    refused(unlabelled, "4 conditions.*there are 3 images", images=images)
    with pytest.raises(InputError, match="missing from the images: 'd'"):
        read_rdms(unlabelled, images=images, conditions=list("abcd"))


def test_rows_with_no_stated_order_match_no_image(unlabelled):
    rdms = read_rdms(unlabelled)
    assert rdms.conditions == ("row 1", "row 2", "row 3", "row 4")
    assert "pass images or conditions" in rdms.notes[0]


@pytest.mark.parametrize("name", ["stimuli", "stimuli_name", "Conditions", "whatever"])
def test_labels_win_over_position(write, make_rdms, make_images, refused, name):
    condensed, square = make_rdms(4)
    path = write(rdm=condensed, **{name: np.array(["set/é.JPG", "C:\\set\\10.png", "2.5", "1.png"])})
    rdms = read_rdms(path, images=make_images("1", "2.5", "10", "é"))
    assert (rdms.conditions, rdms.notes) == (("1", "2.5", "10", "é"), ())
    assert_array_equal(rdms.square(), square[::-1, ::-1])
    refused(path, "missing from the file: 'x'", conditions=["1", "2.5", "10", "x"])


def test_numbers_as_labels(write, make_rdms):
    square = make_rdms(6)[1]
    rdms = read_rdms(write(x=square, conditions=np.arange(6.0, 0, -1)), conditions=range(1, 7))
    assert_array_equal(rdms.square(), square[::-1, ::-1])


def test_faulty_labels(write, make_rdms, refused):
    condensed = make_rdms(4)[0]
    refused(write(rdmutv=condensed, stimuli=list("abc")), "4 conditions.*3 labels in the file")
    refused(write(rdmutv=condensed, stimuli=["x/a.png", "y/a.png", "b", "c"]), "repeat: 'a'")
    refused(write(x=condensed, p=list("abcd"), q=list("dcba")), "different orders", conditions=list("abcd"))


def test_each_meadows_participant_has_their_own_order(write, make_rdms):
    condensed, square = make_rdms(4, 2)
    path = write(rdmutv_a=condensed[0], stimuli_a=list("abcd"), rdmutv_b=condensed[1], stimuli_b=list("dcba"))
    for conditions in None, list("abcd"):
        (rdms,) = read_rdm_sets(path, conditions=conditions).values()
        assert rdms.coords["subject"].tolist() == ["a", "b"]
        assert_array_equal(rdms.square(), [square[0], square[1, ::-1, ::-1]])
    assert read_rdms(path, key="rdmutv_b").conditions == tuple("dcba")


def test_a_meadows_participant_may_lack_stimuli(write):
    path = write(
        rdmutv_shy_owl=np.arange(1.0, 7),
        stimuli_shy_owl=["a.png", "b.png", "c.png", "d.png"],
        rdmutv_sly_fox=[7.0, 8, 9],
        stimuli_sly_fox=["d.png", "a.png", "b.png"],
    )
    rdms = read_rdms(path)
    assert_array_equal(rdms.values, [[1, 2, 3, 4, 5, 6], [9, np.nan, 7, np.nan, 8, np.nan]])
    assert "'sly-fox' lack" in rdms.notes[-1]


def _v5_string_object(name):
    """A v5 variable of class `string`, which savemat cannot write."""

    def element(kind, payload):
        return struct.pack("<II", kind, len(payload)) + payload + bytes(-len(payload) % 8)

    def flags(matlab_class):
        return element(6, struct.pack("<II", matlab_class, 0))

    handle = flags(13) + element(5, struct.pack("<ii", 1, 1)) + element(1, b"") + element(6, bytes(4))
    texts = b"".join(element(1, text) for text in (name, b"MCOS", b"string"))
    return element(14, flags(17) + texts + element(14, handle))


def test_labels_that_cannot_be_decoded_are_not_ignored(write_mat, make_rdms, refused):
    path = write_mat(x=make_rdms(4)[1])
    if h5py.is_hdf5(path):
        with h5py.File(path, "r+") as file:
            file.create_dataset("stimuli", data=np.zeros((1, 6), np.uint32)).attrs["MATLAB_object_decode"] = 3
    else:
        path.write_bytes(path.read_bytes() + _v5_string_object(b"stimuli") + _v5_string_object(b"comment"))
    refused(path, "'stimuli' seems to label the conditions.*cellstr", conditions=list("abcd"))
