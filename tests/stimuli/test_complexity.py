from dataclasses import astuple

import numpy as np
import pytest
import reference_complexity as plain
from PIL import Image
from scipy import ndimage

from brainlike.core.errors import InputError
from brainlike.stimuli.complexity import complexity_levels, image_complexity

Y, X = np.mgrid[:256, :256]


def measured(image, **geometry):
    return astuple(image_complexity(image, **geometry))


def texture(rng, *shape):
    return np.clip(110 + 150 * ndimage.gaussian_filter(rng.normal(size=shape), 1), 0, 220).astype(np.uint8)


def test_known_values_of_a_formula_image():
    image = ((7 * X**2 + 13 * Y**2 + 3 * X * Y) % 251).astype(np.uint8)
    assert measured(image) == pytest.approx((0.0103971, 2.08161, 0.0115694, 2.0740), rel=1e-5)


def test_a_checkerboard_differs_from_known_values_only_in_its_flat_patches():
    """Rounding gave flat patches the peak contrast in the known ce and beta, and none in sc and gamma."""
    image = (64 + 128 * ((X // 32 + Y // 32) % 2)).astype(np.uint8)
    known = (0.00881402, 1.91601, 0.00987689, 1.91256)
    assert plain.complexity(image / 192, flat_is_peak=True)[::2] == pytest.approx(known[::2], rel=5e-4)
    assert measured(image) == pytest.approx(plain.complexity(image / 192), rel=1e-6)
    assert measured(image)[1::2] == pytest.approx(known[1::2], rel=1e-5)


@pytest.mark.parametrize(
    ("shape", "geometry"), [((64, 64), {}), ((9, 20), {}), ((75, 131), {"pixel_mm": 1.1, "distance_mm": 700})]
)
def test_equals_the_plain_steps(rng, shape, geometry):
    image = texture(rng, *shape)
    expected = plain.complexity(image / image.max(), **geometry)
    assert measured(image, **geometry) == pytest.approx(expected, rel=1e-8)


def test_colour_is_measured_in_its_intensity_plane(rng):
    image = texture(rng, 48, 40, 3)
    expected = plain.complexity(image @ [0.3, 0.58, 0.11] / 255)
    for form in (image, image / 255, image.astype(float), image.astype(np.uint16) * 257):
        assert measured(form) == pytest.approx(expected, rel=1e-8)


def test_a_grey_picture_gives_the_same_however_it_is_stored(rng, tmp_path):
    grey = texture(rng, 40, 48)
    forms = [grey / 255, np.dstack([grey] * 3), Image.fromarray(grey).convert("RGB")]
    for mode in ("L", "RGB", "RGBA", "P"):
        forms.append(tmp_path / f"{mode}.png")
        Image.fromarray(grey).convert(mode).save(forms[-1])
    Image.fromarray(grey.astype(np.uint16) * 3).save(tmp_path / "deep.png")
    for form in (*forms, str(tmp_path / "deep.png")):
        assert measured(form) == pytest.approx(measured(grey), rel=1e-9)


@pytest.mark.parametrize("grey", [0, 77, 128])
def test_a_flat_picture_has_no_contrast(grey):
    found = measured(np.full((40, 40), grey, np.uint8))
    assert found[0] == 0 and np.isnan(found[1:]).all()


def test_a_uniform_surround_lowers_both_measures(rng):
    cluttered = texture(rng, 128, 128)
    alone = np.pad(cluttered[48:80, 48:80], 48, constant_values=110)
    assert (np.array(measured(alone)[:2]) < np.array(measured(cluttered)[:2]) / 2).all()


def test_levels_follow_the_sum_of_z_scores():
    ce, sc = np.array([1, 2, 3, 4, 5, 6]) * 1e-3, np.array([5.5, 1, 2, 3, 6, 4])
    assert complexity_levels(ce, sc)[1].tolist() == [1, 0, 0, 1, 2, 2]


@pytest.mark.parametrize(
    ("image", "options", "message"),
    [
        (np.ones((3, 20, 20)), {}, "got shape"),
        (np.full((9, 9), np.nan), {}, "finite"),
        (-np.ones((9, 9)), {}, "negative"),
        (np.full((9, 9, 3), 300.0), {}, "up to 300"),
        (np.ones((9, 9)), {"distance_mm": 0}, "distance_mm"),
        ("absent.png", {}, "absent.png"),
    ],
)
def test_bad_input(image, options, message):
    with pytest.raises(InputError, match=message):
        image_complexity(image, **options)
