import copy
import re

import numpy as np
import pytest
import torch
from networks import plain
from networks.plain import Custom, draw, to_tensor
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from sklearn.decomposition import PCA
from torch import nn

import brainlike as bl
from brainlike.networks.convolutions import speed_up_convolutions
from brainlike.networks.inpainting import VGG16_LAYERS, inpainter
from brainlike.networks.regions import region_units
from brainlike.stimuli.boxes import Box, Occluder, quadrant

REGIONS = {"occluded": quadrant("lower-right", 0.25), "visible": quadrant("lower-left", 0.25)}
CROPS = {"occluded": np.s_[..., 10:, 10:], "visible": np.s_[..., 10:, :6]}  # Of a 16 x 16 map.


def occlude(paths):
    for path in paths:
        Occluder().apply(Image.open(path)).save(path)
    return paths


@pytest.fixture(scope="module")
def scenes(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("scenes")
    for path in (data / "occluded-scenes").glob("*.png"):
        Image.open(path).crop((256, 0, 512, 256)).save(folder / f"{path.stem}.bmp")
    return folder


@pytest.mark.parametrize("metric", ["correlation", "sqeuclidean"])
def test_each_region_and_count_equals_its_own_full_svd(net, paths, tmp_path, metric):
    reference, counts = draw(tmp_path / "reference", 15, seed=1), [8, 3, 5]
    options = {"components": counts, "reference": reference, "regions": REGIONS, "preprocess": to_tensor}
    result = bl.network_rdms(net, paths, layers=["9", "4"], metric=metric, **options)
    assert result.dims == ("layer", "region", "components")
    for layer in ("4", "9"):
        for region, crop in CROPS.items():
            shown, fitted = (
                plain.outputs(net, images, layer)[0][crop if layer == "4" else ...].reshape(len(images), -1)
                for images in (paths, reference)
            )
            for count in counts:
                patterns = shown - fitted.mean(0)
                if count <= shown.shape[1]:
                    pca = PCA(count, svd_solver="full").fit(fitted)
                    own = pca.transform(fitted)
                    patterns = pca.transform(shown) * np.sign(own[np.abs(own).argmax(0), range(count)])
                expected = plain.rdm(patterns, metric, center=False)
                found = result.sel(layer=layer, region=region, components=count).values
                assert_allclose(found, expected, atol=5e-4 * expected.max())
    result.save(tmp_path / "rdms.nc")
    assert bl.read_rdms(tmp_path / "rdms.nc").coords["components"].tolist() == counts


def test_regions_and_counts_share_one_pass(net, paths):
    calls = []
    net[0].register_forward_hook(lambda *_: calls.append(1))
    bl.network_rdms(net, paths, layers="4", preprocess=to_tensor)
    plain_calls = len(calls)
    bl.network_rdms(net, paths, layers="4", preprocess=to_tensor, regions=REGIONS, components=[3, 4])
    assert len(calls) == 2 * plain_calls


def test_features_are_labelled_with_the_regions_units(net, paths):
    options = {"layers": ["4", "9"], "preprocess": to_tensor}
    whole = bl.network_features(net, paths, **options)
    features = bl.network_features(net, paths, regions=REGIONS, **options)
    assert list(features) == [(layer, region) for layer in whole for region in REGIONS]
    for (layer, region), found in features.items():
        assert_array_equal(
            found["unit"], region_units(net, REGIONS[region], image=paths[0], **options)[layer]
        )
        assert_array_equal(found, whole[layer].sel(unit=found["unit"]))
    expected = np.arange(64 * 256).reshape(64, 16, 16)[CROPS["visible"]].ravel()
    assert_array_equal(features["4", "visible"]["unit"], expected)
    assert features["9", "visible"].shape == (11, 5)


def test_the_inpainters_quadrants_lose_the_papers_margins():
    net = inpainter(width=1)
    sizes = {layer: len(units) for layer, units in region_units(net, REGIONS["occluded"]).items()}
    spatial = [
        c * (side // 2 - lost) ** 2
        for c, side, lost in [(1, 128, 16), (2, 64, 8), (4, 32, 4), (8, 16, 2), (8, 8, 1)]
    ]
    assert list(sizes.values()) == [*spatial, 128, 32, 8, 32, 128, *spatial[::-1]]


@pytest.mark.parametrize(
    "layout",
    [
        lambda m, x: x.permute(0, 2, 3, 1),
        lambda m, x: torch.cat([x.mean((2, 3))[:, None], x.flatten(2).mT], 1),
    ],
)
def test_channels_last_maps_and_patch_tokens_are_split_too(paths, layout):
    options = {"regions": {"strip": Box(0.5, 0, 0.75, 1)}, "preprocess": to_tensor}
    found = bl.network_rdms(Custom(layout, num_prefix_tokens=1), paths, **options)
    expected = plain.rdm(plain.outputs(nn.Identity(), paths, "")[0][..., 8:12])
    assert_allclose(found.values[0, 0], expected, atol=1e-6)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("fitted_on", ["stimuli", "occluded", "intact"])
@pytest.mark.parametrize("components", [None, 4])
def test_a_blind_region_gives_exact_zeros(net, paths, tmp_path, dtype, fitted_on, components):
    reference = None if fitted_on == "stimuli" else draw(tmp_path / "reference", 7, seed=1)
    occlude(paths + (reference if fitted_on == "occluded" else []))
    options = {"layers": "4", "components": components, "reference": reference, "regions": REGIONS}
    with pytest.warns(bl.BrainlikeWarning, match=r"layer '4 \(occluded\)' of .* constant"):
        result = bl.network_rdms(net.to(dtype), paths, preprocess=to_tensor, **options)
    assert not result.sel(region="occluded").values.any()
    assert (result.sel(region="visible").values > 0).all()
    features = bl.network_features(net, paths, preprocess=to_tensor, **options)["4", "occluded"].values
    assert (features == features[0]).all()
    assert features.any() == (fitted_on == "intact")


@pytest.mark.parametrize("spill", [False, True])
def test_passes_are_announced_and_change_nothing(net, paths, tmp_path, capsys, spill):
    options = {"layers": ["0", "4"], "regions": REGIONS, "components": [3, 4], "preprocess": to_tensor}
    expected = bl.network_rdms(net, paths, **options)
    assert not capsys.readouterr().err
    calls, scratch = [], tmp_path / "scratch"
    scratch.mkdir()
    net[0].register_forward_hook(lambda *_: calls.append(1))
    with bl.memory_budget("400kB"):
        found = bl.network_rdms(net, paths, scratch=scratch if spill else None, **options)
    said = re.search(r"11 images x 9,216 units .* take (\d+) pass(es)? and under", capsys.readouterr().err)
    assert int(said[1]) == len(calls) // len(paths) == (1 if spill else 5)
    assert_allclose(found.values, expected.values, atol=1e-10)
    assert not list(scratch.iterdir())


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"regions": quadrant("lower-left")}, "map one or more names"),
        ({"regions": {}}, "map one or more names"),
        ({"regions": {"a": (0, 0, 1, 1)}}, "must be a Box"),
        ({"regions": REGIONS, "tokens": "mean"}, "need tokens='all'"),
        ({"regions": {"dot": Box(0, 0, 0.2, 0.2)}}, "layer '5', a 4 x 4 map, lies wholly in 'dot'"),
        ({"components": []}, "different counts"),
        ({"components": [2, 2]}, "different counts"),
        ({"components": [2, 2.5]}, "whole number"),
        ({"components": [2, 11]}, "at most 10"),
        ({"batch_statistics": True}, "whole number"),
        ({"batch_statistics": 12}, "at least 12 stimuli"),
        ({"scratch": "no such folder"}, "existing folder"),
    ],
)
def test_bad_options_name_their_cause(net, paths, options, cause):
    with pytest.raises(bl.InputError, match=cause):
        bl.network_rdms(net, paths, layers="5", preprocess=to_tensor, **options)


def test_batch_statistics_equal_training_mode_without_dropout(net, paths, tmp_path):
    reference = draw(tmp_path / "reference", 5, seed=1)
    before, training = copy.deepcopy(net.state_dict()), copy.deepcopy(net)
    training[7].eval()

    def in_batches(images):
        pixels = torch.stack([to_tensor(Image.open(path)) for path in images + images[: -len(images) % 4]])
        return torch.cat([training(batch) for batch in pixels.split(4)])[: len(images)].detach().numpy()

    options = {"layers": "9", "reference": reference, "batch_statistics": 4, "preprocess": to_tensor}
    expected = in_batches(paths) - in_batches(reference).mean(0)
    features = bl.network_features(net, paths, **options)["9"]
    assert_allclose(features, expected, atol=1e-5)
    assert features.attrs == {"batch_statistics": 4}
    result = bl.network_rdms(net, paths, **options)
    assert_allclose(result.values[0], plain.rdm(expected, center=False), atol=1e-4)
    assert "batches of 4 images" in result.notes[0]
    torch.testing.assert_close(net.state_dict(), before, rtol=0, atol=0)
    with pytest.raises(bl.InputError, match="no batch normalisation"):
        bl.network_rdms(net[:2], paths, batch_statistics=4, preprocess=to_tensor)


def test_a_batch_of_one_leaks_the_scene_and_blanks_the_bottleneck(tmp_path):
    paths, net = occlude(draw(tmp_path, 4, size=64)), inpainter(width=2, size=64)
    net.encoder_6.norm.bias.data.normal_()
    options = {"regions": REGIONS, "batch_statistics": 1, "center": False}
    features = bl.network_features(net, paths, **options)
    assert (features["encoder_6", "occluded"] == net.encoder_6.norm.bias.detach().numpy()).all()
    assert not np.ptp(features["encoder_1", "occluded"].values, 0).any()
    assert np.ptp(features["encoder_2", "occluded"].values, 0).all()


@pytest.mark.parametrize("options", [{}, {"groups": 2, "bias": False}, {"output_padding": 1, "dilation": 2}])
def test_fast_transposed_convolutions_equal_plain_ones(options):
    conv, images = (
        nn.ConvTranspose2d(6, 10, 4, 2, 1, **options).requires_grad_(False),
        torch.randn(3, 6, 5, 7),
    )
    expected = conv(images)
    speed_up_convolutions(conv)
    assert "forward" in vars(conv)
    torch.testing.assert_close(conv(images), expected)


def blind_layers(network, scenes, layers):
    features = bl.network_features(network, scenes, layers=layers, regions=REGIONS, center=False)
    assert all(len(values) == 24 and values.any() for values in features.values())
    return [key for key, values in features.items() if (values == values[0]).all()]


def test_the_inpainters_encoder_cannot_see_the_scenes_in_the_occluded_quadrant(scenes):
    expected = [(f"encoder_{level}", "occluded") for level in range(1, 6)]
    assert blind_layers(inpainter(width=4), scenes, None) == expected


def test_three_of_vgg16s_five_taps_are_blind_in_the_occluded_quadrant(scenes):
    expected = [(layer, "occluded") for layer in VGG16_LAYERS[:3]]
    assert blind_layers("vgg16.tv_in1k", scenes, VGG16_LAYERS) == expected
