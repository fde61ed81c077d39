"""A whole study with a known answer and no download."""

from collections.abc import Callable
from pathlib import Path

from ..core.atomic import PathLike
from ..simulate.masking.files import simulate_masking
from .outputs import Results
from .runner import run


def run_demo(out: PathLike, log: Callable[[str], object] = lambda line: None) -> Results:
    """Simulate a masking experiment in `out/masking/inputs`, and analyse it as a real one would be."""
    folder = Path(out).expanduser() / "masking"
    log("Drawing stimuli, training small ResNets and simulating EEG ...")
    study = simulate_masking(folder / "inputs")
    log(f"Running {study}; truth.json beside it says what was planted ...\n")
    return run(study, out=folder)
