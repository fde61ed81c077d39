"""Small stock networks go through in batches, which changes no image's features."""

import shutil

import numpy as np
import pytest
import timm
import torch
from networks import plain
from networks.plain import Custom, draw
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from torch import nn

import brainlike as bl
from brainlike.networks import reader
from brainlike.networks.each_image import each_output
from brainlike.networks.loading import load_network
from brainlike.networks.preprocessing import Preprocessing
from brainlike.stimuli import images
from brainlike.stimuli.boxes import quadrant

STEPS = Preprocessing(16, 16, "bilinear", (0.5, 0.4, 0.3), (0.2, 0.3, 0.4))


@pytest.fixture
def paths(tmp_path):
    return draw(tmp_path / "stimuli", 37)


@pytest.fixture
def sizes(monkeypatch):
    """The size of each batch that is run."""
    seen, make = [], reader.network_input
    monkeypatch.setattr(reader, "network_input", lambda *given: seen.append(len(given[1])) or make(*given))
    return seen


def features(module, paths, layers, **options):
    return bl.network_features(module, paths, layers=layers, center=False, preprocess=STEPS, **options)


def alone(module, paths, layer):
    return np.concatenate([plain.units(module, [path], layer, STEPS) for path in paths])


def test_batches_equal_plain_passes_of_lone_images(net, paths, sizes):
    found = features(net, paths, ["0", "4", "9"])
    assert sizes.count(1) == 1  # The trial's; any other would be a fall-back.
    for layer, units in found.items():
        assert_allclose(units, alone(net, paths, layer), atol=1e-5)


@pytest.mark.parametrize("budget", ["4GB", "300kB"])
def test_no_digit_depends_on_the_other_images_or_the_budget(net, paths, budget, tmp_path):
    whole = features(net, paths, ["4", "9"])
    for some in (paths[-1:], paths[3:36:2]):
        with bl.memory_budget(budget):
            found = features(net, some, ["4", "9"], scratch=tmp_path)
        for layer, units in found.items():
            assert_array_equal(units, whole[layer].sel(image=units["image"]))


def test_copies_tie_wherever_they_stand(paths, sizes):
    for index in (1, 31, 36):
        shutil.copy(paths[5], paths[index])
    odd = nn.Sequential(nn.Conv2d(3, 7, 4, 3), nn.Sigmoid(), nn.Conv2d(7, 3, 3), nn.SiLU())
    units = features(odd, paths, "3")["3"].values
    assert (units[[1, 31, 36]] == units[5]).all()
    assert max(sizes) == 32


@pytest.mark.parametrize(
    "options", [{"tokens": "cls"}, {"tokens": "mean"}, {"regions": {"a": quadrant("upper-left")}}]
)
def test_tokens_and_regions_are_those_of_lone_images(paths, options, sizes):
    vit = timm.models.VisionTransformer(16, 4, embed_dim=32, depth=2, num_heads=2)
    found = features(vit, paths, "blocks.*", **options)
    assert sizes.count(1) == 1
    lone = bl.network_features(
        vit, paths, layers="blocks.*", center=False, preprocess=lambda image: STEPS(image), **options
    )
    for key, units in found.items():
        assert_allclose(units, lone[key], atol=1e-5)


@pytest.mark.parametrize(
    "mixing", [nn.BatchNorm2d(3, track_running_stats=False), nn.Softmax(0), nn.Flatten(0)]
)
def test_stock_layers_that_mix_a_batch_get_lone_images(paths, mixing):
    for path in paths[1:32]:  # The first batch alone would not show the batch norm's mixing.
        shutil.copy(paths[0], path)
    module = nn.Sequential(mixing)
    assert_allclose(features(module, paths, "0")["0"], alone(module, paths, "0").reshape(37, -1), atol=1e-5)


@pytest.mark.parametrize("hooked", [False, True])
def test_the_users_own_code_sees_lone_images(paths, hooked, sizes):
    module = nn.Identity() if hooked else Custom(lambda _, x: x / x.max())
    if hooked:
        module.register_forward_hook(lambda _, __, x: x / x.max())
    features(module, paths, "output")
    assert set(sizes) == {1}


def test_nan_names_its_image_within_a_batch(paths):
    for path in paths:
        Image.new("RGB", (16, 16), (255 * (path == paths[34]),) * 3).save(path)
    with pytest.raises(bl.InputError, match=f"{paths[34].name}: layer 'output'"):
        features(
            nn.Sequential(nn.Flatten(), nn.Unflatten(1, (-1, 32)), nn.ReLU(), _overflow()), paths, "output"
        )


def _overflow():
    layer = nn.Linear(32, 32)
    nn.init.constant_(layer.weight, 3e38)
    return layer


def test_each_output_is_shown_once_though_a_form_fails(paths):
    module, shown = Custom(lambda m, x: m.conv(x).view(1, -1), conv=nn.Conv2d(3, 4, 1)), []
    each_output(
        reader.Reader(load_network(module, STEPS), "conv", "all", paths), lambda index, _: shown.append(index)
    )
    assert sorted(shown) == list(range(37))


def test_files_are_decoded_once(net, paths, monkeypatch):
    opened, decode = [], images._decoded
    monkeypatch.setattr(images, "_decoded", lambda path: opened.append(path) or decode(path))
    bl.network_rdms(net, paths, preprocess=STEPS)
    assert sorted(opened) == sorted([paths[0], *paths])  # The first also shows the layers.


@pytest.mark.parametrize("blank", [False, True])
def test_copies_tie_though_the_first_image_hides_uneven_rounding(paths, blank):
    """One output, or a blank image, often comes out the same from sums that BLAS orders by address."""
    Image.new("RGB", (16, 16), "black" if blank else "olive").save(paths[0])
    for path in paths[2:]:
        shutil.copy(paths[1], path)
    steps = Preprocessing(3, 3, "bilinear", (0, 0, 0), (1, 1, 1))
    for _ in range(4 if blank else 20):
        module = nn.Sequential(nn.Flatten(), nn.Linear(27, 7, not blank), nn.Tanh(), nn.Linear(7, 1))
        units = bl.network_features(module, paths, layers="3", center=False, preprocess=steps)["3"].values
        assert (units[1:] == units[1]).all()


def test_a_patched_method_sees_lone_images(paths, sizes):
    vit = timm.models.VisionTransformer(16, 4, embed_dim=8, depth=1, num_heads=2)
    vit.forward_head = lambda tokens: tokens[:, 0]
    features(vit, paths, "blocks.0")
    assert set(sizes) == {1}


def test_large_inputs_are_not_batched(paths, sizes):
    steps = Preprocessing(900, 900, "nearest", (0, 0, 0), (1, 1, 1))
    bl.network_features(nn.AdaptiveAvgPool2d(4), paths[:2], layers="output", preprocess=steps)
    assert set(sizes) == {1}


def test_each_output_may_be_in_half_precision(paths):
    shown, network = {}, load_network(Custom(lambda _, x: x.bfloat16()), STEPS)
    each_output(reader.Reader(network, "output", "all", paths[:2]), shown.__setitem__)
    assert shown[1].equal(STEPS(Image.open(paths[1]))[None].bfloat16())


def test_an_image_may_give_a_convolution_an_empty_batch(paths):
    def detect(module, pixels):
        boxes = pixels.new_ones(int(pixels.std() > 1.3), 64, 6, 6)
        return module.conv(boxes).sum((0, 2, 3))[None]

    Image.new("RGB", (16, 16), "grey").save(paths[1])
    steps = Preprocessing(16, 16, "nearest", (0.5,) * 3, (0.1,) * 3)
    module = Custom(detect, conv=nn.Conv2d(64, 64, 3, padding=1))
    units = bl.network_features(module, paths[:2], layers="output", center=False, preprocess=steps)["output"]
    assert units.values.any(1).tolist() == [True, False]


def test_copies_tie_through_ragged_tokens(paths):
    for path in paths[2:]:
        shutil.copy(paths[1], path)
    for _ in range(12):
        vit = timm.models.VisionTransformer(16, 4, num_classes=1, embed_dim=6, depth=1, num_heads=2)
        units = features(vit, paths, "output")["output"].values
        assert (units[1:] == units[1]).all()


def with_statistics(module):
    for part in module.modules():
        if isinstance(part, nn.BatchNorm2d):
            for values in (part.running_mean, part.weight.data, part.bias.data):
                values.normal_(std=0.5)
            part.running_var.uniform_(0.5, 2)
    return module


@pytest.mark.parametrize(
    ("layers", "folded"), [(["bn1", "layer1", "fc"], "conv1"), (["conv1", "layer1", "fc"], "layer1.0.conv1")]
)
def test_folded_normalisation_gives_the_plain_features(paths, layers, folded):
    module = with_statistics(bl.networks.resnet(10, width=4, classes=8))
    weights = [value.clone() for value in module.state_dict().values()]
    for layer, units in features(module, paths, layers).items():
        expected = alone(module, paths, layer)
        assert_allclose(units, expected, atol=1e-5 * np.abs(expected).max())
    assert all(map(torch.equal, weights, module.state_dict().values()))
    used = reader.Reader(load_network(module, STEPS), layers, "all", paths)
    used.check()
    assert used._forms[0].folds[0][0] == folded


def test_batch_statistics_are_not_folded_away(paths):
    module = with_statistics(nn.Sequential(nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4)))
    maps = features(module, paths, "1", batch_statistics=37)["1"].values.reshape(37, 4, -1)
    assert_allclose(maps.mean((0, 2)), module[1].bias.detach(), atol=1e-5)
