import numpy as np
import pytest
import torch
import torchvision
from networks import plain
from torch.nn import functional

import brainlike as bl
from brainlike.networks import check_layers, discriminator, inpainter, resnet, tied_resnet


def parameters(build, *arguments, **options):
    with torch.device("meta"):
        return sum(parameter.numel() for parameter in build(*arguments, **options).parameters())


@pytest.mark.parametrize(
    ("depth", "imagenet", "five"),
    [
        (4, 148_520, 83_845),
        (6, 442_664, 314_309),
        (10, 5_418_792, 4_908_357),
        (18, 11_689_512, 11_179_077),
        (34, 21_797_672, 21_287_237),
    ],
)
def test_resnets_have_the_papers_parameters_and_one_tap_more_than_their_depth(depth, imagenet, five):
    assert (parameters(resnet, depth), parameters(resnet, depth, classes=5)) == (imagenet, five)
    taps = check_layers(resnet(depth, width=2))
    assert len(taps) == depth + 1
    assert taps[:4] + taps[-1:] == ["conv1", "maxpool", "layer1.0.conv1", "layer1.0.conv2", "fc"]


def test_the_average_pool_can_be_the_counted_pool():
    taps = check_layers(resnet(4, width=2), ["conv1", "layer*.conv?", "avgpool", "fc"])
    assert taps == ["conv1", "layer1.0.conv1", "layer1.0.conv2", "avgpool", "fc"]


def test_taps_are_the_raw_outputs_of_the_convolutions(paths):
    module = resnet(6, width=4)
    features = bl.network_features(module, paths, center=False)
    for layer in ("conv1", "layer2.0.conv2"):
        expected = plain.units(module, paths, layer, module.preprocessing)
        assert expected.min() < 0
        np.testing.assert_allclose(features[layer], expected, atol=1e-4)


def test_tied_steps_add_taps_and_no_convolution():
    def convolution_weights(steps):
        return sum(one.numel() for one in tied_resnet(steps, width=2).parameters() if one.ndim == 4)

    assert convolution_weights(1) == convolution_weights(5)
    taps = check_layers(tied_resnet(2, width=2))
    assert len(taps) == 19
    assert taps[2:6] == ["layer1.conv1@1", "layer1.conv2@1", "layer1.conv1@2", "layer1.conv2@2"]


def test_a_tied_stage_equals_ordinary_blocks_with_one_set_of_weights():
    stage, maps = tied_resnet(3, width=4).layer1, torch.randn(2, 4, 9, 9)
    expected = maps
    for step in range(3):
        block = torchvision.models.resnet.BasicBlock(4, 4)
        block.conv1, block.conv2 = stage.conv1, stage.conv2
        block.bn1, block.bn2 = stage.bn1[step], stage.bn2[step]
        expected = block(expected)
    torch.testing.assert_close(stage(maps), expected)


def test_the_inpainter_and_its_discriminator_have_the_papers_parameters():
    assert (parameters(inpainter), parameters(discriminator)) == (217_619_456, 11_042_304)
    assert discriminator(width=1)(*torch.zeros(2, 2, 3, 256, 256)).shape == (2, 1, 30, 30)


def test_the_inpainters_taps_fall_into_three_groups_of_five():
    module = inpainter(width=1)
    names = [f"encoder_{k}" for k in range(1, 9)] + [f"decoder_{k}" for k in range(8, 1, -1)]
    assert check_layers(module) == names
    groups = ["spatial encoder"] * 5 + ["latent"] * 5 + ["spatial decoder"] * 5
    assert module.groups == dict(zip(names, groups, strict=True))
    assert [name for name in names if hasattr(getattr(module, name), "dropout")] == names[8:11]


def test_the_inpainter_equals_the_published_steps_written_out():
    module, images = inpainter(width=4, size=32), torch.rand(3, 3, 32, 32) * 2 - 1
    for name, value in module.state_dict().items():
        if value.is_floating_point():
            value.uniform_(0.5, 1.5) if "running_var" in name else value.normal_(0, 0.3)
    weights = module.eval().state_dict()

    def norm(maps, name):
        parts = (weights[f"{name}.norm.{part}"] for part in ("running_mean", "running_var", "weight", "bias"))
        return functional.batch_norm(maps, *parts, eps=1e-5)

    skips = {1: functional.conv2d(images, weights["encoder_1.conv.weight"], None, 2, 1)}
    for k in range(2, 6):
        active = functional.leaky_relu(skips[k - 1], 0.2)
        skips[k] = norm(
            functional.conv2d(active, weights[f"encoder_{k}.conv.weight"], None, 2, 1), f"encoder_{k}"
        )
    maps = skips[5]
    for k in range(5, 0, -1):
        joined = maps if k == 5 else torch.cat([maps, skips[k]], 1)
        maps = functional.conv_transpose2d(joined.relu(), weights[f"decoder_{k}.conv.weight"], None, 2, 1)
        maps = norm(maps, f"decoder_{k}") if k > 2 else maps
    torch.testing.assert_close(module(images), maps.tanh())


def test_an_inpainters_features_of_one_image_depend_on_no_other_image_and_on_no_dropout(paths):
    module = inpainter(width=2, size=32).train()
    together = bl.network_features(module, paths, center=False)
    apart = bl.network_features(module, paths[3:5], center=False)
    for layer, values in apart.items():
        np.testing.assert_array_equal(values, together[layer][3:5])
        assert (values[0] != values[1]).any()


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: resnet(50), "4, 6, 10, 18, 34; got 50"),
        (lambda: resnet(18, classes=0), "classes must be"),
        (lambda: tied_resnet(0), "steps must be"),
        (lambda: inpainter(size=200), "power of two"),
        (lambda: inpainter(width=1.5), "width must be"),
    ],
)
def test_impossible_architectures_are_refused(build, message):
    with pytest.raises(bl.InputError, match=message):
        build()
