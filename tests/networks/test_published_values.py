"""ResNet-18 against the fMRI of Cichy, Pantazis & Oliva (2014), as timm, NumPy and SciPy score it."""

import h5py
import numpy as np
import pytest
import timm
from scipy.stats import spearmanr

import brainlike as bl
from brainlike.networks.loading import load_network

SCORES = {
    True: {
        "EVC_RDMs": [0.122, 0.143, 0.161, 0.142, 0.095, 0.056],
        "IT_RDMs": [0.107, 0.141, 0.158, 0.224, 0.207, 0.147],
    },
    False: {
        "EVC_RDMs": [0.023, -0.093, 0.035, 0.065, 0.101, -0.002],
        "IT_RDMs": [0.036, -0.041, 0.054, 0.129, 0.169, 0.047],
    },
}


@pytest.mark.parametrize("center", SCORES)
def test_resnet18_on_algonauts92(data, center):
    layers = bl.network_rdms("resnet18.a1_in1k", data / "algonauts92/images", center=center)
    assert layers.coords["layer"].tolist() == ["maxpool", "layer1", "layer2", "layer3", "layer4", "fc"]
    with h5py.File(data / "algonauts92/target_fmri_92.mat") as file:
        for region, expected in SCORES[center].items():
            subjects = file[region][()][np.triu_indices(92, 1)].T
            scores = spearmanr(layers.values, subjects, axis=1).statistic[:6, 6:]
            np.testing.assert_allclose(scores.mean(1), expected, atol=0.002)


@pytest.mark.usefixtures("data")
def test_a_bare_name_means_the_trained_weights():
    network = load_network("resnet18")
    assert network.name == "resnet18.a1_in1k"
    assert "224 x 224 pixels (bicubic)" in network.describe()
    expected = load_network(timm.create_model("resnet18.a1_in1k", pretrained=True))
    assert network.weights_sha256() == expected.weights_sha256()
