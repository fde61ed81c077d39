import numpy as np
import pytest
from PIL import Image

from brainlike import InputError
from brainlike.stimuli.boxes import Box, Occluder, quadrant


@pytest.mark.parametrize(
    ("side", "dropped"), [(128, 16), (64, 8), (32, 4), (16, 2), (8, 1), (14, 2), (28, 4)]
)
def test_a_margin_is_rounded_up_at_both_inner_edges(side, dropped):
    rows, columns = quadrant("lower-left", 0.25).slices(side, side)
    assert (rows, columns) == (slice(side // 2 + dropped, side), slice(0, side // 2 - dropped))


def test_the_default_occluder_gives_the_released_scenes(data):
    pair = np.array(Image.open(data / "occluded-scenes" / "Gist_bw-3.png").convert("RGB"))
    np.testing.assert_array_equal(Occluder().apply(Image.fromarray(pair[:, :256])), pair[:, 256:])


def test_an_occluder_leaves_its_input_alone():
    image = Image.new("L", (4, 2), 7)
    assert np.array(Occluder(grey=255).apply(image)).tolist() == [[7, 7, 7, 7], [7, 7, 255, 255]]
    assert image.getextrema() == (7, 7)


def test_pixels_are_not_taken_for_shares():
    with pytest.raises(InputError, match="shares of the image"):
        Box(0, 0, 128, 128)
