from functools import partial

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import linalg, stats
from statsmodels.formula.api import ols
from statsmodels.stats.anova import anova_lm
from statsmodels.stats.multitest import multipletests

import brainlike as bl
from brainlike import anova, fdr, pairwise_tests, repeated_anova

SCIPY = {
    "mann-whitney": stats.mannwhitneyu,
    "wilcoxon": stats.wilcoxon,
    "t": stats.ttest_ind,
    "welch": partial(stats.ttest_ind, equal_var=False),
    "paired-t": stats.ttest_rel,
}


def labelled(values, *dims):
    return xr.DataArray(
        values, {dim: range(size) for dim, size in zip(dims, np.shape(values), strict=True)}, dims
    )


def long(scores):
    return scores.to_dataframe("score").reset_index()


def test_fdr_reproduces_the_masking_studys_values():
    p = 2 * stats.t.sf([5.01, 6.00, 4.19, 0.49, 1.17, 2.18], 9)
    expected = [0.0022, 0.0012, 0.0047, 0.6359, 0.3265, 0.0858]
    np.testing.assert_allclose(fdr(p), expected, atol=5e-5)
    np.testing.assert_allclose(fdr([*p, np.nan]), [*expected, np.nan], atol=5e-5)
    xr.testing.assert_equal(
        fdr(labelled(p.reshape(2, 3), "a", "b")), labelled(fdr(p).reshape(2, 3), "a", "b")
    )


@pytest.mark.parametrize("test", SCIPY)
@pytest.mark.parametrize(("n", "tail"), [(6, "two-sided"), (7, "less"), (16, "greater")])
def test_each_row_is_what_scipy_gives_for_it_alone(rng, test, n, tail):
    values = rng.normal(size=(3, 3, n))
    values[1] = np.round(2 * values[1])  # Ties and zeros, which must not change the other rows' method.
    values[2, 0, 1] = np.nan
    scores = labelled(values, "time", "net", "seed")
    shuffled = long(scores).sample(frac=1, random_state=0)
    table = pairwise_tests(shuffled, "net", test=test, over="seed", by="time", tail=tail)
    assert len(table) == 9
    for row in table.itertuples():
        x, y = values[row.time, [row.first, row.second]]
        paired = test in ("wilcoxon", "paired-t")
        x, y = x[~np.isnan(x + y if paired else x)], y[~np.isnan(x + y if paired else y)]
        expected = SCIPY[test](x, y, alternative=tail)
        assert (row.statistic, row.p) == pytest.approx((expected.statistic, expected.pvalue))
        assert (row.n_first, row.n_second, row.difference) == pytest.approx(
            (len(x), len(y), x.mean() - y.mean())
        )
        assert getattr(row, "dof", None) == pytest.approx(getattr(expected, "df", None))


def test_families_are_stated_and_kept_apart(rng):
    scores = labelled(rng.normal(size=(5, 42, 10)) + np.arange(5)[:, None, None], "net", "time", "seed")
    whole = pairwise_tests(scores, "net", test="mann-whitney", over="seed", by="time")
    assert set(whole["family"]) == {"420 tests, the whole table"}
    np.testing.assert_allclose(whole["p_fdr"], multipletests(whole["p"], method="fdr_bh")[1])
    each = pairwise_tests(
        scores, "net", test="t", over="seed", by="time", family="time", pairs=[(4, 0), (1, 2)]
    )
    assert set(each["family"]) == {"2 tests within time"}
    assert (each["difference"][::2] > 0).all()
    np.testing.assert_allclose(each["p_fdr"][2:4], multipletests(each["p"][2:4], method="fdr_bh")[1])


def test_groups_of_unequal_size_need_no_labels(rng):
    values = rng.normal(size=20)
    table = pd.DataFrame({"net": ["vgg"] * 5 + ["u-net"] * 15, "tau a": values})
    (row,) = pairwise_tests(table, "net", test="t", over=None, value="tau a").itertuples()
    assert (row.first, row.dof, row.p) == (
        "vgg",
        18,
        pytest.approx(stats.ttest_ind(values[:5], values[5:]).pvalue),
    )


def test_wilcoxon_keeps_ties_that_rounding_would_split(rng):
    correct = rng.integers(110, 120, (2, 30))
    table = pairwise_tests(labelled(correct / 120, "mask", "subject"), "mask", test="wilcoxon")
    assert table["p"].item() == pytest.approx(stats.wilcoxon(*correct).pvalue)


@pytest.mark.parametrize("test", SCIPY)
@pytest.mark.parametrize("n", [8, 20])
def test_no_nan_is_unexplained(test, n):
    values = np.full((3, 2, n), 0.1)
    values[1, 0], values[2, 0, 1:] = 0.3, np.nan
    with pytest.warns(bl.BrainlikeWarning, match="p values are NaN"):
        table = pairwise_tests(labelled(values, "time", "net", "subject"), "net", test=test, by="time")
    same, shifted, few = table.itertuples()
    assert (same.p, same.note) == (1, "The values do not differ at all.")
    assert np.isfinite(same.statistic)
    if test in ("mann-whitney", "wilcoxon"):
        assert shifted.p < 0.01
    else:
        assert np.isnan(shifted.p)
        assert "no variance" in shifted.note
    assert np.isnan(few.p)
    assert "at least 2" in few.note


@pytest.mark.parametrize(("test", "n"), [("mann-whitney", 3), ("wilcoxon", 5)])
def test_samples_too_small_to_reject_say_so(rng, test, n):
    scores = labelled(rng.normal(size=(2, n + 1)) + np.array([[0], [99]]), "net", "subject")
    small, enough = (pairwise_tests(one, "net", test=test).iloc[0] for one in (scores[:, 1:], scores))
    assert "cannot fall below .05" in small["note"]
    assert enough["note"] == ""
    assert enough["p"] < 0.05 < small["p"]


def test_anova_has_type_two_sums_of_squares(rng):
    table = long(labelled(rng.normal(size=(3, 4, 5)), "net depth", "back-ground", "seed")).iloc[3:]
    a, b = (np.eye(4)[table[name]] for name in ("net depth", "back-ground"))
    cells = (a[:, :, None] * b[:, None]).reshape(len(a), -1)

    def left(*columns):
        design, y = np.hstack(columns), table["score"].to_numpy()
        return np.square(y - design @ np.linalg.lstsq(design, y)[0]).sum()

    squares = np.array([left(b) - left(a, b), left(a) - left(a, b), left(a, b) - left(cells)])
    f = squares / [2, 3, 6] / (left(cells) / 45)
    found = anova(table, ["net depth", "back-ground"], over="seed")
    assert found["effect"].tolist() == ["net depth", "back-ground", "net depth x back-ground"]
    np.testing.assert_allclose(found[["F", "p"]].T, [f, stats.f.sf(f, [2, 3, 6], 45)])
    np.testing.assert_allclose(found["partial_eta_squared"], squares / (squares + left(cells)))


def test_unbalanced_anovas_equal_statsmodels(rng):
    cells = pd.MultiIndex.from_product([range(2), range(3), range(4), range(2)], names=[*"abc", "half"])
    table = cells.repeat(rng.integers(1, 4, len(cells))).to_frame(index=False).sample(frac=1, random_state=0)
    table["score"] = rng.normal(table["a"] * table["b"])
    found = anova(table, [*"abc"], over=None, by="half")
    for half, own in table.groupby("half"):
        expected = anova_lm(ols("score ~ C(a) * C(b) * C(c)", own).fit(), typ=2).iloc[:-1]
        np.testing.assert_allclose(
            found[found["half"] == half][["F", "dof", "p"]], expected[["F", "df", "PR(>F)"]], 1e-9
        )


def test_repeated_anova_keeps_a_factor_named_after_the_subject(rng):
    values = rng.normal(size=(2, 9, 2, 4)) * [1, 1, 2, 4]
    scores = labelled(values, "time", "subject", "subject mask", "C")
    found = repeated_anova(scores, ["subject mask", "C"], by="time").query("time == 1")
    contrasts = [
        np.kron(a, b)
        for a, b in [([[1, -1]], [[1] * 4]), ([[1, 1]], linalg.helmert(4)), ([[1, -1]], linalg.helmert(4))]
    ]
    for row, contrast in zip(found.itertuples(), contrasts, strict=True):
        effects, dof = values[1].reshape(9, 8) @ contrast.T, len(contrast)
        variances = np.linalg.eigvalsh(np.atleast_2d(np.cov(effects.T)))
        f = 9 * np.square(effects.mean(0)).sum() / variances.sum()
        corrected = variances.sum() ** 2 / np.square(variances).sum()
        expected = f, stats.f.sf(f, dof, 8 * dof), stats.f.sf(f, corrected, 8 * corrected)
        assert (row.F, row.p, row.p_greenhouse_geisser) == pytest.approx(expected)


@pytest.mark.parametrize("analyse", [anova, repeated_anova])
def test_anovas_without_noise_are_explained(analyse):
    scores = labelled(np.zeros((5, 2, 3)) + np.array([0.1, 0.2, 0.7]), "subject", "mask", "net")
    with pytest.warns(bl.BrainlikeWarning, match="no variance"):
        np.testing.assert_array_equal(analyse(scores, ["mask", "net"])["p"], [1, np.nan, 1])
    assert analyse(0 * scores, ["mask", "net"])["p"].tolist() == [1, 1, 1]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: pairwise_tests(x, "net", test="t"), "several values for net 0, subject 0.*'time'"),
        (lambda x: pairwise_tests(x[1:], "net", test="wilcoxon", by="time"), "at time 0.*from net 0: '0'"),
        (lambda x: pairwise_tests(x, "net", test="wilcoxon", over=None), "paired test"),
        (lambda x: pairwise_tests(x, "nett", test="t"), "Did you mean 'net'"),
        (lambda x: pairwise_tests(x, "net", test="t", by="time", pairs=[(0, 7)]), "levels of 'net'"),
        (lambda x: pairwise_tests(x, "net", test="t", by="time", family="net"), "family must be"),
        (lambda x: pairwise_tests(x.assign(score="a"), "net", test="t", by="time"), "real numbers"),
        (lambda x: repeated_anova(x[1:], ["net", "time"]), "none for subject 0, net 0, time 0"),
        (lambda x: anova(x.query("net + time > 0"), ["net", "time"]), "none for net 0, time 0"),
        (lambda x: anova(x.query("subject == 0"), ["net", "time"]), "2 values in some cell"),
        (lambda x: anova(x.query("net == 0"), ["net", "time"]), "2 levels of 'net'"),
        (lambda x: fdr([0.2, 5]), "between 0 and 1"),
    ],
)
def test_refusals(rng, call, message):
    with pytest.raises(bl.InputError, match=message):
        call(long(labelled(rng.normal(size=(6, 2, 3)), "subject", "net", "time")))


def test_shared_weights_are_flagged(rng):
    scores = labelled(rng.normal(size=(6, 2)), "subject", "net").assign_attrs(shared_weights=1)
    with pytest.warns(bl.BrainlikeWarning, match="not independent"):
        pairwise_tests(scores, "net", test="paired-t")


def test_published_f_values(data):
    columns = {"sep": "\t", "skiprows": 1, "header": None, "usecols": [0, 3, 6]}
    logs = {path.stem: pd.read_csv(path, **columns) for path in (data / "masking-behavior").glob("*.txt")}
    trials = pd.concat(logs, names=["subject", "trial"]).set_axis(["image", "mask", "score"], axis=1)
    trials["background"] = trials["image"].str[0]
    means = trials.groupby(["subject", "background", "mask"])["score"].mean().reset_index()
    found = repeated_anova(means, ["background", "mask"])
    expected = [[207.41, 3, 117], [146.06, 1, 39], [185.67, 3, 117]]
    np.testing.assert_allclose(found[["F", "dof", "dof_error"]], expected, atol=0.005)
