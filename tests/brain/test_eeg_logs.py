import mne
import numpy as np
import pandas as pd
import pytest

from brainlike.brain.eeg.pipeline import preprocess_eeg
from brainlike.core.errors import BrainlikeWarning, InputError

pytestmark = pytest.mark.filterwarnings("ignore::brainlike.core.errors.BrainlikeWarning")
CODES = [3, 1, 4, 1, 5, 9, 2, 6, 6, 5]
TIMES = np.cumsum([2, 1, 1.2, 1, 1.4, 1, 1.1, 1, 1.3, 1])
LOG = pd.DataFrame({"trigger": CODES, "time": TIMES + 100})
NOTHING = {"reference": False, "highpass": False, "lowpass": False, "baseline": False, "epoch": (0, 0.1)}


def recorded(missing=(), more=()):
    """Cz holds each trial's row of the log. A response follows every trigger."""
    values = np.zeros((3, 1500))
    values[1] = np.arange(1500)
    for row, (time, code) in enumerate([*zip(TIMES, CODES, strict=True), *more], 1):
        if row not in missing:
            start = round(time * 100)
            values[0, start : start + 20], values[2, start : start + 2], values[2, start + 30] = row, code, 77
    info = mne.create_info(["Cz", "Pz", "STI 014"], 100, ["eeg", "eeg", "stim"])
    return mne.io.RawArray(values, info, first_samp=333, verbose="error")


@pytest.mark.parametrize(
    ("missing", "more", "stated"),
    [
        ((), (), {}),
        ((1, 2, 3), (), {"lost": "start"}),
        ((9, 10), (), {"lost": "end"}),
        ((1, 4, 5, 7), (), {"lost": ["start", "4-5", 7]}),
        ((), ((0.2, 1), (1, 9)), {"extra": "start"}),
        ((6,), ((0.2, 1),), {"extra": 1, "lost": 6}),
    ],
)
def test_stated_gaps_leave_every_trial_with_its_own_row(missing, more, stated):
    trials = preprocess_eeg(recorded(missing, more), LOG, onset="time", **stated, **NOTHING)
    rows = [row for row in range(1, 11) if row not in missing]
    assert trials.data.values[:, 0, 0].tolist() == trials.table["log_row"].astype(int).tolist() == rows
    assert (trials.quality.n_trials, trials.quality.n_kept) == (10, len(rows))


@pytest.mark.parametrize(
    ("missing", "more", "stated", "message"),
    [
        ((5, 6), (), {}, r"8 triggers .* 10 trials; they part at trial 5 .* with 5 9 2 .* lost = '5-6';"),
        ((1, 2), (), {}, "would agree with lost = 'start'"),
        ((10,), (), {}, "part at trial 10 of the log, where one of them ends.*lost = '10'"),
        ((8,), (), {}, "lost = '9', or with as many from 8 on"),
        ((), ((3.5, 9),), {}, r"trigger 3 \(3.5 s\).*extra = '3'"),
        ((2,), ((6, 9),), {}, "10 triggers .* 10 trials; they part at trial 2"),
        ((5,), (), {"lost": "start"}, "they part at trial 2"),
        ((8,), (), {"lost": 9, "onset": "time"}, "trial 8 .* interval of 1.000 s, the recording 2.300 s"),
        ((5,), (), {"trigger": False, "triggers": range(10)}, "longest pause is before trigger 5"),
        ((), (), {"lost": 11}, "only 10 rows"),
        ((), (), {"lost": 0}, "numbers from 1"),
        ((1, 10), (), {"lost": ["start", "end"]}, "only one 'start' or 'end'"),
    ],
)
def test_a_disagreement_shows_where(missing, more, stated, message):
    with pytest.raises(InputError, match=message):
        preprocess_eeg(recorded(missing, more), LOG, **stated, **NOTHING)


def test_an_order_that_cannot_be_checked_is_said_to_be_so():
    with pytest.warns(BrainlikeWarning, match="Only the number of trials"):
        preprocess_eeg(recorded(), LOG[["time"]], triggers=range(10), **NOTHING)


def test_a_loss_that_the_codes_cannot_place_is_said_to_be_so():
    assert not preprocess_eeg(recorded([1, 5, 10]), LOG, lost=[1, 5, 10], **NOTHING).quality.notes
    with pytest.warns(BrainlikeWarning, match="cannot confirm which trials were lost"):
        preprocess_eeg(recorded([8]), LOG, lost=9, **NOTHING)


def test_rows_of_instructions_and_breaks_are_no_trials():
    log = LOG.set_axis([1, 2, 3, 4, 5, 7, 8, 9, 10, 11]).reindex(range(13)).assign(participant=1)
    trials = preprocess_eeg(recorded([7]), log, onset="time", lost=7, **NOTHING)
    assert trials.data.values[:, 0, 0].tolist() == [1, 2, 3, 4, 5, 6, 8, 9, 10]
    assert trials.table["log_row"].astype(int).tolist() == [2, 3, 4, 5, 6, 8, 10, 11, 12]
    assert trials.quality.n_trials == 10 and "no trials: 3." in trials.quality.notes[0]
    log.loc[2, "trigger"] = np.nan
    with pytest.raises(InputError, match="has no value"):
        preprocess_eeg(recorded(), log, onset="time", **NOTHING)


@pytest.mark.parametrize(
    ("status", "events"),
    [
        ([4, 5, 5, 5, 1], ["5"]),
        ([3, 3, 2, 6, 6], ["3", "6"]),
        ([4, 0, 0, 5], ["4", "5"]),
        ([4, 5], ["4", "5"]),
        ([8, 5, 5], ["8", "5"]),
        ([4, 4, 5, 5], ["4", "5"]),
    ],
)
def test_a_port_caught_while_switching_makes_no_trial(status, events, rng):
    values = np.r_[rng.normal(size=(2, 100)), np.zeros((1, 100))]
    values[2, 50 : 50 + len(status)] = status
    raw = mne.io.RawArray(values, recorded().info, verbose="error")
    assert preprocess_eeg(raw, **NOTHING).table["event"].tolist() == events


def test_a_damaged_file_is_named(tmp_path):
    (path := tmp_path / "cut.bdf").write_bytes(b"\xffBIOSEMI" + bytes(100))
    with pytest.raises(InputError, match="cut.bdf: cannot be read as EEG"):
        preprocess_eeg(path)
