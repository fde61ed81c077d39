from uuid import uuid4

import h5py
import numpy as np
import pytest
from PIL import Image
from scipy.io import savemat
from scipy.spatial.distance import squareform

from brainlike.core.errors import InputError
from brainlike.rdm.files.read import read_rdm_sets


def _write_node(group, name, value):
    """Store a value as MATLAB v7.3 does: axes reversed, text as UTF-16, cells as references."""
    if isinstance(value, dict):
        node, kind = group.create_group(name), "struct"
        for field, entry in value.items():
            _write_node(node, field, entry)
    elif np.asarray(value).dtype.names:
        node, kind = group.create_group(name), "struct"
        for field in value.dtype.names:
            _write_references(node, field, value[field])
    elif np.asarray(value).dtype == object:
        node, kind = _write_references(group, name, value), "cell"
    elif np.asarray(value).dtype.kind == "U":
        rows = np.atleast_1d(value).tolist()
        codes = [[ord(letter) for letter in row.ljust(max(map(len, rows)))] for row in rows]
        node, kind = group.create_dataset(name, data=np.array(codes, np.uint16).T), "char"
    else:
        node, kind = group.create_dataset(name, data=np.atleast_2d(value).T), "double"
    node.attrs["MATLAB_class"] = np.bytes_(kind)
    return node


def _write_references(group, name, cells):
    cells, store = np.atleast_2d(cells), group.file.require_group("#refs#")
    references = np.empty(cells.shape, h5py.ref_dtype)
    for index, entry in np.ndenumerate(cells):
        references[index] = _write_node(store, uuid4().hex, entry).ref
    return group.create_dataset(name, data=references.T, dtype=h5py.ref_dtype)


def _save_v73(path, variables):
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in variables.items():
            _write_node(file, name, value)
    with path.open("r+b") as stream:
        stream.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


@pytest.fixture(scope="session")
def writers():
    """Each format's file name, and a function that writes a dict of variables to a path."""
    return {
        "v5": ("rdms.mat", savemat),
        "v7.3": ("rdms.mat", _save_v73),
        "npz": ("rdms.npz", lambda path, variables: np.savez(path, **variables)),
    }


def _writer(folder, name, save):
    def write(**variables):
        save(folder / name, variables)
        return folder / name

    return write


@pytest.fixture(params=["v5", "v7.3", "npz"])
def write(request, tmp_path, writers):
    return _writer(tmp_path, *writers[request.param])


@pytest.fixture(params=["v5", "v7.3"])
def write_mat(request, tmp_path, writers):
    return _writer(tmp_path, *writers[request.param])


@pytest.fixture
def make_rdms(rng):
    """Random RDMs of a leading shape, condensed and square."""

    def make(n, *shape):
        condensed = rng.random((*shape, n * (n - 1) // 2))
        return condensed, np.apply_along_axis(squareform, -1, condensed)

    return make


@pytest.fixture
def make_images(tmp_path):
    def make(*names):
        for name in names:
            path = tmp_path / "images" / f"{name}.png"
            path.parent.mkdir(parents=True, exist_ok=True)
            Image.new("L", (2, 2)).save(path)
        return tmp_path / "images"

    return make


@pytest.fixture
def refused():
    """Assert that reading fails with one line that names the file and matches the cause."""

    def check(path, cause, **options):
        with pytest.raises(InputError, match=cause) as caught:
            read_rdm_sets(path, **options)
        assert str(caught.value).startswith(str(path))
        assert str(caught.value).count(str(path)) == 1
        assert "\n" not in str(caught.value)

    return check
