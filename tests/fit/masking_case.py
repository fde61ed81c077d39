"""A small experiment with planted layers."""

from itertools import product

import numpy as np
import pandas as pd

from brainlike.fit.experiment import Experiment, LayerScores

STATES = ("unmasked", "masked")
TIMES = np.array([0.0, 0.1, 0.2])


def make_case(n_subjects=8, n_objects=4, n_seeds=1, noise=1.0, n_channels=8, seed=0):
    """Sample 0 is noise, sample 1 shows layer 1, and sample 2 shows the deep family's layer 3 if unmasked."""
    rng = np.random.default_rng(seed)
    rows = product(["cat", "bird", "boat"], range(n_objects), ["plain", "busy"])
    stimuli = pd.DataFrame(
        [(f"{c}{o}-{b}", f"{c}{o}", c, b) for c, o, b in rows],
        columns=["image", "object", "category", "background"],
    )
    cell = stimuli.groupby(["category", "background"], sort=False).ngroup().to_numpy()
    shape = (len(stimuli), n_channels)
    codes = [rng.normal(size=(6, n_channels))[cell] + 0.2 * rng.normal(size=shape) for _ in range(4)]
    networks = []
    for (family, depth), index in product([("shallow", 2), ("deep", 4)], range(n_seeds)):
        layers = {f"conv{i + 1}": codes[i] + 0.1 * rng.normal(size=shape) for i in range(depth)}
        layers["fc"] = rng.normal(size=(len(stimuli), 3))
        networks.append(LayerScores(layers, family, depth, index))
    trials, tables = {}, {}
    for subject in range(1, n_subjects + 1):
        state, image = np.divmod(rng.permutation(2 * len(stimuli)), len(stimuli))
        values = noise * rng.normal(size=(len(image), n_channels, len(TIMES)))
        values[:, :, 1] += codes[0][image]
        values[:, :, 2] += codes[2][image] * (state == 0)[:, None]
        trials[f"s{subject}"] = values.astype(np.float32)
        tables[f"s{subject}"] = pd.DataFrame(
            {"image": stimuli["image"].to_numpy()[image], "mask": np.array(STATES)[state]}
        )
    return {"stimuli": stimuli, "trials": trials, "networks": networks, "tables": tables, "times": TIMES}


def with_gaps(case):
    """A fifth of the trials lost, some repeated, one participant without a cell and one without a state."""
    rng = np.random.default_rng(1)
    trials, tables = {}, {}
    for name, table in case["tables"].items():
        kept = rng.random(len(table)) > 0.2
        if name == "s2":
            kept &= ~table["image"].str.fullmatch(r"cat\d-busy").to_numpy()
        if name == "s3":
            kept &= table["mask"].to_numpy() == "unmasked"
        rows = np.concatenate([np.flatnonzero(kept), np.flatnonzero(kept)[:3]])
        trials[name], tables[name] = case["trials"][name][rows], table.iloc[rows]
    return case | {"trials": trials, "tables": tables}


def experiment_of(case, **changes):
    return Experiment(**case | changes)
