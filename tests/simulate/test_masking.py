import os

import mne
import numpy as np
import pandas as pd
import pytest
from scipy import signal
from scipy.spatial.distance import pdist

import brainlike as bl
from brainlike.cli import main
from brainlike.simulate.folder import simulation_folder
from brainlike.simulate.masking.answers import answered
from brainlike.simulate.masking.brain import TIMES
from brainlike.simulate.masking.epochs import simulate_epochs
from brainlike.simulate.masking.noise import continuous_noise, epoch_basis
from brainlike.simulate.masking.recording import write_recording
from brainlike.simulate.masking.truth import expected_scores, landmarks


def test_noise_falls_as_one_over_f_and_epochs_have_the_same_covariance(rng):
    noise = continuous_noise(64, 256 * 60, 256, rng)
    frequencies, power = signal.welch(noise, 256)
    band = (frequencies >= 5) & (frequencies <= 100)
    slope = np.polyfit(np.log(frequencies[band] + 1), np.log(power.mean(0)[band]), 1)[0]
    assert slope == pytest.approx(-1, abs=0.02)
    low = np.fft.irfft(np.fft.rfft(noise) * (np.fft.rfftfreq(noise.shape[1], 1 / 256) < 30))
    epochs = low[:, : 85 * 180].reshape(-1, 180)
    epochs -= epochs[:, TIMES <= 0].mean(1, keepdims=True)
    basis = epoch_basis(TIMES)
    np.testing.assert_allclose(np.cov(epochs.T), basis.T @ basis, atol=0.12)


def cell_rdms(sim):
    """(state, time, pair), averaged over participants."""
    rdms = []
    for _, data in sim.epochs():
        by_state = data.reshape(2, len(sim.stimuli), *data.shape[1:])
        means = np.stack([by_state[:, sim.brain.cells == cell].mean(1) for cell in range(20)], 1)
        rdms.append([[pdist(at, "correlation") for at in np.moveaxis(state, -1, 0)] for state in means])
    return np.mean(rdms, 0)


def test_an_early_layer_comes_first_and_the_mask_weakens_the_deep_one():
    sim = simulate_epochs(depths=[10], seeds=1, times=np.array([0.1, 0.2]))
    layers = list(sim.networks[0].layers.values())
    models = [pdist(pd.DataFrame(layers[i]).groupby(sim.brain.cells).mean(), "correlation") for i in (0, -1)]
    (early, late), (masked_early, masked_late) = np.corrcoef(cell_rdms(sim).reshape(4, -1), models)[
        :4, 4:
    ].reshape(2, 2, 2)
    assert early[0] > 0.8 and late[1] > 0.7 and max(early[1], late[0]) < 0.3
    assert masked_early[0] == pytest.approx(early[0], abs=0.05)
    assert masked_late[1] < late[1] - 0.2


@pytest.mark.parametrize("plant", ["noise", "depth", "null"])
def test_other_plants_leave_the_mean_response_alone(plant, rng):
    brain = simulate_epochs(plant, depths=[4], seeds=1).brain
    responses = brain.responses(np.zeros(400, int), np.repeat([0, 1], 200), TIMES, 4, rng)
    change = responses[200:] - responses[0]
    assert not np.ptp(responses[:200], axis=0).any() and not responses[..., TIMES <= 0].any()
    assert np.abs(change.mean((0, 1))).max() < 0.2
    assert change[..., (TIMES > 0.1) & (TIMES < 0.4)].std() == pytest.approx(
        1.3 * (plant == "noise"), abs=0.05
    )


def test_the_true_effect_lies_within_the_late_wave_and_a_null_has_none(rng):
    def truth(plant):
        sim = simulate_epochs(plant, objects=4, depths=[4], seeds=1)
        return expected_scores(sim.brain, pd.factorize(sim.stimuli["object"])[0], rng)

    curves = truth("masking")
    assert not curves["effect"][~curves["time"].between(0.11, 0.29)].any()
    assert curves["effect"].max() > 0.2 and not truth("null")["effect"].any()
    ramp = landmarks(np.arange(5.0), np.array([0, 1, 3, 4, 0]))
    assert ramp == {"half_peak": 1.5, "peak": 3, "height": 4}
    assert landmarks(np.arange(3.0), np.zeros(3)) is None


def test_a_recording_has_its_triggers_at_the_responses_and_blinks_at_the_eyes(tmp_path, rng):
    brain = simulate_epochs(objects=4, depths=[4], seeds=1, snr=40).brain
    triggers = np.tile([1, 255, 40], 10)
    write_recording(tmp_path / "a.bdf", brain, np.zeros(30, int), np.zeros(30, int), triggers, 512, rng)
    raw = mne.io.read_raw_bdf(tmp_path / "a.bdf", preload=True, verbose=False)
    events = mne.find_events(raw, mask=2**16 - 1, verbose=False)
    assert events[:, 2].tolist() == triggers.tolist() and raw.info["sfreq"] == 512
    assert raw.ch_names[:64] == mne.channels.make_standard_montage("biosemi64").ch_names
    evoked = mne.Epochs(raw, events, tmin=-0.1, tmax=0.6, verbose=False).average()
    assert 0.08 < evoked.times[np.square(evoked.get_data(tmax=0.14)).sum(0).argmax()] < 0.12
    size = dict(zip(evoked.ch_names, evoked.data.std(1), strict=True))
    assert min(size["F5"], size["F6"]) > 5 * size["F3"]
    samples = pd.DataFrame(1e6 * raw.get_data().T, columns=raw.ch_names)
    blink = (samples - samples.median()).loc[(samples["EXG3"] - samples["EXG4"]).idxmax()]
    assert blink["EXG3"] > 100 and blink["Fp1"] > 50 and blink["EXG4"] < 0
    r = samples.corr()
    assert r["FC1"]["FC3"] > r["FC1"]["FT8"] + 0.2


def test_answers_have_the_planted_accuracy(rng):
    trials = pd.DataFrame({"category": list("abcde") * 400, "background": "high", "mask": "masked"})
    log = answered(trials, "masking", rng)
    assert (log["correct"] == (log["response"] == log["category"])).all()
    for plant, mean in {"masking": 0.7, "null": 0.9}.items():
        found = np.median([answered(trials[:200], plant, rng)["correct"].mean() for _ in range(40)])
        assert found == pytest.approx(mean, abs=0.04)


def simulated(folder, **files):
    with simulation_folder(folder) as draft:
        for name, text in files.items():
            (draft / name).write_text(text)


def test_a_simulation_replaces_only_an_untouched_earlier_one(tmp_path):
    simulated(tmp_path, a="1", b="1")
    simulated(tmp_path, a="2")
    assert (tmp_path / "a").read_text() == "2" and not (tmp_path / "b").exists()
    (tmp_path / "a").write_text("edited")
    with pytest.raises(bl.InputError, match="changed since \\('a'\\)"):
        simulated(tmp_path, a="3")
    assert (tmp_path / "a").read_text() == "edited"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "holds files that no simulation wrote"),
        (["--null", "--plant", "noise"], "cannot go with"),
        (["--plant", "more"], "plant must be one of"),
        (["--participants", "1"], "participants must be a whole number of at least 4"),
        (["--depths", "4,7"], "Each depth must be one of"),
    ],
)
def test_the_command_refuses_before_it_writes(tmp_path, capsys, options, message):
    (tmp_path / "study.toml").write_text("mine")
    with pytest.raises(SystemExit, match="1"):
        main(["simulate", "masking", os.fspath(tmp_path), *options])
    assert message in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["study.toml"]
