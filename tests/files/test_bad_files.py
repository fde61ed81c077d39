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


@pytest.mark.parametrize("suffix", [".mat", ".npy", ".npz", ".nc"])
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
