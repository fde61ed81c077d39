"""A simulated Biosemi recording, and the masking study's preprocessing as a plain MNE script."""

import edfio
import mne
import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.spatial.distance import pdist
from sklearn.covariance import ledoit_wolf

from brainlike.studies.eeg_settings import POSTERIOR

RATE = 1024
SCALP = mne.channels.make_standard_montage("biosemi64").ch_names
RENAME = {"F5": "I1", "F6": "I2"}
PAPER = {"rename": RENAME, "reference": "mastoids", "lowpass": 30, "rate": 256, "ica": True, "csd": True}
PAPER |= {"whiten": "epoch", "channels": POSTERIOR}


def write_biosemi(path, seconds, n_conditions, apart=0.8):
    """Blinks, offsets, correlated noise and a pattern for each condition. Returns the log."""
    rng, count = np.random.default_rng(0), seconds * RATE
    names = [*SCALP, "M1", "M2", "VEOG"]
    onsets = np.arange(RATE, count - 2 * RATE, int(apart * RATE))
    onsets += rng.integers(0, 50, len(onsets))
    codes = rng.permutation(np.arange(len(onsets)) % n_conditions) + 1
    sources = lfilter([1], [1, -0.9], rng.laplace(size=(30, count // 8)), axis=1).repeat(8, 1)
    signal = 0.6 * rng.normal(size=(len(names), 30)) @ sources + 6 * rng.standard_normal(
        (len(names), count), "f"
    )
    angles = np.linspace(0, np.pi, n_conditions + 1)
    patterns = 4 * np.c_[np.cos(angles), np.sin(angles)] @ rng.normal(size=(2, len(names)))
    status, blinks = np.zeros((2, count))
    for onset, code in zip(onsets, codes, strict=True):
        signal[:, onset + 80 : onset + 280] += np.outer(patterns[code], np.hanning(200))
        status[onset : onset + 9], status[onset + 500 : onset + 509] = code, 200
    for onset in rng.integers(0, count - 300, seconds // 3):
        blinks[onset : onset + 300] += np.hanning(300)
    reach = [
        300 if name == "VEOG" else 150 if name[:2] in ("Fp", "AF") else 30 * (name[0] == "F")
        for name in names
    ]
    signal += np.outer(reach, blinks) + rng.uniform(-2e4, 2e4, (len(names), 1))
    whole = (-(2**23), 2**23 - 1)
    channels = [
        edfio.BdfSignal(row, RATE, label=name, physical_dimension="uV", physical_range=(-262144, 262143))
        for name, row in zip(names, signal, strict=True)
    ]
    channels.append(edfio.BdfSignal(status + 0xFF00 + 2**20, RATE, label="Status", physical_range=whole))
    edfio.Bdf(channels).write(path)
    return pd.DataFrame({"trigger": codes, "time": onsets / RATE + 50})


def plain_epochs(path, log, ica=20, bad=(), seed=0):
    """After current source density."""
    with mne.use_log_level("error"):
        raw = mne.io.read_raw_bdf(path, preload=True).rename_channels(RENAME)
        events = mne.find_events(raw, mask=255)
        events = events[np.isin(events[:, 2], log["trigger"])]
        raw.set_eeg_reference(["M1", "M2"]).drop_channels(["M1", "M2", "Status"])
        raw.set_channel_types({"VEOG": "eog"}).set_montage("colin27_1005")
        raw.info["bads"] = list(bad)
        raw.filter(0.1, 30, picks="all")
        epochs = mne.Epochs(raw, events, None, -26 / 256, 153 / 256, None, decim=4, preload=True)
        if ica:
            raw.filter(1, None, picks="all")
            fit = mne.preprocessing.ICA(ica, max_iter=200, rng=seed).fit(raw, decim=10)
            # Among few components none can be an outlier, which is MNE's default rule.
            rule = {"measure": "correlation", "threshold": 0.8} if ica < 12 else {}
            fit.apply(epochs, exclude=fit.find_bads_eog(raw, **rule)[0])
        epochs.pick("eeg", exclude=())
        if bad:
            epochs.interpolate_bads()
        return mne.preprocessing.compute_current_source_density(epochs.apply_baseline((None, 0)), copy=False)


def plain_whitened(epochs, codes):
    """Guggenmos's epoch method, then the posterior channels."""
    trials, estimates = epochs.get_data(), []
    for code in np.unique(codes):
        for sample in trials[codes == code].transpose(2, 0, 1):
            scale = sample.std(0)
            estimates.append(ledoit_wolf(sample / scale)[0] * np.outer(scale, scale))
    variances, axes = np.linalg.eigh(np.mean(estimates, 0))
    return (axes / np.sqrt(variances) @ axes.T @ trials)[
        :, [epochs.ch_names.index(name) for name in POSTERIOR]
    ]


def plain_rdms(trials, codes):
    means = np.array([trials[codes == code].mean(0) for code in np.unique(codes)])
    return np.array([pdist(sample, "correlation") for sample in means.transpose(2, 0, 1)])
