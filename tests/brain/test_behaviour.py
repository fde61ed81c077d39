from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import brainlike as bl
from brainlike.brain.behaviour import human_accuracy
from brainlike.stats.accuracy import human_tests, network_tests, resemblance

STIMULI = pd.DataFrame(
    {
        "image": ["a.png", "b.png", "c.png"],
        "category": ["cat", "dog", "cat"],
        "background": ["plain"] * 2 + ["busy"],
    }
)
LOG = pd.DataFrame(
    {
        "image": ["", "c", "a", "b", "b", "a", "c"],
        "mask": ["", "masked", "masked", "masked", "unmasked", "unmasked", "unmasked"],
        "response": ["", "dog", "Cat", "", "dog", "cat", "cat"],
        "correct": ["", "False", "True", "", "1.0", "1", "yes"],
    }
)
EXPECTED = [
    ["p", "plain", "unmasked", 2, 2, 0, 1.0],
    ["p", "plain", "masked", 2, 1, 1, 0.5],
    ["p", "busy", "unmasked", 1, 1, 0, 1.0],
    ["p", "busy", "masked", 1, 0, 0, 0.0],
]


@pytest.mark.parametrize("correct", ["correct", None])
def test_accuracy_is_counted_in_the_stated_order_of_levels(correct):
    assert human_accuracy({"p": LOG}, STIMULI, correct=correct).to_numpy().tolist() == EXPECTED


def test_coded_levels_give_the_same():
    coded = LOG.replace({"masked": "2.0", "unmasked": "1", "cat": "f", "Cat": "f", "dog": "j"})
    codes = {"states": {"unmasked": 1, "masked": 2}, "responses": {"cat": "f", "dog": "j"}}
    assert human_accuracy({"p": coded}, STIMULI, correct=None, **codes).to_numpy().tolist() == EXPECTED


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"masked": "2"}, {}, "row 1, column 'mask': '2' is none of 'unmasked', 'masked'"),
        ({"yes": "7"}, {}, "row 6, column 'correct': '7' is none of"),
        ({"c": "d"}, {}, "there is no image 'd'"),
        ({"dog": "puppy"}, {"correct": None}, "'puppy' stand for none"),
        ({}, {"correct": None, "responses": {"cat": "cat"}}, "no code for the category 'dog'"),
    ],
)
def test_what_cannot_be_marked_is_refused(change, options, message):
    with pytest.raises(bl.InputError, match=message):
        human_accuracy({"p": LOG.replace(change)}, STIMULI, **options)


def test_the_experiments_own_logs_give_the_reference_anova(data):
    logs = {path.stem: path for path in (data / "masking-behavior").glob("*.txt")}
    names = [line.split("\t")[0] for line in logs["ppnDEF1"].read_text().splitlines()[1:]]
    stimuli = pd.DataFrame({"image": sorted(set(names))})
    stimuli["background"] = stimuli["image"].str[0]
    columns = ["image", "response", "trial", "mask", "code", "right", "correct", "condition"]
    accuracy = human_accuracy(logs, stimuli, columns=columns, states={"unmasked": 1, "masked": 2})
    assert len(accuracy) == 40 * 8 and set(accuracy.groupby("subject")["trials"].sum()) == {960}
    table = human_tests(accuracy)
    assert table["F"].round(2).tolist() == [207.41, 146.06, 185.67]
    assert table["dof_error"].tolist() == [117, 39, 117]


def scores(rng, unit, group, means, count, spread=0.01):
    rows = [
        (number, name, level, mean + spread * rng.standard_normal())
        for (name, profile), number in product(means.items(), range(count))
        for level, mean in zip(["plain", "some", "busy"], profile, strict=True)
    ]
    return pd.DataFrame(rows, columns=[unit, group, "background", "accuracy"])


@pytest.fixture
def networks(rng):
    means = {"net-4": [0.5, 0.4, 0.3], "net-10": [0.9, 0.8, 0.7], "net-34": [0.96, 0.95, 0.95]}
    return scores(rng, "seed", "family", means, 4)


def test_networks_are_tested_as_in_the_paper(networks):
    effects, pairs = network_tests(networks)
    cube = networks["accuracy"].to_numpy().reshape(3, 4, 3)
    error = np.square(cube - cube.mean(1, keepdims=True)).sum() / 27
    assert effects["dof_error"].tolist() == [27] * 3
    assert effects["F"][0] == pytest.approx(12 * cube.mean((1, 2)).var(ddof=1) / error)
    p = [stats.ttest_rel(cube[2, :, a], cube[2, :, b]).pvalue for a, b in [(0, 1), (0, 2), (1, 2)]]
    assert pairs["p_fdr"].tolist()[-3:] == pytest.approx(stats.false_discovery_control(p))


def test_designs_with_nothing_to_test_give_empty_tables(networks):
    assert all(table.empty for table in network_tests(networks[networks["seed"] == 0]))
    effects, pairs = network_tests(networks[networks["background"] == "plain"], None)
    assert effects["effect"].tolist() == ["family"] and pairs.empty
    assert human_tests(human_accuracy({"p": LOG}, STIMULI)).empty


def test_each_state_resembles_the_depth_that_it_copies(networks, rng):
    humans = scores(rng, "subject", "mask", {"unmasked": [0.97] * 3, "masked": [0.9, 0.8, 0.7]}, 8)
    table = resemblance(humans, networks).set_index(["mask", "family"])
    assert table.index[table["closest"]].tolist() == [("unmasked", "net-34"), ("masked", "net-10")]
    assert (table["share_closest"][table["closest"]] > 0.99).all()
    gap = humans.query("mask == 'masked'").groupby("background")["accuracy"].mean()
    gap -= networks.query("family == 'net-4'").groupby("background")["accuracy"].mean()
    row = table.loc["masked", "net-4"]
    assert row["distance"] == pytest.approx(np.sqrt(np.square(gap).mean()))
    assert row["low"] < row["distance"] < row["high"]
    shuffled = resemblance(humans[::-1], networks[::-1]).set_index(["mask", "family"])
    pd.testing.assert_frame_equal(shuffled.loc[table.index], table)
    with pytest.raises(bl.InputError, match="no accuracy for subject 0, mask unmasked, background plain"):
        resemblance(humans[1:], networks)
    plain = [one[one["background"] == "plain"].drop(columns="background") for one in (humans, networks)]
    assert resemblance(*plain, by=[])["closest"].tolist() == [False, False, True, False, True, False]
