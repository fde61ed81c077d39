"""timm's families, untrained, so that nothing is downloaded."""

import numpy as np
import pytest
import timm
import torch
from networks import plain
from networks.plain import Custom, to_tensor
from numpy.testing import assert_allclose
from PIL import Image
from timm.models.vision_transformer import VisionTransformer
from torch import nn

import brainlike as bl
from brainlike.networks.loading import load_network
from brainlike.networks.taps import check_layers


def resized(size):
    return lambda image: to_tensor(image.resize((size, size)))


def numbered(name, count):
    return [f"{name}.{index}" for index in range(count)]


def vit(**options):
    return VisionTransformer(img_size=16, patch_size=4, embed_dim=12, depth=2, num_heads=2, **options)


def swin():
    options = {"img_size": 64, "window_size": 4, "embed_dim": 16, "depths": (2, 2), "num_heads": (2, 2)}
    return timm.create_model("swin_tiny_patch4_window7_224", **options)


FAMILIES = {
    "resnet18": ["maxpool", "layer1", "layer2", "layer3", "layer4", "fc"],
    "test_resnet": ["maxpool", "layer1", "layer2", "layer3", "layer4", "fc"],
    "test_convnext": ["stem.1", *numbered("stages", 4), "head.fc"],
    "test_efficientnet": ["bn1", *numbered("blocks", 5), "bn2", "classifier"],
    "test_nfnet": ["stem.conv4", *numbered("stages", 4), "final_act", "head.fc"],
    "test_vit": [*numbered("blocks", 6), "head"],
}


@pytest.mark.parametrize("name", FAMILIES)
def test_default_layers_equal_plain_hooks_with_the_models_own_preprocessing(name, paths):
    model = timm.create_model(name)
    config = model.pretrained_cfg
    mean, sd = (torch.tensor(config[key])[:, None, None] for key in ("mean", "std"))

    def preprocess(image):
        resample = {"bicubic": Image.BICUBIC, "bilinear": Image.BILINEAR}[config["interpolation"]]
        return (to_tensor(image.resize(config["input_size"][1:], resample)) - mean) / sd

    features = bl.network_features(model, paths[:2], center=False)
    assert list(features) == FAMILIES[name]
    for layer in FAMILIES[name][::2]:
        expected = plain.units(model, paths[:2], layer, preprocess)
        assert_allclose(features[layer], expected, atol=1e-5 * np.abs(expected).max())


def test_vgg16_is_read_at_its_five_stages_and_its_classifier():
    with torch.device("meta"):
        model = timm.create_model("vgg16", num_classes=0)
    model.pre_logits = type(model.pre_logits)(512, 8, 7)
    model.head.fc = nn.Linear(8, 4)
    for parameter in model.to_empty(device="cpu").parameters():
        nn.init.zeros_(parameter)
    assert check_layers(model) == [
        *(f"features.{index}" for index in (3, 8, 15, 22, 29)),
        *("pre_logits.act1", "pre_logits.act2", "head.fc"),
    ]


def test_a_short_chain_is_read_after_each_activation(net):
    assert check_layers(load_network(net, resized(16))) == ["1", "4", "6", "9"]


def test_names_and_patterns():
    network = load_network(Custom(lambda m, x: m.vit(x), vit=vit(), spare=nn.Linear(1, 1)), resized(16))
    assert check_layers(network, "vit.blocks.*") == numbered("vit.blocks", 2)
    assert check_layers(network, ["vit.head", "*.fc[12]", "vit.head"]) == [
        "vit.head",
        *(f"vit.blocks.{block}.mlp.fc{layer}" for block in (0, 1) for layer in (1, 2)),
    ]
    with pytest.raises(bl.InputError, match="no layer 'vit.haed'. Did you mean 'vit.head'"):
        check_layers(network, ["vit.norm", "vit.haed"])
    with pytest.raises(bl.InputError, match="'spare' .* is never called"):
        check_layers(network, "spare")


@pytest.mark.parametrize(
    ("options", "prefix"),
    [({}, 1), ({"reg_tokens": 4}, 5), ({"reg_tokens": 9, "class_token": False, "global_pool": "avg"}, 9)],
)
def test_tokens_mind_the_prefix(paths, options, prefix):
    model = vit(**options)

    def read(layer, tokens):
        found = bl.network_features(
            model, paths, layers=layer, tokens=tokens, center=False, preprocess=to_tensor
        )
        return found[layer]

    (block,), (patches,) = (plain.outputs(model, paths, layer) for layer in ("blocks.1", "patch_embed"))
    assert_allclose(read("blocks.1", "all"), block.reshape(11, -1), atol=2e-6)
    assert_allclose(read("blocks.1", "mean"), block[:, prefix:].mean(1), atol=2e-6)
    assert_allclose(read("patch_embed", "mean"), patches.mean(1), atol=2e-6)
    assert_allclose(read("head", "cls"), plain.units(model, paths, "head"), atol=2e-6)
    if model.has_class_token:
        assert_allclose(read("blocks.1", "cls"), block[:, 0], atol=2e-6)
    with pytest.raises(bl.InputError, match="no class token"):
        read("patch_embed" if model.has_class_token else "blocks.1", "cls")


def test_swin_is_averaged_over_space_in_either_layout(paths):
    model, preprocess = swin(), resized(64)
    network = load_network(model, preprocess)
    assert check_layers(network) == ["layers.0", "layers.1", "head.fc"]
    axes = {"layers.0": (1, 2), "layers.1": (1, 2)}  # The first is 16 x 16 x 16.
    features = bl.network_features(network, paths, layers=list(axes), tokens="mean", center=False)
    for layer, space in axes.items():
        (output,) = plain.outputs(model, paths, layer, preprocess)
        assert_allclose(features[layer], output.mean(space), atol=2e-6)
    windows = bl.network_rdms(network, paths, layers="layers.0.blocks.1.attn")
    expected = plain.rdm(plain.units(model, paths, "layers.0.blocks.1.attn", preprocess))
    assert_allclose(windows.values[0], expected, atol=1e-5)
    with pytest.raises(bl.InputError, match="no class token"):
        check_layers(network, tokens="cls")


def test_the_mean_of_a_convolutional_map_is_over_space(net, paths):
    found = bl.network_features(net, paths, layers="4", tokens="mean", center=False, preprocess=to_tensor)
    assert_allclose(found["4"], plain.outputs(net, paths, "4")[0].mean((2, 3)), atol=1e-6)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("resnet-18", "Unknown network 'resnet-18'. Did you mean .*'resnet18'"),
        ("resnet18.a1", "Did you mean .*'resnet18.a1_in1k'"),
        ("resnet200", "no trained weights"),
        (__file__, "never unpickled"),
        (18, "a timm name, a checkpoint or a torch.nn.Module"),
    ],
)
def test_an_unknown_network_is_one_line(name, cause):
    with pytest.raises(bl.InputError, match=cause):
        load_network(name)


def test_a_failed_download_is_one_line(monkeypatch, tmp_path):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    with pytest.raises(bl.InputError, match=r"^test_vit.r160_in1k: its weights could not be [^\n]+$"):
        load_network("test_vit")


def test_the_digest_follows_the_weights_and_not_their_layout(net):
    network = load_network(net, to_tensor)
    digest = network.weights_sha256()
    net.to(memory_format=torch.channels_last)
    assert network.weights_sha256() == digest
    net[3].running_mean[0] += 1
    assert network.weights_sha256() != digest
    assert "to_tensor" in network.describe()
