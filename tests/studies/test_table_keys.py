import nibabel
import numpy as np
import pandas as pd
import pytest
from brain.test_glmsingle import FORMS
from studies.experiment import IMAGES, Experiment
from studies.test_bold import scanned  # noqa: F401
from studies.test_occlusion import OwnDesign
from studies.test_patterns import write_epochs

import brainlike as bl
from brainlike.core.errors import StudyError
from brainlike.studies.fmri_steps import read_masks, ready_fits
from brainlike.studies.masking import settings, stimuli
from brainlike.studies.participants import Recording
from brainlike.studies.runner import dry_run, load_study

pytestmark = [pytest.mark.usefixtures("no_figures"), pytest.mark.filterwarnings("ignore:.*no affine")]


def problems(study):
    with pytest.raises(StudyError) as caught:
        dry_run(study)
    return caught.value.problems


def test_glmsingle_files_and_untidy_tables_give_the_scores_of_clean_arrays(tmp_path):
    experiment = Experiment(tmp_path, 2)
    clean = bl.run(experiment.write(brain=[experiment.brain | {"run": "block"}])).scores["score"]
    inside = np.arange(36).reshape(4, 3, 3) % 3 > 0
    nibabel.save(nibabel.Nifti1Image(inside.astype(np.uint8), np.eye(4)), tmp_path / "V1.nii")
    for (subject, table), form in zip(experiment.trials.items(), ("v5.mat", "v73.mat"), strict=True):
        volumes = np.zeros((4, 3, 3, len(table)))
        volumes[inside] = experiment.patterns[subject].T
        FORMS[form](tmp_path / f"{subject}.mat", volumes)
        table.to_csv(tmp_path / f"{subject}.log", sep=";", header=False, index=False, encoding="utf-16")
    with pd.ExcelWriter(tmp_path / "stimuli.xlsx") as book:
        pd.Series(["notes"]).to_excel(book, sheet_name="about")
        pd.Series(IMAGES).to_excel(book, sheet_name="shown", header=False)
    brain = {"betas": "{subject}.mat", "trials": "{subject}.log", "masks": {"V1": "V1.nii"}, "run": "Block"}
    brain["columns"] = ["stimulus", "task", "block"]
    table = {"table": "stimuli.xlsx", "sheet": "shown", "columns": ["number", "image"]}
    np.testing.assert_allclose(bl.run(experiment.write(brain=[brain], stimuli=table)).scores["score"], clean)

    # The steps of an occlusion study, and the stimuli of a masking study.
    files = {"betas": tmp_path / "02.mat", "trials": tmp_path / "02.log"}
    masks = read_masks({"V1": (tmp_path / "V1.nii", None)}, files["betas"])
    labelling = {"stimulus": "stimulus", "run": "block", "ignore": [], "by": None}
    labelling["conditions"] = dict(zip(IMAGES, IMAGES, strict=True))
    fits = ready_fits([Recording({}, files)], masks, None, labelling, brain["columns"])
    trials = experiment.trials["02"]
    means = pd.DataFrame(experiment.patterns["02"]).groupby([trials["block"], trials["stimulus"]]).mean()
    np.testing.assert_allclose(fits.betas(IMAGES).reshape(24, -1), means)
    keys = {
        "table": str(tmp_path / "stimuli.xlsx"),
        "category": "number",
        "object": False,
        "background": False,
    }
    design = stimuli.design(tmp_path / "images", settings.Stimuli.model_validate(table | keys), {})
    assert design.images == IMAGES


def test_misspelt_columns_are_found_before_any_work(experiment):
    write_epochs(experiment, "01")
    brain = [experiment.brain | {"stimulus": "stimuls", "run": "blok"}, {"epochs": "sub-01-epo.fif"}]
    found = problems(load_study(experiment.write(brain=brain, by="tusk")))
    keys = ["brain[1]: stimulus", "brain[1]: run", "brain[1]: by", "brain[2]: by"]
    assert [line[: len(key)] for line, key in zip(found, keys, strict=True)] == keys
    assert "Did you mean 'stimulus'? 3 more of the 4 tables lack it" in found[0]


def test_events_are_checked_early_and_take_column_names(scanned):  # noqa: F811
    brain = scanned.brain | {"stimulus": "stim_file"}
    (found,) = problems(load_study(scanned.write(brain=[brain])))
    assert "run-1_events.tsv: has no column 'stim_file'" in found
    clean = bl.run(scanned.write()).scores["score"]
    for path in scanned.folder.rglob("*_events.tsv"):
        header, rows = path.read_text().split("\n", 1)
        path.write_text(rows.replace("\t", ";").replace(".", ","))
    brain = scanned.brain | {"events": "bids/sub-{subject}/func/*_run-{run}_events.tsv"}
    assert "name its columns with `columns`" in problems(load_study(scanned.write(brain=[brain])))[0]
    named = brain | {"columns": header.split("\t")}
    np.testing.assert_array_equal(bl.run(scanned.write(brain=[named])).scores["score"], clean)


def test_the_trials_of_ready_betas_are_checked_early(tmp_path):
    fmri = {"betas": "{subject}-{run}.nii", "trials": "{subject}-{run}.csv", "stimulus": "scene"}
    assert problems(OwnDesign(tmp_path).study(fmri=fmri))[0].startswith("fmri: stimulus: ")
