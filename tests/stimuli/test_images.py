import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from brainlike import InputError
from brainlike.core.image_files import find_images
from brainlike.stimuli.images import check_images, open_image


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return [folder / name for name in names]


def test_stems_come_in_natural_order_from_all_subfolders(tmp_path):
    paths = touch(tmp_path, "10.png", "z/2.JPG", "1.Tif", "a.2.png", "a.1.png")
    touch(tmp_path, ".hidden.png", "._1.Tif", "Thumbs.db", "notes.txt", ".ipynb_checkpoints/10.png")
    found = find_images(tmp_path)
    assert list(found) == ["1", "2", "10", "a.1", "a.2"]
    assert found["2"] == tmp_path / "z/2.JPG"
    assert list(find_images(map(str, paths)).items()) == list(found.items())


@pytest.mark.parametrize("names", [("cat.png", "cat.jpg"), ("a/cat.png", "b/cat.png")])
def test_two_files_with_one_stem_are_an_error(tmp_path, names):
    touch(tmp_path, *names)
    with pytest.raises(InputError, match="both be condition 'cat'"):
        find_images(tmp_path)


def test_nothing_to_find_is_an_error(tmp_path):
    (notes,) = touch(tmp_path, "notes.txt")
    for images, cause in [
        (tmp_path, "holds no images"),
        (tmp_path / "absent", "absent: no such folder"),
        (notes, "is a file"),
        ([], "empty"),
        ([tmp_path / "gone.png"], "gone.png: no such image"),
        (np.zeros((2, 8, 8)), "list of paths; got ndarray"),
    ]:
        with pytest.raises(InputError, match=cause):
            find_images(images)


@pytest.mark.parametrize(
    ("mode", "colour", "suffix", "expected"),
    [
        ("L", 77, "png", (77, 77, 77)),
        ("1", 1, "png", (255, 255, 255)),
        ("P", (10, 200, 30), "gif", (10, 200, 30)),
        ("I;16", 100 * 257, "png", (100, 100, 100)),
        ("I;16", 100 * 257, "tif", (100, 100, 100)),
        ("I;16", 100 * 257, "pgm", (100, 100, 100)),
        ("F", 0.2, "tif", (51, 51, 51)),
        ("CMYK", (255, 0, 0, 0), "tif", (0, 255, 255)),
        ("RGBA", (255, 0, 0, 0), "png", (128, 128, 128)),
        ("RGBA", (228, 28, 128, 51), "png", (148, 108, 128)),
        ("LA", (0, 0), "png", (128, 128, 128)),
    ],
)
def test_every_mode_becomes_the_rgb_that_a_viewer_shows(tmp_path, mode, colour, suffix, expected):
    Image.new(mode, (3, 2), colour).save(tmp_path / f"a.{suffix}")
    image = open_image(tmp_path / f"a.{suffix}")
    assert (image.mode, image.size, image.getpixel((1, 1))) == ("RGB", (3, 2), expected)


@pytest.mark.parametrize("mode", ["P", "L", "I;16"])
def test_a_colour_marked_transparent_shows_the_background(tmp_path, mode):
    Image.new(mode, (3, 2), 0).save(tmp_path / "a.png", transparency=0)
    assert open_image(tmp_path / "a.png").getpixel((0, 0)) == (128, 128, 128)


def test_exif_rotation_is_applied(tmp_path, rng):
    pixels = rng.integers(0, 256, (2, 3, 3), dtype=np.uint8)
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(pixels).save(tmp_path / "a.png", exif=exif)
    np.testing.assert_array_equal(open_image(tmp_path / "a.png"), np.rot90(pixels, -1))


def test_unreadable_files_are_named_in_one_line(tmp_path, rng):
    picture = Image.fromarray(rng.integers(0, 256, (64, 64, 3), dtype=np.uint8))
    for name in ("good.png", "cut.jpg", "cut.png"):
        picture.save(tmp_path / name)
    for cut in tmp_path.glob("cut.*"):
        cut.write_bytes(cut.read_bytes()[:1500])
    (tmp_path / "text.png").write_text("not a picture")
    Image.new("F", (2, 2), 300.0).save(tmp_path / "range.tif")
    for name in ("cut.jpg", "cut.png", "text.png", "range.tif", "absent.png"):
        with pytest.raises(InputError, match=f"{name}: cannot be read as an image [^\n]+$"):
            check_images([tmp_path / "good.png", tmp_path / name])


def test_images_need_no_torch():
    code = "import sys, brainlike.networks, brainlike.stimuli.images; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
