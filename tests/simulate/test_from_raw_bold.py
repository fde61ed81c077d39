"""The whole way from simulated BOLD runs to what was planted in them."""

import json

import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="module")
def voxels(occlusion_study):
    folder, results = occlusion_study
    found = pd.read_csv(results.folder / "voxels.csv", dtype={"subject": str})
    found["participant"] = "sub-" + found["subject"]
    truth = pd.read_csv(folder / "truth.csv")
    return truth.merge(found, "left", ["participant", "i", "j", "k"], suffixes=("", "_found"))


def test_prf_centres_are_recovered_within_a_third_of_a_degree(voxels):
    errors = np.hypot(voxels["x"] - voxels["x_found"], voxels["y"] - voxels["y_found"]).fillna(np.inf)
    assert errors.groupby(voxels["participant"]).median().max() < 0.3


@pytest.mark.parametrize("area", ["V1", "V2"])
@pytest.mark.parametrize(("part", "side"), [("occluded", 1), ("visible", -1)])
def test_a_region_has_the_planted_voxels(voxels, area, part, side):
    planted, kept = (voxels[column] == f"{area} {part}" for column in ("region", "region_found"))
    assert kept[planted].mean() > 0.7 and planted[kept].mean() > 0.8
    assert ((voxels["area"] == area) & (side * voxels["x"] > 0) & (voxels["y"] < 0))[kept].all()


@pytest.mark.parametrize("analysis", ["published", "headline"])
def test_the_planted_layers_are_on_top(occlusion_study, analysis):
    folder, results = occlusion_study
    scores = pd.read_csv(results.folder / f"{analysis}_layers.csv")
    scores = scores[scores["network"].isin(["inpainter", "ResNet-6"])]
    for part, layer in json.loads((folder / "truth.json").read_text())["layers"].items():
        assert scores[scores["region"].str.endswith(part)].groupby("layer")["mean"].mean().idxmax() == layer


def test_the_report_says_that_it_is_simulated(occlusion_study):
    assert "Simulated data" in occlusion_study[1].report.read_text(encoding="utf-8").split("<h2")[0]
