import numpy as np
import pytest
import torch
from drawn import draw_shapes, untrained_network

import brainlike as bl
from brainlike.core.errors import InputError
from brainlike.networks.loading import load_network
from brainlike.networks.resnets import imagenet_preprocessing
from brainlike.stimuli.images import open_image


def test_layers_are_reduced_on_the_reference_and_logits_stay_whole(tmp_path, rng):
    draw_shapes(tmp_path / "shown", 4, rng)
    draw_shapes(tmp_path / "other", 6, rng)
    module, prepare = bl.networks.resnet(4, classes=5, width=4).eval(), imagenet_preprocessing(16)
    scores = bl.networks.layer_scores(
        load_network(module, prepare), tmp_path / "shown", components=3, reference=tmp_path / "other"
    )
    assert list(scores) == ["conv1", "maxpool", "layer1.0.conv1", "layer1.0.conv2", "fc"]
    assert [one.sizes["component"] for one in scores.values()] == [3, 3, 3, 3, 5]

    shown, other = (
        torch.stack([prepare(open_image(path)) for path in sorted((tmp_path / name).iterdir())])
        for name in ("shown", "other")
    )
    with torch.no_grad():
        np.testing.assert_allclose(scores["fc"], module(shown), atol=1e-4)
        own, fitted = (module.conv1(images).flatten(1).double().numpy() for images in (shown, other))
    axes = np.linalg.svd(fitted - fitted.mean(0), full_matrices=False)[2][:3]
    np.testing.assert_allclose(abs(scores["conv1"]), abs((own - fitted.mean(0)) @ axes.T), atol=1e-3)


@pytest.mark.parametrize(
    "make", [lambda: bl.networks.resnet(4, width=2), lambda: untrained_network("", (2,), 7)]
)
def test_an_untrained_copy_keeps_nothing_that_was_learnt(make):
    network = load_network(make())
    for tensor in network.module.state_dict().values():
        tensor.fill_(7)
    before = network.weights_sha256()
    first, again, other = (bl.networks.untrained_copy(network, seed) for seed in (1, 1, 2))
    assert not any((tensor == 7).any() for tensor in first.module.state_dict().values())
    assert first.weights_sha256() == again.weights_sha256() != other.weights_sha256()
    assert network.weights_sha256() == before


def test_weights_that_cannot_be_reset_are_refused():
    network = untrained_network("own", (2,), 0)
    network.module.gain = torch.nn.Parameter(torch.ones(1))
    with pytest.raises(InputError, match="no reset_parameters"):
        bl.networks.untrained_copy(network)
