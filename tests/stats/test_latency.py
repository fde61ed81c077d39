import numpy as np
import pytest
import xarray as xr
from scipy import ndimage, stats
from scipy.io import loadmat

import brainlike as bl
from brainlike.stats.latency import latencies

TIMES = np.arange(-50, 300, 10)


def group(values):
    values = np.broadcast_to(values, (8, len(TIMES))) if values.ndim == 1 else values
    return xr.DataArray(values, {"subject": range(len(values)), "time": TIMES}, ("subject", "time"))


def tent(start, peak, end):
    return np.interp(TIMES, [start, peak, end], [0, 1, 0])


def test_half_peak_is_interpolated_on_the_rise_to_the_peak_in_the_window():
    scores = group(0.8 * tent(0, 30, 60) + tent(70, 140, 250))
    assert latencies(scores).table().iloc[0, :7].tolist() == pytest.approx([1, 140, 135, 145, 105, 105, 105])
    for window in [(0, 60), (20, 40)]:
        early = latencies(scores, window=window)
        assert (early.peak, early.half_peak, early.data["note"]) == (30, pytest.approx(15), "")
    assert latencies(scores + 50, chance=50).half_peak == pytest.approx(105)


def test_paired_differences_over_further_axes_match_by_label(rng):
    shared = group(rng.normal(size=(8, len(TIMES))))
    effects = xr.concat([group(tent(0, 50, 90)), group(tent(90, 200, 280))], "layer")
    scores = shared + effects.assign_coords(layer=["b", "a"])
    table = latencies(scores[:, ::-1], shared[::-1]).table()
    assert table["layer"].tolist() == ["b", "a"]
    np.testing.assert_allclose(table[["peak", "half_peak"]], [[50, 25], [200, 145]])
    assert set(table["covers"]) == {"new participants, for these stimuli only"}
    noisy = shared + 20 * effects
    xr.testing.assert_identical(latencies(noisy).data, latencies(noisy[::-1]).data)


def test_interval_is_the_t_interval_where_latency_is_a_mean(rng):
    shifts = rng.normal(0, 5, 10)
    ramps = np.clip((TIMES - shifts[:, None]) / 200, 0, 1)
    found = latencies(group(ramps), n_boot=20_000).data
    expected = stats.ttest_1samp(100 + shifts, 0).confidence_interval()
    np.testing.assert_allclose([found["half_peak_low"], found["half_peak_high"]], expected, atol=0.2)


def test_what_is_missing_or_open_is_explained(rng):
    weak = tent(0, 100, 200) * np.array([3, -2, 2, -3, 1, -1, 2, -1])[:, None]
    kinds = [-tent(0, 100, 200), 0 * TIMES, 5 + tent(0, 100, 200), TIMES / 100, weak]
    with pytest.warns(bl.BrainlikeWarning, match="3 of 5 curves lack a latency"):
        table = latencies(xr.concat([group(kind) for kind in kinds], "model")).table()
    phrases = ["nowhere above zero", "nowhere above zero", "no half-peak", "edge of the window", "are open"]
    assert all(phrase in note for phrase, note in zip(phrases, table["note"], strict=True))
    np.testing.assert_array_equal(table["peak"], [np.nan, np.nan, 100, 290, 100])
    np.testing.assert_allclose(table["half_peak"], [np.nan, np.nan, np.nan, 145, 50])
    assert table.loc[4, ["half_peak_low", "peak_high"]].tolist() == [-np.inf, np.inf]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: latencies(x[:4]), "at least 5 participants"),
        (lambda x: latencies(x.assign_attrs(shared_weights=1)), "trained each other's weights"),
        (lambda x: latencies(x, window=(0.05, 0.25)), "got 0 in the window.*from -50 to 290"),
        (lambda x: latencies(x, window=100), "two times"),
        (lambda x: latencies(x, n_boot=10), "at least 100"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(bl.InputError, match=message):
        call(group(tent(0, 100, 200)))


def test_quick_calibration(rng):
    noise = ndimage.gaussian_filter1d(rng.normal(size=(12, 600, len(TIMES))), 1.5, mode="wrap")
    values = 0.7 * noise + np.exp(-0.5 * ((TIMES - 123) / 40) ** 2)
    found = latencies(xr.DataArray(values, {"time": TIMES}, ("subject", "study", "time")), n_boot=500).data
    for name, truth in (("peak", 123), ("half_peak", 123 - 40 * np.sqrt(2 * np.log(2)))):
        low, high = found[f"{name}_low"], found[f"{name}_high"]
        assert ((low <= truth) & (truth <= high)).mean() >= 0.92
        # No wider than 1.5 times what the estimates' true spread needs.
        assert (high - low).median() <= 1.5 * 2 * 1.96 * found[name].std()


def test_published_peak(data):
    values = loadmat(data / "eeg-timecourses" / "stats_rsa.mat")["rmodel"][:, :, 4, 0]
    found = latencies(xr.DataArray(values, {"time": -100 + 4 * np.arange(175)}, ("subject", "time"))).data
    assert found["peak_low"] < found["peak"] == 108 < found["peak_high"]
    assert 0 < found["half_peak_low"] < found["half_peak"] < 108
