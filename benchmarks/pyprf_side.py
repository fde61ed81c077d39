"""pyprf's half of bench_prf.py, run by the Python that has pyprf: `pyprf_side.py DATA VOXELS OUT.npz`."""

import sys
import time
from pathlib import Path

import numpy as np
from pyprf.analysis.find_prf import find_prf
from pyprf.analysis.model_creation_load_png import load_png
from pyprf.analysis.model_creation_pixelwise import conv_dsgn_mat
from pyprf.analysis.model_creation_timecourses import crt_prf_tcmdl
from pyprf.analysis.preprocessing_main import pre_pro_func, pre_pro_models

TR, VOXEL_MM, EDGE, PIXELS, CORES = 2.079, 0.8, 5.19, (100, 100), 2
SMOOTHING_S, SMOOTHING_MM = 2.5, 1.0
GRID = {"varNumX": 10, "varNumY": 10, "varNumPrfSizes": 10, "varPrfStdMin": 0.2, "varPrfStdMax": 2.0}
GRID |= {"varExtXmin": -EDGE, "varExtXmax": EDGE, "varExtYmin": -EDGE, "varExtYmax": EDGE, "varPar": CORES}


def smoothed(models):
    return pre_pro_models(models, varSdSmthTmp=SMOOTHING_S / TR, varPar=CORES)


def fit(frames, values):
    """Seconds in all, seconds of the search alone, and (voxel, 4) of x, y, sigma and R²."""
    start = time.perf_counter()
    models = smoothed(crt_prf_tcmdl(conv_dsgn_mat(frames, TR, CORES), None, tplVslSpcSze=PIXELS, **GRID))
    search = time.perf_counter()
    parts = find_prf(GRID | {"strVersion": "cython"}, values, models)
    end = time.perf_counter()
    found = np.concatenate([np.column_stack(part[1:5]) for part in sorted(parts, key=lambda part: part[0])])
    return end - start, end - search, found


if __name__ == "__main__":
    data, count, out = Path(sys.argv[1]), int(sys.argv[2]), sys.argv[3]
    frames = load_png(
        [f"{data}/stimuli/run_0{run}_frame_" for run in (1, 2)], PIXELS, varStrtIdx=1, varZfill=3
    )
    real = pre_pro_func(
        str(data / "exmpl_data_mask.nii.gz"),
        [str(data / f"exmpl_data_func_0{run}.nii.gz") for run in (1, 2)],
        varSdSmthTmp=SMOOTHING_S / TR,
        varSdSmthSpt=SMOOTHING_MM / VOXEL_MM,
        varPar=CORES,
    )[4]
    # The real voxels first, then noisy copies of them.
    values = real[:, np.arange(count) % real.shape[1]]
    copies = values[:, real.shape[1] :]
    copies += np.random.default_rng(0).normal(0, 0.3, copies.shape)
    # A pixel for each frame, lit in that frame alone, shows what its HRF and smoothing do.
    impulses = np.eye(len(values), dtype=np.uint8).reshape(20, 20, -1)
    response = smoothed(conv_dsgn_mat(impulses, TR, CORES)[:, :, None]).reshape(len(values), -1).T
    seconds, search_seconds, found = min((fit(frames, values) for _ in range(2)), key=lambda one: one[0])
    upright = np.rot90(frames).transpose(2, 0, 1)
    np.savez(
        out,
        values=values,
        apertures=upright,
        response=response,
        found=found,
        real=real.shape[1],
        seconds=[seconds, search_seconds],
    )
