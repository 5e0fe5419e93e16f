"""Intervals near the bounds and with few groups. The full simulation is in `benchmarks`."""

import runpy
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from harness import Measure, mean_of, ratio
from harness.stats import GroupTotals, estimate, holm, paired_difference
from harness.stats.verdicts import across_seeds
from harness_plugins.bridges.evaluate.metric import EvaluateMetric
from support import REPOSITORY

MEAN = mean_of("sum")
simulation = SimpleNamespace(
    **runpy.run_path(str(REPOSITORY / "benchmarks" / "coverage_of_intervals.py"))
)


def means(values, prefix=""):
    rows = np.column_stack([values, np.ones(len(values))])
    return GroupTotals([f"{prefix}sum", f"{prefix}examples"], rows)


def ends(totals, measure=MEAN):
    score = estimate(totals, {"": measure})[""]
    return score.low, score.high


def difference(a, b):
    return paired_difference(means(a), means(b), {"": MEAN})[""]


def test_all_right_and_all_wrong_have_a_width():
    assert ends(means([1] * 10)) == (pytest.approx(0.7, abs=0.02), 1)
    assert ends(means([0] * 31)) == (0, pytest.approx(0.11, abs=0.005))


def test_scores_that_are_alike_but_for_rounding_have_a_width():
    assert ends(means(1 + np.linspace(-1e-7, 2e-7, 10)))[0] == pytest.approx(0.7, abs=0.02)
    assert ends(means([0.3] * 12)) == pytest.approx((0.1, 0.6), abs=0.03)


@pytest.mark.parametrize("scores", [[1] * 12, [0] * 12, [1, 0] * 6])
def test_systems_that_agree_may_still_differ(scores):
    found = difference(scores, scores)
    tangos = 1.96**2 / (12 + 1.96**2)
    assert -found.low == found.high == pytest.approx(tangos, rel=0.1)
    assert (found.difference, found.verdict, found.detectable) == (0, "undecided", None)


@pytest.mark.parametrize("rows", [12, 21, 31, 100, 300])
def test_accuracy_covers_every_truth_and_is_hardly_wider_than_wilsons(rows):
    coverage, width = simulation.accuracy(rows)
    assert coverage >= 0.93
    assert width <= 1.2


@pytest.mark.parametrize(
    ("rows", "win", "loss"),
    [(12, 0.25, 0), (12, 0.3, 0.3), (12, 0.85, 0.15), (100, 0.05, 0.05), (1000, 0.005, 0)],
)
def test_differences_in_accuracy_are_covered(rows, win, loss):
    coverage, verdicts = simulation.paired_accuracy(rows, win, loss)
    assert coverage >= 0.93
    assert win != loss or verdicts <= 0.06


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "world", "groups", "truth"),
    [
        ("macro F1, balanced", "3 labels", 12, 0.98),
        ("macro F1, balanced", "40 labels", 30, 0.5),
        ("macro F1, skewed", "90:10", 12, 0.5),
        ("macro F1, rare labels", "97:3, harder", 12, 0.5),
        ("macro F1, rare labels", "97:3, harder", 100, 0.8),
        ("grouped F1", "5 tokens, sizes 0.7, logits 0.5", 12, 0.02),
        ("grouped F1", "200 tokens, sizes 1, logits 1", 6, 0.98),
        ("F1 and MCC", "matthews_corrcoef, 0.1", 30, 0.8),
    ],
)
def test_simulated_scores_and_differences_are_covered(kind, world, groups, truth):
    world = simulation.KINDS[kind][0][world]
    assert simulation.covered(world, groups, truth, 300) >= 0.93
    assert simulation.gap_covered(world, groups, (truth, 0.9 * truth), 100) >= 0.93


def test_equal_systems_seldom_differ_in_macro_f1():
    world = simulation.labelled(simulation.EMOTIONS)
    assert simulation.undecided(world, 30, 0.5, 200) >= 0.94


def test_a_small_but_real_spread_gets_about_the_t_interval():
    random = np.random.default_rng(0)
    a = random.normal(0.85, 0.02, 12)
    b = a - random.normal(0.01, 0.004, 12)
    found = difference(a, b)
    for scores, (low, high) in [(a, ends(means(a))), (a - b, (found.low, found.high))]:
        assert high - low == pytest.approx(2 * stats.t.ppf(0.975, 11) * stats.sem(scores), rel=0.1)
    assert found.verdict == "better"


def test_only_the_groups_that_bear_on_a_score_count():
    recall = Measure(lambda t: ratio(t["found"], t["gold"]))
    rows = np.array([[1, 1, 1]] * 10 + [[0, 0, 1]] * 990, float)
    assert ends(GroupTotals(["found", "gold", "examples"], rows), recall) == ends(means([1] * 10))


def test_a_score_of_evaluate_that_looks_like_a_share_is_one():
    measure = EvaluateMetric.stored_measures({"higher_is_better": {"m": True}})["m"]
    low, _ = ends(means([1] * 10))
    assert ends(means([1] * 10, "m:"), measure) == (low, 1)
    assert ends(means([100] * 10, "m:"), measure) == pytest.approx((100 * low, 100))
    lengths = np.arange(10.0)
    expected = stats.t.interval(0.95, 9, lengths.mean(), stats.sem(lengths))
    assert ends(means(lengths, "m:"), measure) == pytest.approx(expected)


@pytest.mark.parametrize("rows", [6, 12, 100, 100_000])
def test_six_wins_and_no_loss_are_a_verdict(rows):
    assert difference([1] * rows, [0] * 6 + [1] * (rows - 6)).verdict == "better"


def test_detectable_allows_for_the_groups_that_must_differ():
    found = difference([1] * 1000, [0] + [1] * 999)
    assert stats.binom.sf(5, 1000, found.detectable) == pytest.approx(0.8, abs=0.02)


SCORES = st.sampled_from([0, 1, 1, 0.5, 0.98])


@given(st.lists(st.tuples(SCORES, SCORES), min_size=5, max_size=14))
def test_an_interval_has_a_width_and_agrees_with_its_verdict(pairs):
    a, b = zip(*pairs, strict=True)
    found, mirrored = difference(a, b), difference(b, a)
    assert -1 <= found.low <= found.difference <= found.high <= 1
    assert found.low < found.high
    assert (found.low, found.high) == pytest.approx((-mirrored.high, -mirrored.low))
    seeded = across_seeds(found, len(a), [0.5, 0.51, 0.53], [0.4, 0.42])
    for one in (found, *holm([found] * 3), seeded):
        assert (one.verdict == "undecided") == (one.low <= 0 <= one.high)
