import json
from dataclasses import replace
from itertools import product

import nibabel
import numpy as np
import pandas as pd
import pytest
from brain.planted_bold import blocks, response, save, series

import brainlike as bl
from brainlike.brain.fmri.design import drift_terms, regressors, response_matrix
from brainlike.brain.fmri.glm import fit_glm
from brainlike.brain.volumes import Mask, check_same_grid
from brainlike.rdm.noise import fit_whitener

SHAPE = (3, 4, 4)
TIMES = 2.0 * np.arange(60)


@pytest.fixture
def planted(rng):
    return blocks("abcd" * 2, rng), {name: rng.normal(size=48) for name in "abcd"}


def error_of(fits, patterns):
    return np.abs(fits.betas(list("abcd"))[0] - [patterns[name] for name in "abcd"]).max()


@pytest.fixture(scope="module")
def haxby(data):
    folder = data / "haxby2001"
    runs, motion = sorted(folder.glob("*_bold.nii.gz")), sorted(folder.glob("*_motion.txt"))
    return folder, bl.read_scans(runs, mask=folder / "mask.nii.gz", confound_files=motion)


@pytest.mark.filterwarnings("ignore:.*mask")
@pytest.mark.parametrize("noise", ["ar1", "ols"])
def test_haxby_betas_and_t_equal_nilearns(haxby, noise):
    from nilearn.glm.first_level import FirstLevelModel

    folder, scans = haxby
    fits = bl.fit_scans(replace(scans, runs=scans.runs[:2]), noise)
    model = FirstLevelModel(
        t_r=2.5, hrf_model="spm", high_pass=1 / 128, noise_model=noise, mask_img=folder / "mask.nii.gz"
    ).fit(
        [folder / f"run-0{run}_bold.nii.gz" for run in (1, 2)],
        [folder / f"run-0{run}_events.tsv" for run in (1, 2)],
        [np.loadtxt(folder / f"run-0{run}_motion.txt") for run in (1, 2)],
    )
    for run, labels, results in zip(fits.runs, model.labels_, model.results_, strict=True):
        for label, result in results.items():
            np.testing.assert_allclose(run.betas[:, labels == label], result.theta[:8], atol=1e-4)
            assert run.dof == result.df_residuals == 121 - 8 - 6 - 5
    t = model.compute_contrast(["face - house"] * 2, output_type="stat").get_fdata()[fits.mask.inside]
    own = fits.t_contrast({"face": 1, "house": -1}).t
    if noise == "ols":
        np.testing.assert_allclose(own, t, atol=1e-4)
    else:  # nilearn takes the residuals' autocorrelation for the noise's, and so overstates t.
        assert np.corrcoef(own, t)[0, 1] > 0.995 and 0.8 < own.std() / t.std() < 1


def test_haxby_faces_differ_from_houses(haxby):
    fits = bl.fit_scans(haxby[1])
    (distance,) = fits.rdms().sel(condition=["face", "house"]).values
    # Under the null, each run's difference is as likely with either sign; the whitening ignores signs.
    face, house = fit_whitener(*fits.residuals())(fits.betas(["face", "house"])).transpose(1, 0, 2)
    products = (face - house) @ (face - house).T / fits.mask.count * (1 - np.eye(12)) / (12 * 11)
    signs = np.array(list(product([1], *[(1, -1)] * 11)))
    null = np.einsum("pa,ab,pb->p", signs, products, signs)
    assert null[0] == pytest.approx(distance)
    assert np.mean(null >= null[0]) < 0.001


def test_planted_betas_are_recovered_in_percent(tmp_path, planted, rng):
    events, patterns = planted
    fits = bl.fit_scans(
        bl.read_scans(save(tmp_path / "a.nii", series(*planted, TIMES, rng, 0.01), SHAPE), events)
    )
    assert error_of(fits, patterns) < 0.08


@pytest.mark.parametrize(("volumes", "tr", "voxels"), [(600, 1, 10_000), (150, 2, 20_000)])
def test_t_holds_its_rate_in_autocorrelated_noise(rng, volumes, tr, voxels):
    events, times = blocks("ab" * (volumes * tr // 50), rng, 24, 12), tr * np.arange(volumes)
    values = series(events, dict.fromkeys("ab", np.zeros(voxels)), times, rng, rho=0.5)
    mask, rates = Mask(np.ones((voxels, 1, 1), bool), np.eye(4)), {}
    for noise in ("ar1", "ols"):
        fit = fit_glm(values, regressors(events, times), drift_terms(volumes, tr), noise)
        rates[noise] = np.mean(bl.Fits([fit], mask).t_contrast({"a": 1, "b": -1}).p < 0.05)
    assert 0.043 < rates["ar1"] < 0.057 < 0.12 < rates["ols"]


def test_the_noise_estimate_gets_the_runs_degrees_of_freedom(tmp_path, planted, rng):
    paths = [save(tmp_path / f"{run}.nii", series(*planted, TIMES, rng), SHAPE) for run in range(2)]
    fits = bl.fit_scans(bl.read_scans(paths, [planted[0]] * 2, highpass=0.03), "ols")
    noise = fits.residuals()
    assert noise.dof == 2 * (60 - 4 - 8)
    first, second = fit_whitener(noise.values, noise.dof)(fits.betas())
    expected = (first[0] - first[1]) @ (second[0] - second[1]) / 48
    assert fits.rdms().values[0] == pytest.approx(expected, rel=1e-9)
    with pytest.raises(bl.InputError, match="120 residuals cannot have 121"):
        bl.compute_rdms(first, list("abcd"), metric="mahalanobis", residuals=bl.Residuals(noise.values, 121))


@pytest.mark.parametrize(("tr", "first"), [(2.0, 0.0), (2.079, 1.0), (1.0, 3.5)])
def test_frames_and_events_have_one_response(tr, first):
    times, frames = first + tr * np.arange(40), np.arange(50)
    event = pd.DataFrame({"onset": [5 * tr], "duration": 6 * tr, "trial_type": "a"})
    expected = response(event, times)[:, 0]
    lag = 2 * tr / 50  # nilearn works in fiftieths of a TR, and the response climbs by 0.21 a second.
    np.testing.assert_allclose(
        response_matrix(50, tr, times) @ ((frames >= 5) & (frames < 11)), expected, atol=0.21 * lag
    )
    np.testing.assert_allclose(regressors(event, times)["a"], expected, atol=0.21 * lag)


def test_paths_may_start_at_home(tmp_path, monkeypatch, rng):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    nibabel.Nifti1Image(rng.normal(100, 1, (2, 2, 2, 20)), np.eye(4)).to_filename(tmp_path / "run.nii")
    nibabel.Nifti1Image(np.ones((2, 2, 2)), np.eye(4)).to_filename(tmp_path / "mask.nii")
    assert bl.read_scans("~/run.nii", mask="~/mask.nii", tr=2.0).runs[0].values.shape == (20, 8)


def test_the_high_pass_keeps_what_is_fast():
    times = np.arange(400.0)
    fast = np.cos(2 * np.pi * (times + 0.5) / 20)
    values, drifts = 100 + fast + np.cos(times / 90 + 1), drift_terms(len(times), 1.0)
    left = values - drifts @ (drifts.T @ values) - fast
    assert np.sqrt(np.mean(left**2)) < 0.03
    with pytest.raises(bl.InputError, match="for a period of 128 s, write 0.00781"):
        drift_terms(len(times), 1.0, 128)


@pytest.mark.parametrize(
    ("header", "sidecar", "stated", "expected"),
    [
        ((2000, "msec"), None, None, 2),
        ((1, "unknown"), 2, None, 2),
        ((1, "sec"), None, 2, 2),
        ((3, "sec"), 2, 2, 2),
        ((3, "sec"), 2, None, "2 s in its sidecar and 3 s in its header"),
        ((3, "sec"), None, 2, "3 s in its header, but tr = 2"),
        ((1, "unknown"), None, None, "state tr"),
        ((0, "sec"), 2000, None, "cannot be in seconds"),
    ],
)
def test_the_tr_is_never_guessed(tmp_path, rng, header, sidecar, stated, expected):
    facts = {"RepetitionTime": sidecar} if sidecar else {}
    path = save(tmp_path / "a.nii.gz", rng.normal(100, 1, (*SHAPE, 9)), None, *header, **facts)
    if isinstance(expected, str):
        with pytest.raises(bl.InputError, match=expected):
            bl.read_scans(path, tr=stated)
    else:
        assert bl.read_scans(path, tr=stated).runs[0].tr == expected


@pytest.mark.parametrize("direction", ["k", "j-"])
def test_slices_are_moved_to_one_time(tmp_path, planted, rng, direction):
    events, patterns = planted
    slices = np.array([0, 1, 0.5, 1.5])
    each = np.stack([series(*planted, TIMES + late, rng, 0).T.reshape(*SHAPE, -1) for late in slices])
    volumes = np.stack([each[at, :, :, at] for at in range(4)], 2)
    if direction == "j-":
        volumes = np.stack([each[3 - at, :, at] for at in range(4)], 1)
    path = save(tmp_path / "a.nii", volumes, SliceTiming=slices.tolist(), SliceEncodingDirection=direction)
    plain, corrected = (
        bl.fit_scans(bl.read_scans(path, events, slice_timing=on), "ols") for on in (False, True)
    )
    assert error_of(corrected, patterns) < min(0.08, error_of(plain, patterns) / 2)


def test_fmriprep_runs_bring_their_confounds_events_and_reference_time(tmp_path, planted, rng):
    events, patterns = planted
    names = [f"{kind}_{axis}" for kind in ("trans", "rot") for axis in "xyz"]
    confounds = pd.DataFrame(rng.normal(size=(60, 7)), columns=[*names, "framewise_displacement"])
    confounds.iloc[0, -1], confounds["non_steady_state_outlier00"] = np.nan, 1.0 * (TIMES == 0)
    values = series(*planted, TIMES + 0.95, rng, 0.01) + 20 * confounds[["rot_y"]].to_numpy()
    values[0] += 300
    func = tmp_path / "derivatives/fmriprep/sub-01/func"
    name = "sub-01_task-x_run-1"
    path = func / f"{name}_space-T1w_desc-preproc_bold.nii.gz"
    save(path, values, SHAPE, SliceTimingCorrected=True, StartTime=0.95)
    events.to_csv(tmp_path / "task-x_events.tsv", sep="\t", index=False)
    with pytest.raises(bl.InputError, match="has no table of confounds"):
        bl.read_scans(path)
    confounds.to_csv(func / f"{name}_desc-confounds_timeseries.tsv", sep="\t", index=False, na_rep="n/a")
    fits = bl.fit_scans(bl.read_scans(path))
    assert error_of(fits, patterns) < 0.08
    assert fits.runs[0].dof == 60 - 4 - 2 - 7
    (run,) = bl.read_scans(path, confounds=["rot_*", "framewise_displacement"], drop=2).runs
    assert (run.nuisance.shape, run.times[0]) == ((58, 2 + 4), 4.95)
    for options, message in [
        ({"confounds": ["rot_w"]}, "no column 'rot_w'. Did you mean"),
        ({"slice_timing": True}, "already preprocessed"),
        ({"slice_reference": 0}, "StartTime = 0.95"),
    ]:
        with pytest.raises(bl.InputError, match=message):
            bl.read_scans(path, **options)


def test_a_derivative_finds_its_own_events_although_its_run_lost_a_zero(tmp_path, planted, rng):
    raw = tmp_path / "sub-01/func"
    raw.mkdir(parents=True)
    for name, events in {"01": planted[0], "10": planted[0][:1]}.items():
        events.to_csv(raw / f"sub-01_task-x_run-{name}_events.tsv", sep="\t", index=False)
    planted[0][:2].to_csv(tmp_path / "task-x_events.tsv", sep="\t", index=False)
    path = tmp_path / "derivatives/fmriprep/sub-01/func/sub-01_task-x_run-1_desc-preproc_bold.nii"
    (run,) = bl.read_scans(save(path, series(*planted, TIMES, rng), SHAPE), confounds=False).runs
    assert len(run.events) == 8


@pytest.mark.parametrize("duration", [0, np.nan])
def test_button_presses_do_not_stop_the_glm(tmp_path, planted, rng, duration):
    from brainlike.brain.fmri.settings import Processing
    from brainlike.studies.fmri_steps import participant_fits
    from brainlike.studies.participants import Recording

    events, patterns = planted
    presses = pd.DataFrame({"onset": [31, 119], "duration": duration, "trial_type": ["left", "right"]})
    path = save(tmp_path / "a.nii", series(*planted, TIMES, rng, 0.01), SHAPE)
    pd.concat([events, presses]).to_csv(table := tmp_path / "a.tsv", sep="\t", index=False, na_rep="n/a")
    labelling = {"stimulus": "trial_type", "run": None, "ignore": ["left", "right"], "by": None}
    labelling["conditions"] = {name: name for name in "abcd"}
    recordings, masks = (
        [Recording({}, {"bold": path, "events": table})],
        {"": Mask(np.ones(SHAPE, bool), np.eye(4))},
    )
    fits = participant_fits(recordings, masks, Processing(), None, labelling)
    assert error_of(fits, patterns) < 0.08 and "left" in fits.conditions
    with pytest.raises(bl.InputError, match="a.nii: An event of '.' has no duration"):
        bl.fit_scans(bl.read_scans(path, events.assign(duration=np.nan)))


def test_smoothing_is_in_millimetres_and_keeps_dead_voxels_out(tmp_path, rng):
    from nilearn.image import smooth_img

    volumes = rng.normal(100, 1, (13, 9, 7, 6))
    volumes[0, 0, 0], volumes[-1, 0, 0, 2] = 0, np.nan
    path = save(tmp_path / "a.nii", volumes, affine=np.diag([-2, 3, 4, 1]))
    scans = bl.read_scans(path, smooth=5, scale=False)
    found = scans.mask.image(scans.runs[0].values.T).get_fdata()
    np.testing.assert_allclose(found[6, 4, 3], smooth_img(path, 5).get_fdata()[6, 4, 3], rtol=1e-6)
    assert scans.mask.count == 13 * 9 * 7 - 2 and np.nanmin(found) > 97


def test_a_sidecar_is_inherited(tmp_path, rng):
    path = save(tmp_path / "sub-1/func/sub-1_task-x_bold.nii", rng.normal(100, 1, (*SHAPE, 9)), tr=0)
    for task, tr in (("x", 1.5), ("y", 3)):
        (tmp_path / f"task-{task}_bold.json").write_text(json.dumps({"RepetitionTime": tr}))
    assert bl.read_scans(path).runs[0].tr == 1.5


def test_voxels_without_a_signal_in_one_run_leave_every_run(tmp_path, planted, rng):
    runs = [series(*planted, TIMES, rng) for _ in range(2)]
    runs[0][:, 3], runs[1][7, 5] = 0, np.nan
    paths = [save(tmp_path / f"{at}.nii", values, SHAPE) for at, values in enumerate(runs)]
    asked = Mask(np.arange(48).reshape(SHAPE) < 9, np.eye(4))
    with pytest.warns(bl.BrainlikeWarning, match="2 of 9 voxels"):
        scans = bl.read_scans(paths, mask=asked, scale=False)
    kept = [0, 1, 2, 4, 6, 7, 8]
    assert np.flatnonzero(scans.mask.inside).tolist() == kept
    np.testing.assert_array_equal(scans.runs[1].values, runs[1][:, kept].astype(np.float32))


def test_runs_that_would_mislead_are_refused(tmp_path, planted, rng):
    events, values = planted[0], series(*planted, TIMES, rng)
    path = save(tmp_path / "a.nii", values, SHAPE)
    shifted = nibabel.affines.from_matvec(np.eye(3), [0.5, 0, 0])
    twins = pd.concat([events, events[events["trial_type"] == "a"].assign(trial_type="e")])
    for runs, tables, message in [
        (
            [path, save(tmp_path / "b.nii", values + 1, SHAPE, affine=shifted)],
            None,
            "b.nii and .* different grids",
        ),
        ([path, save(tmp_path / "c.nii", values, SHAPE)], None, "a.nii and c.nii hold the same run"),
        (save(tmp_path / "d.nii", values - values.mean(0), SHAPE), None, "set scale = false"),
        (path, events.assign(onset=1000 * events["onset"]), "lasts 120 s, but has an event at 90000 s"),
        (path, twins, "a.nii: The responses to 'a', 'e' cannot be told"),
        (path, [events] * 2, "1 runs, but events has 2"),
        (path, None, "has no events"),
    ]:
        with pytest.raises(bl.InputError, match=message):
            bl.fit_scans(bl.read_scans(runs, tables))


def test_a_rounded_header_is_the_same_grid_and_a_slight_turn_is_not():
    mask, turned = Mask(np.ones((100, 100, 9), bool), np.eye(4)), np.eye(4)
    check_same_grid(mask, replace(mask, affine=nibabel.affines.from_matvec(np.eye(3), [0.009, 0, 0])))
    turned[0, 1] = 9e-4
    with pytest.raises(bl.InputError, match="different grids"):
        check_same_grid(mask, replace(mask, affine=turned))
