import shutil

import nibabel
import numpy as np
import pandas as pd
import pytest
from studies.experiment import Experiment

import brainlike as bl
from brainlike.brain.maps import Maps, Space
from brainlike.brain.volumes import Mask
from brainlike.studies.compare.searchlight_steps import Searched, group

AFFINE = np.diag([-2.0, 3, 3, 1])
SPHERE = {"mask": "mask{subject}.nii", "radius_mm": 4}
BRAIN = {"betas": "s{subject}.nii", "trials": "sub-{subject}.csv", "run": "block", "searchlight": SPHERE}


def write_volumes(experiment, subject, affine=AFFINE):
    """The planted patterns fill the first 2 of 8 planes, which lie on the right."""
    betas = experiment.rng.normal(size=(8, 4, 3, 96))
    betas[:2] = experiment.patterns[subject].T.reshape(2, 4, 3, -1)
    inside = np.ones((8, 4, 3), np.uint8)
    inside[7, int(subject) % 4] = 0
    nibabel.Nifti1Image(betas, affine).to_filename(experiment.folder / f"s{subject}.nii")
    nibabel.Nifti1Image(inside, affine).to_filename(experiment.folder / f"mask{subject}.nii")


@pytest.fixture(autouse=True)
def _only_the_searchlights_figure(monkeypatch):
    monkeypatch.setattr("brainlike.report.compare.sections._SECTIONS", {})


def test_a_group_finds_the_planted_place_and_layer(tmp_path):
    experiment = Experiment(tmp_path, subjects=6)
    for subject in experiment.trials:
        write_volumes(experiment, subject)
    results = bl.run(experiment.write(brain=[BRAIN], by="task"))
    folder, key = results.folder / "searchlight", pd.read_csv(results.folder / "searchlight.csv")
    rows = key[key["file"] == "searchlight/group_mean.nii.gz"].set_index(["layer", "level"])
    volume = rows.loc[("late", "a"), "volume"]
    assert rows["peak"].idxmax() == ("late", "a") and rows.loc[("late", "a"), "x"] >= -4
    assert not rows.xs("b", level="level")["significant"].any()
    p = nibabel.load(folder / "group_p_corrected.nii.gz").get_fdata()[..., volume]
    assert (p[:2] <= 0.05).mean() > 0.5 and (p[4:7] > 0.05).all() and np.isnan(p[7]).all()

    own = [nibabel.load(folder / f"sub-{subject}.nii.gz").get_fdata() for subject in experiment.trials]
    mean = nibabel.load(folder / "group_mean.nii.gz").get_fdata()
    np.testing.assert_allclose(mean, np.mean(own, 0), atol=1e-6)
    trials, late = experiment.trials["02"].query("task == 'a'"), experiment.features["late"]
    betas = nibabel.Nifti1Image(nibabel.load(tmp_path / "s02.nii").get_fdata()[..., trials.index], AFFINE)
    model = bl.compute_rdms(late - late.mean(0), sorted(set(trials["stimulus"])))
    options = {
        "mask": tmp_path / "mask02.nii",
        "radius_mm": 4,
        "metric": "crossnobis",
        "runs": trials["block"],
    }
    expected = bl.searchlight(betas, trials["stimulus"], model, **options).get_fdata()[..., 0]
    np.testing.assert_allclose(own[1][..., volume], expected, atol=1e-6)
    assert "64 flips" in results.report.read_text("utf-8") and "whole mask, task a" in set(
        results.scores["region"]
    )
    assert list((results.folder / "figures").glob("*searchlight.png"))

    # Another grid ends the group's maps: the old ones go, the user's copy stays, and the others are cached.
    shutil.copy(folder / "group_t.nii.gz", folder / "mine.nii.gz")
    write_volumes(experiment, "06", np.diag([2.0, 3, 3, 1]))
    again = bl.run(experiment.write(brain=[BRAIN], by="task", exclude={f"0{n}": "test" for n in (1, 2, 3)}))
    names = {path.name.removesuffix(".nii.gz") for path in folder.iterdir()}
    assert names == {"mine", "sub-04", "sub-05", "sub-06"} and "different grids" in again.report.read_text(
        "utf-8"
    )
    searched = [title for title in again.computed if title.startswith("Searchlight of betas, participant")]
    assert searched == ["Searchlight of betas, participant 06"]


def test_scores_that_noise_makes_positive_are_not_tested(rng):
    mask, key = Mask(np.ones((2, 2, 2), bool), AFFINE), pd.DataFrame({"level": [""]})
    each = {str(n): Searched(Maps(rng.random((8, 1)), mask, Space()), key, []) for n in range(6)}
    assert list(group(each, "correlation", "cosine", 0).maps) == ["mean"]
    assert list(group(each, "crossnobis", "cosine", 0).maps) == ["mean", "t", "p"]


def test_a_searchlight_needs_volumes_and_everyones_mask(experiment):
    for subject in experiment.trials:
        write_volumes(experiment, subject)
    with pytest.raises(bl.InputError, match="'searchlight' does not go with 'arrays'"):
        bl.run(experiment.write(brain=[experiment.brain | {"searchlight": SPHERE}]))
    (experiment.folder / "mask03.nii").unlink()
    with pytest.raises(bl.InputError, match="participant 03 has no file .*mask03.nii"):
        bl.run(experiment.write(brain=[BRAIN | {"masks": {"V1": "mask01.nii"}}]))
