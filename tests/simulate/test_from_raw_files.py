"""The whole way from a simulated lab's files to what was planted in them."""

import json

import pandas as pd
import pytest


@pytest.fixture
def truth(masking_study):
    return json.loads((masking_study[0] / "truth.json").read_text())


def test_the_masking_effect_is_recovered_within_20_ms(masking_study, truth):
    found = masking_study[1].data["headline"].to_dataset().sel(models="trained", effect="masking")
    assert found["half_peak"].item() == pytest.approx(truth["effect"]["half_peak"], abs=0.02)
    start, end = truth["late"]["span"]
    times = found["time"][found["p"].sel(scale="raw") < 0.05]
    assert start < times.min() <= times.max() < end


def test_the_planted_layers_get_the_weight(masking_study, truth):
    fit = masking_study[1].data["published"].to_dataset()
    fit = fit.isel(network=(fit["depth"] == 6).values).sel(layer_set="all", state="unmasked")
    names = fit["layer_name"].values[0].tolist()
    for wave in ("feedforward", "late"):
        weights = fit["weights"].sel(time=sum(truth[wave]["span"]) / 2, method="nearest").mean("network")
        assert abs(weights.values.argmax() - names.index(truth[wave]["layer"])) <= 1


def test_blinks_and_saccades_are_removed_and_the_report_says_that_it_is_simulated(masking_study):
    _, results = masking_study
    assert "Simulated data" in results.report.read_text(encoding="utf-8").split("<h2")[0]
    quality = pd.read_csv(results.folder / "eeg_quality.csv")
    assert quality["eog_correlations"].str.fullmatch(r"0\.9\d with EXG3-EXG4; \S+ with EXG1-EXG2").all()
