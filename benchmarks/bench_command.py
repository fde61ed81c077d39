"""The whole command, from a cold interpreter to the report, on algonauts92."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from bench_inference import peer_bootstrap
from timing import Row, best_of, real_data

import brainlike as bl
from brainlike.core.folders import cache_root

NETWORK = "resnet18.a1_in1k"


def command(*arguments, **environment):
    call = [sys.executable, "-m", "brainlike", *map(str, arguments)]
    subprocess.run(call, check=True, capture_output=True, env=os.environ | environment)


def whole_command(folder):
    images, fmri = folder / "images", folder / "target_fmri_92.mat"
    inputs = "--images", images, "--brain", fmri, "--brain", folder / "meg.npz", "--network", NETWORK
    with tempfile.TemporaryDirectory() as scratch:
        # Compiled kernels are kept, but no results: the second run would only look them up.
        cache = Path(scratch, "cache")
        if (kernels := cache_root() / "kernels").is_dir():
            shutil.copytree(kernels, cache / "kernels")

        def uncached():
            shutil.rmtree(cache / "steps", ignore_errors=True)
            command("compare", *inputs, "--out", tempfile.mkdtemp(dir=scratch), BRAINLIKE_CACHE=str(cache))

        ours, _ = best_of(uncached, 2, warm_up=False)
    layers, brain = bl.network_rdms(NETWORK, images), bl.read_rdms(fmri, key="IT_RDMs", images=images)
    theirs, _ = best_of(lambda: peer_bootstrap(layers.values, brain.values, "spearman", 10), 1, warm_up=False)
    work = "`brainlike compare`: ResNet-18, 4 regions, 1,000 draws each, with the report"
    return Row(work, "rsatoolbox, 100 draws on 1 region, scaled up from 10", ours, 10 * theirs, 1)


def rows():
    yield Row("`brainlike --help`", "a limit of 0.5 s", best_of(lambda: command("--help"))[0], 0.5, 1)
    if folder := real_data("algonauts92"):
        yield whole_command(folder)
