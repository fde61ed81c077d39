"""A small experiment as files, with a planted truth: in `task` a, patterns follow the layer `late`."""

import json

import numpy as np
import pandas as pd
from drawn import draw_shapes

IMAGES = [f"shape_{index:02d}" for index in range(1, 13)]


def toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(key)} = {toml(one)}" for key, one in value.items()) + "}"
    return f"[{', '.join(map(toml, value))}]" if isinstance(value, list) else json.dumps(value)


class Experiment:
    def __init__(self, folder, subjects=4):
        self.folder, self.rng = folder, np.random.default_rng(0)
        draw_shapes(folder / "images", 12, self.rng)
        self.features = {layer: self.rng.normal(size=(12, 8)) for layer in ("early", "late")}
        np.savez(folder / "net.npz", images=IMAGES, **self.features)
        self.trials, self.patterns = {}, {}
        for subject in range(1, subjects + 1):
            self.add(f"{subject:02d}")
        self.brain = {"arrays": "sub-{subject}.npy", "trials": "sub-{subject}.csv"}
        self.settings = {"study": "compare", "images": "images", "networks": ["net.npz"], "n_boot": 40}
        self.settings["execution"] = {"cache": "cache", "workers": 1}

    def add(self, subject):
        rows = [(image, task, run) for image in IMAGES for task in "ab" for run in (1, 2) for _ in range(2)]
        table = pd.DataFrame(rows, columns=["stimulus", "task", "block"]).sample(
            frac=1, random_state=self.rng
        )
        signal = self.features["late"][[IMAGES.index(image) for image in table["stimulus"]]]
        mixing = np.linalg.qr(self.rng.normal(size=(24, 8)))[0].T
        patterns = 3 * signal @ mixing * (table["task"].to_numpy() == "a")[:, None]
        self.trials[subject] = table.reset_index(drop=True)
        self.patterns[subject] = patterns + self.rng.normal(size=patterns.shape)
        table.to_csv(self.folder / f"sub-{subject}.csv", index=False)
        np.save(self.folder / f"sub-{subject}.npy", self.patterns[subject])

    def write(self, name="study.toml", **changes):
        table = {"brain": [self.brain]} | self.settings | changes
        (self.folder / name).write_text("".join(f"{key} = {toml(one)}\n" for key, one in table.items()))
        return self.folder / name
