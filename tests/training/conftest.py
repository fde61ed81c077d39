import numpy as np
import pytest
from PIL import Image

COLOURS = {"red": (200, 60, 60), "green": (60, 200, 60), "blue": (60, 60, 200)}


@pytest.fixture
def pictures(tmp_path):
    """Class folders of noisy colours, 8 for training and 2 for validation in each."""
    rng = np.random.default_rng(0)
    for part, count in {"train": 8, "val": 2}.items():
        for name, colour in COLOURS.items():
            folder = tmp_path / "pictures" / part / name
            folder.mkdir(parents=True)
            for index in range(count):
                pixels = np.add(colour, rng.integers(-50, 50, (36, 40, 3)))
                Image.fromarray(pixels.astype(np.uint8)).save(folder / f"{index}.png")
    return tmp_path / "pictures"


@pytest.fixture
def tiny():
    """Options that make a job take a fraction of a second."""
    shared = {"epochs": 2, "batch_size": 8, "figures": False, "device": "cpu", "precision": "float32"}
    return {
        "classify": shared | {"depths": 4, "width": 4, "size": 16},
        "finetune": shared,
        "inpaint": shared | {"width": 2, "size": 32},
    }
