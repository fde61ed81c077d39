"""pRF fitting from loaded arrays, beside pyprf's Cython version on the same grid.

Needs the `prf-bars` data, and BRAINLIKE_PYPRF to name the Python of an environment that has pyprf. Both fit
the data as pyprf preprocessed them, through pyprf's HRF and smoothing.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from timing import Row, best_of, real_data

from brainlike.brain.fmri.design import drift_terms
from brainlike.brain.fmri.prf import fit_prfs
from brainlike.brain.fmri.prf_runs import MappingRun
from brainlike.stimuli.field import Screen

VOXELS, EDGE, WELL_FITTED = 20_000, 5.19, 0.3
PLACES = np.linspace(-EDGE, EDGE, 10)
GRID = np.stack(np.meshgrid(PLACES, PLACES, np.linspace(0.2, 2, 10)), -1).reshape(-1, 3)


def pyprf_results(python, data):
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "pyprf.npz")
        script = Path(__file__).with_name("pyprf_side.py")
        subprocess.run([python, script, data, str(VOXELS), out], check=True, stdout=subprocess.DEVNULL)
        return dict(np.load(out))


def agreement(ours, theirs):
    """The share of voxels with at least pyprf's R², and of well-fitted centres within its grid step."""
    apart = np.abs(ours[["x", "y"]].to_numpy() - theirs[:, :2]).max(1)[theirs[:, 3] >= WELL_FITTED]
    return np.mean(ours["r2"] >= theirs[:, 3]), np.mean(apart <= PLACES[1] - PLACES[0])


def rows():
    python, data = os.environ.get("BRAINLIKE_PYPRF"), real_data("prf-bars")
    if not python or not data:
        return
    peer = pyprf_results(python, data)
    values, theirs = peer["values"], peer["found"]
    run = MappingRun(values, peer["apertures"], peer["response"], drift_terms(len(values), 1, None))
    ours_s, ours = best_of(lambda: fit_prfs(run, Screen(2 * EDGE, 2 * EDGE), grid=GRID), 3)
    for name, count in {"real": int(peer["real"]), "all": VOXELS}.items():
        better, near = agreement(ours[:count], theirs[:count])
        medians = f"median R² {ours['r2'][:count].median():.3f} against {np.median(theirs[:count, 3]):.3f}"
        print(
            f"{count} voxels ({name}): {better:.1%} fit as well, {near:.1%} are near; {medians}",
            file=sys.stderr,
        )
        assert better >= 0.95
    work = f"pRFs of {VOXELS:,} voxels, 400 volumes, a grid of 1,000, then refined"
    yield Row(work, "pyprf (Cython), models and grid search", ours_s, peer["seconds"][0], 10)
    yield Row("The same", "pyprf's grid search alone, from ready models", ours_s, peer["seconds"][1])


if __name__ == "__main__":
    print(Row.HEADER)
    for result in rows():
        print(result)
