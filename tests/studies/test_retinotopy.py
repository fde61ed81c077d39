import shutil
import tomllib

import nibabel
import numpy as np
import pandas as pd
import pytest

from brainlike.core.errors import InputError
from brainlike.stimuli.apertures import write_apertures
from brainlike.studies.engine.engine import Engine
from brainlike.studies.engine.settings import Execution
from brainlike.studies.engine.store import Store
from brainlike.studies.fmri_plan import fmri_participants
from brainlike.studies.participants import Roster
from brainlike.studies.retinotopy_plan import region_steps
from brainlike.studies.runner import settings_from


@pytest.fixture(scope="module")
def find(occlusion_files, tmp_path_factory):
    """The regions of some participants, with keys of [regions] changed, or removed by None."""
    store = Store(tmp_path_factory.mktemp("regions"))

    def regions(subjects=("01",), fmri=None, **changes):
        table = tomllib.loads((occlusion_files / "study.toml").read_text())
        table["fmri"] = fmri or table["fmri"]
        table["regions"] = {key: one for key, one in (table["regions"] | changes).items() if one is not None}
        study, engine = settings_from(table, occlusion_files), Engine(Execution(workers=1), store)
        roster, field = Roster(study, engine.problems), study.field
        people = fmri_participants("fmri", study.fmri, roster, engine.problems)
        geometry = {"parts": field.boxes, "occluder": field.occluder, "size": tuple(field.size)}
        steps = region_steps("regions", study.regions, people, roster, engine.problems, **geometry)
        engine.stop_if_problems()
        return {subject: engine.finish(steps[subject]) for subject in subjects}

    return regions


def test_raw_runs_give_the_planted_fields_and_regions(find, occlusion_files):
    found = pd.concat(
        own.voxels.assign(participant=f"sub-{name}") for name, own in find(["01", "02"]).items()
    )
    truth = pd.read_csv(occlusion_files / "truth.csv").fillna({"region": ""})
    both = found.merge(truth, on=["participant", "area", "i", "j", "k"], suffixes=("", "_true"))
    assert len(both) == len(found)
    assert np.median(np.hypot(both["x"] - both["x_true"], both["y"] - both["y_true"])) < 0.3
    off = (both["polar_angle"] - np.degrees(np.arctan2(both["y_true"], both["x_true"])) + 180) % 360 - 180
    assert np.median(abs(off)) < 15
    for name, own in both[both["region"] != ""].groupby("region"):
        side = 1 if name.endswith("occluded") else -1
        assert ((side * own["x_true"] > 0) & (own["y_true"] < 0)).all()
        right = (own["region_true"] == name).sum()
        assert right > 0.75 * max(len(own), (both["region_true"] == name).sum())


def test_labels_join_and_apertures_may_be_pictures_or_each_participants_own(find, occlusion_files, tmp_path):
    mapping = tomllib.loads((occlusion_files / "study.toml").read_text())["regions"]["mapping"]
    write_apertures(np.load(occlusion_files / mapping[0]["apertures"]), tmp_path / "wedge")
    for person in occlusion_files.glob("sub-*"):
        shutil.copy(occlusion_files / mapping[1]["apertures"], tmp_path / f"{person.name}.npy")
    mapping[0]["apertures"], mapping[1]["apertures"] = f"{tmp_path}/wedge", f"{tmp_path}/sub-{{subject}}.npy"
    apart, joined = find()["01"].masks, find(labels={"early": [1, 2]}, mapping=mapping)["01"].masks
    assert np.array_equal(
        joined["early visible"].inside, apart["V1 visible"].inside | apart["V2 visible"].inside
    )


def test_mapping_runs_of_fmriprep_with_their_own_tr_size_and_delay(find, occlusion_files, tmp_path):
    raw, func = tmp_path / "sub-01/func", tmp_path / "derivatives/fmriprep/sub-01/func"
    raw.mkdir(parents=True), func.mkdir(parents=True)
    for run, task in {2: "wedge", 10: "ring"}.items():
        image = nibabel.load(occlusion_files / f"sub-01/func/sub-01_task-{task}_bold.nii.gz")
        name = f"sub-01_task-prf_run-{run}"
        image.to_filename(func / f"{name}_space-T1w_desc-preproc_bold.nii")
        (func / f"{name}_desc-confounds_timeseries.tsv").write_text("trans_x\n" + "0\n" * image.shape[3])
        (raw / f"{name}_events.tsv").write_text("onset\tduration\tangle\n0\t1\t45\n")
        shutil.copy(occlusion_files / f"apertures/{task}.npy", tmp_path / f"{run}.npy")
    fmri = {"bold": "sub-01/func/sub-01_task-scenes_run-{run}_bold.nii.gz", "tr": 2}
    mapping = {"bold": str(func.parents[1]), "task": "prf", "apertures": f"{tmp_path}/{{run}}.npy", "tr": 1}
    keys = {"mapping": mapping, "areas": "sub-01/areas.nii.gz", "localiser": None, "size": [9.75, 7.35]}
    (tmp_path / "01").symlink_to(occlusion_files / "sub-01")
    fmri["bold"] = fmri["bold"].replace("sub-01/", f"{tmp_path}/{{subject}}/")
    found, usual = find(fmri=fmri, delay=0.2, **keys)["01"], find()["01"]
    assert found.delay == 0.2
    for name in ("x", "y", "sigma"):  # Apertures of half the size halve every field.
        assert np.median(abs(found.voxels[name] - usual.voxels[name] / 2)) < 0.02
    smooth = find(fmri=fmri, delay=0.2, smooth=4, **keys)["01"]
    assert smooth.voxels["r2"].median() > found.voxels["r2"].median() + 0.05
    assert "The mapping runs were smoothed with a Gaussian of 4 mm FWHM." in smooth.steps


def test_ready_masks_may_be_labels_of_one_atlas(find, occlusion_files):
    atlas = "sub-01/areas.nii.gz"
    masks = {"V1": {"visible": {"file": atlas, "label": 2}, "occluded": {"file": atlas, "label": 1}}}
    alone = dict.fromkeys(["areas", "labels", "mapping", "localiser"])
    found = find(["02"], masks=masks, **alone)["02"]
    assert np.array_equal(
        found.masks["V1 visible"].inside, nibabel.load(occlusion_files / atlas).get_fdata() == 2
    )
    with pytest.raises(InputError, match="needs a mask for each of 'occluded', 'visible'"):
        find(masks={"V1": {"occluded": atlas}}, **alone)


def test_problems_name_their_participant(find, occlusion_files, tmp_path):
    with pytest.raises(InputError, match=r"participant 01.*V1 occluded is empty.*target > surround"):
        find(min_t=500)
    shutil.copy(occlusion_files / "sub-01" / "areas.nii.gz", tmp_path / "01.nii.gz")
    with pytest.raises(InputError, match="has no file of participant '02'"):
        find(areas=f"{tmp_path}/{{subject}}.nii.gz")
    with pytest.raises(InputError, match="each participant needs their own"):
        find(localiser={"bold": "sub-01/func/sub-01_task-localiser_bold.nii.gz"})
    with pytest.raises(InputError, match="'min_t' needs 'localiser'"):
        find(min_t=2, localiser=None)
