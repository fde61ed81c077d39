import h5py
import nibabel
import numpy as np
import pandas as pd
import pytest
from files.conftest import _save_v73
from scipy.io import savemat
from scipy.spatial.distance import pdist

import brainlike as bl
from brainlike.brain.recordings import read_array
from brainlike.core.errors import BrainlikeWarning

# As long as it is wide, so that reversed axes would pass every check of shape.
BETAS = np.random.default_rng(0).normal(size=(6, 3, 3, 6)).astype(np.float32)
INSIDE = np.random.default_rng(1).random((6, 3, 3)) < 0.4
TRIALS = pd.DataFrame({"trial": range(6), "image": ["7", "007", "NA", "NA", "7", "007"]})


def python_file(path, betas):
    with h5py.File(path, "w") as file:
        file.update(betasmd=betas, R2run=np.ones((6, 3, 3, 2)), pcvoxels=h5py.Empty("f"))


FORMS = {
    "TYPED_FITHRF_GLMDENOISE_RR.hdf5": python_file,
    "v5.mat": lambda path, betas: savemat(path, {"R2run": np.ones((6, 3, 3, 2)), "modelmd": betas}),
    "v73.mat": lambda path, betas: _save_v73(path, {"modelmd": betas, "R2": np.ones((6, 3, 3))}),
    "converted.npz": lambda path, betas: np.savez(path, betasmd=betas),
}


@pytest.fixture
def mask(tmp_path):
    nibabel.save(nibabel.Nifti1Image(INSIDE.astype(np.uint8), np.diag([2, 2, 2, 1])), tmp_path / "mask.nii")
    return tmp_path / "mask.nii"


@pytest.mark.parametrize("name", FORMS)
def test_volumes_through_a_mask(tmp_path, mask, name):
    FORMS[name](tmp_path / name, BETAS)
    with pytest.warns(BrainlikeWarning, match="no affine"):
        betas = bl.read_betas(tmp_path / name, TRIALS, mask=mask)
    np.testing.assert_array_equal(betas, BETAS[INSIDE].T)
    rdm = bl.compute_rdms(betas, "image").sel(condition=["007", "7", "NA"])
    means = pd.DataFrame(BETAS[INSIDE].T).groupby(TRIALS["image"]).mean()
    np.testing.assert_allclose(rdm.values, pdist(means, "correlation"), 1e-5)


@pytest.mark.parametrize("shape", [(54, 6), (54, 1, 1, 6)])
@pytest.mark.parametrize("name", FORMS)
def test_lists_of_units_are_read_whole(tmp_path, mask, name, shape):
    FORMS[name](path := tmp_path / name, BETAS.reshape(shape))
    np.testing.assert_array_equal(bl.read_betas(path), BETAS.reshape(54, 6).T)
    np.testing.assert_array_equal(read_array(path, None, None).values[..., 0], BETAS.reshape(54, 6).T)
    with pytest.raises(bl.InputError, match="a list of units"):
        bl.read_betas(path, mask=mask)


def test_the_pickled_file_is_refused_with_a_conversion_that_works(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save(path := tmp_path / "TYPEB_FITHRF.npy", {"betasmd": BETAS})
    advice = r"wanthdf5=1.*np.savez\('betas.npz', betasmd=np.load\(FILE, allow_pickle=True\).item"
    for read in (bl.read_betas, lambda path: read_array(path, None, None)):
        with pytest.raises(bl.InputError, match=advice):
            read(path)
    np.savez("betas.npz", betasmd=np.load(path, allow_pickle=True).item()["betasmd"])
    np.testing.assert_array_equal(bl.read_betas("betas.npz"), BETAS.reshape(54, 6).T)


def test_faults_are_named(tmp_path, mask):
    python_file(path := tmp_path / "b.hdf5", BETAS[:5])
    with pytest.raises(bl.InputError, match=r"different grids \(shapes \(5, 3, 3\) and \(6, 3, 3\)"):
        bl.read_betas(path, mask=mask)
    with pytest.raises(bl.InputError, match="has 6 trials, but The table has 5 rows"):
        bl.read_betas(path, TRIALS[:5])
    with pytest.raises(bl.InputError, match="a BOLD run is NIfTI or VTC"):
        bl.read_scans(path)
    savemat(tmp_path / "DESIGNINFO.mat", {"stimorder": [1, 2]})
    with pytest.raises(bl.InputError, match="no variable 'betasmd' or 'modelmd'; it holds 'stimorder'"):
        bl.read_betas(tmp_path / "DESIGNINFO.mat")
    with h5py.File(path, "w") as file:
        file.create_dataset("betasmd", (1000, 1000, 1000, 1000), "f4", chunks=(1, 1, 1, 10))
    with pytest.raises(bl.InputError, match="over the limit"):
        bl.read_betas(path)
