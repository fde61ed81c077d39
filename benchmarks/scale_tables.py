"""Time and memory at the usual size and at ten times it. Run: python benchmarks/scale_tables.py

Time is the CPU time of one thread. Memory is the peak that tracemalloc sees, in a run of its own. A study
is simulated: 40 images, 64 channels, two layers of ready features, an empty cache, and its whole report.
"""

import itertools
import json
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image
from timing import time_and_memory

import brainlike as bl
from brainlike.core.tables import match_images
from brainlike.core.threads import thread_limit

rng = np.random.default_rng(0)


def log_of(trials, images):
    order = rng.permutation(trials)
    columns = {"stimulus": [f"pictures/im{index % images:05d}.png" for index in order]}
    columns |= {"block": order // images % 5, "key": rng.choice(["left", "right"], trials)}
    return pd.DataFrame(columns | {"rt": rng.random(trials), "onset": 1.5 * np.arange(trials)})


def reading(folder, trials):
    log_of(trials, 40).to_csv(folder / "log.csv", sep=";", decimal=",")

    def call():
        table = bl.read_table(folder / "log.csv")
        return table.text("stimulus"), table.numbers("rt"), table.numbers("onset")

    return call


def matching(folder, trials):
    table = bl.read_table(log_of(trials, trials))
    images = [folder / f"im{index:05d}.jpg" for index in range(trials)]
    return lambda: match_images(table, "stimulus", images)


def features(folder, units):
    pd.DataFrame(rng.normal(size=(40, units))).rename("im{}".format).to_csv(folder / "features.csv")
    return lambda: bl.read_features(folder / "features.csv")


def study(folder, trials=200, participants=4):
    names = [f"im{index:05d}" for index in range(40)]
    (folder / "images").mkdir()
    for name in names:
        Image.fromarray(rng.integers(0, 255, (16, 16), np.uint8)).save(folder / f"images/{name}.png")
    np.savez(folder / "net.npz", images=names, early=rng.normal(size=(40, 9)), late=rng.normal(size=(40, 9)))
    for subject in range(participants):
        log_of(trials, 40).to_csv(folder / f"sub-{subject:03d}.csv", index=False)
        np.save(folder / f"sub-{subject:03d}.npy", rng.normal(size=(trials, 64)))
    keys = {"study": "compare", "images": "images", "networks": ["net.npz"], "n_boot": 200}
    keys |= {"brain.arrays": "sub-{subject}.npy", "brain.trials": "sub-{subject}.csv", "brain.run": "block"}
    runs = itertools.count()

    def call():
        own = keys | {"execution.workers": 1, "execution.cache": f"cache-{next(runs)}"}
        (folder / "study.toml").write_text("".join(f"{k} = {json.dumps(v)}\n" for k, v in own.items()))
        return bl.run(folder / "study.toml")

    return call


WORK = {
    "Reading a log, by trials": (reading, 1000),
    "Matching labels, each to its own image": (matching, 1000),
    "Reading 40 rows of features, by columns": (features, 1000),
    "A study of 4 participants, by trials each": (study, 1000),
    "A study with 200 trials each, by participants": (lambda folder, n: study(folder, participants=n), 20),
}


def measured(prepare, size, warm_up):
    with tempfile.TemporaryDirectory() as folder, thread_limit(1):
        call = prepare(Path(folder), size)
        if warm_up:
            call()
        return time_and_memory(call)


if __name__ == "__main__":
    warnings.filterwarnings("ignore", ".*not whitened")
    print("| Work | Sizes | Seconds | Growth | MB | Growth |\n|---|---|---|---|---|---|")
    for work, (prepare, size) in WORK.items():
        pairs = zip(measured(prepare, size, True), measured(prepare, 10 * size, False), strict=True)
        cells = [f"{small:.3g}, {large:.3g} | {large / small:.1f}x" for small, large in pairs]
        print(f"| {work} | {size:,}, {10 * size:,} | {' | '.join(cells)} |", flush=True)
