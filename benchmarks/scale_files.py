"""Time and memory to read and write RDM files, at ten times the usual size and at a tenth of that."""

import tempfile
from pathlib import Path

import numpy as np
from timing import time_and_memory

import brainlike as bl

SIZES = {"conditions": [(100, 1), (1000, 1)], "participants": [(92, 20), (92, 200)]}


def costs(folder, n_conditions, n_subjects):
    values = np.random.default_rng(0).random((n_subjects, n_conditions * (n_conditions - 1) // 2))
    rdms = bl.RDMs(values, [f"image {i}" for i in range(n_conditions)], ("subject",))
    found = {}
    for suffix in ".nc", ".h5", ".mat":
        path = folder / f"all{suffix}"
        found[f"write {suffix}"] = time_and_memory(lambda path=path: rdms.save(path))
        found[f"read {suffix}"] = time_and_memory(lambda path=path: bl.read_rdms(path))
    found["write .csv, one each"] = time_and_memory(
        lambda: [rdms.sel(subject=i).save(folder / f"sub-{i}.csv") for i in range(n_subjects)]
    )
    found["read .csv, one each"] = time_and_memory(lambda: bl.read_rdms(folder / "sub-{subject}.csv"))
    return found


def in_scratch(size):
    with tempfile.TemporaryDirectory() as folder:
        return costs(Path(folder), *size)


if __name__ == "__main__":
    in_scratch((5, 2))  # Imports.
    for name, (small, large) in SIZES.items():
        print(f"{name}: (conditions, participants) {small} and {large}")
        before, after = in_scratch(small), in_scratch(large)
        for work, (seconds, peak) in before.items():
            print(
                f"  {work:22}{seconds:7.3f} s {peak:7.1f} MB {after[work][0]:8.3f} s {after[work][1]:7.1f} MB"
            )
