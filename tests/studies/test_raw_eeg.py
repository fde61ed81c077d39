"""`compare` on a BIDS folder: two sessions of rapid presentation, with no EOG."""

import mne
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy.spatial.distance import pdist
from scipy.stats import spearmanr
from studies.experiment import IMAGES, Experiment

import brainlike as bl
from brainlike.brain.eeg.pipeline import preprocess_eeg
from brainlike.core.errors import StudyError
from brainlike.report.eeg_quality import quality_section
from brainlike.studies.engine.companions import companions

pytestmark = pytest.mark.usefixtures("no_figures")
CHANNELS = [
    "Fz",
    "Cz",
    "Pz",
    "Oz",
    "O1",
    "O2",
    "P3",
    "P4",
    "P7",
    "P8",
    "PO7",
    "PO8",
    "POz",
    "C3",
    "C4",
    "Heart",
]
STEPS = {"epoch": [0.0, 0.2], "baseline": False, "highpass": 1, "lowpass": 20, "rate": 50}


@pytest.fixture
def bids(tmp_path, rng):
    experiment = Experiment(tmp_path, subjects=0)
    for subject in ("01", "02", "03"):
        patterns = experiment.features["late"] @ np.linalg.qr(rng.normal(size=(16, 8)))[0].T
        for session in "ab":
            shown, values = rng.permutation(np.arange(52) % 13), 0.3 * rng.normal(size=(16, 1300))
            onsets = 100 + 20 * np.arange(52)
            for onset, image in zip(onsets[shown < 12], shown[shown < 12], strict=True):
                values[:, onset + 6 : onset + 15] += np.outer(patterns[image], np.hanning(9))
            folder = tmp_path / f"bids/sub-{subject}/ses-{session}/eeg"
            folder.mkdir(parents=True)
            stem = f"sub-{subject}_ses-{session}_task-rsvp"
            raw = mne.io.RawArray(values * 1e-5, mne.create_info(CHANNELS, 100, "eeg"), verbose="error")
            raw.export(folder / f"{stem}_eeg.edf", verbose="error")
            files = [f"stimuli/{IMAGES[image]}.png" if image < 12 else "n/a" for image in shown]
            events = pd.DataFrame({"onset": onsets / 100, "duration": 0.1, "value": 1, "stim_file": files})
            events.to_csv(folder / f"{stem}_events.tsv", sep="\t", index=False)
    channels = pd.DataFrame(
        {"name": CHANNELS, "type": ["EEG"] * 15 + ["ECG"], "status": ["bad"] + ["good"] * 15}
    )
    channels.to_csv(tmp_path / "bids/task-rsvp_channels.tsv", sep="\t", index=False)
    experiment.brain = {"raw": "bids", "stimulus": "stim_file", "ignore": ["n/a"], "eeg": STEPS}
    return experiment


def test_a_planted_layer_is_found_and_sidecars_are_inputs(bids):
    bids.brain["eeg"] = STEPS | {"bad": {"02/b": ["C3"]}}
    results = bl.run(bids.write())
    course = results.scores.groupby(["layer", "time"])["score"].mean()
    assert course.idxmax() == ("late", pytest.approx(0.1, abs=0.021))
    trials = preprocess_eeg(bids.folder / "bids/sub-01", **STEPS).data.sel(time=0.1)
    means = trials.astype(float).groupby("stim_file").mean().drop_sel(stim_file="")
    model = pdist(bids.features["late"] - bids.features["late"].mean(0), "correlation")
    found = results.scores.query("layer == 'late' and subject == '01' and time == 0.1")["score"].item()
    assert found == pytest.approx(spearmanr(model, pdist(means, "correlation")).statistic)
    quality = pd.read_csv(results.folder / "eeg_quality.csv")
    assert quality["kept"].tolist() == [96] * 3 and quality["bad_channels"].tolist() == ["Fz", "Fz C3", "Fz"]
    assert "The reference was the average" in results.report.read_text("utf-8")

    recording = next(bids.folder.glob("bids/sub-03/ses-a/eeg/*.edf"))
    events, channels = companions(recording)
    assert channels.name == "task-rsvp_channels.tsv"
    events.write_text("".join(events.read_text().splitlines(keepends=True)[:-13]))
    assert pd.read_csv(bl.run(bids.write()).folder / "eeg_quality.csv")["kept"][2] < 96


def test_a_participants_folder_gives_their_sessions_and_a_panel(bids):
    trials = preprocess_eeg(bids.folder / "bids/sub-01", conditions="stim_file", **STEPS)
    assert trials.data.shape == (104, 15, 11) and trials.table["session"].tolist() == ["a"] * 52 + ["b"] * 52
    picture = quality_section({"$01$": trials.quality}).blocks[2]
    texts = [text.get_text() for text in picture.draw(Figure()).axes[0].texts]
    assert r"\$01\$" in texts and "104/104 trials" in texts


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"eeg": {"bad": {"2": ["Cz"]}}}, "bad names '2', which has no recording"),
        ({"eeg": {"lost": {"02": "start"}}}, "must name one recording of 02: '02/a', '02/b'"),
        ({"eeg": {"whiten": True}, "run": "session"}, "crossnobis normalises the noise by itself"),
        ({"eeg": {"lowpas": 3}}, "eeg.lowpas: unknown key"),
    ],
)
def test_mistakes_are_found_before_any_work(bids, changes, message):
    bids.brain |= changes
    with pytest.raises(StudyError, match=message):
        bl.run(bids.write())
