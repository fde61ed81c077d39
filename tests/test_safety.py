"""No file runs code, no label chooses a path or becomes markup, and no absurd size is allocated."""

import json
import struct
from pathlib import Path
from xml.etree import ElementTree

import mne
import nibabel
import numpy as np
import pytest
import torch
from hypothesis import example, given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from safetensors.torch import save_file

import brainlike as bl
from brainlike.brain.eeg.sources import _open
from brainlike.brain.volumes import read_volumes
from brainlike.core.paths import file_name
from brainlike.networks.checkpoints import Checkpoint, read_checkpoint
from brainlike.networks.preprocessing import Preprocessing
from brainlike.networks.resnets import resnet, tied_resnet
from brainlike.plot.curves import plot_curves
from brainlike.plot.export import export
from brainlike.stimuli.apertures import Sweep, read_apertures, wedge_apertures
from brainlike.stimuli.cutouts import cut_out
from brainlike.stimuli.field import Screen
from brainlike.stimuli.sets import check_file_names
from brainlike.studies.runner import settings_from


class Marking:
    """Makes a file if it is ever unpickled."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


@pytest.mark.parametrize(
    ("name", "read", "advice"),
    [
        ("a.npy", read_apertures, "astype"),
        ("a.npy", bl.read_features, "astype"),
        ("a.npy", bl.read_rdms, "astype"),
        ("a.pt", read_checkpoint, "state_dict"),
    ],
)
def test_a_pickle_is_refused_with_how_to_convert_it(tmp_path, name, read, advice):
    value = Marking(tmp_path / "unpickled")
    if name == "a.pt":
        torch.save({"weight": value}, tmp_path / name)
    else:
        np.save(tmp_path / name, np.array([value], object))
    with pytest.raises(bl.InputError, match=f"pickle.*{advice}"):
        read(tmp_path / name)
    assert not value.path.exists()


def test_no_source_asks_for_pickle():
    for path in Path(bl.__file__).parent.rglob("*.py"):
        text = path.read_text("utf-8")
        assert not any(
            call in text for call in ("pickle.load", "read_pickle(", "joblib.load", "jit.load(")
        ), path
        assert text.count("torch.load(") <= text.count("weights_only=True"), path
        assert text.count(" np.load(") <= text.count("allow_pickle=False"), path


@given(*[st.text("aé猫2F%./\\:<$ \0", min_size=1)] * 2)
@example("..", "../../a")
@example("a/b", "a%2Fb")
@example("é" * 300, "é" * 301)
def test_each_label_is_one_file_name_of_its_own(label, other):
    name = file_name(label)
    assert Path("out", name).parent == Path("out") and name[0] != "." and len(name.encode()) < 240
    assert (name == file_name(other)) == (label == other)
    assert file_name("sub-Zoë 01") == "sub-Zoë 01"


@pytest.mark.parametrize("name", ["..", "a/b", "a\\b", "a\0", "a\nb", ""])
def test_stimuli_refuse_a_name_that_would_choose_a_path(name):
    with pytest.raises(bl.InputError, match="give their names to files"):
        check_file_names([name], "Levels")


def test_a_legend_shows_every_label_as_typed(tmp_path):
    labels = ["_first", "$1 or $2", r"\$\bad{$", "<b>&", "=A1", "../up"]
    figure = plot_curves({"Loss": dict.fromkeys(labels, (1, 2))}, "title", Figure())
    assert set(labels) <= set(ElementTree.parse(export(figure, tmp_path, "a")).getroot().itertext())


def nifti(path):
    header = nibabel.Nifti1Header()
    header.set_data_shape((30_000,) * 4)
    header["vox_offset"] = 352
    path.write_bytes(header.binaryblock + bytes(100))


def vtc(path):
    pytest.importorskip("bvbabel")
    path.write_bytes(
        b"\3\0a.fmr\0\1\0a.prt\0" + struct.pack("<10h2Bf", 0, 2, 30_000, 1, *(0, 9999) * 3, 1, 1, 1)
    )


def npy(path):
    with path.open("wb") as file:
        np.lib.format.write_array_header_1_0(
            file, {"descr": "<f8", "fortran_order": False, "shape": (10**5,) * 3}
        )


def checkpoint(**changes):
    def write(path):
        module = tied_resnet(1, width=1, classes=2)
        Checkpoint(module, module.preprocessing).save(path)
        size = int.from_bytes(path.read_bytes()[:8], "little")
        header = json.loads(json.loads(path.read_bytes()[8 : 8 + size])["__metadata__"]["brainlike"])
        header |= {key: header[key] | change for key, change in changes.items()}
        save_file(module.state_dict(), path, {"brainlike": json.dumps(header)})

    return write


@pytest.mark.parametrize(
    ("name", "write", "read"),
    [
        ("a.nii", nifti, read_volumes),
        ("a.vtc", vtc, read_volumes),
        ("a.npy", npy, read_apertures),
        ("a.vhdr", lambda path: path.write_text("[Common Infos]\nNumberOfChannels=4000000000\n"), _open),
        ("a.pt", lambda path: torch.save({"w": torch.zeros(1).expand(10**6, 10**6)}, path), read_checkpoint),
        ("a.safetensors", checkpoint(arguments={"steps": 10**9}), read_checkpoint),
        ("a.safetensors", checkpoint(preprocessing={"height": 10**6}), read_checkpoint),
    ],
)
def test_a_header_that_states_an_absurd_size_is_refused(tmp_path, name, write, read):
    write(tmp_path / name)
    with pytest.raises(bl.InputError, match="over the limit of"):
        read(tmp_path / name)


def test_recordings_over_the_limit_are_refused(tmp_path, monkeypatch):
    info = mne.create_info(2, 100, "eeg")
    mne.io.RawArray(np.zeros((2, 500)), info, verbose=False).save(tmp_path / "a_raw.fif", verbose=False)
    mne.EpochsArray(np.zeros((5, 2, 100)), info, verbose=False).save(tmp_path / "a-epo.fif", verbose=False)
    monkeypatch.setenv("BRAINLIKE_LARGEST_INPUT", "5kB")
    for name in ("a_raw.fif", "a-epo.fif"):
        with pytest.raises(bl.InputError, match="over the limit of"):
            _open(tmp_path / name)


RDMS = bl.RDMs(np.random.default_rng(0).random((3, 15)), list("abcdef"), ["subject"])
DOT = np.pad([[1]], 3)
ABSURD = {
    "n_boot": lambda: bl.evaluate(RDMS.mean("subject"), RDMS, n_boot=10**12),
    "size": lambda: cut_out(DOT, DOT, name="a", category="b", size=10**6),
    "object_size": lambda: cut_out(DOT, DOT, name="a", category="b", object_size=1e-7),
    "columns": lambda: Screen().shape(10**6),
    "rows": lambda: Screen(0.001, 20).shape(1000),
    "volumes": lambda: wedge_apertures((8, 8), sweep=Sweep(10**5, 10**5)),
    "width": lambda: resnet(18, width=10**6),
    "input": lambda: Preprocessing(10**6, 10**6, "bilinear", (0, 0, 0), (1, 1, 1)),
}


@pytest.mark.parametrize("setting", ABSURD)
def test_an_absurd_setting_is_refused(setting):
    with pytest.raises(bl.InputError, match="over the limit of"):
        ABSURD[setting]()


def test_a_study_file_is_refused_before_any_work(tmp_path):
    with pytest.raises(bl.InputError, match=r"n_boot.*1,?000,?000"):
        settings_from({"study": "compare", "n_boot": 10**12}, tmp_path)
