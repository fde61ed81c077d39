import pickle
import struct
from zipfile import ZipFile

import h5py
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from brainlike.rdm.files.read import read_rdms
from brainlike.rdm.rdms import RDMs


def test_no_file_or_an_unknown_kind(tmp_path, refused):
    refused(tmp_path / "absent.mat", "No such file")
    refused(tmp_path, "Is a folder")
    (tmp_path / "rdms.doc").touch()
    refused(tmp_path / "rdms.doc", "Unknown extension '.doc'.*'.mat'")


@pytest.mark.parametrize("suffix", [".mat", ".npy", ".npz", ".nc", ".h5", ".xlsx"])
@pytest.mark.parametrize("content", [b"", b"<html>Not found</html>\n" * 20, bytes(300)], ids=len)
def test_other_content(tmp_path, refused, suffix, content):
    path = tmp_path / f"rdms{suffix}"
    path.write_bytes(content)
    refused(path, "annot be read as")


@pytest.mark.parametrize("share", [0.3, 0.7, 0.99])
def test_truncated(write, tmp_path, make_rdms, refused, share):
    square = make_rdms(12, 4)[1]
    np.save(tmp_path / "x.npy", square)
    RDMs(square, range(12), ("subject",)).save(tmp_path / "x.nc")
    for path in write(a=square, b=square), tmp_path / "x.npy", tmp_path / "x.nc":
        path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
        refused(path, "truncated")


def test_keys(write, make_rdms, refused):
    path = write(IT_RDMs=make_rdms(5)[1], comment="pilot")
    refused(path, "no key 'IT_RDM'. Did you mean 'IT_RDMs'", key="IT_RDM")
    refused(path, ":comment: Holds no numbers", key="comment")
    refused(write(tr=2.0, comment="pilot"), "Holds no RDMs.*'tr'")


class LeavesATrace:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def test_nothing_is_unpickled(tmp_path, make_rdms, make_images, refused):
    condensed, path = make_rdms(4)[0], tmp_path / "layer.npz"
    pickled = np.array(LeavesATrace(tmp_path / "trace"))
    np.savez(path, rdm=condensed, stimuli_name=list("dcba"), layer_name="conv1", meta=pickled)
    rdms = read_rdms(path)
    assert rdms.conditions == tuple("dcba")
    assert_array_equal(rdms.values, condensed)
    np.savez(path, V1=condensed, IT=pickled)
    refused(path, ":IT: It needs pickle")
    np.savez(path, rdm=condensed, stimuli_name=pickled)
    refused(path, "'stimuli_name'.*needs pickle", conditions=list("abcd"))
    np.savez(path, rdm=condensed, labels=pickled)
    refused(path, "'labels'.*needs pickle", key="rdm", images=make_images(*"abcd"))
    np.save(tmp_path / "x.npy", pickled)
    refused(tmp_path / "x.npy", "needs pickle")
    assert not (tmp_path / "trace").exists()


@pytest.mark.parametrize("suffix", [".pkl", ".joblib", ".pt"])
def test_a_pickle_is_refused_with_how_to_convert_it(tmp_path, refused, suffix):
    (path := tmp_path / f"rdms{suffix}").write_bytes(pickle.dumps(LeavesATrace(tmp_path / "trace")))
    refused(path, "pickle.*numpy.save.*file_type='hdf5'")
    assert not (tmp_path / "trace").exists()


def test_an_absurd_size_is_refused_from_the_header(tmp_path, refused, writers):
    shape = (10**6, 10**6)
    with (tmp_path / "x.npy").open("wb") as stream:
        np.lib.format.write_array_header_1_0(stream, {"descr": "<f8", "fortran_order": False, "shape": shape})
    with ZipFile(tmp_path / "x.npz", "w") as archive:
        archive.write(tmp_path / "x.npy", "x.npy")
    writers["v7.3"][1](tmp_path / "x.mat", {})
    for name in "x.h5", "x.nc":
        RDMs([1, 2, 3], list("abc")).save(tmp_path / name)
    for name in "x.h5", "x.nc", "x.mat":
        with h5py.File(tmp_path / name, "r+") as file:
            file.create_dataset("huge", shape, "f8", chunks=(8, 8))
    writers["v5"][1](tmp_path / "v5.mat", {"x": np.ones((7, 7))})
    content = (tmp_path / "v5.mat").read_bytes()
    (tmp_path / "v5.mat").write_bytes(content.replace(struct.pack("<2i", 7, 7), struct.pack("<2i", *shape)))
    for path in tmp_path.iterdir():
        refused(path, "8,000.0 GB of memory, over the limit of 64 GB")
