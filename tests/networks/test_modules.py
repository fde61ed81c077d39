"""Any module works, and is left as it was."""

import copy
import gc
import time
import weakref

import pytest
import torch
from networks import plain
from networks.plain import Custom, to_tensor
from numpy.testing import assert_allclose
from torch import nn

import brainlike as bl
from brainlike.networks.convolutions import speed_up_convolutions
from brainlike.networks.running import replicate

fast_convolutions = pytest.mark.skipif(
    torch.cuda.is_available() or not torch.backends.mkldnn.is_available(), reason="they are not used here"
)


def features(module, paths, layers=None):
    return bl.network_features(module, paths, layers=layers, center=False, preprocess=to_tensor)


def snapshot(module):
    return (
        [(m.training, dict(m._forward_hooks), set(vars(m))) for m in module.modules()],
        [(id(p), p.requires_grad, p.grad) for p in module.parameters()],
        [(v.tolist(), v.stride(), v.dtype, v.device) for v in module.state_dict().values()],
        (torch.get_num_threads(), torch.backends.cudnn.conv.fp32_precision, torch.is_grad_enabled()),
    )


@pytest.mark.parametrize("fails", [False, True])
def test_the_module_and_torch_are_left_as_they_were(net, paths, fails):
    torch.set_num_threads(2)
    net[7].eval()
    net[2].to(memory_format=torch.channels_last)
    net[0].register_forward_hook(lambda *_: None)
    before = snapshot(net)
    if fails:
        with pytest.raises(bl.InputError):
            features(net, paths, "absent")
    else:
        features(net, paths)
    assert snapshot(net) == before


def test_the_users_hooks_still_act(net, paths):
    net[0].register_forward_hook(lambda _, __, output: -output)
    assert_allclose(features(net, paths, "4")["4"], plain.units(net, paths, "4"), atol=2e-6)


def test_parts_reached_through_a_closure_are_evaluated_and_unchanged(paths):
    norm = nn.BatchNorm2d(3)
    module = Custom(lambda m, x: norm(x), norm=norm)
    found = features(module, paths, "output")["output"]
    assert norm.training and not norm.running_mean.any()
    assert_allclose(found, plain.units(norm, paths, ""), atol=1e-6)


def recur(module, x):
    module.state = x
    for _ in range(3):
        time.sleep(0.001)  # Lets another thread in.
        module.state = module.cell(module.state + x).tanh()
    return module.state


def test_a_recurrent_module_gives_one_rdm_per_call(paths):
    module = Custom(recur, cell=nn.Conv2d(3, 3, 3, padding=1))
    result = bl.network_rdms(module, paths, preprocess=to_tensor)
    assert result.coords["layer"].tolist() == ["cell@1", "cell@2", "cell@3"]
    assert_allclose(
        result.values, [plain.rdm(step) for step in plain.outputs(module, paths, "cell")], atol=1e-6
    )
    assert list(features(module, paths, "cell")) == ["cell@1", "cell@2", "cell@3"]
    assert list(features(module, paths, "cell@2")) == ["cell@2"]


def test_tuples_and_sequence_first_outputs_work(paths):
    module = Custom(lambda m, x: {"all": m.lstm(x.mean(1).transpose(0, 1))}, lstm=nn.LSTM(16, 11))
    (expected,) = plain.outputs(module, paths, "lstm")
    for found in features(module, paths, ["lstm", "output"]).values():
        assert_allclose(found, expected.swapaxes(0, 1).reshape(11, -1), atol=1e-6)


@pytest.mark.parametrize(
    "function",
    [
        lambda m, x: m.fc(m.conv(x).view(len(x), -1)),
        lambda m, x: m.fc(m.conv(x).as_strided((len(x), 1024), (1024, 1))),
        lambda m, x: m.fc(m.conv(x.mul_(2)).flatten(1)),
    ],
    ids=["view", "strides", "input changed in place"],
)
def test_modules_that_depend_on_memory_layout_work(paths, function):
    module = Custom(function, conv=nn.Conv2d(3, 4, 1), fc=nn.Linear(1024, 6))
    assert_allclose(features(module, paths, "fc")["fc"], plain.units(module, paths, "fc"), atol=2e-6)


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_weight_norm_works(paths):
    conv = nn.Conv2d(3, 4, 3)
    expected = plain.units(conv, paths, "")
    assert_allclose(features(nn.utils.weight_norm(conv), paths)["output"], expected, atol=1e-6)


def test_precision_is_float32_or_better(net, paths):
    expected = plain.units(copy.deepcopy(net).double(), paths, "9", lambda image: to_tensor(image).double())
    with torch.autocast("cpu"):
        assert_allclose(features(net, paths, "9")["9"], expected, atol=1e-6)
    assert_allclose(features(net.double(), paths, "9")["9"], expected, atol=1e-13)
    found = features(net.half(), paths, "9")["9"]
    assert net[0].weight.dtype == torch.float16
    assert_allclose(found, plain.units(net.float(), paths, "9"), atol=1e-6)


def remember(module, x):
    module.total = module.total + x
    return module.total


@pytest.mark.parametrize("function", [lambda m, x: nn.functional.dropout(x), remember])
def test_randomness_or_memory_of_earlier_images_is_an_error(paths, function):
    with pytest.raises(bl.InputError, match="changes when the same image is shown again"):
        features(Custom(function, total=0), paths)


def test_a_layer_that_skips_an_image_is_an_error(paths):
    first = to_tensor(plain.Image.open(paths[0]))
    module = Custom(lambda m, x: m.conv(x) if torch.equal(x[0].cpu(), first) else x, conv=nn.Conv2d(3, 3, 1))
    with pytest.raises(bl.InputError, match="'conv' ran for the first image, but not"):
        features(module, paths, "conv")


@fast_convolutions
@pytest.mark.parametrize("size", [(7, 7), (10, 10), (11, 14), (47, 31), (1, 101), (3, 3)])
@pytest.mark.parametrize(
    "options",
    [
        {"padding": 1},
        {"padding": 1, "bias": False},
        {"padding": 1, "stride": 2},
        {"padding": 2, "dilation": 2, "groups": 2},
    ],
)
def test_fast_convolutions_are_as_accurate_as_float32_allows(size, options):
    conv, images = nn.Conv2d(64, 80, 3, **options), torch.randn(2, 64, *size)
    fast = replicate(conv)
    speed_up_convolutions(fast)
    assert "forward" in vars(fast)
    exact = copy.deepcopy(conv).double()(images.double())
    assert fast(images).shape == exact.shape
    assert (fast(images) - exact).abs().max() < 2.0**-18 * exact.abs().max()


def test_the_copies_are_freed_without_waiting_for_the_garbage_collector(net, paths):
    """A study may run fifty networks in one process."""
    copies = []
    net[2].register_forward_hook(lambda part, *_: copies.append(weakref.ref(part)))
    gc.disable()
    try:
        features(net, paths)
        assert copies and not any(part() for part in copies)
    finally:
        gc.enable()


def test_not_even_rounding_crosses_a_receptive_field(net, paths):
    for path in paths:
        image = plain.Image.open(path)
        image.paste((128, 128, 128), (7, 7, 16, 16))
        image.save(path)
    maps = features(net, paths, "4")["4"].values.reshape(11, 64, 16, 16)
    assert (maps[..., 9:, 9:] == maps[0, :, 9:, 9:]).all()
    assert (maps[..., 8, 8] != maps[0, :, 8, 8]).any()


@fast_convolutions
def test_an_ordinary_network_does_get_the_fast_convolutions(net, paths):
    """A fault in them would otherwise only make it slow."""
    channels_last = []
    net[2].register_forward_hook(lambda _, __, output: channels_last.append(output.stride(1) == 1))
    features(net, paths)
    assert channels_last[-11:] == [True] * 11
