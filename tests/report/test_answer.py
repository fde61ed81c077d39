"""The sentences follow the tests, on data whose truth is known."""

import numpy as np
import pytest

import brainlike as bl
from brainlike.report.compare.answer import findings
from brainlike.report.compare.findings import Comparison, Region, RegionResult
from brainlike.report.wording import p_clause, time_span

N, PAIRS = 20, 190


@pytest.fixture
def answer(rng):
    """The finding for networks whose second layer holds given amounts of what the participants share."""
    truth = rng.normal(size=PAIRS)

    def answer(signal, method="spearman", **amounts):
        brain = bl.RDMs(10 + signal * truth + rng.normal(size=(10, PAIRS)), range(N), ["subject"])
        networks = {
            name: bl.RDMs(
                10 + np.outer([0, amount], truth) + rng.normal(size=(2, PAIRS)),
                range(N),
                {"layer": ["a", "b"]},
            )
            for name, amount in amounts.items()
        }
        result = RegionResult(
            Region("IT", brain), bl.evaluate(networks, brain, method=method, n_boot=200), None
        )
        finding = findings(Comparison({}, [result], {}, N, {"method": method}, {}, {}))[0]
        return finding.conclusion, " ".join(finding.support)

    return answer


def test_a_clear_winner_is_named_whichever_comes_first(answer):
    conclusion, support = answer(1, poor=0, good=9, fair=0.8)
    assert conclusion == "good (best layer: b) scores reliably higher than every other network."
    assert "good is above fair and poor" in support
    assert "Layer b scores reliably higher" in support


def test_equal_networks_have_no_winner(answer):
    conclusion, support = answer(1, one=1, other=1)
    assert "has the highest score, but is not reliably better than" in conclusion
    assert "is not reliable" in support
    assert "of the lower noise ceiling" in support and "is reliably below it" in support


def test_noise_supports_no_claim_and_no_share(answer):
    conclusion, support = answer(0, one=1, other=1)
    assert conclusion == "no network scores reliably above zero."
    assert "no share of it is given" in support and "% of the" not in support


def test_the_true_model_is_not_said_to_equal_the_ceiling(answer):
    conclusion, support = answer(1, true=100)
    assert conclusion == "true (best layer: b) scores reliably above zero."
    assert "does not show that they are equal" in support


def test_a_cosine_above_zero_is_no_finding(answer):
    conclusion, support = answer(0, "cosine", one=0)
    assert "reliably" not in conclusion
    assert "by chance" in support


def test_rounding_never_hides_which_side_of_the_level_p_is():
    assert [p_clause(p).removeprefix("corrected p ") for p in (1e-9, 0.0497, 0.05)] == [
        "< 0.001",
        "< 0.05",
        "= 0.050",
    ]


def test_a_time_that_just_misses_zero_is_zero():
    assert time_span(np.linspace(-0.1, 0.5, 13)[2:]) == "0 to 0.5 s"
