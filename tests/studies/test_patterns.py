import mne
import nibabel
import numpy as np
import pandas as pd
import pytest
import torch
from scipy.spatial.distance import pdist
from scipy.stats import spearmanr
from studies.experiment import IMAGES, Experiment

import brainlike as bl
from brainlike.networks import Checkpoint, resnet
from brainlike.networks.resnets import imagenet_preprocessing

pytestmark = pytest.mark.usefixtures("no_figures")


def means(values, labels):
    return pd.DataFrame(values).groupby(np.asarray(labels)).mean().to_numpy()


def plain_score(features, patterns, labels, groups=IMAGES):
    model = pdist(means(features - features.mean(0), groups), "correlation")
    return spearmanr(model, pdist(means(patterns, labels), "correlation")).statistic


def score(results, **where):
    rows = results.scores
    return rows[(rows[list(where)] == pd.Series(where)).all(axis=1)]["score"].item()


def test_arrays_give_what_scipy_gives(experiment):
    results = bl.run(experiment.write())
    assert results.folder == experiment.folder / "results"
    assert list(results.scores) == ["network", "layer", "region", "subject", "score"]
    for subject, table in experiment.trials.items():
        expected = plain_score(experiment.features["late"], experiment.patterns[subject], table["stimulus"])
        assert score(results, layer="late", subject=subject) == pytest.approx(expected, abs=1e-9)
    assert "net (best layer: late) scores reliably above zero" in results.answer


def test_levels_are_analysed_apart_and_contrasted(tmp_path):
    experiment = Experiment(tmp_path, subjects=8)
    results = bl.run(experiment.write(by="task", n_boot=200))
    table, patterns = experiment.trials["03"], experiment.patterns["03"]
    for level in "ab":
        kept = table["task"] == level
        expected = plain_score(experiment.features["early"], patterns[kept], table["stimulus"][kept])
        assert score(results, region=f"arrays, task {level}", layer="early", subject="03") == pytest.approx(
            expected
        )
    contrasts = pd.read_csv(results.folder / "contrasts.csv", index_col="layer")
    by_level = results.scores.groupby(["layer", "region"])["score"].mean().unstack()
    np.testing.assert_allclose(contrasts["difference"], by_level.iloc[:, 0] - by_level.iloc[:, 1])
    assert contrasts["p_corrected"]["late"] < 0.001 and contrasts["p_corrected"]["early"] > 0.05
    assert "higher for a than for b in 1 of 2 layers" in results.answer


def test_conditions_average_both_sides_and_the_table_gives_controls(experiment):
    kinds = dict(zip(IMAGES, "fedcbafedcba", strict=True))
    rows = [
        f"pictures/{image}.PNG;{kind};{kind < 'c'};{index},5"
        for index, (image, kind) in enumerate(kinds.items())
    ]
    (experiment.folder / "stimuli.csv").write_text("\n".join(["Image;Kind;animate;size", *rows[::-1]]))
    stimuli = {"table": "stimuli.csv", "condition": "kind", "categories": "animate", "controls": "size"}
    results = bl.run(experiment.write(stimuli=stimuli))
    labels = {subject: table["stimulus"].map(kinds) for subject, table in experiment.trials.items()}
    expected = plain_score(
        experiment.features["late"], experiment.patterns["01"], labels["01"], [*kinds.values()]
    )
    assert score(results, layer="late", subject="01") == pytest.approx(expected)
    sizes = pdist(means(np.arange(12), [*kinds.values()]))
    each = [
        spearmanr(sizes, pdist(means(experiment.patterns[s], labels[s]), "correlation"))[0] for s in labels
    ]
    controls = pd.read_csv(results.folder / "controls.csv", index_col="model")
    assert controls["mean"]["control: size"] == pytest.approx(np.mean(each))
    assert pd.read_csv(results.folder / "partial.csv", index_col="layer")["p_corrected"]["late"] < 0.05


def write_epochs(experiment, subject, metadata=True):
    table, patterns = experiment.trials[subject], experiment.patterns[subject]
    data = np.stack([experiment.rng.normal(size=patterns.shape), patterns, patterns], -1) * 1e-6
    info = mne.create_info([f"E{index}" for index in range(24)], 10, "eeg")
    epochs = mne.EpochsArray(data, info, tmin=-0.1, metadata=table if metadata else None, verbose="error")
    epochs.drop([0, 5], verbose="error")
    epochs.save(experiment.folder / f"sub-{subject}-epo.fif", fmt="double", verbose="error")
    return epochs.get_data(), table.drop([0, 5])


@pytest.mark.parametrize("metadata", [True, False])
def test_epochs_with_runs_give_crossnobis_by_channel_set(experiment, metadata):
    written = {subject: write_epochs(experiment, subject, metadata) for subject in experiment.trials}
    brain = {"name": "EEG", "epochs": "sub-{subject}-epo.fif", "run": "block"}
    brain |= {"channels": {"all": "eeg", "back": ["E3", "E1", "E2"]}}
    results = bl.run(experiment.write(brain=[brain | ({} if metadata else {"trials": "sub-{subject}.csv"})]))
    data, table = written["02"]
    rdm = bl.compute_rdms(data[:, 1:4], table["stimulus"], metric="crossnobis", runs=table["block"]).values[2]
    late = experiment.features["late"]
    expected = spearmanr(pdist(late - late.mean(0), "correlation"), rdm).statistic
    assert score(results, region="EEG back", layer="late", subject="02", time=0.1) == pytest.approx(expected)


def test_betas_of_several_runs_are_read_through_masks(experiment):
    atlas = np.zeros((4, 3, 3))
    atlas.flat[2:26] = [1] * 10 + [2] * 14
    nibabel.save(nibabel.Nifti1Image(atlas, np.eye(4)), experiment.folder / "atlas.nii")
    for subject, table in experiment.trials.items():
        for run, rows in table.groupby("block"):
            volumes = np.full((36, len(rows)), np.nan)
            volumes[2:26] = experiment.patterns[subject][rows.index].T
            stem = experiment.folder / f"s{subject}_r{run}"
            nibabel.save(nibabel.Nifti1Image(volumes.reshape(4, 3, 3, -1), np.eye(4)), f"{stem}.nii.gz")
            rows[["stimulus"]].to_csv(f"{stem}.tsv", sep="\t", index=False)
    brain = {"betas": "s{subject}_r{run}.nii.gz", "trials": "s{subject}_r{run}.tsv"}
    results = bl.run(experiment.write(brain=[brain | {"masks": {"V2": {"file": "atlas.nii", "label": 2}}}]))
    table, late = experiment.trials["04"], experiment.features["late"]
    rdm = bl.compute_rdms(
        experiment.patterns["04"][:, 10:], table["stimulus"], metric="crossnobis", runs=table["block"]
    )
    expected = spearmanr(pdist(late - late.mean(0), "correlation"), rdm.values).statistic
    assert score(results, region="V2", layer="late", subject="04") == pytest.approx(expected)

    with pytest.raises(bl.InputError, match="atlas.nii: holds several values"):
        bl.run(experiment.write(brain=[brain | {"masks": {"V2": "atlas.nii"}}]))
    nibabel.save(nibabel.Nifti1Image(atlas, np.diag([-1, 1, 1, 1])), experiment.folder / "atlas.nii")
    with pytest.raises(bl.InputError, match="different grids"):
        bl.run(experiment.write(brain=[brain | {"masks": {"V2": {"file": "atlas.nii", "label": 2}}}]))


def test_one_rdm_file_for_each_participant(experiment):
    for subject, table in experiment.trials.items():
        rdm = bl.compute_rdms(experiment.patterns[subject], table["stimulus"])
        rdm.sel(condition=experiment.rng.permutation(IMAGES)).save(experiment.folder / f"{subject}.nc")
    from_files = bl.run(experiment.write(brain=["{subject}.nc"])).scores
    np.testing.assert_allclose(from_files["score"], bl.run(experiment.write()).scores["score"])


def test_trials_of_unknown_stimuli_are_an_error_unless_ignored(experiment):
    table = experiment.trials["02"]
    table.loc[table["stimulus"] == "shape_05", "stimulus"] = "catch"
    table.to_csv(experiment.folder / "sub-02.csv", index=False)
    with pytest.raises(
        bl.InputError, match=r"participant 02: .*sub-02.csv, row \d+.*no image 'catch'.* ignore"
    ):
        bl.run(experiment.write())
    results = bl.run(experiment.write(brain=[experiment.brain | {"ignore": "catch"}]))
    assert "subject 02: There are no trials of 'shape_05'" in results.answer


def test_a_checkpoint_and_the_users_own_code_equal_the_module(experiment):
    module, folder = resnet(4, width=3, classes=5).eval(), experiment.folder
    Checkpoint(module, imagenet_preprocessing(32)).save(folder / "stored.safetensors")
    torch.save({f"module.{name}": value for name, value in module.state_dict().items()}, folder / "w.pt")
    (folder / "my_models.py").write_text(
        "import brainlike\ndef build(n): return brainlike.networks.resnet(4, width=3, classes=n)"
    )
    own = {"factory": "my_models:build", "arguments": {"n": 5}, "preprocess": {"size": 32}}
    networks = ["stored.safetensors", own | {"weights": "w.pt"}, own | {"name": "forgot"}]
    results = bl.run(experiment.write(networks=networks))
    brain = bl.compute_rdms(experiment.patterns["01"], experiment.trials["01"]["stimulus"])
    expected = bl.compare(
        bl.network_rdms(module, folder / "images", preprocess=imagenet_preprocessing(32)), brain
    )
    for name in ("stored", "build"):
        np.testing.assert_allclose(
            results.scores.query(f"network == '{name}' and subject == '01'")["score"], expected
        )
    assert results.answer.count("random weights") == results.answer.count("forgot has random weights") == 1
