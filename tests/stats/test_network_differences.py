import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.spatial.distance import pdist

import brainlike as bl
from brainlike.core.errors import InputError
from brainlike.stats.corrections import holm

N, SUBJECTS = 16, 10
SECTIONS = {"encoder_1": "spatial encoder", "encoder_2": "spatial encoder", "encoder_3": "latent"}
SECTIONS |= {"decoder_3": "spatial decoder", "decoder_2": "spatial decoder"}
NETWORKS = {"unet": SECTIONS, "vgg": ["a", "b", "c"], "pixels": ["pixels"]}
TAPS = bl.tap_table(NETWORKS, controls=["pixels"])
BLIND = {"visible": [], "leaky": ["encoder_1"], "occluded": ["encoder_1", "encoder_2", "a", "b"]}


@pytest.fixture(scope="module")
def study():
    """The decoder carries the brain's geometry."""
    rng = np.random.default_rng(0)
    truth = rng.normal(size=(N, 4))

    def rdm(signal):
        return pdist(signal * truth + 0.3 * rng.normal(size=(N, 4)), "sqeuclidean")

    rdms = {layer: rdm("decoder" in layer) for layer in TAPS["layer"]}
    models = {
        region: {
            name: bl.RDMs(
                [rdms[one] * (one not in blind) for one in layers], range(N), {"layer": list(layers)}
            )
            for name, layers in NETWORKS.items()
        }
        for region, blind in BLIND.items()
    }
    brain = dict.fromkeys(BLIND, bl.RDMs([rdm(1) for _ in range(SUBJECTS)], range(N), ["subject"]))
    return models, brain, bl.network_differences(models, brain, TAPS, n_boot=100)


def row(table, **labels):
    (found,) = table[(table[list(labels)] == pd.Series(labels)).all(axis=1)].to_dict("records")
    return found


def test_mirrors_have_maps_of_one_size():
    assert TAPS["mirror"].tolist()[:5] == ["", "", "", "encoder_2", "encoder_1"]


def test_layers_mirrors_and_ceilings_are_those_of_evaluate(study):
    models, brain, tables = study
    expected = bl.evaluate(models["visible"]["unet"], brain["visible"], n_boot=100)
    layers = tables["layers"].query("region == 'visible' and network == 'unet'")
    columns = ["mean", "sem", "low", "high", "p", "share"]
    np.testing.assert_allclose(layers[columns], expected.table()[columns])
    pair = row(expected.pairwise, first="encoder_2", second="decoder_3")
    found = row(tables["differences"], region="visible", first="unet decoder_3")
    assert [-found["difference"], found["sem"], found["p"]] == pytest.approx(
        [pair[key] for key in ("difference", "sem", "p")]
    )
    ceiling = row(tables["ceilings"], region="visible")
    assert ceiling["lower"] == pytest.approx(expected.ceiling["lower"].item())
    assert ceiling["covers"] == "new participants and new stimuli"


def test_over_participants_alone_it_is_the_paired_t_test_of_network_means(study):
    models, brain, _ = study
    tables = bl.network_differences(models, brain, TAPS, generalize="subject")
    means = [bl.compare(models["visible"][name], brain["visible"]).mean("layer") for name in ("unet", "vgg")]
    found = row(tables["differences"], region="visible", question="networks")
    assert found["p"] == pytest.approx(stats.ttest_rel(*means).pvalue, rel=1e-6, abs=0)


def test_the_planted_difference_wins_after_correction(study):
    differences = study[2]["differences"]
    assert row(differences, region="visible", question="sections")["higher"] == "unet spatial decoder"
    headline = differences.query("family == 'headline' and defined")
    assert len(headline) == 5
    np.testing.assert_allclose(headline["p_corrected"], holm(headline["p"].to_numpy()))


def test_a_blind_tap_is_never_beaten(study):
    tables = study[2]
    undefined = tables["differences"].query("not defined")
    assert list(zip(undefined["region"], undefined["second"], strict=True)) == [
        ("leaky", "unet encoder_1"),
        *(("occluded", f"unet {name}") for name in ("spatial encoder", "encoder_2", "encoder_1")),
    ]
    assert undefined[["difference", "sem", "p", "p_corrected"]].isna().all(axis=None)
    assert (undefined["higher"] == "").all() and undefined["note"].str.startswith("Undefined").all()
    assert tables["layers"]["mean"].isna().equals(tables["layers"]["blind"])
    assert tables["subjects"]["score"].isna().sum() == 5 * SUBJECTS


def test_groups_with_blind_taps_compare_the_taps_that_see(study):
    tables = study[2]
    mean = tables["layers"].query("region == 'visible'").set_index("layer")["mean"]
    networks = row(tables["differences"], region="occluded", question="networks")
    assert networks["difference"] == pytest.approx(
        mean[["encoder_3", "decoder_3", "decoder_2"]].mean() - mean["c"]
    )
    assert "3 of 5 in unet, and 1 of 3 in vgg" in networks["note"]
    sections = row(tables["differences"], region="leaky", question="sections")
    assert sections["difference"] == pytest.approx(mean["decoder_3"] - mean["encoder_2"])


def test_order_changes_nothing(study):
    models, brain, tables = study
    turned = {
        region: {
            name: rdms.sel(layer=rdms.coords["layer"][::-1], condition=rdms.conditions[::-1])
            for name, rdms in reversed(own.items())
        }
        for region, own in reversed(models.items())
    }
    again = bl.network_differences(turned, brain, TAPS, n_boot=100)
    pd.testing.assert_frame_equal(again["differences"], tables["differences"])


def test_one_network_of_one_participant_has_no_differences_and_no_ceiling(study):
    models, brain, _ = study
    tables = bl.network_differences(
        {"v": {"vgg": models["visible"]["vgg"]}},
        {"v": brain["visible"].sel(subject=[0])},
        TAPS,
        generalize="condition",
        n_boot=20,
    )
    assert tables["differences"].empty and not tables["ceilings"]["reliable"].any()
    assert tables["layers"]["p"].notna().all()


def test_bad_input_names_its_cause(study):
    models, brain, _ = study
    with pytest.raises(InputError, match="regions differ"):
        bl.network_differences(models, {"visible": brain["visible"]}, TAPS)
    with pytest.raises(InputError, match="missing from taps: 'c'"):
        bl.network_differences(models, brain, TAPS[TAPS["layer"] != "c"])
    with pytest.raises(InputError, match="controls must be one of"):
        bl.tap_table(NETWORKS, controls=["pixel"])


@pytest.fixture(scope="module")
def scores():
    axes = {"subject": range(SUBJECTS), "region": ["visible", "occluded"], "components": [8, 16]}
    table = pd.MultiIndex.from_product(axes.values(), names=list(axes)).to_frame(index=False)
    table = table.merge(TAPS[["network", "layer"]], how="cross")
    blind = (table["region"] == "occluded") & table["layer"].isin(BLIND["occluded"])
    return table.assign(blind=blind, score=np.random.default_rng(0).normal(0.1, 0.1, len(table)) * ~blind)


def test_published_tests_are_scipys_with_blind_taps_flagged(scores):
    tables = bl.published_tests(scores, TAPS)
    wide = scores.query("region == 'occluded' and components == 16").pivot(
        index="subject", columns="layer", values="score"
    )
    networks = row(tables["networks"], region="occluded")
    assert networks["p"] == pytest.approx(
        stats.ttest_ind(wide[list(SECTIONS)].mean(), wide[list("abc")].mean()).pvalue
    )
    assert networks["n_blind"] == 4 and "blind" in networks["note"] and "not" in networks["covers"]
    mirror = row(tables["mirrors"], region="occluded", first="decoder_2", second="encoder_1")
    assert mirror["p"] == pytest.approx(stats.wilcoxon(wide["decoder_2"], wide["encoder_1"]).pvalue)
    assert tables["mirrors"]["blind"].tolist() == [False, False, True, True]
    assert row(tables["layers"], region="occluded", layer="c")["sem"] == pytest.approx(stats.sem(wide["c"]))
    sweep = row(tables["sweep"], region="occluded", network="vgg", components=16)
    assert sweep["sd"] == pytest.approx(wide[list("abc")].mean().std())


def test_published_tests_of_a_lone_network_and_of_bad_tables(scores):
    tables = bl.published_tests(scores[scores["network"] == "vgg"], TAPS)
    assert tables["networks"].empty and tables["mirrors"].empty
    with pytest.raises(InputError, match="only one for each"):
        bl.published_tests(pd.concat([scores, scores]), TAPS)
    with pytest.raises(InputError, match="no row for layer 'c'"):
        bl.published_tests(scores, TAPS[TAPS["layer"] != "c"])
