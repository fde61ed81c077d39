from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
import xarray as xr
from rsatoolbox.data import Dataset, prec_from_residuals
from rsatoolbox.rdm import calc_rdm

import brainlike as bl
from brainlike.core.errors import BrainlikeWarning, InputError

SCENES = [f"s{i}" for i in range(6)]


def recording(rng, n_runs=8, n_voxels=12, n_times=30):
    """Correlated noise whose size differs between runs, so that each half has its own."""
    mixing = np.eye(n_voxels) + 0.3 * rng.normal(size=(n_voxels, n_voxels))
    betas = 50 + rng.normal(size=(6, n_voxels)) + rng.normal(size=(n_runs, 6, n_voxels)) @ mixing
    residuals = [(1 + run) * rng.normal(size=(n_times + run, n_voxels)) @ mixing for run in range(n_runs)]
    return betas, [run - run.mean(0) for run in residuals]


def crossnobis(folds, residuals):
    noise = np.concatenate(residuals)
    precision = prec_from_residuals(noise, dof=len(noise) - 3 * len(residuals), method="shrinkage_diag")
    labels = {"scene": np.tile(range(6), len(folds)), "fold": np.repeat(range(len(folds)), 6)}
    data = Dataset(np.concatenate(folds), obs_descriptors=labels)
    return calc_rdm(data, "crossnobis", "scene", noise=precision, cv_descriptor="fold").dissimilarities[0]


@pytest.mark.parametrize(
    ("n_runs", "n_voxels", "cuts"),
    [(8, 12, "ordered"), (5, 12, "ordered"), (6, 12, "all"), (4, 140, "ordered")],
)
def test_every_half_equals_rsatoolbox(rng, n_runs, n_voxels, cuts):
    betas, residuals = recording(rng, n_runs, n_voxels)
    dof = [len(run) - 3 for run in residuals]
    halves = bl.split_rdms(betas, residuals, dof, conditions=SCENES, cuts=cuts)
    trainings = list(combinations(range(n_runs), n_runs - n_runs // 2))
    assert halves.sizes == {"half": 2, "split": len(trainings)}
    for training in trainings:
        split = halves.sel(split="+".join(str(run + 1) for run in training))
        for half, runs in (("train", list(training)), ("test", sorted({*range(n_runs)} - {*training}))):
            cut = len(runs) // 2
            folds = betas[runs] if cuts == "all" else [betas[runs[:cut]].mean(0), betas[runs[cut:]].mean(0)]
            expected = crossnobis(folds, [residuals[run] for run in runs])
            np.testing.assert_allclose(split.sel(half=half).values, expected, rtol=0, atol=1e-9)
    whole = bl.run_rdm(betas, residuals, dof, conditions=SCENES)
    np.testing.assert_allclose(whole.values, crossnobis(betas, residuals), rtol=0, atol=1e-9)


def test_many_runs_give_a_seeded_subset(rng):
    betas, residuals = recording(rng, 12)
    first, again, other = (
        bl.split_rdms(betas, residuals, conditions=SCENES, max_splits=9, seed=seed) for seed in (0, 0, 1)
    )
    assert len(set(first.coords["split"])) == 9
    assert np.array_equal(first.values, again.values)
    assert set(first.coords["split"]) != set(other.coords["split"])


def test_scenes_and_voxels_match_by_label(rng):
    betas, residuals = recording(rng, 4)
    expected = bl.split_rdms(betas, residuals, conditions=SCENES).values
    runs = [xr.DataArray(run, {"scene": SCENES, "voxel": range(12)}) for run in betas]
    runs = [run[rng.permutation(6), rng.permutation(12)] for run in runs]
    noise = [xr.DataArray(run, {"voxel": range(12)}, ("time", "voxel"))[:, ::-1].T for run in residuals]
    np.testing.assert_allclose(bl.split_rdms(runs, noise).values, expected, atol=1e-12)


def test_bad_voxels_are_left_out_and_inputs_kept(rng):
    betas, residuals = recording(rng, 4)
    expected = bl.split_rdms(betas[..., 2:], [run[:, 2:] for run in residuals], conditions=SCENES)
    betas[1, 2, 0], residuals[3][5, 1] = np.nan, np.inf
    before = betas.copy()
    with pytest.warns(BrainlikeWarning, match="2 of 12 voxels"):
        found = bl.split_rdms(betas, residuals, conditions=SCENES)
    np.testing.assert_allclose(found.values, expected.values, atol=1e-12)
    np.testing.assert_array_equal(betas, before)


def test_a_voxel_without_noise_adds_nothing(rng):
    betas, residuals = recording(rng, 4)
    expected = bl.split_rdms(betas[..., 1:], [run[:, 1:] for run in residuals], conditions=SCENES)
    found = bl.split_rdms(betas, [run * (np.arange(12) > 0) for run in residuals], conditions=SCENES)
    np.testing.assert_allclose(found.values * 12, expected.values * 11, atol=1e-10)


def test_a_missing_scene_uses_its_other_runs_whatever_their_offsets(rng):
    pattern = rng.normal(size=(6, 12))
    betas = pattern + 100 * rng.normal(size=(8, 1, 12))
    betas[0, 2] = betas[:2, 4] = np.nan
    with pytest.warns(BrainlikeWarning) as caught:
        train = bl.split_rdms(betas, conditions=SCENES).sel(half="train")
    assert "not whitened" in str(caught[-1].message)
    truth = np.square(pattern[:, None] - pattern).mean(-1)
    np.testing.assert_allclose(train.sel(split="1+3+5+7").square(), truth, atol=1e-9)
    truth[4, :] = truth[:, 4] = np.nan
    truth[4, 4] = 0
    np.testing.assert_allclose(train.sel(split="1+2+5+7").square(), truth, atol=1e-9)


def test_the_ceiling_is_that_of_the_test_halves(rng):
    halves = {name: bl.split_rdms(*recording(rng, 4), conditions=SCENES) for name in "abc"}
    tests = np.stack([one.values[1] for one in halves.values()], 1)
    each = [bl.noise_ceiling(bl.RDMs(split, SCENES, ["subject"]), method="tau-a") for split in tests]
    halves["b"] = halves["b"].sel(condition=SCENES[::-1])
    ceiling = bl.split_ceiling(halves)
    for bound in ("lower", "upper"):
        assert ceiling[bound].item() == pytest.approx(np.mean([one[bound] for one in each]))
    halves["d"] = bl.split_rdms(*recording(rng, 5), conditions=SCENES)
    assert bl.split_ceiling(halves)["lower"] < bl.split_ceiling(halves)["upper"]


def test_bad_input_names_its_cause(rng):
    betas, residuals = recording(rng, 4)
    for arguments, message in [
        ((betas[:3], residuals[:3]), "at least 4 runs; got 3"),
        ((betas, residuals[:3]), "residuals of 3"),
        ((betas, [run[:, 1:] for run in residuals]), "11 voxels in the residuals of run 1"),
        ((betas, residuals, 500), "dof must be"),
        ((betas, [0 * run for run in residuals]), "all zero"),
        ((betas[:, 1:], residuals), "5 rows of betas"),
        ((betas[0], residuals), "two axes"),
    ]:
        with pytest.raises(InputError, match=message):
            bl.split_rdms(*arguments, conditions=SCENES)
    with pytest.raises(InputError, match="no labels"):
        bl.split_rdms(betas, residuals)


def test_real_runs_agree_with_the_rdm_of_their_fits(data):
    folder = data / "haxby2001"
    fits = bl.fit_scans(bl.read_scans(sorted(folder.glob("*_bold.nii.gz"))[:4], mask=folder / "mask.nii.gz"))
    expected, names = fits.rdms(), fits.runs[0].conditions
    arguments = fits.betas(names), [run.residuals for run in fits.runs], [run.dof for run in fits.runs]
    np.testing.assert_allclose(bl.run_rdm(*arguments, conditions=names).values, expected.values, atol=1e-9)
    first_two = bl.split_rdms(*arguments, conditions=names).sel(half="test", split="3+4")
    np.testing.assert_allclose(first_two.values, replace(fits, runs=fits.runs[:2]).rdms().values, atol=1e-9)
