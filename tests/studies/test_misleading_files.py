"""Files that could be read in more than one way, of which all but one give wrong numbers."""

import shutil

import mne
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy.spatial.distance import pdist, squareform
from scipy.stats import spearmanr
from studies.experiment import IMAGES

import brainlike as bl
from brainlike.report.page import Picture
from brainlike.studies.compare.regions import read_sets

pytestmark = pytest.mark.usefixtures("no_figures")


def noisy_rdm(experiment):
    return squareform(pdist(experiment.features["late"] + experiment.rng.normal(size=(12, 8)), "correlation"))


def late_score(experiment, square, images=12):
    late = experiment.features["late"][:images]
    return spearmanr(pdist(late - late.mean(0), "correlation"), squareform(square[:images, :images]))[0]


def late_scores(results):
    return results.scores.query("layer == 'late'")["score"].tolist()


def test_unnamed_features_follow_the_stated_order(experiment):
    folder, square = experiment.folder, noisy_rdm(experiment)
    np.save(folder / "late.npy", experiment.features["late"][::-1])
    np.save(folder / "brain.npy", [square[::-1, ::-1]] * 2)
    (folder / "order.txt").write_text("\n".join(IMAGES[::-1]))
    (folder / "stimuli.csv").write_text("\n".join(["image", *IMAGES[9::-1]]))
    files = {"networks": "late.npy", "stimuli": "stimuli.csv"}
    results = bl.run(experiment.write(brain="brain.npy", order="order.txt", **files))
    assert late_scores(results) == pytest.approx([late_score(experiment, square, 10)] * 2)
    assert "late.npy has no names; its rows were taken to follow order.txt" in results.answer
    assert "The rows 'shape_12', 'shape_11' are not in the stimulus table" in results.answer
    with pytest.raises(bl.InputError, match="could follow the image names or the stimulus table"):
        bl.run(experiment.write(**files))


def test_a_stimulus_table_chooses_among_labelled_rows(experiment):
    square, path, chosen = noisy_rdm(experiment), experiment.folder / "brain.npz", IMAGES[9::-1]
    np.savez(path, rdms=square, conditions=IMAGES)
    (rdms,) = read_sets(path, None, None, chosen, None, chosen).values()
    np.testing.assert_allclose(rdms.sel(condition=IMAGES[:10]).values.ravel(), squareform(square[:10, :10]))
    assert len(rdms.conditions) == 10


@pytest.mark.parametrize(
    ("pattern", "names", "message"),
    [
        ("{subject}", ["01", "02", "02_old"], "'02_old', but looks like another file of participant 02"),
        ("{subject}", ["01", "02", "2"], "'2', but looks like another file of participant 02"),
        ("{subject}", ["01_run-1", "01_run-2"], "looks like one run, session or task"),
        ("{subject}-{run}", ["01-1", "01-2", "01-2 copy"], "looks like another file of run 2"),
    ],
)
def test_a_stray_file_is_no_further_participant_or_run(experiment, pattern, names, message):
    for name in names:
        np.save(experiment.folder / f"rdm-{name}.npy", noisy_rdm(experiment))
    with pytest.raises(bl.InputError, match=message):
        bl.run(experiment.write(brain=f"rdm-{pattern}.npy"))


def test_a_copied_participant_is_an_error(experiment):
    for suffix in ("npy", "csv"):
        shutil.copy(experiment.folder / f"sub-01.{suffix}", experiment.folder / f"sub-04.{suffix}")
    with pytest.raises(bl.InputError, match="01 and 04 have identical RDMs"):
        bl.run(experiment.write())


def test_an_excluded_participant_does_not_stay_in_under_another_spelling(experiment):
    np.save(experiment.folder / "brain.npy", [noisy_rdm(experiment) for _ in range(4)])
    with pytest.raises(bl.InputError, match=r"exclude.03: brain\[2\] has a participant '3'"):
        bl.run(experiment.write(brain=[experiment.brain, "brain.npy"], exclude={"03": "slept"}))


def test_runs_are_averaged_within_sessions_and_a_missing_one_is_told(experiment):
    names = [f"{subject}-{session}-{run}" for subject in "12" for session in "ab" for run in "12"][:-1]
    squares = {name: noisy_rdm(experiment) for name in names}
    for name, square in squares.items():
        np.save(experiment.folder / f"rdm-{name}.npy", square)
    results = bl.run(experiment.write(brain="rdm-{subject}-{session}-{run}.npy", by="session"))
    means = [squares[f"{cell}-1"] + squares.get(f"{cell}-2", 0) for cell in ("1-a", "2-a", "1-b", "2-b")]
    assert late_scores(results) == pytest.approx([late_score(experiment, mean) for mean in means])
    assert "participants have up to 4 files each, but 2 has 3" in results.answer


def test_a_factor_may_be_called_condition_and_its_figures_show_the_tables(experiment, monkeypatch):
    pages = []
    monkeypatch.setattr(
        "brainlike.studies.rendering.write_page", lambda page, path, _: (pages.append(page), path.touch())
    )
    for subject, table in experiment.trials.items():
        table.rename(columns={"task": "condition"}).to_csv(
            experiment.folder / f"sub-{subject}.csv", index=False
        )
    pd.DataFrame({"image": IMAGES, "size": range(12)}).to_csv(experiment.folder / "stimuli.csv", index=False)
    networks = [{"features": "net.npz", "layers": ["late", "early"]}]
    stimuli = {"table": "stimuli.csv", "controls": "size"}
    results = bl.run(experiment.write(by="condition", networks=networks, stimuli=stimuli))
    assert set(results.scores["region"]) == {"arrays, condition a", "arrays, condition b"}
    differences = pd.read_csv(results.folder / "contrasts.csv", index_col="layer")["difference"]
    assert differences["late"] > 0.5

    blocks = [block for section in pages[0].sections for block in section.blocks]
    pictures = {block.name: block for block in blocks if isinstance(block, Picture)}

    def points(name):
        panel = pictures[name].draw(Figure()).axes[0]
        return dict(
            zip(
                (tick.get_text() for tick in panel.get_xticklabels()), panel.lines[0].get_ydata(), strict=True
            )
        )

    assert list(points("contrasts arrays net")) == ["late", "early"]
    assert points("contrasts arrays net") == pytest.approx(differences.to_dict())
    assert points("controls")["control: size"] == pytest.approx(
        pd.read_csv(results.folder / "controls.csv")["mean"][0]
    )


def test_numbered_conditions_are_not_taken_for_numbered_images(experiment):
    folder, kinds = experiment.folder, {image: 6 - index % 6 for index, image in enumerate(IMAGES)}
    for number, path in enumerate(sorted((folder / "images").iterdir()), 1):
        path.rename(path.with_stem(str(number)))
    np.savez(folder / "net.npz", images=list(map(str, range(1, 13))), **experiment.features)
    pd.DataFrame({"image": range(1, 13), "kind": kinds.values()}).to_csv(folder / "stimuli.csv", index=False)
    for subject, table in experiment.trials.items():
        table.assign(stimulus=table["stimulus"].map(kinds)).to_csv(folder / f"sub-{subject}.csv", index=False)
    with pytest.raises(bl.InputError, match="'1' could be a condition, or the image of that name"):
        bl.run(experiment.write(stimuli={"table": "stimuli.csv", "condition": "kind"}))


@pytest.mark.filterwarnings("ignore:The events passed")
def test_sorted_epochs_are_not_matched_with_a_log_by_position(experiment):
    epochs = mne.EpochsArray(
        experiment.patterns["01"][..., None], mne.create_info(24, 100, "eeg"), verbose="error"
    )
    epochs[np.argsort(experiment.trials["01"]["stimulus"].to_numpy())].save(
        experiment.folder / "a-epo.fif", verbose="error"
    )
    with pytest.raises(bl.InputError, match="not in the order of the recording"):
        bl.run(experiment.write(brain={"epochs": "a-epo.fif", "trials": "sub-01.csv"}))


def test_a_script_that_exits_when_imported_does_not_end_the_run_quietly(experiment):
    (experiment.folder / "script.py").write_text("raise SystemExit(0)")
    with pytest.raises(bl.InputError, match=r"script:build cannot be imported \(SystemExit"):
        bl.run(experiment.write(networks={"factory": "script:build"}))
