import json
import re
import shutil
import tomllib
from itertools import product

import mne
import numpy as np
import pandas as pd
import pytest
from PIL import Image

import brainlike as bl
from brainlike.core.errors import StudyError
from brainlike.fit.experiment import Experiment, LayerScores
from brainlike.fit.layer_fits import fit_layers
from brainlike.studies.kinds import write_template
from brainlike.studies.masking import settings
from brainlike.studies.runner import dry_run, run_settings, settings_from

STATES = {"none": 0, "late": 7, "early": 3}
TIMING = {"stimulus": 0.017, "mask": 0.2, "gaps": {"early": 0, "late": 0.1}, "fixation": [0.5, 1]}
TIMES = np.arange(-2, 9) / 20


class OwnDesign:
    """Nothing as in the paper: 6 kinds, no backgrounds, 3 coded states, ready epochs and ready features."""

    def __init__(self, folder):
        self.folder, self.rng, self.trials = folder, np.random.default_rng(0), {}
        rows = [(f"{kind}{n}", kind) for kind, n in product("zyxwvu", range(4))]
        self.stimuli = pd.DataFrame(rows, columns=["picture", "kind"])
        self.stimuli.to_csv(folder / "pictures.csv", index=False)
        (folder / "pictures").mkdir()
        for name, _ in rows:
            Image.fromarray(self.rng.integers(0, 255, (4, 4), np.uint8)).save(folder / f"pictures/{name}.png")
        self.geometry = self.rng.normal(size=(6, 8)).repeat(4, 0)
        self.layers = {name: self.network(name, name == "deep") for name in ("shallow", "deep")}
        np.save(folder / "unnamed.npy", self.geometry)
        for subject in "1234":
            self.participant(subject)

    def network(self, name, fits):
        layers = {
            "a": self.rng.normal(size=(24, 8)),
            "b": self.geometry if fits else self.rng.normal(size=(24, 8)),
        }
        np.savez(self.folder / f"{name}.npz", images=self.stimuli["picture"].tolist(), **layers)
        return layers

    def participant(self, subject):
        """The deep network's geometry is there from 100 to 250 ms, except under the early mask."""
        table = pd.DataFrame(product(range(24), STATES), columns=["row", "state"]).sample(
            frac=1, random_state=self.rng
        )
        wave = np.outer(table["state"] != "early", (TIMES > 0.09) & (TIMES < 0.26))
        values = self.geometry[table["row"], :, None] * wave[:, None] + self.rng.normal(0, 0.3, (72, 8, 11))
        names = self.stimuli["picture"].to_numpy()[table["row"]]
        log = pd.DataFrame({"shown": names + ".png", "soa": table["state"].map(STATES).to_numpy()})
        log["correct"] = self.rng.random(72) < np.where(table["state"] == "early", 0.5, 0.95)
        log.to_csv(self.folder / f"{subject}.log.csv", index=False)
        epochs = mne.EpochsArray(values, mne.create_info(8, 20, "eeg"), tmin=TIMES[0], verbose=False)
        epochs.save(self.folder / f"{subject}-epo.fif", verbose=False)
        self.trials[subject] = (
            values.astype(np.float32),
            pd.DataFrame({"picture": names, "mask": table["state"].to_numpy()}),
        )

    def study(self, **changes):
        table = {
            "study": "masking",
            "images": "pictures",
            "stimuli": {
                "table": "pictures.csv",
                "image": "picture",
                "category": "kind",
                "object": False,
                "background": False,
            },
            "design": {"image": "shown", "state": "soa", "states": STATES, "timing": TIMING},
            "eeg": {
                "epochs": "{subject}-epo.fif",
                "trials": "{subject}.log.csv",
                "epoch": [-0.1, 0.4],
                "baseline": False,
                "whiten": False,
                "channels": False,
            },
            "networks": [{"features": "deep.npz", "depth": 9}, {"features": "shallow.npz", "depth": 2}],
            "published": {"resamples": 2},
            "headline": {"splits": 1},
            "execution": {"workers": 1},
        }
        for key, value in changes.items():
            table[key] = table.get(key, {}) | value if isinstance(value, dict) else value
        return settings_from(table, self.folder)


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    return OwnDesign(tmp_path_factory.mktemp("own"))


@pytest.fixture(scope="module")
def results(own):
    def write(page, path, _):
        path.write_text(repr(page))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("brainlike.studies.rendering.write_page", write)
        return run_settings(own.study())


def test_another_design_gives_what_the_library_gives(own, results):
    trials, tables = ({name: one[part] for name, one in own.trials.items()} for part in (0, 1))
    networks = {
        name: LayerScores(own.layers[name], name, depth) for name, depth in (("shallow", 2), ("deep", 9))
    }
    names = {"image": "picture", "object": None, "category": "kind", "cell": "kind", "states": list(STATES)}
    experiment = Experiment(own.stimuli, trials, networks, tables=tables, times=TIMES, **names)
    expected = fit_layers(experiment, resamples=2)["r2"].to_series()
    found = results.scores.set_index(["layer_set", "network", "state", "time"])["score"]
    assert found.index.droplevel("time").equals(expected.index.droplevel("time"))
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_the_answer_names_the_planted_state_and_what_was_left_out(results):
    assert "Masking: early: found" in results.answer
    assert "Masking: late: none found" in results.answer
    assert "for these networks only" in results.answer
    assert "no control with untrained networks" in results.report.read_text("utf-8")
    accuracy = pd.read_csv(results.folder / "accuracy_humans.csv").groupby("state")["accuracy"].mean()
    assert accuracy["early"] < 0.7 < accuracy["late"]
    assert json.loads(results.data.attrs["settings"])["eeg"]["ica"] is False


def test_the_report_tells_the_timing_and_what_could_not_be_tested(results):
    page = results.report.read_text("utf-8")
    assert "lasted 17 ms, after 500 to 1000 ms of fixation" in page
    assert "In late trials, 1 mask frame of 200 ms followed 100 ms after its end" in page
    assert "'gap 100 ms', 'mask 1 x 200 ms'" in page
    assert "no sample can be significant" in page and "no sample is significant" not in page


def test_uneven_files_and_cells_are_noted(no_figures, tmp_path):
    own = OwnDesign(tmp_path)
    for subject, run in ("11", "21", "31", "41", "42"):
        if run == "2":
            own.participant(subject)
        shutil.move(tmp_path / f"{subject}-epo.fif", tmp_path / f"{subject}_{run}-epo.fif")
        # As pandas writes whole numbers again.
        log = pd.read_csv(tmp_path / f"{subject}.log.csv").astype({"soa": float})
        log.to_csv(tmp_path / f"{subject}_{run}.csv")
    own.stimuli.replace("y", "z").to_csv(tmp_path / "pictures.csv", index=False)
    study = own.study(eeg={"epochs": "{subject}_{run}-epo.fif", "trials": "{subject}_{run}.csv"})
    page = run_settings(study).report.read_text("utf-8")
    assert "up to 2 files each, but 1 has 1" in page and "from 4 to 8 images" in page


def test_a_copy_of_a_participant_is_refused(tmp_path):
    own = OwnDesign(tmp_path)
    for name in ("-epo.fif", ".log.csv"):
        shutil.copy(tmp_path / f"2{name}", tmp_path / f"5{name}")
    with pytest.raises(StudyError, match="2 and 5 have identical EEG"):
        run_settings(own.study())


def test_stated_untrained_networks_are_a_control_and_no_seeds(own, results, no_figures, tmp_path):
    networks = [{"features": "deep.npz", "depth": 9}, {"features": "shallow.npz", "depth": 2}]
    for family, depth in (("deep", 9), ("shallow", 2)):
        own.network(f"fresh-{family}", False)
        networks += [{"features": f"fresh-{family}.npz", "family": family, "depth": depth, "untrained": True}]
    controlled = run_settings(own.study(networks=networks), tmp_path)
    assert "The analysis as published" not in controlled.computed
    assert "With untrained networks, the raw result is not found for depth" in controlled.answer


def test_an_addition_computes_only_what_is_new(own, results, tmp_path):
    more = OwnDesign(tmp_path)
    more.participant("5")
    more.network("third", False)
    networks = [
        {"features": f"{name}.npz", "depth": n} for n, name in enumerate(["third", "shallow", "deep"], 1)
    ]
    to_run = [title for state, title in dry_run(more.study(networks=networks)) if state == "to run"]
    assert [title for title in to_run if re.match("EEG of|Layers of", title)] == [
        "EEG of participant 5",
        "Layers of third",
    ]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"design": {"states": {"none": 0, "late": 7}, "timing": None}}, "participant 1: .*state '3'"),
        ({"design": {"states": ["none"]}}, "at least two states"),
        ({"design": {"timing": TIMING | {"gaps": {"masked": 0}}}}, "no state 'masked'"),
        ({"design": {"timing": TIMING | {"stimulus": 17}}}, "timing.stimulus"),
        ({"stimuli": {"background": "scene"}}, "no column 'scene'"),
        ({"eeg": {"channels": ["Oz", "O1"]}}, "participant 1: .*'Oz'"),
        ({"published": {"window": [90, 250]}}, "published.window: .* outside the epoch"),
        ({"published": {"test_subjects": 4}}, r"needed for \[published\]"),
        ({"exclude": {"4": "asleep"}}, "needs at least 4"),
        ({"networks": [{"features": "deep.npz"}]}, "needs 'depth'"),
        ({"networks": [{"features": "unnamed.npy", "depth": 2}]}, "does not name its rows"),
        ({"networks": "nets/*.pth"}, "no file matches"),
        ({"headline": {"untrained": True}}, "no untrained counterpart"),
        ({"behaviour": {"networks": True}}, "cannot do the task"),
        ({"behaviour": {"correct": "right"}}, "no column 'right'"),
        (
            {
                "networks": [
                    {"features": "deep.npz", "depth": 2, "family": "f", "name": name} for name in "ab"
                ]
            },
            "same weights",
        ),
    ],
)
def test_faults_are_found_before_any_long_work(own, changes, message):
    with pytest.raises(StudyError, match=message):
        dry_run(own.study(**changes))


def test_a_study_from_raw_files(masking_study):
    folder, results = masking_study
    page = results.report.read_text(encoding="utf-8")
    assert page.index("Simulated data") < page.index("<h2>Answer") < page.index("<figure>")
    assert re.findall(r"the paper&#39;s Figure (\w+)", page) == [
        "1A",
        "1B",
        "3",
        "4",
        "5A",
        "5B",
        "6",
        "7",
        "8",
    ]
    assert "tests within" not in page

    networks = pd.read_csv(results.folder / "networks.csv")
    trained = networks[~networks["untrained"]]
    assert trained["network"].tolist() == [
        f"resnet{one.depth}-seed{one.seed}" for one in trained.itertuples()
    ]
    assert len(trained) == len(list(folder.glob("networks/*.safetensors"))) == len(networks) / 2
    layers = pd.read_csv(results.folder / "layers.csv").groupby("family")["layer"].max()
    assert all(count == int(family.split("-")[1]) + 1 for family, count in layers.items())
    assert "untrained" in results.data["headline"]["models"]
    assert bl.run(folder / "study.toml", out=results.folder).computed == ()


def test_files_of_one_name_are_told_apart_by_their_folders(masking_study, tmp_path):
    for run in ("b10", "b2"):
        (tmp_path / run).mkdir()
        shutil.copy(next(masking_study[0].glob("networks/*.safetensors")), tmp_path / run / "net.safetensors")
    table = tomllib.loads((masking_study[0] / "study.toml").read_text())
    study = settings_from(table | {"networks": f"{tmp_path}/*/net.safetensors"}, masking_study[0])
    assert [one.name for one in study.networks[0].each(study.folder, 2, None)] == ["b2/net", "b10/net"]


def test_every_key_of_the_template_exists(tmp_path):
    text = re.sub(r"(?m)^# (?=\[|\S+ = )", "", write_template("masking", tmp_path).read_text())
    with pytest.raises(StudyError) as error:
        settings.Settings.checked(tomllib.loads(text), tmp_path)
    assert all(re.search("(?i)no such|no file matches", problem) for problem in error.value.problems)


def test_ignoring_empty_cells_holds_for_behaviour_as_for_eeg(own, tmp_path):
    from brainlike.studies.masking import behaviour, stimuli

    study = own.study()
    design = stimuli.design(study.images, study.stimuli, study.design.states)
    options = {"columns": None, "image": "shown", "state": "soa", "states": study.design.states}
    options |= {"correct": "correct", "response": "response", "responses": None}
    clean = {subject: [own.folder / f"{subject}.log.csv"] for subject in "123"}
    paused = {subject: [tmp_path / f"{subject}.csv"] for subject in clean}
    for subject, (log,) in clean.items():
        paused[subject][0].write_text(f"{log.read_text()}n/a,0,False\n")
    found, expected = (behaviour.humans(logs, design, options, ["n/a"], True) for logs in (paused, clean))
    pd.testing.assert_frame_equal(found.humans, expected.humans)
