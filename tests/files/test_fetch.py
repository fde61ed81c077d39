import socket
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from PIL import Image
from scipy.io import loadmat

from brainlike.core.errors import InputError
from brainlike.rdm.files.read import read_rdms
from brainlike.studies.fetch import fetch


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


@pytest.fixture(autouse=True)
def mirror(tmp_path, monkeypatch):
    """A folder served on loopback. Every test has it, so none can reach for the real address."""
    folder = tmp_path / "mirror"
    folder.mkdir()
    with HTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("BRAINLIKE_MIRROR", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield folder
        server.shutdown()


def test_objects92_is_ready_to_compare(data, mirror, tmp_path, capfd):
    for path in (data / "objects92").iterdir():
        (mirror / path.name).symlink_to(path.resolve())
    out = fetch("objects92", tmp_path / "out")
    assert {path.name for path in out.iterdir()} == {"images", "stimuli.csv", "hIT.nc", "CREDIT.txt"}
    assert capfd.readouterr().err == ""

    brain = read_rdms(out / "hIT.nc", images=out / "images")
    assert (brain.sizes, brain.notes) == ({"subject": 4, "session": 2}, ())
    assert brain.coords["subject"].tolist() == ["BE", "KO", "SN", "TI"]
    assert_array_equal(brain.square(), loadmat(mirror / "92_brainRDMs.mat")["RDMs"]["RDM"][0].tolist())

    stimuli = loadmat(mirror / "Kriegeskorte_Neuron2008_supplementalData.mat")["stimuli_92objs"][0]
    table = pd.read_csv(out / "stimuli.csv")
    assert tuple(table["stimulus"]) == brain.conditions
    for label, category, stimulus in zip(table["stimulus"], table["category"], stimuli, strict=True):
        assert category == stimulus["category"].item()
        with Image.open(out / "images" / f"{label}.png") as image:
            assert_array_equal(np.asarray(image), stimulus["image"])
    # A third file confirms that stimuli and RDM rows share one order.
    animate = table["animate"].to_numpy()
    assert_array_equal(
        animate[:, None] != animate, loadmat(mirror / "92_modelRDMs.mat")["Models"]["RDM"][0, 0]
    )


def test_a_wrong_checksum_leaves_the_old_output(mirror, tmp_path):
    (mirror / "92_brainRDMs.mat").write_text("something else")
    old = tmp_path / "out" / "hIT.nc"
    old.parent.mkdir()
    old.write_text("old")
    with pytest.raises(InputError, match="92_brainRDMs.mat.*SHA256.*does not match"):
        fetch("objects92", old.parent)
    assert list(old.parent.iterdir()) == [old]
    assert old.read_text() == "old"


def test_a_missing_file(tmp_path):
    with pytest.raises(InputError, match="92_brainRDMs.mat.*404"):
        fetch("objects92", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_refused_connection(tmp_path, monkeypatch):
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))  # Held, but not listening.
        monkeypatch.setenv("BRAINLIKE_MIRROR", f"http://127.0.0.1:{ours.getsockname()[1]}/")
        with pytest.raises(InputError, match="download failed.*BRAINLIKE_MIRROR"):
            fetch("objects92", tmp_path / "out")


def test_an_unknown_name(tmp_path):
    with pytest.raises(InputError, match="'objects92'; got 'objects29'"):
        fetch("objects29", tmp_path / "out")
