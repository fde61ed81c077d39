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

    def regions(subjects=("01",), **changes):
        table = tomllib.loads((occlusion_files / "study.toml").read_text())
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
