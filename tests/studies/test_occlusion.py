import json
import re
import shutil
import tomllib

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from PIL import Image
from scipy.spatial.distance import pdist
from scipy.stats import spearmanr

import brainlike as bl
from brainlike.core.errors import StudyError
from brainlike.studies.kinds import write_template
from brainlike.studies.occlusion import settings
from brainlike.studies.runner import dry_run, dry_run_text, run_settings, settings_from

SCENES = [f"s{number}" for number in range(1, 13)]
PARTS = {"hidden": "upper-left", "seen": [0.5, 0, 1, 1]}
VOXELS = {"hidden": slice(0, 20), "seen": slice(20, 40)}
RUNS = 5

pytestmark = pytest.mark.filterwarnings("ignore:.*(not whitened|p values are NaN)")


class OwnDesign:
    """Nothing as in the paper: 5 runs, V3, other parts, and ready betas, masks and features."""

    def __init__(self, folder):
        self.folder, self.rng, self.betas = folder, np.random.default_rng(0), {}
        (folder / "scenes").mkdir()
        for name in SCENES:
            Image.fromarray(self.rng.integers(0, 255, (8, 8), np.uint8)).save(folder / f"scenes/{name}.png")
        self.geometry = {part: self.rng.normal(size=(12, 3)) for part in PARTS}
        self.features = {}
        for part, voxels in VOXELS.items():
            early = self.geometry[part] * (part == "seen")
            self.features[part] = {"encoder_1": early, "decoder_2": self.geometry[part]}
            backwards = {layer: values[::-1] for layer, values in self.features[part].items()}
            np.savez(folder / f"{part}.npz", images=SCENES[::-1], **backwards)
            mask = np.zeros(40)
            mask[voxels] = 1
            self.save(f"{part}.nii", mask)
        np.savez(folder / "other.npz", images=SCENES, only=self.rng.normal(size=(12, 30)))
        for subject in "abcdefg":
            self.participant(subject)

    def save(self, name, values):
        nib.save(
            nib.Nifti1Image(values.T.reshape(4, 5, 2, *values.shape[:-1]), np.eye(4)), self.folder / name
        )

    def participant(self, subject):
        axes = [np.linalg.qr(self.rng.normal(size=(20, 3)))[0].T for _ in PARTS]
        signal = np.hstack([self.geometry[part] @ own for part, own in zip(PARTS, axes, strict=True)])
        self.betas[subject] = signal + self.rng.normal(0, 0.2, (RUNS, 12, 40))
        for run, betas in enumerate(self.betas[subject], 1):
            order = self.rng.permutation(12)
            self.save(f"{subject}-{run}.nii", betas[order])
            pd.DataFrame({"trial_type": np.array(SCENES)[order]}).to_csv(self.folder / f"{subject}-{run}.csv")

    def study(self, **changes):
        sections = {"spatial encoder": "encoder_1", "spatial decoder": "decoder_2"}
        table = {
            "study": "occlusion",
            "images": "scenes",
            "runs": RUNS,
            "components": [4, 2],
            "field": {"size": [10, 10], "occluder": "upper-left", "parts": PARTS},
            "fmri": {"betas": "{subject}-{run}.nii", "trials": "{subject}-{run}.csv"},
            "regions": {"masks": {"V3": {part: f"{part}.nii" for part in PARTS}}},
            "networks": [
                {"name": "own", "features": {part: f"{part}.npz" for part in PARTS}, "sections": sections},
                "other.npz",
            ],
            "published": {"max_splits": 4},
            "headline": {"n_boot": 200, "controls": False},
            "execution": {"workers": 1},
        }
        return settings_from(table | changes, self.folder)


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    design = OwnDesign(tmp_path_factory.mktemp("own"))
    design.results = run_settings(design.study())
    return design


def test_scores_are_those_of_the_public_functions(own):
    scores = own.results.scores.set_index(["subject", "region", "network", "layer", "components"])["score"]
    for part, voxels in VOXELS.items():
        halves = bl.split_rdms(own.betas["c"][..., voxels], conditions=SCENES, max_splits=4)
        layers = {
            name: xr.DataArray(one, {"image": SCENES}, ("image", "component"))
            for name, one in own.features[part].items()
        }
        expected = bl.left_out_scores(layers, halves, components=[2, 4])["score"].to_series()
        found = scores.sort_index()["c", f"V3 {part}", "own"]
        pd.testing.assert_series_equal(found, expected.sort_index(), atol=1e-3, check_index_type=False)


def test_the_answer_names_the_winner_and_gives_no_win_over_a_blind_tap(own):
    hidden, seen = (line for line in own.results.answer.split("\n\n") if line.startswith("V3"))
    assert hidden.startswith("V3 hidden: own resembles it; own scores higher than other. ")
    assert "own spatial decoder and own spatial encoder is undefined" in hidden
    assert "undefined" not in seen and "higher than own" not in hidden + seen
    taps = pd.read_csv(own.results.folder / "taps.csv", keep_default_na=False)
    assert taps["blind_in"].tolist() == ["hidden", "", ""]


def test_results_hold_every_default_and_every_table(own):
    data = own.results.data
    used = json.loads(data.attrs["settings"])
    assert used["field"]["parts"]["hidden"] == [0, 0, 0.5, 0.5] and used["field"]["margin"] == 0.25
    assert used["published"]["cuts"] == "ordered" and used["components"] == [2, 4]
    tables = {path.stem for path in own.results.folder.glob("*.csv")} - {"scores"}
    assert set(data.children) == tables | {"rdms"}
    assert {"a-1.nii", "hidden.nii", "seen.npz"} <= set(json.loads(data.attrs["sha256"]))


def test_controls_meet_the_networks_at_all_units_and_change_no_other_test(own, tmp_path):
    from brainlike.studies.occlusion.plan import plan
    from brainlike.studies.runner import _engine

    study = own.study(headline={"n_boot": 200, "controls": "pixels"})
    with _engine(study) as engine:
        tables = engine.finish(plan(study, engine).named["headline"])
    groups, before = tables["groups"], pd.read_csv(own.results.folder / "headline_groups.csv")
    np.testing.assert_allclose(groups["p_corrected"][~groups["control"]], before["p_corrected"], rtol=1e-5)
    scores = tables["subjects"].set_index(["region", "network", "subject"])["score"].sort_index()
    units, brain = np.load(own.folder / "other.npz")["only"], own.betas["c"][..., VOXELS["seen"]]
    expected = spearmanr(pdist(units), bl.run_rdm(brain, conditions=SCENES).values).statistic
    assert scores["V3 seen", "other at all units", "c"].item() == pytest.approx(expected, abs=1e-3)
    assert tables["differences"].query("question == 'controls'")["second"].tolist() == ["visible pixels"] * 4


def test_a_rerun_removes_its_old_maps_and_leaves_the_users(own, tmp_path):
    from brainlike.studies.outputs import Outputs, install

    maps = shutil.copytree(own.results.folder / "maps", tmp_path / "maps")
    shutil.copytree(maps / "a", maps / "a-kept")
    install(Outputs("", {"maps/b/V3_seen.nii.gz": b""}, []), tmp_path)
    assert sorted(path.name for path in maps.iterdir()) == ["a-kept", "b"]
    assert [len(list((maps / name).iterdir())) for name in ("a-kept", "b")] == [2, 1]


def test_scenes_that_are_occluded_elsewhere_are_refused(tmp_path, rng):
    from brainlike.stimuli.boxes import Occluder, quadrant
    from brainlike.studies.occlusion.scenes import scenes
    from brainlike.studies.stimulus_steps import reference_size

    for name in "ab":
        scene = Image.fromarray(rng.integers(0, 255, (16, 16), np.uint8))
        Occluder(quadrant("lower-left"), 255).apply(scene).save(tmp_path / f"{name}.png")
    assert "occluded already" in scenes(tmp_path, quadrant("lower-left")).notes[0]
    with pytest.raises(bl.InputError, match="blank in its lower-left quadrant"):
        scenes(tmp_path, quadrant("lower-right"))
    with pytest.raises(bl.InputError, match="is also the stimulus"):
        reference_size(tmp_path, tmp_path, ["a", "b"])


def test_only_a_new_network_or_participant_is_computed(own, tmp_path):
    more = OwnDesign(tmp_path)
    shutil.copy(tmp_path / "other.npz", tmp_path / "third.npz")
    networks = [
        {"name": "own", "features": {part: f"{part}.npz" for part in PARTS}},
        "other.npz",
        "third.npz",
    ]
    more.participant("h")
    to_run = [title for state, title in dry_run(more.study(networks=networks)) if state == "to run"]
    new = [title for title in to_run if re.search(r"articipant h\b|third", title)]
    assert len(to_run) - len(new) == 3  # The two analyses of the group, and the report.
    assert sum("fits of" in title for title in new) == 2 * (8 + 2)
    text = dry_run_text(more.study(networks=networks))
    assert "Participant h, V3 seen: 1,056 fits of own (under a minute)" in text
    assert text.endswith("The 20 steps with an estimate take under a minute here.")


@pytest.mark.parametrize(
    ("changes", "problem"),
    [
        ({"runs": 8}, "runs: is 8, but participant a has 5"),
        ({"field": {"occluder": [0.4, 0.5, 1, 1]}}, "'visible' must lie wholly behind the occluder"),
        ({"field": {"occluder": "middle"}}, "field.occluder: quadrant must be one of"),
        ({"field": {"occluder": [0.25, 0, 0.75, 1]}}, "its own mirror image"),
        ({"networks": [{"name": "a", "features": {"hidden": "hidden.npz"}}]}, "one file for each of"),
        ({"networks": [{"features": "other.npz", "sections": {"latent": "onyl"}}]}, "Did you mean 'only'"),
        ({"networks": [{"features": "other.npz", "batch_statistics": 2}]}, "does not go with 'features'"),
        ({"networks": [{"features": "other.npz", "control": True}]}, "at least one must be no control"),
        ({"fmri": {"betas": "a-1.nii", "trials": "a-1.csv", "smooth": 4}}, "would carry the visible scene"),
    ],
)
def test_problems_are_named_before_any_long_work(own, changes, problem):
    with pytest.raises(StudyError, match=problem):
        dry_run(own.study(**changes))


def test_every_key_of_the_template_exists(tmp_path):
    text = re.sub(r"(?m)^# (?=\[|\S+ = )", "", write_template("occlusion", tmp_path).read_text())
    with pytest.raises(StudyError) as error:
        settings.Settings.checked(tomllib.loads(text), tmp_path)
    assert all(re.search("(?i)no such|no file matches", problem) for problem in error.value.problems)


def test_the_report_from_raw_runs_has_every_figure_of_the_paper(occlusion_study):
    _, results = occlusion_study
    html = results.report.read_text("utf-8")
    assert results.answer.startswith("Simulated data") and html.index("Simulated data") < html.index("<h2>")
    assert re.findall(r"paper&#39;s Figure (\d)", html) == list("2245567889")
    assert "released code" not in html
    groups = results.data["headline_groups"].to_dataset().to_dataframe()
    controls = ["inpainter at all units", "ResNet-6 at all units"]
    controls += ["untrained inpainter", "ResNet-6 on the whole image", "visible pixels"]
    assert groups["high"].max() <= 1
    assert groups["network"][groups["control"]].unique().tolist() == controls
    scores = results.scores.query("region == 'V1 occluded' and layer == 'encoder_2'")
    assert scores["blind"].all() and not scores["score"].any()


def test_batch_statistics_are_announced_and_unblind_the_encoder(occlusion_files):
    from brainlike.studies.occlusion.plan import plan
    from brainlike.studies.runner import _engine

    table = tomllib.loads((occlusion_files / "study.toml").read_text())
    table["networks"] = [table["networks"][0] | {"batch_statistics": 4}]
    study = settings_from(table, occlusion_files)
    with _engine(study) as engine:
        report = plan(study, engine).named
    assert "inpainter ran as the released code does" in report["announcements"][-1]
    assert [tap["layer"] for tap in report["networks"][0]["taps"] if tap["blind_in"]] == ["encoder_1"]


def test_events_and_reference_images_are_checked_in_a_dry_run(occlusion_files, tmp_path):
    shutil.copytree(occlusion_files, tmp_path, dirs_exist_ok=True)
    events = tmp_path / "sub-02/func/sub-02_task-scenes_run-3_events.tsv"
    pd.read_csv(events, sep="\t").assign(trial_type="beech").to_csv(events, sep="\t", index=False)
    table = tomllib.loads((tmp_path / "study.toml").read_text()) | {"components": 5000}
    with pytest.raises(StudyError) as error:
        dry_run(settings_from(table, tmp_path))
    assert re.search(r"participant 02.*beech", str(error.value))
    assert re.search(r"components: \d+ reference images give at most \d+; got 5000", str(error.value))
