"""One run's GLM beside nilearn's: 24 conditions, 600 volumes and 20,000 simulated voxels."""

import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
from nilearn.glm.first_level import FirstLevelModel, run_glm
from timing import Row, best_of

import brainlike as bl
from brainlike.brain.fmri.design import regressors
from brainlike.brain.fmri.glm import fit_glm

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from brain.planted_bold import blocks, save, series

SHAPE, NAMES = (40, 25, 20), [f"s{index}" for index in range(24)]


def rows():
    rng = np.random.default_rng(0)
    events, patterns = blocks(NAMES * 2, rng), {name: rng.normal(size=20_000) for name in NAMES}
    values = series(events, patterns, np.arange(600.0), rng, rho=0.4)
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*mask")
        path, mask = (
            save(Path(scratch, "run.nii"), values, SHAPE, 1.0),
            save(Path(scratch, "mask.nii"), np.ones(SHAPE)),
        )

        def ours():
            fits = bl.fit_scans(bl.read_scans(path, events, mask=mask))
            return fits.runs[0], fits.t_contrast({"s0": 1, "s1": -1})

        def theirs():
            model = FirstLevelModel(t_r=1.0, hrf_model="spm", high_pass=1 / 128, mask_img=mask, reports=False)
            return model, model.fit(path, events).compute_contrast("s0 - s1", output_type="stat")

        (our_s, (found, _)), (their_s, (model, _)) = best_of(ours, 3), best_of(theirs, 2)
        # The effects are compared, not t: only ours corrects the autocorrelation for the design.
        expected = model.compute_contrast("s0 - s1", output_type="effect_size").get_fdata().ravel()
        first, second = (found.betas[found.conditions.index(name)] for name in ("s0", "s1"))
        (run,) = bl.read_scans(path, events, mask=mask).runs
    # Rounding can put a voxel's autocorrelation in the neighbouring hundredth.
    assert np.mean(np.abs(first - second - expected) < 1e-3) > 0.999
    yield Row(
        "A run's file to a t contrast, 600 volumes x 20,000 voxels",
        "nilearn `FirstLevelModel`",
        our_s,
        their_s,
    )

    design = regressors(run.events, run.times)
    matrix = np.hstack([design, run.nuisance])
    our_s, fit = best_of(lambda: fit_glm(run.values, design, run.nuisance), 3)
    their_s, (labels, results) = best_of(lambda: run_glm(run.values, matrix), 2)
    for label, result in results.items():
        np.testing.assert_allclose(fit.betas[:, labels == label], result.theta[:24], atol=1e-6)
    yield Row("Its AR(1) GLM alone, with residuals", "nilearn `run_glm`", our_s, their_s)
