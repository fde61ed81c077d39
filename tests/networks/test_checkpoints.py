import argparse
import json

import numpy as np
import pytest
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torchvision.models.resnet import BasicBlock, Bottleneck, ResNet

import brainlike as bl
from brainlike.networks import Checkpoint, inpainter, load_network, read_checkpoint, resnet, tied_resnet
from brainlike.networks.resnets import imagenet_preprocessing
from brainlike.stimuli.boxes import Occluder, quadrant


def trained_a_little(module):
    """Batch norms that have seen something, so that mixing them up would show."""
    module.train()(torch.randn(4, 3, 32, 32) + 1)
    return module.eval()


@pytest.mark.parametrize(
    ("block", "counts", "options"),
    [(BasicBlock, [2, 1, 1, 1], {}), (Bottleneck, [2, 1, 1, 1], {"groups": 2, "width_per_group": 4})],
)
def test_a_torchvision_resnet_is_rebuilt_from_its_shapes(tmp_path, block, counts, options):
    original = trained_a_little(ResNet(block, counts, num_classes=7, **options))
    torch.save(original.state_dict(), tmp_path / "lab.pth")
    network, images = load_network(tmp_path / "lab.pth"), torch.randn(2, 3, 45, 45)
    assert (network.name, network.preprocess) == ("lab", imagenet_preprocessing(224))
    torch.testing.assert_close(network.module(images), original(images))


@pytest.mark.parametrize(
    "wrap",
    [
        lambda weights: {f"module.{name}": value for name, value in weights.items()},
        lambda weights: {"epoch": 3, "state_dict": {f"module._orig_mod.{k}": v for k, v in weights.items()}},
        lambda weights: {"model": weights, "optimizer": {"state": {}}},
        lambda weights: {name: value for name, value in weights.items() if "tracked" not in name},
        lambda weights: {name: value.double() for name, value in weights.items()},
    ],
)
def test_weights_load_as_training_scripts_save_them(tmp_path, wrap):
    original, images = trained_a_little(resnet(6, width=3, classes=4)), torch.randn(2, 3, 32, 32)
    torch.save(wrap(original.state_dict()), tmp_path / "checkpoint.pth.tar")
    loaded = load_network(str(tmp_path / "checkpoint.pth.tar")).module
    torch.testing.assert_close(loaded(images), original(images))


@pytest.mark.parametrize(
    "build", [lambda: resnet(10, width=2, classes=2), lambda: tied_resnet(2, width=2, classes=2)]
)
def test_a_checkpoints_path_is_all_that_extraction_needs(tmp_path, paths, build):
    module, steps = trained_a_little(build()), imagenet_preprocessing(40)
    Checkpoint(module, steps, ["007", "café"]).save(tmp_path / "net.safetensors")
    assert load_network(tmp_path / "net.safetensors").classes == ["007", "café"]
    np.testing.assert_array_equal(
        bl.network_rdms(tmp_path / "net.safetensors", paths).values,
        bl.network_rdms(module, paths, preprocess=steps).values,
    )


def test_a_checkpoint_keeps_its_occluder_record_and_state(tmp_path):
    module, occluder = inpainter(width=2, size=32), Occluder(quadrant("upper-left"), 255)
    state = {"moment": torch.arange(3.0)}
    Checkpoint(module, module.preprocessing, None, occluder, {"epoch": 2}, state).save(
        tmp_path / "u.safetensors"
    )
    random = torch.get_rng_state()
    stored = read_checkpoint(tmp_path / "u.safetensors")
    assert torch.equal(torch.get_rng_state(), random)
    assert (stored.occluder, stored.record, stored.preprocessing) == (
        occluder,
        {"epoch": 2},
        module.preprocessing,
    )
    torch.testing.assert_close(stored.state, state)
    torch.testing.assert_close(stored.module.state_dict(), module.state_dict())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda header, weights: weights.pop("bn1.bias"), "does not fit ResNet-4: it lacks 'bn1.bias'"),
        (lambda header, weights: weights.update(extra=torch.ones(1)), "nothing takes 'extra'"),
        (
            lambda header, weights: header["arguments"].update(classes=9),
            r"'fc.weight' has shape \(2, 2\), not \(9",
        ),
        (
            lambda header, weights: header.update(architecture="cornet"),
            "description of the network is damaged",
        ),
        (lambda header, weights: header.update(classes=["a"]), "1 classes do not fit"),
        (lambda header, weights: header.update(format_version=2), "upgrade brainlike"),
    ],
)
def test_a_checkpoint_that_does_not_fit_its_architecture_is_refused(tmp_path, change, message):
    path = tmp_path / "net.safetensors"
    Checkpoint(resnet(4, width=2, classes=2), imagenet_preprocessing()).save(path)
    with safe_open(path, "pt") as file:
        header = json.loads(file.metadata()["brainlike"])
    weights = load_file(path)
    change(header, weights)
    save_file(weights, tmp_path / "changed.safetensors", {"brainlike": json.dumps(header)})
    with pytest.raises(bl.InputError, match=message):
        load_network(tmp_path / "changed.safetensors")


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda weights: resnet(4, width=2), "never unpickled"),
        (lambda weights: {"state_dict": weights, "args": argparse.Namespace()}, "never unpickled"),
        (lambda weights: [1, 2], "holds no state dict"),
        (lambda weights: {"features.0.weight": torch.ones(1), "head": torch.ones(1)}, "nor a ResNet"),
        (lambda weights: weights | {"conv1.weight": torch.ones(2, 3, 3, 3)}, "strides are unknown"),
        (lambda weights: weights | {"layer1.0.se.fc1.weight": torch.ones(1)}, "nothing takes 'layer1.0.se"),
    ],
)
def test_other_files_are_refused_with_the_cause(tmp_path, make, message):
    torch.save(make(resnet(4, width=2).state_dict()), tmp_path / "net.pt")
    with pytest.raises(bl.InputError, match=message):
        load_network(tmp_path / "net.pt")


@pytest.mark.parametrize("name", ["net.pt", "net.safetensors"])
@pytest.mark.parametrize("kept", [0, 0.5])
def test_a_truncated_or_missing_file_is_named(tmp_path, name, kept):
    path, weights = tmp_path / name, resnet(4, width=2).state_dict()
    with pytest.raises(bl.InputError, match=f"{name}: no such file"):
        load_network(path)
    (torch.save if name == "net.pt" else save_file)(weights, path)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(bl.InputError, match=f"{name}: is damaged"):
        load_network(path)
