"""Every command that needs no download, on small simulated inputs, from a new interpreter.

Cold is with no compiled kernels, and warm with them. Neither finds cached results. Name words, such as
`train prf`, to time only the commands that hold one.
"""

import shutil
import sys
import tempfile
from contextlib import chdir
from functools import partial
from pathlib import Path

import numpy as np
from bench_command import command
from PIL import Image, ImageDraw
from timing import best_of, duration

import brainlike as bl

RUNS = "occlusion/sub-01/func/sub-01_task"
TRAINING = "--data objects --out out --size 64 --epochs 1"
COMMANDS = {
    "`init compare`": "init compare out",
    "`cache`": "cache",
    "`simulate masking`, `tiny`": "simulate masking out --size tiny",
    "`simulate occlusion`, `tiny`": "simulate occlusion out --size tiny",
    "`run`, that masking study": "run masking/study.toml --out out",
    "`run`, that occlusion study": "run occlusion/study.toml --out out",
    "`run --dry-run`, the same": "run occlusion/study.toml --dry-run",
    "`compare`, its 12 scenes and ResNet-6": "compare --images occlusion/scenes --brain brain.nc --out out "
    "--network occlusion/networks/resnet6-seed0.safetensors",
    "`prf`, two of its runs": f"prf {RUNS}-wedge_bold.nii.gz {RUNS}-ring_bold.nii.gz --out out "
    "--field 19.5 14.7 --apertures occlusion/apertures/wedge.npy --apertures occlusion/apertures/ring.npy",
    "`stimuli occlusion`, its scenes": "stimuli occlusion occlusion/scenes --out out",
    "`stimuli masking`, 40 objects": "stimuli masking objects --out out",
    "`train classify`, ResNet-10, one epoch of those at 64 px": f"train classify --depths 10 {TRAINING}",
    "`train inpaint`, width 16, the same": f"train inpaint --width 16 {TRAINING}",
}


def write_inputs():
    rng = np.random.default_rng(0)
    bl.simulate_masking("masking", size="tiny")
    bl.simulate_occlusion("occlusion", size="tiny")
    scenes = [path.stem for path in Path("occlusion/scenes").glob("*.png")]
    bl.RDMs(rng.random((8, 66)), scenes, ["subject"]).save("brain.nc")
    for index in range(40):
        coarse = Image.fromarray(rng.integers(0, 256, (48, 48, 3), dtype=np.uint8))
        picture, outline = coarse.resize((400, 400), Image.Resampling.BICUBIC), Image.new("L", (400, 400))
        ImageDraw.Draw(outline).ellipse([*rng.integers(20, 150, 2), *rng.integers(250, 380, 2)], 255)
        picture.putalpha(outline)
        Path(f"objects/kind{index % 4}").mkdir(parents=True, exist_ok=True)
        picture.save(f"objects/kind{index % 4}/{index}.png")


def seconds(line, forgotten):
    for folder in ("out", forgotten):
        shutil.rmtree(folder, ignore_errors=True)
    run = partial(command, *line.split(), BRAINLIKE_CACHE=str(Path("cache").absolute()))
    return duration(best_of(run, 1, warm_up=False)[0])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        write_inputs()
        print("| Command | Cold | Warm |\n|---|---|---|")
        for title, line in COMMANDS.items():
            if any(word in title for word in sys.argv[1:] or [""]):
                print(f"| {title} | {seconds(line, 'cache')} | {seconds(line, 'cache/steps')} |", flush=True)
