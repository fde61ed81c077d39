"""Peak memory of many images through VGG16's five convolution stages."""

import argparse
import sys
import tempfile
import time

from bench_networks import draw_images
from peak import peak_gb
from timing import duration

import brainlike as bl

STAGES = ["features.3", "features.8", "features.15", "features.22", "features.29"]
UNITS = 6_121_472
TARGET_GB = 6


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("images", type=int, nargs="?", default=2000)
    parser.add_argument("--budget", default="4GB")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, bl.memory_budget(arguments.budget):
        draw_images(folder, arguments.images)
        start = time.perf_counter()
        rdms = bl.network_rdms("vgg16.tv_in1k", folder, layers=STAGES)
    print(f"{rdms} from {arguments.images * UNITS * 4 / 1e9:.1f} GB of activations")
    print(f"Budget {arguments.budget}: peak {peak_gb():.2f} GB in {duration(time.perf_counter() - start)}")
    if peak_gb() >= TARGET_GB:
        sys.exit(f"The target of {TARGET_GB} GB is missed.")
