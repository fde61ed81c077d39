import numpy as np
import pytest
import torch
from PIL import Image
from scipy.spatial.distance import pdist

import brainlike as bl
from brainlike.stimuli.boxes import Box, Occluder, quadrant


@pytest.fixture(scope="module")
def pictures(tmp_path_factory):
    """Coloured scenes, of another size than the network's input, and reference images."""
    root, rng = tmp_path_factory.mktemp("occluded"), np.random.default_rng(0)
    for folder, count in ("scenes", 5), ("reference", 20):
        (root / folder).mkdir()
        for number in range(count):
            Image.fromarray(rng.integers(0, 255, (48, 80, 3), np.uint8)).save(root / f"{folder}/{number}.png")
    return root


@pytest.fixture(scope="module")
def network():
    torch.manual_seed(0)
    return bl.networks.inpainter(width=2, size=32).eval()


def by_hand(network, folder, count, layer):
    inputs = []
    for number in range(count):
        grey = Image.open(folder / f"{number}.png").convert("L").resize((32, 32), Image.Resampling.BOX)
        values = np.array(grey, np.float32)
        values[16:, 16:] = 128
        inputs.append(np.stack([values / 127.5 - 1] * 3))
    found = []
    hook = network.get_submodule(layer).register_forward_hook(lambda _, __, output: found.append(output))
    with torch.no_grad():
        network(torch.tensor(np.array(inputs)))
    hook.remove()
    return found[0].double().numpy()


@pytest.mark.parametrize(
    ("layer", "part", "cells", "kept"),
    [
        ("encoder_1", "visible", np.s_[10:, :6], 18),
        ("decoder_3", "occluded", np.s_[5:, 5:], 18),
        ("encoder_5", "occluded", np.s_[:, :], 16),  # Latent, and narrower than the count.
    ],
)
def test_scores_equal_an_svd_of_hand_occluded_images(pictures, network, layer, part, cells, kept):
    scenes, reference = (
        by_hand(network, pictures / folder, count, layer)[:, :, *cells].reshape(count, -1)
        for folder, count in (("scenes", 5), ("reference", 20))
    )
    axes = np.linalg.svd(reference - reference.mean(0), full_matrices=False)[2][:kept]
    expected = np.abs((scenes - reference.mean(0)) @ axes.T)
    found = bl.networks.occluded_scores(
        network, pictures / "scenes", components=18, reference=pictures / "reference", layers=[layer]
    )
    np.testing.assert_allclose(np.abs(found[layer, part]), expected, atol=2e-3 * expected.max())


def test_the_spatial_encoder_is_blind_until_batch_statistics_let_the_scene_in(pictures, network):
    scenes = pictures / "scenes"
    blind = [("encoder_1", "occluded"), ("encoder_2", "occluded")]
    assert bl.networks.blind_taps(network, scenes) == blind
    assert bl.networks.blind_taps(network, scenes, batch_statistics=1, layers=["encoder_[12]"]) == blind[:1]
    scores = bl.networks.occluded_scores(network, scenes, components=3)
    assert [key for key, one in scores.items() if not one.any()] == blind


def test_what_is_hidden_reaches_no_network_through_the_resizing(pictures, network):
    smooth = bl.networks.load_network(
        network, type(network.preprocessing)(32, 32, "lanczos", (0,) * 3, (1,) * 3)
    )
    shown = bl.networks.occluding(smooth, Occluder(quadrant("upper-left"), 255))
    pixels = shown.preprocess(Image.open(pictures / "scenes/0.png"))
    assert (pixels[:, :16, :16] == 1).all() and (pixels[0] == pixels[2]).all() and pixels[:, 16:].max() < 1


def test_visible_pixels_ignore_what_is_hidden(tmp_path):
    values = np.random.default_rng(0).integers(0, 255, (4, 64, 64), np.uint8)
    for number, one in enumerate(values):
        Image.fromarray(one).save(tmp_path / f"{number}.png")
    scores = bl.networks.visible_pixel_scores(tmp_path, quadrant("lower-right"), components=3)
    values[:, 32:, 32:] = 0
    np.testing.assert_allclose(pdist(scores), pdist(values.reshape(4, -1).astype(float)))


def test_a_margin_is_kept_from_inner_edges_only():
    assert quadrant("upper-right").inset(0.25) == quadrant("upper-right", 0.25)
    assert Box(0.25, 0, 0.75, 1).inset(0.25) == Box(0.375, 0, 0.625, 1)
