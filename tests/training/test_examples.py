import json
import shutil
from random import Random

import numpy as np
import pytest
from PIL import Image

from brainlike.core.errors import InputError
from brainlike.networks.resnets import imagenet_preprocessing
from brainlike.networks.training.examples import labelled_examples
from brainlike.networks.training.runs import train
from brainlike.networks.training.views import ImageNetView
from brainlike.stimuli.coco import read_coco


@pytest.fixture
def coco(tmp_path):
    """COCO's own layout. Photograph i shows the categories in `shown[i]`."""
    shown = [[1], [1, 1], [1, 3], [2], [2], [2, 3], [1, 2], [3], []]
    for folder in ("annotations", "train2017"):
        (tmp_path / folder).mkdir()
    images, notes = [], []
    for index, categories in enumerate(shown):
        Image.new("RGB", (20, 10), (25 * index, 0, 0)).save(tmp_path / f"train2017/{index}.jpg")
        images.append({"id": index, "file_name": f"{index}.jpg", "width": 20, "height": 10})
        for category in categories:
            outline = [[2, 1, 12, 1, 12, 5, 2, 5]]
            notes.append(
                {"id": len(notes), "image_id": index, "category_id": category, "segmentation": outline}
            )
    names = [{"id": i, "name": name} for i, name in enumerate(["cat", "fire hydrant", "person"], 1)]
    file = tmp_path / "annotations/instances_train2017.json"
    file.write_text(json.dumps({"images": images, "annotations": notes, "categories": names}), "utf-8-sig")
    return file


def test_a_photograph_is_an_example_if_it_shows_one_of_the_classes(coco):
    found = labelled_examples(coco, None, None, ["fire hydrant", "cat"])
    labels = {example.name: example.label for example in found.training + found.validation}
    assert labels == {f"{i}.jpg": "cat" if i < 3 else "fire hydrant" for i in range(6)}
    assert found.classes == ("fire hydrant", "cat") and "left out 1 " in found.notes[0]


def test_masks_cover_the_outline(coco):
    expected = np.zeros((10, 20), bool)
    expected[1:5, 2:12] = True
    assert np.array_equal(read_coco(coco).photographs[0].instances[0].mask(), expected)


def test_bad_coco_files_are_named(coco, tmp_path):
    with pytest.raises(InputError, match="Did you mean 'fire hydrant'"):
        read_coco(coco, categories=["firehydrant"])
    with pytest.raises(InputError, match="give their folder"):
        read_coco(coco, tmp_path / "annotations")
    for text in ("[]", "{}", "{"):
        coco.write_text(text)
        with pytest.raises(InputError, match="not a COCO file"):
            read_coco(coco)


def test_real_masks_have_their_annotated_areas(data):
    file = data / "coco50/instances_val2017.json"
    areas = {note["id"]: note["area"] for note in json.loads(file.read_text())["annotations"]}
    for photograph in read_coco(file).photographs[:10]:
        for instance in photograph.instances:
            assert instance.mask().sum() == pytest.approx(areas[instance.id], rel=0.05, abs=30)


def test_finetuning_on_coco(coco, pictures, tiny, tmp_path):
    start = train("classify", pictures, tmp_path / "out", **tiny["classify"])
    [path] = train(
        "finetune", coco, tmp_path / "out", start=start, classes=["cat", "person"], **tiny["finetune"]
    )
    assert path.name == "resnet4-seed0-finetuned-seed0.safetensors" and path.is_file()


def test_a_tenth_of_each_class_is_held_out_wherever_the_folder_is(pictures, tmp_path):
    (pictures / "train/green").rename(pictures / "train/train")  # A class like any other.
    found = labelled_examples(pictures / "train", None, None, None)
    assert [example.label for example in found.validation] == ["blue", "red", "train"]
    assert len(found.training) == 21 and not set(found.training) & set(found.validation)
    copy = shutil.copytree(pictures / "train", tmp_path / "copy")
    assert labelled_examples(copy, None, None, None).digest() == found.digest()


def test_classes_match_by_name_and_the_sets_stay_apart(pictures, tiny):
    with pytest.raises(InputError, match="both training and validation"):
        labelled_examples(pictures, pictures / "train", None, None)
    with pytest.raises(InputError, match="lies among the images"):
        train("classify", pictures / "train", pictures / "train/out", **tiny["classify"])
    (pictures / "val/red").rename(pictures / "val/Red")
    with pytest.raises(InputError, match="no training image: 'Red'"):
        labelled_examples(pictures, None, None, None)


def test_a_class_folder_with_no_image_is_named(pictures):
    (pictures / "train/unpacked").mkdir()
    assert "'unpacked' hold no images" in labelled_examples(pictures, None, None, None).notes[0]


def test_crops_are_distributed_as_torchvision_s():
    import torch
    from torchvision.transforms import RandomResizedCrop

    torch.manual_seed(0)
    view, random, image = ImageNetView(imagenet_preprocessing(), 0.08), Random(0), Image.new("L", (500, 300))
    left, top, right, bottom = np.array([view._random_box(500, 300, random) for _ in range(1500)]).T
    theirs = [RandomResizedCrop.get_params(image, (0.08, 1), (3 / 4, 4 / 3)) for _ in range(1500)]
    ours = np.stack([top, left, bottom - top, right - left], 1)
    for summary in (np.mean, np.std):
        assert summary(ours, 0) == pytest.approx(summary(theirs, 0), rel=0.1)
    assert view._fixed_box(512, 256) == (144, 16, 368, 240)
