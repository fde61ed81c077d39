import json
import shutil
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from drawn import untrained_network
from scipy.stats import spearmanr
from studies.planted import NETWORKS, PLANTED, run_planted

import brainlike as bl
from brainlike.cli import main
from brainlike.studies.compare import regions
from brainlike.studies.runner import dry_run, settings_from


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    out = tmp_path_factory.mktemp("planted")
    run_planted(out)
    networks = {name: untrained_network(**arguments) for name, arguments in NETWORKS.items()}
    images = out / "inputs" / "images"
    return out, {
        name: bl.network_rdms(one, images, layers=["stage*", "pool"]) for name, one in networks.items()
    }


def regions_of(path):
    sets = regions.read_sets(Path(path), None, None, None, Path("images"))
    return {
        title: levels[""] for name in sets for title, levels in regions.regions_of(name, sets[name], None, [])
    }


def test_planted_layers_are_recovered_and_said_to_be_simulated(planted):
    out, _ = planted
    leaders = pd.read_csv(out / "summary.csv").drop_duplicates("region")
    assert {row.region: (row.network, row.best_layer) for row in leaders.itertuples()} == PLANTED
    top, answer = (out / "report.html").read_text(encoding="utf-8").split("<h2>Answer</h2>")
    assert "Simulated data" in top and "untrained" in top
    for region, (network, layer) in PLANTED.items():
        assert f"{region}: {network} (best layer: {layer}) scores reliably higher" in answer
    assert "averaged over time, from 0 to 0.5 s" in answer
    assert answer.count("src=") == answer.count('src="data:') == len(list(out.glob("figures/*.png"))) > 0


def test_scores_csv_equals_scipy(planted):
    out, networks = planted
    scores = pd.read_csv(out / "scores.csv")
    assert list(scores) == ["network", "layer", "region", "subject", "time", "score"]
    assert not scores.duplicated(list(scores)[:-1]).any()
    assert len(scores) == (5 + 3) * 12 * (1 + 1 + 31)
    brains = {region: bl.read_rdms(out / "inputs" / f"{region}.nc") for region in PLANTED}
    for row in scores.groupby(["network", "layer", "region"]).sample(6, random_state=0).itertuples():
        brain = brains[row.region].sel(subject=row.subject)
        brain = brain if np.isnan(row.time) else brain.sel(time=round(row.time, 9))
        layer = networks[row.network].sel(layer=row.layer)
        assert row.score == pytest.approx(spearmanr(layer.values, brain.values).statistic, abs=1e-9)


def test_reweighted_scores_and_tests_over_time_are_those_of_the_public_functions(planted):
    out, networks = planted
    network, layer = PLANTED["sensors"]
    layers, brain = networks[network], bl.read_rdms(out / "inputs" / "sensors.nc")
    summary = pd.read_csv(out / "summary.csv").set_index(["region", "network"]).loc["sensors", network]
    averaged = brain.sel(time=slice(-1e-9, None)).mean("time")
    assert summary["reweighted_score"] == pytest.approx(
        bl.evaluate(bl.Reweighted(layers), averaged).mean.item()
    )

    curve = bl.compare(layers.sel(layer=layer), brain)
    clusters, timing = (
        pd.read_csv(out / name).groupby(["network", "layer"]).first().loc[network, layer]
        for name in ("clusters.csv", "latencies.csv")
    )
    assert 0 < clusters["first_detectable"] < timing["peak"] < clusters["last_detectable"]
    assert timing["peak"] == pytest.approx(curve.mean("subject").idxmax("time").item())
    assert timing["half_peak"] == pytest.approx(bl.latencies(curve).half_peak.item())
    page = (out / "report.html").read_text(encoding="utf-8")
    assert "With its layers reweighted" in page and "is first detectable at" in page


def test_results_open_in_plain_xarray(planted):
    out, networks = planted
    root = xr.load_dataset(out / "results.nc")
    np.testing.assert_allclose(root["score"], pd.read_csv(out / "scores.csv")["score"], atol=1e-12)
    assert root.attrs["format_version"] == 1
    assert json.loads(root.attrs["settings"])["n_boot"] == 1000
    assert len(json.loads(root.attrs["sha256"])) == 1 + 3 + 2
    with xr.open_datatree(out / "results.nc") as tree:
        assert tree["region_2_over_time"].attrs["region"] == "sensors"
        assert tree["region_2_over_time/layers_0"]["scores"].dims == ("layer", "subject", "time")
        late = bl.evaluate(networks, bl.read_rdms(out / "inputs" / "late.nc"))
        np.testing.assert_allclose(tree["region_1"]["sem"], late.sem, atol=1e-12)


def test_a_rerun_is_identical_and_removes_only_its_own_stale_figures(lab):
    assert lab.compare()[0] == 0
    first = lab.written()
    bl.RDMs(lab.squares(3, 2), lab.conditions, ("subject", "time")).save("meg.nc")
    assert lab.compare(brain=["meg.nc"])[0] == 0
    assert "from 0 to 1 samples" in (lab.out / "report.html").read_text(encoding="utf-8")
    kept = Path(shutil.copy(lab.out / "figures" / "02-time-meg-tiny.svg", lab.out / "figures" / "paper.svg"))
    assert lab.compare()[0] == 0
    kept.unlink()
    assert lab.written() == first
    assert lab.passes == 1
    assert list(pd.read_csv(lab.out / "scores.csv")) == ["network", "layer", "region", "subject", "score"]


def test_constant_rdms_are_flagged_and_one_participant_is_labelled(lab):
    squares = lab.squares(4)
    squares[1] = 1 - np.eye(12)
    np.savez("sets.npz", group=squares, alone=lab.squares())
    lab.network.module.stage2[0].weight.data.zero_()
    status, out, error = lab.compare("--layers", "tiny=stage1,stage2", brain=["sets.npz"])
    assert status == 0
    assert error == "Warning: In layer 'stage2' of tiny, the RDM is constant.\n"
    for text in (out, (lab.out / "report.html").read_text(encoding="utf-8")):
        assert "group: a constant RDM has no geometry to compare, and scores 0 (subject 2)" in text
        assert "scores 0 (layer stage2)" in text
        assert "new stimuli, for these participants only (alone)" in text
        assert "One participant gives no noise ceiling" in text
    scores = pd.read_csv(lab.out / "scores.csv")
    assert ((scores["score"] == 0) == ((scores["subject"] == 2) | (scores["layer"] == "stage2"))).all()


def test_hostile_labels_stay_text(lab):
    names = ["<script>alert(1)</script>", "=SUM(A1)", r"../../$\bad{$"]
    bl.RDMs(lab.squares(3, 2), lab.conditions, {"region": names, "subject": ["@a", "b"]}).save("odd.nc")
    assert lab.compare(brain=["odd.nc"])[0] == 0
    html = (lab.out / "report.html").read_text(encoding="utf-8")
    assert "<script" not in html and "&lt;script&gt;" in html
    scores = pd.read_csv(lab.out / "scores.csv")
    assert set(scores["region"]) == {names[0], "'=SUM(A1)", names[2]}
    assert set(scores["subject"]) == {"'@a", "b"}
    assert set(names) <= set(
        ElementTree.parse(lab.out / "figures" / "01-layers-tiny.svg").getroot().itertext()
    )
    with xr.open_datatree(lab.out / "results.nc") as tree:
        assert [tree[f"region_{index}"].attrs["region"] for index in range(3)] == names


def test_conditions_state_the_order_of_rows(lab):
    order = lab.rng.permutation(12)
    np.save("shuffled.npy", np.load("brain.npy")[:, order][:, :, order])
    Path("order.txt").write_text("".join(f"{lab.conditions[i]}\r\n" for i in order), encoding="utf-8-sig")
    assert lab.compare("--conditions", "order.txt", brain=["shuffled.npy"])[0] == 0
    brain = bl.RDMs(np.load("brain.npy"), lab.conditions, ("subject",))
    expected = bl.compare(bl.network_rdms(lab.network, "images"), brain)
    np.testing.assert_allclose(pd.read_csv(lab.out / "scores.csv")["score"], expected.values.ravel())


def test_sessions_and_times_from_zero_are_averaged(lab):
    squares = lab.squares(2, 3, 4)
    bl.RDMs(squares, lab.conditions, {"session": None, "time": [-0.1, 0, 0.1], "subject": None}).save("a.nc")
    region = regions_of("a.nc")["a"]
    assert (region.n_subjects, region.averaged) == (4, ("session",))
    np.testing.assert_allclose(region.rdms.square(), squares[:, 1:].mean((0, 1)))
    np.testing.assert_allclose(region.over_time.square(), squares.mean(0))


def test_models_are_not_participants(lab):
    bl.RDMs(lab.squares(2), lab.conditions, {"model": ["HMAX", "V1"]}).save("m.nc")
    counts = {name: region.n_subjects for name, region in regions_of("m.nc").items()}
    assert counts == {"m, model HMAX": 1, "m, model V1": 1}


def test_clashing_names_gain_their_file(lab):
    np.savez("a.npz", IT=lab.squares(3), V1=lab.squares(3))
    np.savez("b.npz", IT=lab.squares(3))
    for folder in "xy":
        Path(folder).mkdir()
        shutil.copy("brain.npy", folder)
    files = ["a.npz", "b.npz", "x/brain.npy", "y/brain.npy"]
    study = settings_from(
        {"study": "compare", "images": "images", "brain": files, "networks": "tiny"}, Path()
    )
    titles = [title.removeprefix("Scores and tests in ") for _, title in dry_run(study) if "Scores" in title]
    assert titles == ["a:IT", "V1", "b:IT", "x/brain.npy", "y/brain.npy"]


def test_resnet18_on_algonauts92_gives_the_values_that_others_get(data, tmp_path, capsys):
    folder = data / "algonauts92"
    inputs = [
        "--images",
        folder / "images",
        "--brain",
        folder / "target_fmri_92.mat",
        "--brain",
        folder / "meg.npz",
    ]
    with pytest.raises(SystemExit) as stop:
        main(["compare", *map(str, inputs), "--network", "resnet18.a1_in1k", "--out", str(tmp_path)])
    assert stop.value.code == 0
    assert "IT_RDMs: resnet18.a1_in1k (best layer: layer3) scores reliably above" in capsys.readouterr().out
    scores = pd.read_csv(tmp_path / "scores.csv")
    assert len(scores) == 6 * 4 * 15
    means = scores.groupby(["region", "layer"], sort=False)["score"].mean().unstack(sort=False)
    expected = [[0.122, 0.143, 0.161, 0.142, 0.095, 0.056], [0.107, 0.141, 0.158, 0.224, 0.207, 0.147]]
    np.testing.assert_allclose(means.loc[["EVC_RDMs", "IT_RDMs"]], expected, atol=0.002)
    ceilings = pd.read_csv(tmp_path / "summary.csv", index_col="region")[["lower", "upper"]]
    np.testing.assert_allclose(ceilings.loc["IT_RDMs"], [0.4525, 0.5422], atol=0.002)
