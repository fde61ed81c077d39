import shutil
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import brainlike as bl
from brainlike.cli.compare import _brain_files
from brainlike.core.errors import InputError

SUBJECTS = ["1", "2", "10"]


@pytest.fixture
def group(tmp_path, make_rdms, rng):
    """A file for each participant, each in its own order."""
    rdms = bl.RDMs(make_rdms(5, 3)[0], list("abcde"), {"subject": SUBJECTS})
    for subject in SUBJECTS:
        own = rdms.sel(subject=subject, condition=rng.permutation(rdms.conditions))
        own.save(tmp_path / f"sub-{subject}" / f"sub-{subject}_IT.csv")
    return rdms


@pytest.mark.parametrize("pattern", ["sub-*/sub-*_IT.csv", "sub-{subject}/*.csv", "sub-*/*"])
def test_a_file_for_each_participant(tmp_path, group, pattern):
    rdms = bl.read_rdms(tmp_path / pattern, conditions=group.conditions)
    assert rdms.coords["subject"].tolist() == SUBJECTS
    assert_array_equal(rdms.values, group.values)


def test_the_command_takes_the_same_glob(tmp_path, group, monkeypatch):
    monkeypatch.chdir(tmp_path)
    many, one = _brain_files(["sub-*/*.csv:IT", "sub-2/*.csv"], [""])
    assert (Path(many["rdms"]), many["key"]) == (Path("sub-{subject}/*.csv"), "IT")
    assert_array_equal(bl.read_rdms(one["rdms"], conditions=group.conditions).values, group.values[1])


def test_a_group_never_changes_unnoticed(tmp_path, group):
    def refused(cause, pattern="sub-*/*.csv"):
        with pytest.raises(InputError, match=cause):
            bl.read_rdms(tmp_path / pattern)

    refused("No file matches", "s{subject}.mat")
    shutil.copytree(tmp_path / "sub-2", tmp_path / "sub-2_old")
    refused("another file of participant 2")
    (tmp_path / "sub-2_old").rename(tmp_path / "sub-3")
    refused("2 and 3 have identical RDMs")
    group.sel(subject="1", condition=list("abcd")).save(tmp_path / "sub-3/sub-2_IT.csv")
    refused("missing from subject 3: 'e'")


def test_sessions_and_runs(tmp_path, make_rdms):
    condensed, square = make_rdms(4, 2, 2, 2)
    for index in np.ndindex(2, 2, 2):
        np.save(tmp_path / "{}_{}_{}.npy".format(*index), square[index])
    rdms = bl.read_rdms(tmp_path / "{subject}_{session}_{run}.npy")
    assert (rdms.dims, len(rdms.notes)) == (("subject", "session"), 1)
    assert_allclose(rdms.values, condensed.mean(2))
    with pytest.raises(InputError, match="tells its 8 files apart"):
        bl.read_rdms(tmp_path / "*_*_*.npy")


def test_net2brain_model_files_are_layers(tmp_path, make_rdms):
    condensed, layers = make_rdms(4, 2)[0], ["features.3", "features.10"]
    for values, layer in zip(condensed, layers, strict=True):
        names = [f"/images/{name}.jpg" for name in "dcba"]
        path = tmp_path / f"RDM_{layer.replace('.', '_')}.npz"
        np.savez(path, rdm=values, stimuli_name=names, layer_name=layer, meta={"distance": "pearson"})
    rdms = bl.read_rdms(tmp_path / "*.npz")
    assert (rdms.conditions, rdms.coords["layer"].tolist()) == (tuple("dcba"), layers)
    assert_array_equal(rdms.values, condensed)
