"""One picture in the forms in which labs save it, through every caller that takes pictures."""

import json
import os
import struct
import zlib
from pathlib import Path
from unicodedata import normalize

import imageio.v3 as iio
import numpy as np
import pytest
import tifffile
from PIL import Image

import brainlike
from brainlike import InputError, image_complexity
from brainlike.core.file_patterns import FilePattern
from brainlike.core.image_files import find_images, image_paths
from brainlike.stimuli.apertures import read_apertures
from brainlike.stimuli.coco import read_coco
from brainlike.stimuli.cutouts import cut_out, square_scene
from brainlike.stimuli.images import open_image, pixels, shorter_side
from brainlike.stimuli.objects import folder_objects
from brainlike.stimuli.occlusion import grey_scenes

GREY = np.random.default_rng(0).integers(0, 256, (16, 24), np.uint8)
GREY[0, :2] = 0, 255
DEEP, RGB = GREY.astype(np.uint16) * 257, np.dstack([GREY] * 3)
# Orientation 6, and a resolution that is text.
FAULTY_EXIF = b"Exif\0\0II*\0" + struct.pack("<IHHHIIHHI4sI", 8, 2, 274, 3, 1, 6, 282, 2, 4, b"72", 0)


def pillow(values, mode=None, **options):
    return lambda path: Image.fromarray(values).convert(mode).save(path, **options)


def tiff(values, **options):
    return lambda path: tifffile.imwrite(path, values, **options)


def turned(values, orientation, **options):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return pillow(values, exif=exif, **options)


def twelve_bits(path):
    first, second = np.rint(GREY.reshape(-1, 2).T * (4095 / 255)).astype(int)
    packed = np.uint8([first >> 4, (first & 15) << 4 | second >> 8, second & 255]).T.tobytes()
    tags = {256: 24, 257: 16, 258: 12, 259: 1, 262: 1, 273: 8, 278: 16, 279: len(packed)}
    entries = b"".join(struct.pack("<HHII", tag, 3, 1, value) for tag, value in tags.items())
    path.write_bytes(
        struct.pack("<2sHI", b"II", 42, 8 + len(packed)) + packed + b"\x08\0" + entries + bytes(4)
    )


SAME_PICTURE = {
    "grey.PNG": pillow(GREY),
    "grey as colour.BMP": pillow(RGB),
    "targa.tga": pillow(RGB),
    "palette.png": pillow(GREY, "P"),
    "palette.gif": pillow(GREY, "P"),
    "opaque alpha.png": pillow(GREY, "RGBA"),
    "grey and alpha.png": pillow(GREY, "LA"),
    "cmyk.TIF": pillow(GREY, "CMYK"),
    "lossless.webp": pillow(RGB, lossless=True),
    "png under another name.jpg": pillow(GREY, format="png"),
    "16 bits.png": pillow(DEEP),
    "16 bits.pgm": pillow(DEEP),
    "16 bits, big-endian.tif": tiff(DEEP, byteorder=">"),
    "16 bits, colour.tif": tiff(np.dstack([DEEP] * 3), photometric="rgb"),
    "16 bits, white is zero.tif": tiff(65535 - DEEP, photometric="miniswhite"),
    "8 bits, white is zero.tif": tiff(255 - GREY, photometric="miniswhite"),
    "12 bits.tif": twelve_bits,
    "32 bits, to 255.tif": tiff(GREY.astype(np.int32)),
    "floats, to 1.tif": tiff(np.float32(GREY / 255)),
    "floats, to 255.tif": tiff(np.float32(GREY)),
    "mirrored.png": turned(GREY[:, ::-1], 2),
    "upside down.png": turned(GREY[::-1, ::-1], 3),
    "flipped.png": turned(GREY[::-1], 4),
    "transposed.png": turned(GREY.T, 5),
    "transversed.png": turned(GREY.T[::-1, ::-1], 7),
    "on its side, with a faulty tag.png": pillow(np.rot90(GREY), exif=FAULTY_EXIF),
    "damaged exif.png": pillow(GREY, exif=b"Exif\0\0not a table of tags"),
    "on its side.png": turned(np.rot90(DEEP), 6),
    "on its side.tif": turned(np.rot90(GREY), 6),
    "on its other side.webp": turned(np.rot90(RGB, -1), 8, lossless=True),
}


def png_header(width, height):
    chunks = (b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0), b"IDAT")
    packed = (struct.pack(">I", len(one) - 4) + one + struct.pack(">I", zlib.crc32(one)) for one in chunks)
    return lambda path: path.write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(packed))


REFUSED = {
    "8 bits within 16.png": (pillow(GREY.astype(np.uint16)), "would be black; save it in 8 bits"),
    "negative.tif": (tiff(np.float32(GREY) - 128), "none of them negative"),
    "missing values.tif": (tiff(np.full((4, 4), np.nan, np.float32)), "must be finite"),
    "postscript.png": (pillow(GREY, format="eps"), "PostScript program; convert it"),
    "huge.png": (png_header(13_000, 13_000), "over the limit of 150,000,000 pixels"),
    "absurd.png": (png_header(10**6, 10**6), "over the limit of 150,000,000 pixels"),
}


@pytest.fixture(scope="module")
def complexity():
    return image_complexity(GREY)


@pytest.mark.parametrize("name", SAME_PICTURE)
def test_every_form_is_the_same_picture_to_every_caller(tmp_path, name, complexity):
    SAME_PICTURE[name](path := tmp_path / name)
    np.testing.assert_array_equal(open_image(path), RGB)
    np.testing.assert_array_equal(grey_scenes(tmp_path, GREY.shape)[path.stem], GREY)
    np.testing.assert_array_equal(square_scene(path, 16), GREY[:, 4:20])
    assert image_complexity(path).ce == pytest.approx(complexity.ce, rel=1e-3)
    with Image.open(path) as opened:
        np.testing.assert_array_equal(square_scene(opened, 16), square_scene(open_image(path), 16))
    assert shorter_side(path) == 16
    Image.fromarray(GREY).save(tmp_path / "z.png")
    np.testing.assert_allclose(read_apertures(tmp_path), [GREY / 255] * 2, atol=2e-4)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("name", REFUSED)
def test_what_would_be_misread_is_refused_with_the_cause(tmp_path, name):
    write, cause = REFUSED[name]
    write(tmp_path / name)
    for read in (open_image, square_scene):
        with pytest.raises(InputError, match=f"{name}: .*{cause}"):
            read(tmp_path / name)


def test_a_cmyk_jpeg_keeps_its_colours(tmp_path):
    Image.new("RGB", (8, 8), (200, 30, 90)).convert("CMYK").save(tmp_path / "a.JPEG", quality=95)
    assert open_image(tmp_path / "a.JPEG").getpixel((4, 4)) == pytest.approx((200, 30, 90), abs=2)


def test_every_form_of_mask_marks_the_same_object(tmp_path):
    inside, edge = np.zeros((2, *GREY.shape), bool)
    inside[4:12, 6:14], edge[4, 6:14] = True, True
    labels = Image.fromarray(np.uint8(inside) + edge)
    labels.putpalette([0, 0, 0, 64, 0, 0, 224, 224, 192])  # Pascal VOC's cat, and its outline.
    forms = [inside, np.uint8(inside), np.uint16(inside), np.uint16(inside) * 65535]
    forms += [np.dstack([RGB, np.uint8(inside) * 255]), np.uint8(inside[..., None] * [0, 0, 128])]
    expected = cut_out(GREY, inside, name="a", category="b", size=16).alpha
    for mask in (*map(Image.fromarray, forms), labels):
        mask.save(tmp_path / "mask.png")
        found = cut_out(GREY, tmp_path / "mask.png", name="a", category="b", size=16)
        np.testing.assert_array_equal(found.alpha, expected)


def save(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(GREY).save(folder / name, "png")


def test_what_systems_leave_behind_is_no_image(tmp_path):
    save(tmp_path, "a.png", "sub/b.JPG", "._a.png", ".DS_Store", "Thumbs.db", "a.heic")
    save(tmp_path, "__MACOSX/._a.png", "@eaDir/a.png/SYNOFILE_THUMB_M.jpg", "$RECYCLE.BIN/old.png")
    (tmp_path / "sub" / "up").symlink_to(tmp_path)
    assert image_paths(tmp_path) == [tmp_path / "a.png", tmp_path / "sub/b.JPG"]
    listed = [path for path in tmp_path.iterdir() if path.is_file() and path.suffix != ".heic"]
    assert image_paths(listed) == [tmp_path / "a.png"]
    save(tmp_path, "c.HEIC")
    with pytest.raises(InputError, match=r"'c.HEIC' cannot be decoded; convert"):
        image_paths(tmp_path)


@pytest.mark.parametrize(("stored", "typed"), [("NFD", "NFC"), ("NFC", "NFD")])
def test_accents_match_however_they_are_spelled(tmp_path, stored, typed):
    folder, names = "mes scènes [v2] (1)", ["bête/fée.png", "bête/été [1].png"]
    save(tmp_path / normalize(stored, folder), *(normalize(stored, name) for name in names))
    given = tmp_path / normalize(typed, folder)
    assert [normalize("NFC", path.name) for path in image_paths(given)] == ["fée.png", "été [1].png"]
    assert find_images(given) == find_images(given / normalize(typed, name) for name in names)
    assert set(find_images(given)) == {"fée", "été [1]"}
    assert {entry.name for entry in folder_objects(given)} == {"bête_fée", "bête_été_[1]"}
    np.testing.assert_array_equal(pixels(given / normalize(typed, names[0])), GREY)
    pattern = FilePattern(tmp_path, normalize(typed, f"{folder}/bête/{{subject}}.png"))
    assert {labels["subject"] for labels in pattern.matches()} == {"fée", "été [1]"}
    assert pattern.filled({"subject": "fée"}).is_file()
    photographs = [{"id": 1, "file_name": normalize(typed, "bête\\fée.png")}]
    (tmp_path / "a.json").write_text(json.dumps({"images": photographs, "categories": []}))
    assert read_coco(tmp_path / "a.json", given).photographs[0].path.is_file()


def test_a_name_that_is_not_utf8_is_refused(tmp_path):
    try:
        save(tmp_path, os.fsdecode(b"\xe9t\xe9.png"))
    except (OSError, UnicodeError):
        pytest.skip("this file system has no such names")
    with pytest.raises(InputError, match="not UTF-8"):
        find_images(tmp_path)


def test_there_is_one_decoder():
    sources = Path(brainlike.__file__).parent.rglob("*.py")
    calls = (b"Image.open(", b"imread(", b"decode_image(")
    assert [path.name for path in sources if any(map(path.read_bytes().__contains__, calls))] == ["images.py"]


@pytest.mark.parametrize(
    ("folder", "count", "step"),
    [
        ("algonauts92/images", 92, 1),
        ("coco50", 50, 3),
        ("occluded-scenes", 24, 1),
        ("prf-bars/stimuli", 400, 21),
        ("scenes15", 3000, 39),
    ],
)
def test_real_folders_hold_the_pixels_that_imageio_reads(data, folder, count, step):
    paths = image_paths(data / folder)
    assert len(paths) == count
    for path in paths[::step]:
        expected = np.atleast_3d(iio.imread(path))
        assert expected.shape[2] < 4 or expected[..., 3].min() == 255
        assert (np.asarray(open_image(path)) == expected[..., :3]).all()
