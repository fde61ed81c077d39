import h5py
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import loadmat

from brainlike.core.errors import InputError
from brainlike.rdm.files.read import read_rdm_sets, read_rdms

UPPER = np.triu_indices(92, 1)
SUPPLEMENT = "objects92/Kriegeskorte_Neuron2008_supplementalData.mat"


def test_algonauts_fmri(data):
    path = data / "algonauts92/target_fmri_92.mat"
    sets = read_rdm_sets(path, images=data / "algonauts92/images")
    assert list(sets) == ["EVC_RDMs", "IT_RDMs"]
    with h5py.File(path) as file:
        for key, rdms in sets.items():
            assert_allclose(rdms.values, file[key][()][UPPER].T, atol=1e-12)
            assert rdms.coords["subject"].tolist() == list(range(1, 16))
            assert rdms.conditions == tuple(f"image_{i:02d}" for i in range(1, 93))
            assert "order of the image names" in rdms.notes[0]
    with pytest.raises(InputError, match="several RDM sets.*'EVC_RDMs', 'IT_RDMs'"):
        read_rdms(path)


@pytest.mark.parametrize(
    ("file", "keys"),
    [
        ("algonauts92/meg.npz", {"early": "early", "late": "late"}),
        ("rdm-formats/fmri_IT_RDMs.npz", {"fmri_IT_RDMs": "Net_RDM"}),
        ("rdm-formats/fmri_EVC_RDMs.npz", {"fmri_EVC_RDMs": "Net_RDM"}),
    ],
)
def test_npz_brains(data, file, keys):
    sets = read_rdm_sets(data / file, images=data / "algonauts92/images")
    assert list(sets) == list(keys)
    with np.load(data / file) as stored:
        for region, key in keys.items():
            assert sets[region].sizes == {"subject": 15}
            assert_array_equal(sets[region].values, stored[key][:, *UPPER])


def test_objects92_is_four_participants_by_two_sessions(data):
    path = data / "objects92/92_brainRDMs.mat"
    rdms = read_rdms(path)
    assert rdms.sizes == {"subject": 4, "session": 2}
    assert rdms.coords["subject"].tolist() == ["BE", "KO", "SN", "TI"]
    for entry in loadmat(path)["RDMs"].flat:
        _, subject, session = entry["name"].item().split(" | ")
        assert_array_equal(rdms.sel(subject=subject, session=int(session[-1])).square(), entry["RDM"])


@pytest.mark.parametrize(
    ("file", "key", "sizes"),
    [
        ("objects92/92_behavRDMs.mat", "rdms_behav_92", {"subject": 16}),
        ("objects92/92_modelRDMs.mat", "Models", {"model": 8}),
        (SUPPLEMENT, "RDMs_mIT_hIT_fig1", {"model": 2}),
    ],
)
@pytest.mark.parametrize("conditions", [None, range(92)])
def test_objects92_behaviour_and_models(data, file, key, sizes, conditions):
    rdms = read_rdms(data / file, conditions=conditions)
    assert rdms.sizes == sizes
    entries = loadmat(data / file)[key].flat
    for entry, label, values in zip(entries, rdms.coords[rdms.dims[0]], rdms.values, strict=True):
        assert entry["name"].item().endswith(label)
        assert_array_equal(values, entry["RDM"][UPPER] if len(entry["RDM"]) > 1 else entry["RDM"][0])


def test_meadows_is_read_by_its_labels(data):
    path = next(data.glob("rdm-formats/Meadows*.mat"))
    stored = loadmat(path)
    labels = [name.removesuffix(".png") for name in stored["stimuli"]]
    assert labels != sorted(labels)
    rdms = read_rdms(path)
    assert (rdms.conditions, rdms.dims) == (tuple(labels), ())
    assert_array_equal(rdms.values, stored["rdmutv"][0])
    order = np.argsort(labels)
    assert_array_equal(read_rdms(path, conditions=sorted(labels)).square(), rdms.square()[order][:, order])


def test_a_file_of_scores_is_refused(data, refused):
    refused(data / "eeg-timecourses/stats_rsa.mat", "no RDMs|there are 92", conditions=range(92))
