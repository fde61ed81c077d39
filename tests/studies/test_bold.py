import nibabel
import numpy as np
import pandas as pd
import pytest
from brain.planted_bold import blocks, save, series
from scipy.spatial.distance import pdist
from scipy.stats import spearmanr
from studies.experiment import IMAGES, Experiment

import brainlike as bl
from brainlike.brain.volumes import Mask
from brainlike.studies.fmri_steps import ready_fits
from brainlike.studies.participants import Recording

pytestmark = pytest.mark.usefixtures("no_figures")
SHAPE = (2, 3, 4)


def score(results, **where):
    scores = results.scores
    return scores.loc[(scores[list(where)] == pd.Series(where)).all(axis=1), "score"].item()


def against(features, rdm):
    return spearmanr(pdist(features - features.mean(0), "correlation"), rdm.values).statistic


@pytest.fixture
def scanned(tmp_path):
    """A BIDS data set of two participants. In `attend` a, patterns follow the layer `late`."""
    experiment = Experiment(tmp_path, 0)
    rng = experiment.rng
    for subject in ("01", "02"):
        signal = experiment.features["late"] @ np.linalg.qr(rng.normal(size=(24, 8)))[0].T
        patterns = {f"a/{name}": 2 * one for name, one in zip(IMAGES, signal, strict=True)}
        patterns |= {f"b/{name}": np.zeros(24) for name in IMAGES} | {"a/button": np.ones(24)}
        for run in (1, 2):
            events = blocks(patterns, rng, 8, 4)
            stem = tmp_path / f"bids/sub-{subject}/func/sub-{subject}_task-see_run-{run}"
            save(
                stem.with_name(f"{stem.name}_bold.nii"),
                series(events, patterns, 2.0 * np.arange(115), rng, 0.2),
                SHAPE,
            )
            events[["attend", "trial_type"]] = events["trial_type"].str.split("/", expand=True)
            events.loc[len(events)] = [0, 6, "fixation", "n/a"]
            events.to_csv(f"{stem}_events.tsv", sep="\t", index=False)
    save(tmp_path / "atlas.nii", 1.0 + (np.arange(24).reshape(SHAPE) > 3))
    experiment.brain = {
        "bold": "bids",
        "masks": {"V2": {"file": "atlas.nii", "label": 2}},
        "ignore": "button",
    }
    return experiment


def test_a_bids_folder_gives_the_librarys_rdms_and_its_sidecars_reach_the_cache(scanned):
    results = bl.run(scanned.write())
    runs = sorted(scanned.folder.glob("bids/sub-02/func/*.nii"))
    fits = bl.fit_scans(bl.read_scans(runs, mask=scanned.folder / "atlas.nii", label=2))
    expected = against(scanned.features["late"], fits.rdms(IMAGES))
    assert score(results, layer="late", subject="02") == pytest.approx(expected)
    assert "first-order autoregressive" in results.report.read_text("utf-8")
    (scanned.folder / "bids/task-see_bold.json").write_text('{"RepetitionTime": 2.5}')
    with pytest.raises(bl.InputError, match="2.5 s in its sidecar and 2 s in its header"):
        bl.run(scanned.write())


def test_levels_get_regressors_of_their_own_and_a_searchlight(scanned):
    brain = scanned.brain | {"searchlight": {"mask": "atlas.nii", "label": 2, "radius_mm": 9}}
    for path in scanned.folder.rglob("*_events.tsv"):
        path.write_text(path.read_text().replace("trial_type\tattend", "stim_file\ttrial_type"))
    brain |= {"stimulus": "stim_file", "fmri": {"noise": "ols"}}
    results = bl.run(scanned.write(by="trial_type", brain=[brain]))
    scores = results.scores.query("layer == 'late' and subject == '01'").set_index("region")["score"]
    scores.index = scores.index.str.removeprefix("V2, trial_type ")
    assert scores["a"] > 0.6 > 0.4 > scores["b"]
    maps = nibabel.load(next(results.report.parent.rglob("sub-01.nii.gz"))).get_fdata()
    assert maps[-1, -1, -1, 1] == pytest.approx(scores["a"], abs=1e-5)  # The sphere holds the whole region.


def test_mistakes_in_the_study_file_are_named(scanned):
    for change, message in [
        ({"task": "hear"}, "no run with 'task-hear'"),
        ({"ignore": []}, "events of sub-01_task-see_run-1_bold.nii.*no image 'button'"),
        ({"fmri": {"high_pass": 0.01}}, "highpass"),
        ({"run": "block"}, "'run' does not go with 'bold'"),
    ]:
        with pytest.raises(bl.InputError, match=message):
            bl.run(scanned.write(brain=[scanned.brain | change]))


def test_haxby_runs_through_a_study_file(data, tmp_path):
    experiment, folder = Experiment(tmp_path, 0), data / "haxby2001"
    fits = bl.fit_scans(bl.read_scans(sorted(folder.glob("*_bold.nii.gz")), mask=folder / "mask.nii.gz"))
    pd.DataFrame({"image": IMAGES[:8], "kind": fits.conditions}).to_csv(tmp_path / "kinds.csv", index=False)
    brain = {"bold": f"{folder}/run-{{run}}_bold.nii.gz", "masks": {"VT": f"{folder}/mask.nii.gz"}}
    results = bl.run(experiment.write(brain=[brain], stimuli={"table": "kinds.csv", "condition": "kind"}))
    assert score(results, layer="late") == pytest.approx(
        against(experiment.features["late"][:8], fits.rdms())
    )


def test_ready_betas_keep_their_runs_and_degrees_of_freedom(tmp_path, rng):
    betas, residuals, recordings = rng.normal(size=(2, 3, 24)), rng.normal(size=(2, 30, 24)), []
    betas[1, :, 5] = np.nan
    (tmp_path / "trials.csv").write_text("trial_type\nb.png\na.png\nb.png\n")
    for run in (0, 1):
        files = {
            key: save(tmp_path / f"{key}{run}.nii", one[run], SHAPE)
            for key, one in (("betas", betas), ("residuals", residuals))
        }
        recordings.append(Recording({"run": str(run)}, files | {"trials": tmp_path / "trials.csv"}))
    labelling = {
        "stimulus": "trial_type",
        "run": None,
        "ignore": [],
        "conditions": {"a": "a", "b": "b"},
        "by": None,
    }
    with pytest.warns(bl.BrainlikeWarning, match="1 of 24 voxels"):
        fits = ready_fits(recordings, {"all": Mask(np.ones(SHAPE, bool), np.eye(4))}, 25, labelling)
    expected = np.delete(np.stack([betas[:, 1], betas[:, [0, 2]].mean(1)], 1), 5, -1)
    np.testing.assert_allclose(fits.betas(["a", "b"]), expected, atol=1e-6)
    assert (fits.residuals().values.shape, fits.residuals().dof) == ((60, 23), 50)
    with pytest.raises(bl.InputError, match="needs BOLD runs"):
        fits.t_contrast({"a": 1})
