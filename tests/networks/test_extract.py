import shutil
import tracemalloc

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

LAYERS = ["0", "2", "3", "4", "6", "9"]


def rdms(net, images, **options):
    return bl.network_rdms(net, images, **{"layers": LAYERS, "preprocess": to_tensor, **options})


@pytest.mark.parametrize("center", [True, False])
@pytest.mark.parametrize("metric", ["correlation", "cosine", "sqeuclidean"])
def test_rdms_equal_plain_hooks(net, paths, metric, center):
    result = rdms(net, paths[0].parent, metric=metric, center=center)
    assert (result.dims, result.metric) == (("layer",), metric)
    assert result.conditions == tuple(str(number) for number in range(1, 12))
    for layer in LAYERS:
        expected = plain.rdm(plain.units(net, paths, layer), metric, center)
        assert_allclose(result.sel(layer=layer).values, expected, atol=2e-5 * expected.max())


@pytest.mark.parametrize("center", [True, False])
def test_features_equal_plain_hooks_despite_in_place_relus(net, paths, center):
    with bl.memory_budget("400kB"):
        features = bl.network_features(net, paths, layers=LAYERS[::-1], center=center, preprocess=to_tensor)
    assert list(features) == LAYERS[::-1]
    for layer, found in features.items():
        expected = plain.units(net, paths, layer)
        assert found.dims == ("image", "unit")
        assert found["image"].values.tolist() == [path.stem for path in paths]
        assert_allclose(found, expected - center * expected.mean(0), atol=2e-6)
    assert features["0"].min() < 0


def test_file_order_and_names_change_no_distance(net, paths, tmp_path, rng):
    expected = rdms(net, paths)
    order = rng.permutation(len(paths))
    assert_array_equal(rdms(net, [paths[i] for i in order]).values, expected.values)
    renamed = [shutil.copy(paths[i], tmp_path / f"a.{new}.png") for new, i in enumerate(order)]
    assert_allclose(rdms(net, renamed).square(), expected.square()[:, order][:, :, order], atol=1e-12)


@pytest.mark.parametrize("threads", ["1", "3"])
def test_threads_change_nothing(net, paths, monkeypatch, threads):
    expected = rdms(net, paths)
    monkeypatch.setenv("BRAINLIKE_THREADS", threads)
    assert_allclose(rdms(net, paths).values, expected.values, atol=1e-12)


@pytest.mark.parametrize("components", [None, 5])
def test_a_tiny_budget_holds_and_changes_nothing(tmp_path, components):
    paths = draw(tmp_path, 40, size=32)
    wide = nn.Sequential(nn.Conv2d(3, 64, 1), nn.Tanh())  # 21 MB of activations.
    options = {"layers": ["0", "1"], "components": components}
    expected = rdms(wide, paths, **options)
    tracemalloc.start()
    try:
        with bl.memory_budget("2MB"):
            result = rdms(wide, paths, **options)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 2_000_000
    assert_allclose(result.values, expected.values, atol=1e-10)


def test_a_pass_ends_at_its_last_tap(net, paths):
    calls = []
    net[9].register_forward_hook(lambda *_: calls.append(1))
    rdms(net, paths, layers="2")
    assert len(calls) == 1  # Finding the layers takes one whole pass.


@pytest.mark.parametrize("metric", ["correlation", "cosine", "sqeuclidean"])
@pytest.mark.parametrize("options", [{}, {"center": False}, {"components": 3}])
def test_a_constant_layer_gives_an_exactly_constant_rdm(paths, metric, options):
    blind = Custom(lambda m, x: m.out(x.flatten(1)[:, :7] * 0 + 0.3).sigmoid(), out=nn.Linear(7, 13))
    with pytest.warns(bl.BrainlikeWarning, match="'output'.*constant"):
        result = rdms(blind, paths, layers="output", metric=metric, **options)
    assert not result.values.any()
    assert len(result.notes) == 1


def test_copies_of_an_image_tie_exactly(net, paths):
    shutil.copy(paths[0], paths[-1])
    square = rdms(net, paths).square()
    assert_array_equal(square[:, 0], square[:, -1])


def test_a_flat_pattern_has_no_correlation(paths):
    Image.new("RGB", (16, 16), (77, 77, 77)).save(paths[0])
    with pytest.warns(bl.BrainlikeWarning, match="missing"):
        result = rdms(nn.Flatten(), paths, layers=None, center=False)
    assert_array_equal(np.isnan(result.values[0]), np.arange(55) < 10)


def test_units_are_centred_on_the_reference(net, paths, tmp_path):
    others = draw(tmp_path / "a", 4, seed=1) + draw(tmp_path / "b", 3, seed=2)  # Their names repeat.
    expected = plain.units(net, paths, "4") - plain.units(net, others, "4").mean(0)
    assert_allclose(
        rdms(net, paths, layers="4", reference=others).values[0], plain.rdm(expected, center=False), atol=1e-6
    )
    features = bl.network_features(net, paths, layers="4", reference=others, preprocess=to_tensor)
    assert_allclose(features["4"], expected, atol=2e-6)


@pytest.mark.parametrize("on_reference", [True, False])
def test_components_equal_a_full_svd(net, paths, tmp_path, on_reference):
    reference = draw(tmp_path / "reference", 15, seed=1) if on_reference else None
    options = {"layers": ["4", "9"], "components": 6, "reference": reference, "preprocess": to_tensor}
    fitted = plain.units(net, reference or paths, "4")
    pca = PCA(6, svd_solver="full").fit(fitted)
    own = pca.transform(fitted)
    expected = pca.transform(plain.units(net, paths, "4")) * np.sign(own[np.abs(own).argmax(0), range(6)])
    features = bl.network_features(net, paths, **options)
    assert features["4"].dims == ("image", "component")
    assert_allclose(features["4"], expected, atol=1e-4 * np.abs(expected).max())
    assert dict(features["9"].sizes) == {"image": 11, "unit": 5}
    for metric in ("correlation", "sqeuclidean"):
        result = bl.network_rdms(net, paths, metric=metric, **options)
        for layer, patterns in features.items():
            expected = plain.rdm(patterns.values.astype(float), metric, center=False)
            assert_allclose(result.sel(layer=layer).values, expected, atol=1e-6 * expected.max())


def test_components_beyond_a_layers_rank_are_zero(paths):
    two = Custom(lambda m, x: x[:, :2, 0, 0].repeat(1, 5))
    scores = bl.network_features(two, paths, components=4, preprocess=to_tensor)["output"].values
    assert scores[:, :2].all()
    assert not scores[:, 2:].any()


def test_a_reference_image_that_is_a_stimulus_is_an_error(net, paths, tmp_path):
    reference = draw(tmp_path / "reference", 3, seed=1)
    Image.open(paths[4]).save(reference[0].with_name("other.bmp"))
    with pytest.raises(bl.InputError, match="other.bmp: .* also the stimulus .*5.png"):
        rdms(net, paths, reference=tmp_path / "reference")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"metric": "crossnobis"}, "metric must be one of"),
        ({"tokens": "first"}, "tokens must be one of"),
        ({"components": 11}, "11 stimuli give at most 10 components"),
        ({"components": 0}, "components must be a whole number"),
        ({"components": 2, "center": False}, "need center=True"),
        ({"layers": []}, "one or more names"),
        ({"layers": [2]}, "one or more names"),
        ({"preprocess": None}, "carries no preprocessing"),
        ({"preprocess": "imagenet"}, "must be a function"),
        ({"preprocess": lambda image: image}, "must return a tensor"),
        ({"preprocess": lambda image: to_tensor(image)[:1]}, r"failed on an input of shape \(1, 1, 16, 16\)"),
    ],
)
def test_bad_options_name_their_cause(net, paths, options, cause):
    with pytest.raises(bl.InputError, match=cause):
        rdms(net, paths, **options)


def test_one_image_has_features_but_no_rdm(net, paths):
    with pytest.raises(bl.InputError, match="at least 2 images"):
        rdms(net, paths[:1], center=False)
    features = bl.network_features(net, paths[:1], layers="9", center=False, preprocess=to_tensor)
    assert_allclose(features["9"], plain.units(net, paths[:1], "9"), atol=1e-6)


def test_nan_names_the_image_and_the_layer(paths):
    Image.new("RGB", (16, 16)).save(paths[6])
    with pytest.raises(bl.InputError, match="7.png: layer 'output' .* NaN"):
        rdms(Custom(lambda m, x: x / x.sum()), paths, layers=None)


def test_an_image_of_another_size_is_named(paths):
    Image.new("RGB", (8, 32)).save(paths[6])
    with pytest.raises(bl.InputError, match="7.png: .* one size"):
        rdms(nn.Conv2d(3, 2, 1), paths, layers=None)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
def test_the_gpu_runs_it_at_full_precision(net, paths):
    expected = plain.units(net, paths, "6")
    devices = set()
    net[0].register_forward_hook(lambda _, __, output: devices.add(output.device.type))
    features = bl.network_features(net, paths, layers="6", center=False, preprocess=to_tensor)
    assert_allclose(features["6"], expected, atol=2e-6)  # TF32 would be off by 1e-4.
    assert devices == {"cuda"}
    assert net[0].weight.device.type == "cpu"
