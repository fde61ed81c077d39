import json
import shutil
from typing import get_args

import pytest
import xarray as xr

import brainlike as bl
from brainlike.cli import main
from brainlike.rdm.compute import METRICS
from brainlike.rdm.scoring import METHODS
from brainlike.studies.compare import settings

pytestmark = pytest.mark.usefixtures("no_figures")


@pytest.fixture
def command(capsys):
    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main(list(map(str, arguments)))
        return stop.value.code, *capsys.readouterr()

    return run


def problems(study):
    with pytest.raises(bl.InputError) as caught:
        bl.run(study)
    return str(caught.value).splitlines()


def test_the_choices_are_those_of_the_functions():
    assert set(get_args(settings.Method)) == set(METHODS)
    assert get_args(settings.BrainMetric) == METRICS


def test_every_problem_is_listed_with_its_key(experiment, command):
    brain = [experiment.brain | {"stimulis": "x"}, {"rdms": "absent.mat"}, {"arrays": "sub-{subject}.npy"}]
    study = experiment.write(
        brain=brain, methd="pearson", n_boot="many", networks=[{"features": "net.npz", "tokens": "cls"}]
    )
    status, out, error = command("run", study)
    assert (status, out) == (1, "")
    assert sorted(error.splitlines()) == [
        "Error: brain[1].stimulis: unknown key. Did you mean 'stimulus', 'times'?",
        f"Error: brain[2].rdms: {experiment.folder / 'absent.mat'}: No such file.",
        "Error: brain[3]: 'arrays' needs 'trials' too.",
        "Error: methd: unknown key. Did you mean 'method'?",
        "Error: n_boot: must be a valid integer; got 'many'.",
        "Error: networks[1]: 'tokens' does not go with 'features'.",
    ]
    assert not (experiment.folder / "results").exists()


def test_what_the_files_hold_is_checked_before_any_participant_runs(experiment):
    (experiment.folder / "sub-02.csv").unlink()
    (experiment.folder / "sub-03.npy").unlink()
    found = problems(
        experiment.write(
            networks=[{"name": "net.npz", "layers": "lat"}], participants=["01", "02", "03", "05"]
        )
    )
    for words in [
        "participant '05'",
        "has '04', in neither",
        "02 has no file",
        "03 has no file",
        "Did you mean 'late'",
    ]:
        assert sum(words in line for line in found) == 1


def test_a_bad_participant_fails_the_run_after_the_others_are_cached(experiment, command):
    (experiment.folder / "sub-02.npy").write_bytes(b"\x93NUMPY")
    (line,) = problems(experiment.write())
    assert "participant 02" in line and "sub-02.npy" in line
    assert not (experiment.folder / "results").exists()
    states = dict(
        reversed(line.split("   ", 1))
        for line in command("run", experiment.write(), "--dry-run")[1].splitlines()
    )
    assert [states[f"arrays, participant 0{n}"] for n in range(1, 5)] == [
        "cached",
        "to run",
        "cached",
        "cached",
    ]

    assert "Did you mean '02'" in problems(experiment.write(exclude={"2": "typo"}))[0]
    results = bl.run(experiment.write(exclude={"02": "a broken file"}))
    assert set(results.scores["subject"]) == {"01", "03", "04"}
    assert not any("participant 0" in title for title in results.computed)
    assert "Excluded participants: 02 (a broken file)." in results.report.read_text("utf-8")


def test_participants_of_an_rdm_file_can_be_excluded(experiment):
    bl.RDMs(
        experiment.rng.uniform(size=(4, 66)),
        [f"shape_{n:02d}" for n in range(1, 13)],
        {"subject": [1, 2, 3, 4]},
    ).save(experiment.folder / "group.nc")
    assert set(bl.run(experiment.write(brain="group.nc", exclude={"3": "moved"})).scores["subject"]) == set(
        "124"
    )


def test_a_moved_study_is_still_cached_and_records_its_full_settings(
    experiment, tmp_path_factory, monkeypatch
):
    bl.run(experiment.write())
    moved = shutil.copytree(experiment.folder, tmp_path_factory.mktemp("elsewhere") / "étude [1]")
    monkeypatch.chdir(moved.parent)
    results = bl.run("étude [1]/study.toml", out="out")
    assert results.computed == ()
    attrs = xr.load_dataset(moved.parent / "out" / "results.nc").attrs
    stored = json.loads(attrs["settings"])
    assert attrs["format_version"] == 1
    assert (stored["method"], stored["brain"][0]["arrays"]) == ("spearman", "sub-{subject}.npy")
    assert "sub-04.csv" in json.loads(attrs["sha256"])


def test_init_writes_a_file_that_only_lacks_the_users_data(tmp_path, command):
    assert command("init", "compare", tmp_path)[0] == 0
    study = tmp_path / "study.toml"
    assert [line.split(":")[0] for line in problems(study)] == ["images", "brain[1].rdms"]
    assert "exists already" in command("init", "compare", tmp_path)[2]
    lines = study.read_text().splitlines()[1:]
    study.write_text("\r\n".join(line.removeprefix("# ") for line in lines), encoding="utf-8-sig", newline="")
    assert all("o such f" in line or "no file matches" in line for line in problems(study))


def test_the_cache_command_shows_and_clears_only_its_entries(experiment, command):
    study = experiment.write()
    count = len(bl.run(study).computed)
    (experiment.folder / "cache" / "mine.npz").touch()
    assert f"There are {count} entries" in command("cache", "--study", study)[1]
    assert f"Removed {count} entries" in command("cache", "clear", "--study", study)[1]
    assert [path.name for path in (experiment.folder / "cache").iterdir()] == ["mine.npz"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('study = "comprae"', "Did you mean 'compare'"),
        ("", "study: is missing"),
        ('a = "C:\\Users"', "single quotes"),
    ],
)
def test_a_file_that_is_no_study(tmp_path, text, message):
    (tmp_path / "study.toml").write_text(text)
    assert message in problems(tmp_path / "study.toml")[0]


def test_a_key_that_fell_into_the_last_table_is_sent_to_the_top(experiment):
    study = experiment.write(networks=[{"features": "net.npz", "method": "rho-a"}])
    assert problems(study) == [
        "networks[1].method: unknown key. The study's own key of that name goes above the first [table]."
    ]


def test_a_stimulus_table_without_its_column_names_the_key(experiment):
    (experiment.folder / "stimuli.csv").write_text("file,kind\nshape_01,a\nshape_02,b\n")
    (problem,) = problems(experiment.write(stimuli="stimuli.csv"))
    assert problem.endswith("Set stimuli.image to the one that names the images, among 'file', 'kind'.")
