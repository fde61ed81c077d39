import json

import h5py
import numpy as np
import pandas as pd
import pytest
import torch
import xarray as xr
from files.conftest import _save_v73
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from safetensors.numpy import save_file
from safetensors.torch import save_file as save_tensors
from scipy.io import savemat
from scipy.spatial.distance import pdist

import brainlike as bl
from brainlike.core.errors import BrainlikeWarning
from brainlike.core.tables import write_csv

STEMS = ["10", "007", "NA", "2"]
FILES = [f"things/{stem}.JPG" for stem in STEMS]
ORDER = [3, 1, 0, 2]
VALUES = np.arange(16).reshape(4, 4) / 4 - 1.5
FRAME = pd.DataFrame(VALUES, FILES).rename_axis("image")


def hdf5(path, attrs=(), **sets):
    with h5py.File(path, "w") as file:
        file.update(sets)
        file.attrs.update(attrs)


def bfloat(path):
    save_tensors({"fc": torch.tensor(VALUES).bfloat16()}, path, {"images": json.dumps(FILES)})


NAMED = {
    "named.npz": lambda p: np.savez(p, fc=VALUES, Image_Names=FILES, labels=list("aabb"), layers=["fc", "x"]),
    "any list.npz": lambda p: np.savez(p, fc=VALUES.astype(np.float16), shown=FILES, kinds=list("aabb")),
    "by image.npz": lambda p: np.savez(p, **dict(zip(STEMS, VALUES, strict=True))),
    "v5.mat": lambda p: savemat(p, {"fc": VALUES, "files": np.array(FILES, object)}),
    "struct.mat": lambda p: savemat(p, {"net": {"fc": VALUES, "names": np.array(FILES, object)}}),
    "v73.mat": lambda p: _save_v73(p, {"fc": VALUES, "names": np.array([FILES], object)}),
    "groups.h5": lambda p: hdf5(p, **{"net/fc": VALUES, "stimuli": FILES, "seed": 3}),
    "attribute.HDF5": lambda p: hdf5(p, {"images": FILES}, fc=VALUES),
    "metadata.safetensors": lambda p: save_file({"fc": VALUES}, p, {"images": json.dumps(FILES), "a": "b"}),
    "bfloat16.safetensors": bfloat,
    "by image.safetensors": lambda p: save_file(dict(zip(FILES, VALUES.reshape(4, 2, 2), strict=True)), p),
    "counted columns.csv": FRAME.to_csv,
    "unnamed index.csv": FRAME.rename_axis(None).to_csv,
    "no header.csv": lambda p: FRAME.to_csv(p, header=False),
    "row numbers.csv": FRAME.reset_index().to_csv,
    "index column.csv": FRAME.reset_index().reset_index().to_csv,
    "names last.tsv": lambda p: FRAME.assign(Stimulus=FILES).to_csv(p, sep="\t", index=False),
    "German.csv": lambda p: FRAME.to_csv(p, sep=";", decimal=",", encoding="utf-8-sig"),
    "book.xlsx": FRAME.to_excel,
}
THINGSVISION = {
    "features.npy": lambda p: np.save(p, VALUES.reshape(4, 1, 2, 2)),
    "features.hdf5": lambda p: hdf5(p, features=VALUES),
    "features.txt": lambda p: np.savetxt(p, VALUES),
    "features.mat": lambda p: savemat(
        p, dict(zip(STEMS[::-1], VALUES.reshape(4, 4, 1, 1)[::-1], strict=True))
    ),
    "bare.csv": lambda p: FRAME.add_prefix("unit").to_csv(p, index=False),
    "numbered.csv": pd.DataFrame(VALUES).to_csv,
}


def assert_clean(features):
    (found,) = features.values()
    assert found["image"].values.tolist() == [STEMS[row] for row in ORDER]
    np.testing.assert_array_equal(found, VALUES[ORDER])


@pytest.mark.parametrize("name", NAMED | THINGSVISION)
def test_every_form_gives_the_same_matrix(tmp_path, name):
    (NAMED | THINGSVISION)[name](tmp_path / name)
    if name in THINGSVISION:
        (tmp_path / "file_names.txt").write_text("\n".join(FILES))
    assert_clean(bl.read_features(tmp_path / name))


def test_rows_match_images_as_labels_of_tables_do(tmp_path):
    (tmp_path / "val").mkdir()
    images = [tmp_path / "val" / name for name in ("cat.png", "1234567.png")]
    for path in images:
        path.touch()
    np.savez(tmp_path / "f.npz", fc=VALUES, names=["train/Cat.jpg", "val/Cat.jpg", "dog", "1234567"])
    np.testing.assert_array_equal(bl.read_features(tmp_path / "f.npz", images=images)["fc"], VALUES[[3, 1]])
    np.savez(tmp_path / "f.npz", fc=VALUES, image_ids=[5, 1234567, 6, 7])
    np.testing.assert_array_equal(bl.read_features(tmp_path / "f.npz", images=images[1:])["fc"], VALUES[[1]])


def test_row_numbers_are_no_names(tmp_path):
    images = [tmp_path / f"{number}.png" for number in range(1, 12)]
    for path in images:
        path.touch()
    pd.DataFrame(np.eye(11), range(1, 12)).to_csv(tmp_path / "f.csv")
    with pytest.raises(bl.InputError, match="order of the images is uncertain"):
        bl.read_features(tmp_path / "f.csv", images=images)


def test_columns_of_words_are_left_out_aloud(tmp_path):
    FRAME.assign(kind=list("aabb")).to_csv(tmp_path / "f.csv")
    with pytest.warns(BrainlikeWarning, match="'kind' hold no numbers"):
        assert_clean(bl.read_features(tmp_path / "f.csv"))


def test_a_first_row_that_could_be_data_is_not_dropped_in_silence(tmp_path):
    (tmp_path / "f.csv").write_text("cat,1,2,3\ndog,4,5,7\n")
    with pytest.warns(BrainlikeWarning, match="row 1: was taken for a header"):
        bl.read_features(tmp_path / "f.csv")


def test_rows_longer_than_a_whole_log(tmp_path, rng):
    np.savetxt(tmp_path / "f.txt", values := rng.normal(size=(2, 6000)))
    np.testing.assert_array_equal(bl.read_features(tmp_path / "f.txt", names=["a", "b"])["f"], values)


REFUSED = {
    "pickled.npy": (lambda p: np.save(p, {"fc": VALUES}), "needs pickle"),
    "features.pt": (lambda p: torch.save(torch.ones(4, 4), p), "(?i)pickle"),
    "turned.npz": (lambda p: np.savez(p, fc=VALUES[:3]), "needs 4 rows.*Transpose"),
    "two lists.npz": (lambda p: np.savez(p, fc=VALUES, a=STEMS, b=STEMS[::-1]), "any of 'a', 'b'"),
    "other order.npz": (lambda p: np.savez(p, fc=VALUES, images=STEMS[::-1]), "lists them otherwise"),
    "ids.csv": (FRAME.assign(id=range(4)).to_csv, "'id' would count as features"),
    "cut.h5": (lambda p: p.write_bytes(b"\x89HDF"), "corrupt or truncated"),
    "cut.safetensors": (lambda p: p.write_bytes(b"\x10\0"), "corrupt or truncated"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_faults_are_named(tmp_path, name):
    write, message = REFUSED[name]
    write(tmp_path / name)
    with pytest.raises(bl.InputError, match=message):
        bl.read_features(tmp_path / name, names=STEMS)


def test_an_absurd_size_is_refused_from_the_header(tmp_path):
    with h5py.File(tmp_path / "f.h5", "w") as file:
        file.create_dataset("fc", (10**6, 10**6), "f4", chunks=(1, 100))
    with pytest.raises(bl.InputError, match="over the limit"):
        bl.read_features(tmp_path / "f.h5")


@given(arrays(float, st.tuples(st.just(4), st.integers(1, 5)), elements=st.floats(-1e30, 1e30)))
def test_round_trip(tmp_path_factory, values):
    path = tmp_path_factory.getbasetemp() / "features.csv"
    write_csv(pd.DataFrame(values, FILES).reset_index(names="image"), path)
    np.testing.assert_array_equal(bl.read_features(path)["features"], values[ORDER])


def test_features_in_memory_match_by_label_or_are_refused(rng):
    maps = xr.DataArray(rng.normal(size=(4, 2, 3)), {"image": [10, 2, 3, 1]}, ("image", "y", "x"))
    found = bl.feature_rdms({"a": maps, "b": maps[::-1]}, metric="sqeuclidean")
    assert found.conditions == ("1", "2", "3", "10")
    expected = pdist(maps.sortby("image").values.reshape(4, -1), "sqeuclidean") / 6
    np.testing.assert_allclose(found.values, [expected, expected])
    for features, cause in [
        ({"a": maps[:3], "b": maps}, "missing from layer 'a': '1'"),
        ({"a": maps.where(maps < maps.max())}, "no NaN"),
        ({"a": maps.drop_vars("image")}, "the images' names"),
        ({"a": maps[[0, 0, 1]]}, "must be unique"),
    ]:
        with pytest.raises(bl.InputError, match=cause):
            bl.feature_rdms(features)
