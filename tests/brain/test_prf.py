import io
from dataclasses import replace
from functools import cache

import nibabel
import numpy as np
import pytest
from PIL import Image
from scipy import ndimage, optimize, signal, stats

from brainlike.brain.fmri.design import drift_terms, response_matrix
from brainlike.brain.fmri.polar import polar_angles
from brainlike.brain.fmri.prf import best_delay, fit_prfs
from brainlike.brain.fmri.prf_model import outlines
from brainlike.brain.fmri.prf_runs import MappingRun, mapping_run
from brainlike.cli import main
from brainlike.core.errors import InputError
from brainlike.core.memory import memory_budget
from brainlike.stimuli.apertures import Sweep, ring_apertures, wedge_apertures
from brainlike.stimuli.field import Screen

SCREEN, SHAPE, SWEEP = Screen(16, 12), (30, 40), Sweep(24, 1, 10)
WEDGE, RING = wedge_apertures(SHAPE, SCREEN, SWEEP), ring_apertures(SHAPE, SCREEN, SWEEP)
PLANTED = np.array([(4, -2, 0.7), (-1, 3.5, 1.2), (-5, -1, 0.9), (2, 4, 0.5), (0.7, -3, 1.6)])


def plain_overlaps(frames, x, y, sigma):
    """Pixel by pixel, with the top row highest."""
    across = np.diff(stats.norm.cdf(np.linspace(-8, 8, frames.shape[2] + 1), x, sigma))
    up = np.diff(stats.norm.cdf(np.linspace(-6, 6, frames.shape[1] + 1), y, sigma))
    return frames[:, ::-1] @ across @ up


def field_overlaps(frames, fields):
    shapes, (numbers,) = outlines([frames], SCREEN)
    return shapes.overlaps(fields)[0, numbers]


def bold(frames, fields=PLANTED):
    overlaps = np.column_stack([plain_overlaps(frames, *field) for field in fields])
    return 100 + 3 * response_matrix(len(frames), 1.5) @ overlaps


def test_overlaps_and_their_slopes_equal_sums_over_pixels(rng):
    frames = rng.uniform(size=(3, *SHAPE)) * (rng.uniform(size=(3, *SHAPE)) < 0.3)
    frames /= frames.max()
    fields = np.r_[PLANTED, [(9, 1, 2), (1.1, 1.3, 0.05)], rng.uniform(0.3, 4, (30, 3))]
    expected = np.column_stack([plain_overlaps(frames, *field) for field in fields])
    np.testing.assert_allclose(field_overlaps(frames, fields), expected, atol=1e-7)
    shapes, _ = outlines([frames], SCREEN)
    for slopes, change in zip(shapes.overlaps(fields, slopes=True)[1:], 1e-5 * np.eye(3), strict=True):
        step = change * np.c_[np.ones((len(fields), 2)), fields[:, 2]]
        measured = (shapes.overlaps(fields + step) - shapes.overlaps(fields - step))[0] / 2e-5
        np.testing.assert_allclose(slopes, measured, atol=1e-5)


def test_fine_apertures_give_the_overlaps_of_coarse_ones():
    fine = np.kron(WEDGE[10:16], np.ones((13, 13), bool))
    np.testing.assert_allclose(*(field_overlaps(one, PLANTED) for one in (fine, WEDGE[10:16])), atol=1e-6)


def test_planted_fields_come_back_despite_drift_and_confounds(rng):
    motion = rng.normal(size=(len(WEDGE), 1))
    drift = 40 * drift_terms(len(WEDGE), 1.5)[:, 1:2] + motion
    fit = fit_prfs(
        [mapping_run(bold(one) + drift, one, 1.5, confounds=motion) for one in (WEDGE, RING)], SCREEN
    )
    np.testing.assert_allclose(fit[["x", "y", "sigma"]], PLANTED, atol=2e-3)
    np.testing.assert_allclose(fit[["gain", "r2"]], [(3, 1)] * 5, atol=2e-3)
    np.testing.assert_allclose(fit.loc[0, ["eccentricity", "angle"]], [4.472, 333.435], atol=0.02)


def test_noisy_fits_reach_scipys_optimum_whatever_the_chunks(rng):
    runs = [mapping_run(bold(one) + rng.normal(0, 0.25, (len(one), 5)), one, 1.5) for one in (WEDGE, RING)]
    fit = fit_prfs(runs, SCREEN)
    for voxel, planted in enumerate(PLANTED):

        def residuals(guess, voxel=voxel):
            left = [
                one.values[:, voxel] - guess[3] * one.response @ plain_overlaps(one.apertures, *guess[:3])
                for one in runs
            ]
            return np.concatenate(
                [
                    own - run.nuisance @ np.linalg.lstsq(run.nuisance, own)[0]
                    for run, own in zip(runs, left, strict=True)
                ]
            )

        best = optimize.least_squares(residuals, [*planted, 3])
        r2 = 1 - np.sum(best.fun**2) / np.sum(residuals([*planted, 0]) ** 2)
        assert fit["r2"][voxel] == pytest.approx(r2, abs=2e-5)
        np.testing.assert_allclose(fit.loc[voxel, ["x", "y", "sigma"]], best.x[:3], atol=0.02)
    whole = fit_prfs(runs, SCREEN, grid=PLANTED)
    with memory_budget("20kB"):
        np.testing.assert_allclose(fit_prfs(runs, SCREEN, grid=PLANTED), whole, atol=1e-8)


def test_a_late_response_is_found_unless_the_design_cannot_tell():
    def delay_of(frames, late):
        values = mapping_run(bold(frames), frames, 1.5, delay=late).response @ field_overlaps(frames, PLANTED)
        return best_delay(lambda delay: [mapping_run(values, frames, 1.5, delay=delay)], SCREEN, grid=PLANTED)

    assert delay_of(np.concatenate([WEDGE, RING]), 1.6) == pytest.approx(1.6, abs=0.1)
    assert delay_of(np.tile(WEDGE[10:34], (6, 1, 1)), 1.6) == 0


def test_flat_broken_and_inverted_voxels_get_no_field():
    values = bold(WEDGE, PLANTED[[0, 0, 0, 0, 0]])
    values[:, 1], values[7, 2], values[9, 3], values[:, 4] = 100, np.nan, np.inf, -values[:, 4]
    before = values.copy()
    run = mapping_run(values, WEDGE, 1.5)
    fit = fit_prfs(run, SCREEN, grid=PLANTED[:1])
    np.testing.assert_allclose(fit["r2"], [1, np.nan, np.nan, np.nan, 0], atol=1e-6)
    assert fit["x"].isna().tolist() == [False, True, True, True, True]
    assert polar_angles(run, SCREEN)["polar_angle"].isna().tolist() == [False, True, True, True, False]
    np.testing.assert_array_equal(values, before)


@pytest.mark.parametrize(
    "frames", [WEDGE[:44], WEDGE[:44, ::-1], np.roll(WEDGE[10:34], 9, 0)[[*range(24)] * 2]]
)
def test_polar_angles_whichever_way_the_wedge_turns(frames):
    angles = np.arange(0, 360, 45)
    fields = np.c_[4 * np.cos(np.radians(angles + 8)), 4 * np.sin(np.radians(angles + 8)), np.ones(8)]
    found = polar_angles(mapping_run(bold(frames, fields), frames, 1.5), SCREEN)
    assert found["polar_angle"].tolist() == angles.tolist() and (found["polar_r"] > 0.9).all()


def test_bad_mapping_input_is_named():
    with pytest.raises(InputError, match="78 volumes, but 77 apertures"):
        mapping_run(bold(RING), RING[1:], 1.5)
    with pytest.raises(InputError, match="one wedge"):
        polar_angles(mapping_run(bold(RING), RING, 1.5), SCREEN)
    with pytest.raises(InputError, match="proportions"):
        fit_prfs(mapping_run(bold(RING), RING.transpose(0, 2, 1), 1.5), SCREEN)
    with pytest.raises(InputError, match="sigma above 0"):
        fit_prfs(mapping_run(bold(RING), RING, 1.5), SCREEN, grid=[(0, 0, 0)])


def test_the_command_puts_each_field_at_its_voxel(tmp_path, capsys):
    places, affine = ([0, 0, 1, 2, 2], [0, 1, 1, 0, 1], [3, 0, 2, 1, 1]), np.diag([-3.0, 2, 3, 1])
    for name, frames in {"ring": RING, "wedge": WEDGE}.items():
        volumes = np.zeros((3, 2, 4, len(frames)), np.float32)
        volumes[places] = bold(frames).T
        image = nibabel.Nifti1Image(volumes, affine)
        image.header.set_zooms((3, 2, 3, 1.5))
        image.header.set_xyzt_units("mm", "sec")
        image.to_filename(tmp_path / f"{name}.nii")
    np.save(tmp_path / "both.npy", np.concatenate([RING, WEDGE]))

    def command(*more):
        runs = tmp_path / "ring.nii", tmp_path / "wedge.nii", "--apertures", tmp_path / "both.npy"
        with pytest.raises(SystemExit) as stop:
            main(
                ["prf", *map(str, (*runs, "--field", 16, 12, "--drop", 3, "--out", tmp_path / "maps", *more))]
            )
        return stop.value.code

    assert command("--wedge", 1) == 1 and "one wedge" in capsys.readouterr().err
    assert command("--wedge", 2) == 0 and "5 of 5 voxels" in capsys.readouterr().out
    maps = [nibabel.load(tmp_path / "maps" / f"{name}.nii.gz") for name in ("x", "y", "sigma", "polar_angle")]
    values = np.stack([one.get_fdata() for one in maps], -1)
    np.testing.assert_allclose(values[places], np.c_[PLANTED, [315, 90, 180, 45, 270]], atol=5e-3)
    assert np.array_equal(maps[0].affine, affine) and np.isnan(values[1, 0, 0]).all()
    assert command() == 1 and "already holds" in capsys.readouterr().err


def test_real_bars_fit_at_least_as_well_as_in_pyprfs_maps(data):
    """With the grid and smoothing of those maps, and our own HRF at its fitted delay."""
    folder, tr, places = data / "prf-bars", 2.079, np.linspace(-5.19, 5.19, 10)
    inside = nibabel.load(folder / "exmpl_data_mask.nii.gz").get_fdata() > 0
    small = cache(lambda content: np.asarray(Image.open(io.BytesIO(content)).convert("L"))[6::12, 6::12])
    smoothing = ndimage.gaussian_filter1d(np.eye(200), 2.5 / tr, axis=0, mode="nearest")
    box = tuple(slice(max(axis.min() - 5, 0), axis.max() + 6) for axis in np.nonzero(inside))
    runs = []
    for run in ("01", "02"):
        volumes = nibabel.load(folder / f"exmpl_data_func_{run}.nii.gz").get_fdata(dtype=np.float32)[box]
        values = ndimage.gaussian_filter(volumes, 1 / 0.8, mode="nearest", axes=(0, 1, 2))[inside[box]].T
        values = stats.zscore(smoothing @ signal.detrend(values.astype(float), axis=0))
        frames = np.stack([small(path.read_bytes()) for path in sorted(folder.glob(f"stimuli/run_{run}*"))])
        runs.append(
            MappingRun(values, frames, smoothing @ response_matrix(200, tr), drift_terms(200, tr, None))
        )
    grid = np.stack(np.meshgrid(places, places, np.linspace(0.2, 2, 10)), -1).reshape(-1, 3)

    def runs_at(delay):
        response = smoothing @ response_matrix(200, tr, tr * np.arange(200) - delay)
        return [replace(run, response=response) for run in runs]

    screen = Screen(10.38, 10.38)
    fit = fit_prfs(runs_at(best_delay(runs_at, screen, grid=grid)), screen, grid=grid)
    x, y, r2 = (
        nibabel.load(folder / f"exmpl_data_results_{name}.nii.gz").get_fdata()[inside]
        for name in ("x_pos", "y_pos", "R2")
    )
    apart = np.maximum(abs(fit["x"] - x), abs(fit["y"] - y))[r2 > 0.3]
    assert np.mean(fit["r2"] >= r2) >= 0.95 and (apart <= places[1] - places[0]).all()
