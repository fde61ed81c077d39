from itertools import combinations

import mne
import numpy as np
import pytest
from brain.plain_eeg import PAPER, plain_epochs, plain_whitened, write_biosemi
from scipy.signal import find_peaks

import brainlike as bl
from brainlike.brain.eeg.pipeline import preprocess_eeg
from brainlike.brain.eeg.trials import EEGRecording
from brainlike.core.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore::brainlike.core.errors.BrainlikeWarning")
NOTHING = {"reference": False, "highpass": False, "lowpass": False, "baseline": False}
NAMES = ["Fp1", "Fp2", "Cz", "Pz", "O1", "O2", "Oz", "P7"]


def error(found, expected):
    """Root mean square, as a share of the signal's."""
    return np.linalg.norm(np.asarray(found) - expected) / np.linalg.norm(expected)


def recording(values, rate, onsets, names="a"):
    raw = mne.io.RawArray(values, mne.create_info(NAMES[: len(values)], rate, "eeg"), verbose="error")
    return raw.set_annotations(mne.Annotations(onsets, 0, names))


@pytest.fixture(scope="module")
def biosemi(tmp_path_factory):
    path = tmp_path_factory.mktemp("eeg") / "eeg.bdf"
    return path, write_biosemi(path, 36, 4)


def test_steps_equal_plain_mne(biosemi):
    path, log = biosemi
    epochs = plain_epochs(path, log, ica=False, bad=["Cz"])
    before = preprocess_eeg(path, log, bad="cz", **PAPER | {"ica": False, "whiten": False, "channels": False})
    assert before.data.dtype == np.float32 and before.data["channel"].values.tolist() == epochs.ch_names
    np.testing.assert_array_equal(before.data["time"], np.arange(-26, 154) / 256)
    assert error(before.data, epochs.get_data()) < 1e-5
    after = preprocess_eeg(path, log, bad=["Cz"], onset="time", **PAPER | {"ica": False})
    assert error(after.data, plain_whitened(epochs, log["trigger"].to_numpy())) < 1e-5
    reliability = after.quality.reliability
    assert reliability.sel(time=slice(0.15, 0.2)).mean() > 0.6 > reliability.sel(time=slice(0.35, 0.6)).mean()


def test_ica_equals_mnes_where_both_converge(biosemi):
    path, log = biosemi
    trials = preprocess_eeg(path, log, **PAPER | {"whiten": False, "channels": False, "ica_components": 4})
    assert [lead for _, lead in trials.quality.components] == ["VEOG"]
    assert error(trials.data, plain_epochs(path, log, ica=4).get_data()) < 0.003


@pytest.mark.filterwarnings("ignore:FastICA did not converge")
def test_ica_of_mostly_gaussian_sources_is_as_near_to_mnes_as_that_is_to_itself(biosemi):
    """Such components never settle, so rounding alone moves either result by a few percent."""
    path, log = biosemi
    trials = preprocess_eeg(path, log, **PAPER | {"whiten": False, "channels": False})
    assert [lead for _, lead in trials.quality.components] == ["VEOG"]
    theirs = [plain_epochs(path, log, seed=seed).get_data() for seed in range(4)]
    spread = max(error(*pair) for pair in combinations(theirs, 2))
    assert error(trials.data, np.mean(theirs, 0)) < spread


def test_whitened_noise_has_identity_covariance_where_there_is_any(biosemi):
    path, log = biosemi
    trials = preprocess_eeg(path, log, bad=["Cz"], **PAPER | {"whiten": "pooled", "channels": False}).data
    residuals = (trials.groupby("trigger") - trials.groupby("trigger").mean()).values.astype(float)
    covariance = np.einsum("nct,ndt->cd", residuals, residuals, optimize=True) / ((len(log) - 4) * 180)
    # The bad channel and the blinks each cost a dimension.
    np.testing.assert_allclose(np.linalg.eigvalsh(covariance), [0] * 2 + [1] * 62, atol=1e-4)


def test_crossnobis_refuses_trials_whitened_across_runs(rng):
    raws = [recording(rng.normal(size=(8, 2000)), 100, np.arange(1, 19), list("abc") * 6) for _ in "12"]
    runs = [EEGRecording(raw, labels={"run": run}) for raw, run in zip(raws, "12", strict=True)]
    with pytest.raises(InputError, match="biases crossnobis"):
        bl.compute_rdms(preprocess_eeg(runs, whiten=True).data, "event", metric="crossnobis", runs="run")
    within = preprocess_eeg(runs, whiten=True, by="run", **NOTHING).data
    distances = bl.compute_rdms(within, "event", metric="crossnobis", runs="run").values
    assert abs(distances.mean()) < 3 * distances.mean(1).std() / np.sqrt(len(distances))


def test_any_rate_samples_each_epoch_from_its_own_onset():
    seconds, onsets = np.arange(8000) / 1000, np.array([2.001, 2.05, 2.102, 5.333])  # They overlap.
    raw = recording(np.sin(2 * np.pi * np.outer([7, 19], seconds)), 1000, onsets)
    before = raw.get_data()
    trials = preprocess_eeg(raw, rate=256, delay=0.012, **NOTHING).data
    at = onsets[:, None, None] + 0.012 + trials["time"].values
    np.testing.assert_allclose(trials, np.sin(2 * np.pi * np.array([7, 19])[:, None] * at), atol=3e-3)
    np.testing.assert_array_equal(raw.get_data(), before)


def test_breaks_bad_spans_edges_and_artefacts_cost_only_their_trials(rng):
    values = 1e-6 * rng.normal(size=(4, 3000))
    values[0, 1500:] += 0.01  # The offset changed during a pause.
    values[1, 2520], values[3] = 2e-3, 0
    raw = recording(values, 100, [0.05, 3, 8, 14.8, 16, 25, 29.9])
    raw.annotations.append([15, 8.2], [40, 0.1], ["boundary", "BAD_cough"])
    trials = preprocess_eeg(raw, reject=100)
    assert trials.table["log_row"].tolist() == ["2", "5"] and trials.quality.bad_channels == ["Pz"]
    assert trials.quality.dropped == {
        "beyond the recording": 2, "across a break": 1, "marked as bad": 1, "over 100 µV": 1,
    }  # fmt: skip


def test_the_notch_equals_mnes_and_removes_the_mains(rng):
    hum = 20 * np.sin(2 * np.pi * np.outer([50, 150], np.arange(10000) / 500))
    raw = recording((noise := rng.normal(size=(2, 10000))) + hum, 500, [10])
    trials = preprocess_eeg(raw, notch=50, **NOTHING)
    expected = raw.notch_filter([50, 100, 150, 200], verbose="error").get_data()
    assert error(trials.data[0], expected[:, 4950:5301]) < 1e-4
    assert error(trials.data[0], noise[:, 4950:5301]) < 0.3
    assert "50 Hz and its harmonics" in " ".join(trials.quality.steps)


def test_ica_needs_no_lowpass(biosemi):
    options = PAPER | {"lowpass": False, "notch": 50, "whiten": False, "csd": False}
    assert [lead for _, lead in preprocess_eeg(*biosemi, **options).quality.components] == ["VEOG"]


def test_a_cap_names_biosemis_leads(rng):
    leads = [f"{bank}{number}" for bank in "AB" for number in range(1, 33)]
    raw = mne.io.RawArray(rng.normal(size=(64, 200)), mne.create_info(leads, 100, "eeg"), verbose="error")
    raw.set_annotations(mne.Annotations([1], 0, "a"))
    wanted = {"Fp1": "A1", "I1": "A6", "Oz": "A29", "Fpz": "B1", "Cz": "B16", "O2": "B32"}
    trials = preprocess_eeg(raw, cap="biosemi64", rename={"F5": "I1"}, channels=list(wanted), **NOTHING)
    np.testing.assert_allclose(trials.data[0], raw.get_data(list(wanted.values()))[:, 90:161], atol=1e-6)
    with pytest.raises(InputError, match="A1 to A32, and no more"):
        preprocess_eeg(raw, cap="biosemi32")


def test_a_bad_eog_lead_leaves_no_blinks_behind(biosemi):
    options = PAPER | {"eog": ["VEOG", ["M1", "M2"]], "whiten": False, "csd": False}
    ((likeness, lead),) = preprocess_eeg(*biosemi, bad="VEOG", **options).quality.components
    assert likeness > 0.8 and lead.startswith("Fp")


def test_loose_electrodes_and_wild_trials_are_named_and_blinks_are_not(rng):
    values = rng.normal(size=(8, 1000))
    values[3] *= 8
    values[0, 220] = 100
    raw = recording(values, 100, [2, 4, 6])
    (note,) = preprocess_eeg(raw, **NOTHING).quality.notes
    assert "'Pz' varied" in note and "Fp1" not in note
    assert not preprocess_eeg(raw, bad="Pz", **NOTHING).quality.notes
    values[4, 420:] += 1000
    (note,) = preprocess_eeg(recording(values, 100, [2, 4, 6]), bad="Pz", **NOTHING).quality.notes
    assert "were kept: 1, the worst at O1" in note


def test_the_online_reference_is_restored(rng):
    raw = recording(rng.normal(size=(2, 500)), 100, [2])
    trials = preprocess_eeg(raw, online_reference="Cz", **NOTHING | {"reference": "average"}).data
    np.testing.assert_allclose(trials.sel(channel="Cz")[0], -raw.get_data()[:, 190:261].sum(0) / 3, atol=1e-6)


def test_ready_epochs_keep_their_rows_of_the_log(tmp_path, rng):
    raw = recording(rng.normal(size=(8, 4000)), 200, np.arange(1, 7), ["7", "9", "8", "7", "7", "9"])
    epochs = mne.Epochs(raw, tmin=-0.3, tmax=0.9, baseline=None, preload=True, verbose="error")
    epochs.drop([1], verbose="error").save(path := tmp_path / "a-epo.fif", verbose="error")
    (log := tmp_path / "log.csv").write_text("image,trigger\na,7\nb,9\nc,8\nd,7\ne,7\nf,9\n")
    trials = preprocess_eeg(path, log)
    assert "".join(trials.table["image"]) == "acdef" and trials.quality.dropped == {"not recorded": 1}
    assert error(trials.data, epochs.copy().crop(-0.1, 0.6).apply_baseline(verbose="error").get_data()) < 1e-6
    slower = preprocess_eeg(epochs, rate=50, lowpass=20, baseline=False).data
    expected = (
        epochs.copy().filter(None, 20, pad="reflect_limited", verbose="error").get_data()[..., 40:181:4]
    )
    assert error(slower, expected) < 1e-5
    assert preprocess_eeg(epochs, rate=128).data.shape == (5, 8, 90)
    with pytest.raises(InputError, match="'ica' needs a continuous recording"):
        preprocess_eeg(path, ica=True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"lowpas": 30}, "Did you mean 'lowpass'"),
        ({"rate": 50, "lowpass": 30}, "would alias"),
        ({"rate": 256}, "sampled at 100 Hz"),
        ({"epoch": (600, -100)}, "epoch: must be a start and a later end"),
        ({"epoch": (0.1, 0.5)}, "baseline needs"),
        ({"reference": "mastoids"}, "no mastoid channels"),
        ({"reference": "Cz", "bad": "Cz"}, "reference 'Cz' is a bad channel"),
        ({"channels": ["I1"]}, "no channel 'I1'"),
        ({"rename": {"Cz": "X"}, "csd": True}, "positions of 'X' are unknown"),
        ({"drop": ["Fp1", "Fp2"], "ica": True}, "no good EOG"),
        ({"whiten": True}, "Too few trials repeat"),
        ({"triggers": [3]}, "its events are: 'a' x 1"),
        ({"notch": 50}, "too slowly for a notch"),
        ({"reject": 1}, "no trial is left"),
    ],
)
def test_bad_settings_name_their_cause(options, message, rng):
    with pytest.raises(InputError, match=message):
        preprocess_eeg(recording(rng.normal(size=(8, 500)), 100, [2]), **options)


def test_ica_removes_real_blinks_and_keeps_the_evoked_response(data):
    raw = mne.io.read_raw(data / "eeglab-tutorial/eeglab_data.set", preload=True, verbose="error")
    forehead = mne.filter.filter_data(raw.get_data("FPz")[0], 128, 1, 10, verbose="error")
    blinks = find_peaks(forehead, 100e-6, distance=40)[0] / 128
    squares = raw.annotations.onset[raw.annotations.description == "square"]
    raw.annotations.append(blinks, 0, "blink")
    options = {"triggers": ["square", "blink"], "epoch": (-0.3, 0.6), "baseline": (-0.3, -0.2)}
    both = [preprocess_eeg(raw, ica=ica, **options).data * 1e6 for ica in (False, True)]
    peaks = [one[one["event"] == "blink"].sel(channel="FPz", time=0) for one in both]
    assert len(blinks) > 10 and abs(peaks[1].mean()) < 0.05 * peaks[0].mean()
    calm = np.abs(squares[:, None] - blinks).min(1) > 1
    before, after = (one[one["event"] == "square"][calm].mean("trial").values for one in both)
    assert np.corrcoef(before.ravel(), after.ravel())[0, 1] > 0.97
    assert np.linalg.norm(after) / np.linalg.norm(before) == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize(
    ("name", "triggers", "events", "samples"),
    [
        ("test.bdf", None, ["128"], [589]),
        ("test_bdf_stim_channel.bdf", None, list("421111111"), [242, 310, 952]),
        ("Newtest17-256.bdf", None, ["254", "255"] * 40, [212, 414, 586]),
        ("test.vhdr", [253, 255], ["253", "255", "255", "255", "253", "255", "255"], [486, 496, 1779]),
        ("test.edf", ["type A", "type B"], ["type A", "type A", "type B", "type A"], [69, 200, 1024]),
        ("test.edf", [4100], ["4100"] * 6, [1603, 1859, 2116]),
    ],
)
def test_real_files_give_their_events(data, name, triggers, events, samples):
    path = data / "eeg-formats" / name
    trials = preprocess_eeg(path, triggers=triggers, epoch=(0, 0.05), **NOTHING)
    assert trials.table["event"].tolist() == events
    raw = mne.io.read_raw(path, verbose="error").get_data(str(trials.data["channel"].values[0]))[0]
    for trial, sample in zip(trials.data.values, samples, strict=False):
        np.testing.assert_allclose(trial[0], raw[sample : sample + trial.shape[1]], rtol=1e-6, atol=1e-10)
