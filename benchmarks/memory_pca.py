"""Peak memory of an exact PCA on many reference images, through a cheap network with one wide layer."""

import argparse
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
from peak import peak_gb
from PIL import Image
from timing import duration
from torch import nn

import brainlike as bl

SIDE, STIMULI = 50, 24
TARGET_GB = 6


def draw(folder, count, rng):
    folder.mkdir()
    for index in range(count):
        Image.fromarray(rng.integers(0, 256, (SIDE, SIDE, 3), dtype=np.uint8)).save(folder / f"{index}.bmp")
    return folder


def to_tensor(image):
    return torch.from_numpy(np.array(image)).permute(2, 0, 1) / 255 - 0.5


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("images", type=int, nargs="?", default=3000)
    parser.add_argument("units", type=int, nargs="?", default=500_000)
    parser.add_argument("--components", type=int, default=1024)
    parser.add_argument("--budget", default="4GB")
    arguments = parser.parse_args()
    torch.manual_seed(0)
    network = nn.Sequential(nn.Conv2d(3, arguments.units // SIDE**2, 3, padding=1), nn.ReLU())
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder, bl.memory_budget(arguments.budget):
        stimuli, reference = (
            draw(Path(folder, "a"), STIMULI, rng),
            draw(Path(folder, "b"), arguments.images, rng),
        )
        before, start = peak_gb(), time.perf_counter()
        options = {"components": arguments.components, "reference": reference, "preprocess": to_tensor}
        rdms = bl.network_rdms(network, stimuli, layers="1", **options)
    print(f"{rdms}; Python and the libraries took {before:.2f} GB beforehand")
    print(f"Budget {arguments.budget}: peak {peak_gb():.2f} GB in {duration(time.perf_counter() - start)}")
    if peak_gb() >= TARGET_GB:
        sys.exit(f"The target of {TARGET_GB} GB is missed.")
