import errno
import os
import shutil

import numpy as np
import pandas as pd
import pytest
import torch
import xarray as xr
from drawn import draw_shapes
from PIL import Image
from studies.experiment import IMAGES

import brainlike as bl
from brainlike.networks import Checkpoint, resnet
from brainlike.studies.compare.settings import Brain, Settings, Stimuli
from brainlike.studies.engine import digests, steps
from brainlike.studies.engine.store import Missing, Store
from brainlike.studies.network_settings import NetworkSettings
from brainlike.studies.runner import dry_run, load_study

pytestmark = pytest.mark.usefixtures("no_figures")


def pending(study):
    return [title for state, title in dry_run(load_study(study)) if state == "to run"]


def test_only_what_is_new_is_computed(experiment):
    bl.run(experiment.write())
    assert bl.run(experiment.write()).computed == ()
    experiment.add("05")
    tail = ["Scores and tests in arrays", "Report, tables and figures"]
    assert [*bl.run(experiment.write()).computed] == [
        "brain[1]",
        "arrays, participant 05",
        "arrays, all participants",
        *tail,
    ]
    np.savez(experiment.folder / "other.npz", images=IMAGES, only=experiment.rng.normal(size=(12, 3)))
    computed = bl.run(experiment.write(networks=["net.npz", "other.npz"])).computed
    assert [*computed] == ["networks[2]", "Layers of other", *tail]


LAYERS, PERSON, SCORES, REPORT = "Layers of", "participant 01", "Scores and tests", "Report"
OWN = {"factory": "own:build", "preprocess": {"size": 32}}
# For each key: a change of it, and the first step that must then miss the cache.
CHANGES = {
    Settings: {
        "images": ("copied", LAYERS),
        "seed": (1, SCORES),
        "participants": (["01", "02"], REPORT),
        "exclude": ({"02": "why"}, "all participants"),
        "simulated": ("all of it", REPORT),
        "order": ("order.txt", REPORT),
        "by": ("task", PERSON),
        "method": ("pearson", SCORES),
        "metric": ("cosine", LAYERS),
        "n_boot": (41, SCORES),
    },
    Stimuli: {
        "columns": (["row", "image", "twin", "kind", "size"], REPORT),
        "decimal": (",", REPORT),
        "table": ("fewer.csv", LAYERS),
        "image": ("twin", REPORT),
        "condition": ("kind", LAYERS),
        "categories": ("kind", SCORES),
        "controls": ("size", SCORES),
    },
    Brain: {
        "name": ("renamed", SCORES),
        "arrays": ("again-{subject}.npy", PERSON),
        "trials": ("again-{subject}.csv", PERSON),
        "key": ("sub-01", PERSON),
        "columns": (["stimulus", "block", "task"], PERSON),
        "stimulus": ("task", PERSON),
        "run": ("block", PERSON),
        "metric": ("cosine", PERSON),
        "ignore": ("shape_01", PERSON),
        "times": ([0, 1], PERSON),
    },
    NetworkSettings: {
        "name": ("renamed", LAYERS),
        "factory": ("own:other", LAYERS),
        "arguments": ({"depth": 6}, LAYERS),
        "weights": ("w.pt", LAYERS),
        "preprocess": ({"size": 33}, LAYERS),
        "layers": ("conv1", LAYERS),
        "tokens": ("mean", LAYERS),
        "components": (3, LAYERS),
        "reference": ("others", LAYERS),
    },
}
# Tables of the keys above; what cannot change a result; and what the test of other sources changes.
ELSEWHERE = {"study", "brain", "networks", "stimuli", "out", "execution", "checkpoint", "features", "names"}
ELSEWHERE |= {"rdms", "dims", "epochs", "channels", "betas", "masks", "residuals", "raw", "eeg"}
ELSEWHERE |= {"sheet", "bold", "events", "confound_files", "fmri", "searchlight", "dof"}
ELSEWHERE |= {"task", "space"}  # They only choose the files of `bold`.


@pytest.fixture
def full(experiment):
    folder = experiment.folder
    for path in folder.glob("sub-0[34].*"):
        path.unlink()
    for path in folder.glob("sub-*"):
        shutil.copy(path, folder / path.name.replace("sub", "again"))
    shutil.copytree(folder / "images", folder / "copied")
    Image.open(folder / "images" / "shape_01.png").resize((50, 50)).save(folder / "copied" / "shape_01.png")
    draw_shapes(folder / "others", 5, experiment.rng)
    table = pd.DataFrame({"image": IMAGES, "twin": IMAGES, "kind": list("abcdef") * 2, "size": range(12)})
    table.to_csv(folder / "stimuli.csv", index_label="row")
    table[1:].to_csv(folder / "fewer.csv")
    (folder / "order.txt").write_text("\n".join(IMAGES[::-1]))
    torch.save(resnet(4, width=2).state_dict(), folder / "w.pt")
    (folder / "own.py").write_text(
        "import brainlike\ndef build(depth=4): return brainlike.networks.resnet(depth, width=2)\n"
        "other = build\n"
    )
    experiment.settings |= {"networks": [OWN], "stimuli": {"table": "stimuli.csv"}}
    return experiment


def test_every_changed_setting_misses_the_cache(full):
    bl.run(full.write())
    assert pending(full.write()) == []
    for section, changes in CHANGES.items():
        assert set(section.model_fields) - ELSEWHERE == set(changes)
        for key, (value, first) in changes.items():
            table = {
                Settings: {key: value},
                Stimuli: {"stimuli": {"table": "stimuli.csv", key: value}},
                Brain: {"brain": [full.brain | {key: value}]},
                NetworkSettings: {"networks": [OWN | {key: value}]},
            }[section]
            assert any(first in title for title in pending(full.write(**table))), key


def test_every_key_of_the_other_sources_reaches_its_step(full):
    def keys(**table):
        study = load_study(full.write(**table))
        with pytest.MonkeyPatch.context() as patch:
            seen, has = set(), Store.has
            patch.setattr(Store, "has", lambda store, key: seen.add(key) or has(store, key))
            dry_run(study)
        return seen

    np.save(full.folder / "group.npy", full.rng.uniform(size=(3, 66)))
    np.save(full.folder / "one.npy", full.features["late"])
    module = resnet(4, width=2)
    Checkpoint(module, module.preprocessing).save(full.folder / "c.safetensors")
    data = {"trials": "sub-{subject}.csv"}
    epochs, betas = (
        data | {"epochs": "sub-{subject}.npy"},
        data | {"betas": "sub-{subject}.npy", "masks": {"V1": "w.pt"}},
    )
    raw = {"raw": "sub-{subject}.edf"}
    for path in full.folder.glob("*-0?.npy"):
        shutil.copy(path, path.with_suffix(".edf"))
    bold = {"bold": "sub-{subject}.edf", "events": "sub-{subject}.csv", "stimulus": "stimulus"}
    bold |= {"masks": {"V1": "w.pt"}}
    for path in full.folder.glob("*-0?.csv"):
        pd.read_csv(path).assign(onset=0, duration=1).to_csv(path, index=False)
    with pd.ExcelWriter(full.folder / "stimuli.xlsx") as book:
        for sheet, images in {"all": IMAGES, "some": IMAGES[1:]}.items():
            pd.Series(images, name="image").to_excel(book, sheet_name=sheet)
    sheets = [keys(stimuli={"table": "stimuli.xlsx", "sheet": sheet}) for sheet in ("all", "some")]
    assert len(sheets[1] - sheets[0]) >= 3
    sphere = {"mask": "w.pt", "radius_mm": 4}
    pairs = [
        ("brain", bold, {"bold": "again-{subject}.edf"}),
        ("brain", bold, {"events": "again-{subject}.csv"}),
        ("brain", bold, {"columns": ["stimulus", "task", "block", "onset", "duration"]}),
        ("brain", bold, {"confound_files": "again-{subject}.csv"}),
        ("brain", bold, {"fmri": {"noise": "ols"}}),
        ("brain", bold | {"searchlight": sphere}, {"searchlight": sphere | {"radius_mm": 5}}),
        ("brain", raw, {"raw": "again-{subject}.edf"}),
        ("brain", raw, {"eeg": {"lowpass": 20}}),
        ("brain", raw, {"eeg": {"bad": {"01": ["Cz"]}}}),
        ("brain", {"rdms": "group.npy"}, {"dims": "session"}),
        ("brain", epochs, {"epochs": "again-{subject}.npy"}),
        ("brain", epochs | {"channels": {"a": "E1"}}, {"channels": {"a": "E2"}}),
        ("brain", betas, {"betas": "again-{subject}.npy"}),
        ("brain", betas, {"masks": {"V1": "own.py"}}),
        ("brain", betas, {"masks": {"V1": {"file": "w.pt", "label": 2}}}),
        ("brain", betas, {"residuals": "again-{subject}.npy"}),
        ("brain", betas | {"residuals": "again-{subject}.npy"}, {"dof": 20}),
        ("networks", {"name": "a", "checkpoint": "w.pt"}, {"checkpoint": "c.safetensors"}),
        ("networks", {"name": "a", "features": "net.npz"}, {"features": "one.npy"}),
        ("networks", {"features": "one.npy"}, {"names": "order.txt"}),
    ]
    for section, before, change in pairs:
        # The changed step itself, the scores and the report.
        assert len(keys(**{section: [before | change]}) - keys(**{section: [before]})) >= 3, change


def test_a_changed_file_misses_the_cache_even_with_its_size_and_time_kept(full, monkeypatch):
    monkeypatch.setattr(digests, "_ALWAYS_HASHED", 0)
    monkeypatch.setattr(digests, "_TICK_NS", 0)
    before = bl.run(full.write()).scores
    path = full.folder / "sub-01.npy"
    status = path.stat()
    np.save(path, np.load(path)[::-1])
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    changed = bl.run(full.write()).scores["score"] != before["score"]
    assert (changed == (before["subject"] == "01")).all()


def test_edited_code_and_what_it_reads_by_itself_miss_the_cache(full):
    code = "import torch, pathlib\nclass Net(torch.nn.Module):\n"
    code += "  def forward(self, x): return x[:, :, ::{}] ** POWER\n"
    code += "POWER = int(pathlib.Path(__file__).with_name('power').read_text())\ndef build(): return Net()"
    found = []
    for step, power in [(2, 1), (3, 1), (3, 2)]:
        (full.folder / "own.py").write_text(code.format(step))
        (full.folder / "power").write_text(str(power))
        found.append(tuple(bl.run(full.write()).scores["score"]))
    assert len(set(found)) == 3


def test_another_version_of_the_code_misses_the_cache(experiment, monkeypatch):
    first = bl.run(experiment.write()).computed
    monkeypatch.setattr(steps, "code_version", lambda: "next")
    assert bl.run(experiment.write()).computed == first


def test_a_file_that_changes_during_its_step_is_not_cached(experiment, monkeypatch):
    def compute_and_touch(*arguments, **options):
        os.utime(experiment.folder / "sub-01.npy", ns=(0, 0))
        return bl.compute_rdms(*arguments, **options)

    monkeypatch.setattr("brainlike.studies.compare.trials.compute_rdms", compute_and_touch)
    with pytest.raises(bl.InputError, match="sub-01.npy: changed while the study was running"):
        bl.run(experiment.write())


def outputs(results):
    return {path.name: path.read_bytes() for path in results.folder.glob("*.*") if path.suffix != ".html"}


@pytest.mark.parametrize(
    "damage", [lambda b: b[: len(b) // 2], lambda b: b"", lambda b: b[:200] + b"?" + b[201:]]
)
def test_damaged_entries_are_computed_again(experiment, damage):
    expected = outputs(bl.run(experiment.write()))
    for entry in (experiment.folder / "cache").iterdir():
        entry.write_bytes(damage(entry.read_bytes()))
    assert outputs(bl.run(experiment.write(), out=experiment.folder / "second")) == expected
    assert bl.run(experiment.write()).computed == ()


def test_a_run_after_a_full_disk_equals_an_unbroken_one(experiment, monkeypatch):
    expected = outputs(bl.run(experiment.write(execution={"cache": "other", "workers": 1}, out="whole")))
    save, room = np.savez, [0]

    def fill_up(path, **arrays):
        save(path, **arrays)
        room[0] -= 1
        if room[0] < 0:
            path.write_bytes(path.read_bytes()[:100])
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(np, "savez", fill_up)
        for room[0] in (0, 3, 2, 3):
            with pytest.raises(bl.InputError, match="cannot write to the cache .No space left"):
                bl.run(experiment.write())
    assert outputs(bl.run(experiment.write())) == expected


def test_results_come_back_as_they_went_in(tmp_path):
    frame = pd.DataFrame({"a": ["007", None], "b": [1.5, np.nan], "c": [True, False]}, [3, 1])
    data = xr.Dataset(
        {"x": ("t", [1, 2], {"unit": "s"})}, {"t": ["é", "b"], "extra": ("t", [3, 4])}, {"n": 1}
    )
    store, rdms = Store(tmp_path), bl.RDMs([1.0, np.nan, 3], ["a", "b", "c"], notes=["note"])
    plain = {(1, "x"): [None, float("inf"), b"\0", np.int32(4)]}
    store.save("k", (frame, frame[:0], data, data["x"], rdms, plain))
    found = store.load("k")
    pd.testing.assert_frame_equal(found[0], frame)
    pd.testing.assert_frame_equal(found[1], frame[:0])
    xr.testing.assert_identical(found[2], data)
    xr.testing.assert_identical(found[3], data["x"])
    np.testing.assert_equal(vars(found[4]), vars(rdms))
    assert found[5] == plain and not found[4].values.flags.writeable
    (tmp_path / "k.npz").rename(tmp_path / "j.npz")
    with pytest.raises(Missing):
        store.load("j")
