"""The study runner, from a cold interpreter: a rerun beside the first run, and two cores beside one."""

import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import nibabel
import numpy as np
import pandas as pd
from bench_command import command
from timing import Row, best_of

from brainlike.simulate.masking.objects import write_photographs

STUDY = """
study = "compare"
images = "images"
networks = ["net.npz"]
execution = {{ cache = "cache-{workers}", workers = {workers} }}
[[brain]]
betas = "sub-{{subject}}.nii.gz"
trials = "trials.csv"
masks.V1 = "V1.nii"
run = "run"
"""


def write_experiment(folder, subjects=60, images=24, runs=8, repeats=2):
    rng = np.random.default_rng(0)
    write_photographs(folder / "images", images, 64, rng)
    names = sorted(path.stem for path in (folder / "images").iterdir())
    np.savez(folder / "net.npz", images=names, **{layer: rng.normal(size=(images, 50)) for layer in "abc"})
    rows = [(name, run) for run in range(runs) for name in names * repeats]
    pd.DataFrame(rows, columns=["stimulus", "run"]).to_csv(folder / "trials.csv", index=False)
    mask = np.zeros((32, 32, 24), np.uint8)
    mask[:15, :10, :10] = 1
    nibabel.Nifti1Image(mask, np.eye(4)).to_filename(folder / "V1.nii")

    def write_betas(subject, rng):
        betas = rng.standard_normal((*mask.shape, len(rows)), np.float32).round(2)
        nibabel.Nifti1Image(betas, np.eye(4)).to_filename(folder / f"sub-{subject}.nii.gz")

    with ThreadPoolExecutor(2) as pool:  # Compressing them takes longer than the study.
        list(pool.map(write_betas, range(subjects), rng.spawn(subjects)))


def rows(subjects=60):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_experiment(folder, subjects)

        def seconds(workers):
            (folder / "study.toml").write_text(STUDY.format(workers=workers))
            return best_of(lambda: command("run", folder / "study.toml"), 1, warm_up=False)[0]

        one, two, again = seconds(1), seconds(2), seconds(2)
    yield Row(
        f"`brainlike run` on two cores: {subjects} participants' betas, crossnobis", "one core", two, one, 1.7
    )
    yield Row("The same study, unchanged", "its first run", again, two, 4)


if __name__ == "__main__":
    print(Row.HEADER, *rows(*map(int, sys.argv[1:])), sep="\n")
