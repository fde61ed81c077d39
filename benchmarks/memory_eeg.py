"""Time and peak memory of one whole session, simulated: 45 minutes, 64 channels, 1024 Hz and 960 trials."""

import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from peak import peak_gb

from brainlike.brain.eeg.pipeline import preprocess_eeg
from brainlike.studies.engine.local import _INFLATION

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from brain.plain_eeg import PAPER, write_biosemi

STEPS = {"The masking study's steps": PAPER, "A notch, no low-pass": PAPER | {"lowpass": False, "notch": 50}}


def measured(path, log, steps):
    start = np.array([time.perf_counter(), time.process_time()])
    preprocess_eeg(path, log, **steps)
    return *([time.perf_counter(), time.process_time()] - start), peak_gb()


def apart(function, *arguments):
    """A process has one peak."""
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(function, *arguments).result()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "eeg.bdf")
        log = apart(write_biosemi, path, 2700, 40, 2.81)
        allowed = _INFLATION * path.stat().st_size / 1e9
        for name, steps in STEPS.items():
            seconds, busy, peak = apart(measured, path, log, steps)
            print(f"{name}: {seconds:.1f} s ({busy:.1f} CPU s), {peak:.2f} GB of a planned {allowed:.2f} GB")
