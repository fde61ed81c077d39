import json

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy import ndimage

from brainlike.cli import main
from brainlike.core.errors import BrainlikeWarning, InputError
from brainlike.stimuli.cutouts import Cutout, bounds, cut_out
from brainlike.stimuli.masking import masking_stimuli
from brainlike.stimuli.objects import coco_objects, cut_objects, folder_objects
from brainlike.stimuli.scrambling import phase_scramble
from brainlike.stimuli.trials import Timing, mask_states, trial_list

CATEGORIES = ["suitcase", "bird", "cat", "hydrant", "frisbee"]
MASK = np.zeros((40, 60), bool)
MASK[10:20, 30:50] = True


def photograph(rng):
    """A bright object in a dark scene."""
    return np.where(MASK, 240, rng.integers(20, 120, MASK.shape)).astype(np.uint8)


@pytest.fixture(scope="module")
def made():
    """The paper's design. A scene's contrast rises with its number."""
    rng, alpha = np.random.default_rng(0), np.pad(np.ones((4, 4)), 6)
    cutouts = [
        Cutout(f"{category}{number}", category, np.full((16, 16), 200, np.uint8), alpha)
        for category in CATEGORIES
        for number in range(24)
    ]
    scenes = {
        f"s{i}": (128 + rng.uniform(-20 - i / 2, 20 + i / 2, (16, 16))).astype("u1") for i in range(120)
    }
    return masking_stimuli(cutouts, scenes=scenes, masks=20)


@pytest.fixture
def folders(tmp_path, rng):
    """The same six objects as pictures with masks, as pictures with alpha, and as COCO annotations."""
    coco = {"images": [], "annotations": [], "categories": [{"id": 0, "name": "a b"}, {"id": 1, "name": "ç"}]}
    for index in range(6):
        name, picture = f"{coco['categories'][index % 2]['name']}/{index // 2}.png", photograph(rng)
        layers = {"photos": picture, "marks": MASK, "alpha": np.dstack([picture, MASK * np.uint8(255)])}
        for folder, values in layers.items():
            (tmp_path / folder / name).parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(values).save(tmp_path / folder / name)
        coco["images"].append({"id": index, "file_name": name, "height": 40, "width": 60})
        outline = [[30, 10, 50, 10, 50, 20, 30, 20]]
        at_edge = [[0, 0, 25, 0, 25, 30, 0, 30]]
        in_pieces = [[5, 5, 25, 5, 25, 15, 5, 15], [5, 22, 25, 22, 25, 32, 5, 32]]
        for shape, crowd in ((outline, 0), (at_edge, 0), (in_pieces, 0), ([[5, 5, 55, 5, 55, 35]], 1)):
            note = {"image_id": index, "category_id": index % 2, "segmentation": shape, "iscrowd": crowd}
            coco["annotations"].append(note | {"id": len(coco["annotations"])})
    (tmp_path / "coco.json").write_text(json.dumps(coco))
    return tmp_path


def test_an_object_is_centred_and_leaves_its_scene(rng):
    cutout = cut_out(photograph(rng), MASK, name="a", category="b", size=64, object_size=0.5)
    assert np.array(bounds(cutout.alpha > 0.5)).tolist() == [[24, 16], [40, 48]]
    assert set(cutout.grey[cutout.alpha > 0.01]) == {240}  # No fringe of the scene.
    assert cutout.on(128)[0, 0] == 128 and cutout.on(128)[32, 32] == 240
    assert cutout.scene.max() < 150 and cutout.scene.std() > 10


def test_an_object_can_stay_as_photographed(rng):
    picture = photograph(rng)
    cutout = cut_out(picture, MASK, name="a", category="b", size=40, object_size=None)
    np.testing.assert_array_equal(cutout.on(0), (picture * MASK)[:, 20:])
    np.testing.assert_array_equal(cutout.scene[25:], picture[25:, 20:])


def test_an_object_longer_than_the_short_side_stays_whole(rng):
    mask = np.pad(np.ones((10, 50), bool), ((15, 15), (5, 5)))
    cutout = cut_out(photograph(rng), mask, name="a", category="b", size=50, object_size=None)
    assert cutout.alpha.sum() == pytest.approx(500)


def test_masks_as_they_are_saved(rng, tmp_path):
    picture, labels = photograph(rng), MASK * (1 + np.arange(60) // 40)
    Image.fromarray(MASK).convert("RGB").save(tmp_path / "mask.jpg", quality=60)
    expected = cut_out(picture, MASK, name="a", category="b", size=32).alpha
    for mask in (tmp_path / "mask.jpg", labels, MASK * 1.0, np.dstack([0 * MASK] * 3 + [MASK * 255])):
        np.testing.assert_array_equal(cut_out(picture, mask, name="a", category="b", size=32).alpha, expected)


@pytest.mark.parametrize(
    ("mask", "message"),
    [(None, "needs a mask"), (~MASK, "white on black"), (MASK.T, "mask is 40 x 60"), (0 * MASK, "no object")],
)
def test_bad_masks(rng, mask, message):
    with pytest.raises(InputError, match=message):
        cut_out(photograph(rng), mask, name="a", category="b")


def test_coco_masks_and_alpha_give_the_same_stimuli(folders):
    sources = [
        folder_objects(folders / "photos", folders / "marks"),
        folder_objects(folders / "alpha"),
        coco_objects(
            folders / "coco.json", folders / "photos", categories=["a b", "ç"], per_category=3, min_pixels=8
        ),
    ]
    first, *others = (masking_stimuli(cut_objects(found, size=32), masks=0) for found in sources)
    for other in others:
        pd.testing.assert_frame_equal(other.table, first.table)
        np.testing.assert_array_equal(list(other.images.values()), list(first.images.values()))


def test_missing_objects_are_named(folders):
    with pytest.raises(InputError, match="needs 24 .* 'ç' has 3"):
        coco_objects(folders / "coco.json", folders / "photos", categories=["ç"], min_pixels=8)
    with pytest.raises(InputError, match="has no category;"):
        folder_objects(folders / "photos" / "ç")
    (folders / "marks" / "ç" / "1.png").unlink()
    with pytest.raises(InputError, match="1.png: has no mask"):
        folder_objects(folders / "photos", folders / "marks")


def test_masks_may_lie_beside_their_pictures(folders):
    for path in (folders / "marks").rglob("*.png"):
        path.rename(folders / "photos" / path.parent.name / f"{path.stem}_mask.png")
    found = folder_objects(folders / "photos", folders / "photos")
    assert [entry.mask.stem for entry in found] == ["0_mask", "1_mask", "2_mask"] * 2


def test_a_cutout_on_nothing_needs_scenes():
    cutout = cut_out(np.dstack([MASK * 255] * 4), name="lonely", category="b", size=16)
    with pytest.raises(InputError, match="no scene around 'lonely'"):
        masking_stimuli([cutout])


@pytest.mark.parametrize("shape", [(32, 32), (31, 45)])
def test_scrambling_keeps_amplitudes_and_mean_and_loses_content(rng, shape):
    scene = 90 + 50 * ndimage.gaussian_filter(rng.normal(size=shape), 1)
    scrambled = phase_scramble(scene, rng)
    np.testing.assert_allclose(*(np.abs(np.fft.fft2(x, norm="ortho")) for x in (scene, scrambled)), atol=1)
    assert abs(np.corrcoef(scene.ravel(), scrambled.ravel())[0, 1]) < 0.3
    assert phase_scramble(scene, rng, 128).mean() == pytest.approx(128, abs=0.1)


def test_the_papers_design_is_balanced(made):
    table = made.table
    assert list(table["category"].unique()) == CATEGORIES
    assert list(table["background"].unique()) == ["segmented", "low", "medium", "high"]
    assert table.groupby(["category", "background"]).size().tolist() == [24] * 20
    textured = table[table["background"] != "segmented"]
    assert (
        textured.groupby("scene")["category"].agg(["size", "nunique"]).to_numpy().tolist() == [[3, 3]] * 120
    )
    scores = made.complexity.groupby("background")["score"].agg(["min", "max", "size"])
    assert scores["size"].tolist() == [40] * 3
    assert scores["max"]["low"] < scores["min"]["medium"] < scores["max"]["medium"] < scores["min"]["high"]
    number = textured["scene"].str[1:].astype(int).groupby(textured["background"]).mean()
    assert number["low"] < number["medium"] < number["high"]
    rank = textured["scene"].map(made.complexity.set_index("scene")["score"].rank())
    assert np.ptp(rank.groupby([textured["background"], textured["category"]]).mean().unstack(), 1).max() < 2


def test_images_show_what_the_table_says(made):
    for row in made.table.itertuples():
        expected = made.backgrounds[row.scene].copy() if row.scene else np.full((16, 16), 128)
        expected[6:10, 6:10] = 200
        assert (made.images[row.image] == expected).all()
    assert len({mask.tobytes() for mask in made.masks.values()}) == 20
    assert [mask.std() for mask in made.masks.values()] == pytest.approx([55] * 20, abs=3)


def test_the_order_of_objects_changes_no_stimulus(folders):
    cutouts = cut_objects(folder_objects(folders / "alpha"), size=16)
    first, second = (masking_stimuli(ordered, masks=0).images for ordered in (cutouts, cutouts[::-1]))
    other = masking_stimuli(cutouts, masks=0, seed=1).images
    assert all((first[name] == second[name]).all() for name in first)
    assert any((first[name] != other[name]).any() for name in first)


def test_the_papers_trial_list(made):
    trials = trial_list(made.table, masks=made.masks)
    assert trials["trial"].tolist() == list(range(1, 961))
    assert trials["block"].tolist() == np.repeat(range(1, 9), 120).tolist()
    assert not trials.duplicated(["image", "mask"]).any()
    category = trials["category"].map(CATEGORIES.index)
    background = trials["background"].map(["segmented", "low", "medium", "high"].index)
    masked = trials["mask"] == "masked"
    assert (trials["trigger"] == 20 * masked + 5 * background + category + 1).all()
    assert (trials["answer"] == category + 1).all()
    assert set(trials["stimulus_frames"]) == {2} and set(trials["mask_frames"]) == {6}
    assert set(trials["fixation_frames"]) == set(range(30, 61))
    frames = trials[[f"mask_{number}" for number in range(1, 6)]]
    assert set(frames[masked].nunique(axis=1)) == {5}
    assert set(frames[~masked].to_numpy().ravel()) == {"masks/blank.png"}
    assert trials.equals(trial_list(made.table, masks=made.masks))
    for other in ({"participant": 2}, {"seed": 1}):
        assert (trial_list(made.table, **other)["image"] == trials["image"]).mean() < 0.02


def test_a_labs_own_design():
    table = pd.DataFrame({"image": list("abcde")}, index=[9, 7, 5, 3, 1])
    options = {"states": mask_states([0, 50]), "timing": Timing(refresh_hz=120), "trigger_by": ["image"]}
    trials = trial_list(table, repeats=2, blocks=4, **options)
    assert trials.groupby(["image", "mask", "trigger"]).size().tolist() == [2] * 15
    assert sorted(trials["block"].value_counts()) == [7, 7, 8, 8]
    assert trials.groupby("mask")["gap_frames"].max().to_dict() == {
        "unmasked": 0,
        "masked_0ms": 0,
        "masked_50ms": 6,
    }
    assert set(trials["stimulus_frames"]) == {4}


def test_impossible_trials(made):
    with pytest.raises(InputError, match="255 triggers"):
        trial_list(made.table, trigger_by=["image"])
    with pytest.raises(InputError, match="only 2"):
        trial_list(made.table, masks=["a", "b"])
    with pytest.raises(InputError, match="a frame at 60 Hz"):
        trial_list(made.table, timing=Timing(stimulus_ms=0.033))
    with pytest.warns(BrainlikeWarning, match="make it 26.7"):
        trial_list(made.table, timing=Timing(refresh_hz=75, stimulus_ms=32))


def command(*arguments):
    with pytest.raises(SystemExit) as stop:
        main(["stimuli", "masking", *map(str, arguments)])
    return stop.value.code


def test_the_command_writes_files_that_its_lists_name_and_never_replaces_them(folders, capsys):
    out = folders / "out"
    arguments = (folders / "alpha", "--out", out, "--size", 24, "--participants", 2, "--mask-pool", 6)
    assert command(*arguments, "--scenes", folders / "photos" / "ç", "--match-mean") == 0
    trials = pd.read_csv(out / "trials" / "sub-02.csv")
    assert len(trials) == 48 and all(column.isidentifier() for column in trials)
    for file in {*trials["file"], *trials["mask_1"], *trials["mask_5"]}:
        with Image.open(out / file) as image:
            assert (image.mode, image.size) == ("L", (24, 24))
    assert pd.read_csv(out / "backgrounds.csv")["mean_grey"].tolist() == pytest.approx([128] * 3, abs=3)
    before = (out / "trials" / "sub-02.csv").read_bytes()
    assert command(*arguments, "--seed", 1) == 1
    assert "already holds" in capsys.readouterr().err
    assert (out / "trials" / "sub-02.csv").read_bytes() == before


def test_real_photographs(data):
    found = coco_objects(
        data / "coco50" / "instances_val2017.json", categories=["cat", "bus"], per_category=2
    )
    made = masking_stimuli(cut_objects(found, size=64), masks=0)
    assert made.table.groupby(["category", "background"]).size().tolist() == [2] * 8
    for name in made.table.query("background == 'segmented'")["image"]:
        assert np.ptp(bounds(made.images[name] != 128), axis=0).max() == pytest.approx(0.6 * 64, abs=3)
