"""A whole study with a known answer and no download."""

import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from ..core.atomic import PathLike
from ..simulate.masking.files import simulate_masking
from .outputs import Results
from .runner import run

_COMPILE_KERNELS = """
from brainlike.fit.layer_fits import fit_layers
from brainlike.simulate.masking.epochs import simulate_epochs
from brainlike.stats.masking_effects import masking_effects

experiment = simulate_epochs(participants=4, objects=4, seeds=1, times=[0.1, 0.15, 0.2]).experiment()
fit_layers(experiment, resamples=1)
masking_effects(experiment, n_splits=1)
"""


def run_demo(out: PathLike, log: Callable[[str], object] = lambda line: None) -> Results:
    """Simulate a masking experiment in `out/masking/inputs`, and analyse it as a real one would be."""
    folder = Path(out).expanduser() / "masking"
    log("Drawing stimuli, training small ResNets and simulating EEG ...")
    # Training keeps one core busy. Another does a first run's compiling meanwhile.
    with subprocess.Popen([sys.executable, "-Pc", _COMPILE_KERNELS], stderr=subprocess.DEVNULL) as compiling:
        try:
            study = simulate_masking(folder / "inputs")
        except BaseException:
            compiling.kill()
            raise
    log(f"Running {study}; truth.json beside it says what was planted ...\n")
    return run(study, out=folder)
