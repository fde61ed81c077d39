"""Both papers' studies, with known answers and no download."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ..core.atomic import PathLike
from ..simulate.masking.files import simulate_masking
from ..simulate.occlusion.files import simulate_occlusion
from .outputs import Results
from .runner import run

_COMPILE_MASKING = """
from brainlike.fit.layer_fits import fit_layers
from brainlike.simulate.masking.epochs import simulate_epochs
from brainlike.stats.masking_effects import masking_effects

experiment = simulate_epochs(participants=4, objects=4, seeds=1, times=[0.1, 0.15, 0.2]).experiment()
fit_layers(experiment, resamples=1)
masking_effects(experiment, n_splits=1)
"""


def run_demo(out: PathLike, log: Callable[[str], object] = lambda line: None) -> dict[str, Results]:
    """Simulate each experiment in `out/NAME/inputs`, and analyse it as a real one would be."""
    masking, occlusion = (Path(out).expanduser().absolute() / name for name in ("masking", "occlusion"))
    with _meanwhile("-c", _COMPILE_MASKING):
        log("Occlusion: drawing scenes, training an inpainter and a classifier, and simulating BOLD ...")
        occlusion_study = simulate_occlusion(occlusion / "inputs")
    with _meanwhile("-m", "brainlike", "run", occlusion_study, "--out", occlusion, "--workers", "1"):
        log("Masking: drawing objects, training small ResNets and simulating EEG ...")
        masking_study = simulate_masking(masking / "inputs", size="demo")
        log("Running both studies; inputs/truth.json says what was planted in each ...")
        results = {"masking": run(masking_study, out=masking)}
    return results | {"occlusion": run(occlusion_study, out=occlusion)}


@contextmanager
def _meanwhile(*arguments: PathLike) -> Iterator[None]:
    """Fill the cache on another core, since training uses one. What fails there fails again here."""
    quiet = subprocess.DEVNULL
    with subprocess.Popen([sys.executable, "-P", *arguments], stdout=quiet, stderr=quiet) as helper:
        try:
            yield
        except BaseException:
            helper.kill()
            raise
