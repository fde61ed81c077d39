import json
import os

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from nilearn.glm.first_level import compute_regressor
from scipy.spatial.distance import pdist

import brainlike as bl
from brainlike.cli import main
from brainlike.simulate.occlusion.cortex import planted_fields, shares_seen, true_regions
from brainlike.simulate.occlusion.networks import planted_layers
from brainlike.simulate.occlusion.participants import Design
from brainlike.simulate.occlusion.scanner import Session, block_noise, haemodynamics
from brainlike.simulate.occlusion.sizes import size_of


def test_a_field_sees_what_lies_at_its_place_on_the_screen():
    fields = pd.DataFrame({"x": [4, -4, 1, 0], "y": [-4, -4, -4, 0], "sigma": [0.5, 0.5, 1, 1]})
    lower_right = np.zeros((1, 60, 80))
    lower_right[:, 30:, 40:] = 1
    np.testing.assert_allclose(shares_seen(fields, lower_right)[0], [1, 0, 0.841, 0.25], atol=1e-3)


def test_true_regions_follow_both_rules():
    fields = pd.DataFrame({"x": [4, -4, 4, 4, -4, 1.5], "y": [-4, -4, 4, -6.5, -0.9, -4]})
    target = np.array([1, 0, 0, 1, 0, 0.2])
    regions = true_regions(fields.assign(sigma=0.5, area="V2"), target, 1 - target)
    assert regions.tolist() == ["V2 occluded", "V2 visible", "", "", "", ""]


def test_the_response_is_nilearns_unless_it_is_late():
    block, times = (np.arange(60) >= 5) & (np.arange(60) < 17), np.arange(60.0)
    expected = compute_regressor(([5], [12], [1]), "spm", times)[0][:, 0]
    np.testing.assert_allclose(haemodynamics(block), expected, atol=0.01)
    assert haemodynamics(block, 0.4)[10] < expected[10] - 0.03


def test_a_run_has_drift_and_noise_that_is_correlated_in_time_and_space(tmp_path, rng):
    fields = planted_fields(2, rng)
    Session.of(fields, 2, rng).write_run(tmp_path / "a", np.zeros((300, len(fields))))
    image = nib.load(tmp_path / "a_bold.nii.gz")
    assert image.header.get_zooms() == (3, 3, 3, 1) and image.header.get_xyzt_units() == ("mm", "sec")
    values = image.get_fdata()
    percent = (100 * values / values.mean(-1, keepdims=True)).reshape(-1, 300)
    powers = np.vander(np.linspace(-1, 1, 300), 3)
    trends = np.linalg.lstsq(powers, percent.T)[0]
    noise = (percent - (powers @ trends).T).reshape(values.shape)
    assert trends[1].std() == pytest.approx(1.5, abs=0.3)
    assert np.median(noise.std(-1)) == pytest.approx(0.7, abs=0.07)
    noise /= noise.std(-1, keepdims=True)
    assert (noise[..., 1:] * noise[..., :-1]).mean() == pytest.approx(0.4, abs=0.03)
    assert (noise[1:] * noise[:-1]).mean() == pytest.approx(0.5, abs=0.07)


def test_each_part_has_its_own_geometry_at_the_stated_strength_and_a_null_has_none(rng):
    size, scenes = size_of("tiny"), list("abcdefgh")
    features = {"occluded": rng.standard_normal((8, 3)), "visible": 50 + 9 * rng.standard_normal((8, 3))}
    hidden = np.repeat([1.0, 0.0], 3000)
    responses = Design(size, scenes, features, 2, {}).scene_responses(hidden, 1 - hidden, rng)
    for own, planted in zip(np.split(responses, 2, 1), features.values(), strict=True):
        assert np.corrcoef(pdist(own), pdist(planted))[0, 1] > 0.99
    noise = block_noise(size.block) / np.sqrt(size.runs)
    assert np.sqrt(responses[:, 3000:].var(0).mean()) == pytest.approx(2 * noise, rel=0.03)
    assert not np.ptp(Design(size, scenes, {}, 2, {}).scene_responses(hidden, 1 - hidden, rng), 0).any()


def test_the_files_agree_with_each_other_and_with_the_truth(occlusion_files):
    scenes, others = (list((occlusion_files / name).iterdir()) for name in ("scenes", "reference"))
    assert len({path.read_bytes() for path in scenes + others}) == 12 + 24
    orders = [pd.read_csv(path, sep="\t") for path in occlusion_files.glob("*/func/*scenes*_events.tsv")]
    assert len({tuple(events["trial_type"]) for events in orders}) == 4 * 4
    assert all(sorted(events["trial_type"]) == sorted(path.stem for path in scenes) for events in orders)
    truth = pd.read_csv(occlusion_files / "truth.csv").query("participant == 'sub-02'")
    areas = nib.load(occlusion_files / "sub-02" / "areas.nii.gz")
    places = truth[["i", "j", "k"]].to_numpy()
    assert (areas.get_fdata()[*places.T] == truth["area"].map({"V1": 1, "V2": 2})).all()
    assert (nib.affines.apply_affine(areas.affine, places)[:, 0] * truth["x"] <= 0).all()
    layers = json.loads((occlusion_files / "truth.json").read_text())["layers"]
    assert layers == {"occluded": "encoder_3", "visible": "decoder_3"}
    defaults = planted_layers("layers", size_of("paper"), None, None)
    assert defaults == {"occluded": "decoder_6", "visible": "encoder_5"}
    record = bl.networks.read_checkpoint(occlusion_files / "networks" / "inpainter-seed0.safetensors").record
    assert record["curves"][-1]["hidden_error"] < record["curves"][-1]["mean_fill_error"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--null", "--plant", "layers"], "cannot go with"),
        (["--null", "--occluded", "decoder_2"], "has no layer"),
        (["--occluded", "encoder_1"], "sees only the occluder"),
        (["--visible", "decoder_9"], "visible must be one of"),
        (["--runs", "3"], "runs must be a whole number of at least 4"),
        (["--pixels", "48"], "power of two"),
        (["--snr", "nan"], "snr must be"),
    ],
)
def test_the_command_refuses_before_it_writes(tmp_path, capsys, options, message):
    with pytest.raises(SystemExit, match="1"):
        main(["simulate", "occlusion", os.fspath(tmp_path), *options])
    assert message in capsys.readouterr().err
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("command", [["simulate", "occlusion", "occlusion/inputs"], ["demo", "--out", "."]])
def test_a_folder_with_other_files_is_left_alone(tmp_path, capsys, monkeypatch, command):
    mine = tmp_path / "occlusion" / "inputs" / "study.toml"
    mine.parent.mkdir(parents=True)
    mine.write_text("mine")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit, match="1"):
        main(command)
    assert "holds files that no simulation wrote" in capsys.readouterr().err
    assert list(mine.parent.iterdir()) == [mine] and mine.read_text() == "mine"
