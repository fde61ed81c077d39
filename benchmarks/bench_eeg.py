"""From a raw file to RDMs with the masking study's steps, on 4 simulated minutes at 1024 Hz."""

import sys
import tempfile
from pathlib import Path

import numpy as np
from timing import Row, best_of

import brainlike as bl
from brainlike.brain.eeg.pipeline import preprocess_eeg

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from brain.plain_eeg import PAPER, plain_epochs, plain_rdms, plain_whitened, write_biosemi


def rows():
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "eeg.bdf")
        # As in the paper, a condition has 24 trials. The script's noise estimate costs time per condition.
        log = write_biosemi(path, 240, 5, apart=1.98)
        codes = log["trigger"].to_numpy()

        def ours():
            return bl.compute_rdms(preprocess_eeg(path, log, **PAPER).data, "trigger").values

        def script():
            return plain_rdms(plain_whitened(plain_epochs(path, log), codes), codes)

        (our_s, found), (their_s, expected) = best_of(ours, 3), best_of(script, 2)
    difference = np.abs(found - expected).max()
    assert np.corrcoef(found.ravel(), expected.ravel())[0, 1] > 0.999, difference
    yield Row("Raw BDF to RDMs: 4 minutes, 64 channels, 1024 Hz", "a plain MNE script", our_s, their_s, 2)
