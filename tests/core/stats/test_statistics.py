from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from harness import Difference, Measure, ratio
from harness.stats import GroupTotals, estimate, holm, paired_difference
from harness.stats.verdicts import across_seeds

MEAN = {"mean": Measure(lambda t: ratio(t["sum"], t["n"]), lowest=-np.inf, highest=np.inf)}
F1 = {"f1": Measure(lambda t: ratio(2 * t["shared"], t["gold"] + t["predicted"]))}


def means(values):
    return GroupTotals(["sum", "n"], np.array([[value, 1.0] for value in values]))


def speeches(random, count):
    """Gold tokens and difficulty, both as uneven as in real speeches."""
    return np.ceil(random.lognormal(5.2, 0.7, count)).astype(int), random.normal(0, 0.5, count)


def system_on(random, gold, difficulty, skill=1.0):
    recall = 1 / (1 + np.exp(difficulty - skill + random.normal(0, 0.4, len(gold))))
    shared = random.binomial(gold, recall)
    rows = np.column_stack([shared, gold, shared + random.poisson(0.2 * gold)])
    return GroupTotals(["shared", "gold", "predicted"], rows.astype(float))


def test_the_interval_covers_the_truth_with_18_groups():
    random = np.random.default_rng(1)
    truth = system_on(random, *speeches(random, 500_000)).value(F1["f1"])
    scores = [estimate(system_on(random, *speeches(random, 18)), F1)["f1"] for _ in range(1000)]
    assert 0.93 <= np.mean([s.low <= truth <= s.high for s in scores]) <= 0.97


def verdicts(skill_of_a, draws):
    random = np.random.default_rng(2)
    for _ in range(draws):
        drawn = speeches(random, 18)
        yield paired_difference(
            system_on(random, *drawn, skill_of_a), system_on(random, *drawn), F1
        )["f1"]


@pytest.mark.slow
def test_equal_systems_seldom_get_a_verdict():
    assert np.mean([found.verdict != "undecided" for found in verdicts(1.0, 300)]) <= 0.06


@pytest.mark.slow
def test_a_difference_of_the_detectable_size_mostly_gets_a_verdict():
    found = list(verdicts(1.5, 150))
    size = np.mean([f.difference for f in found])
    assert size == pytest.approx(np.mean([f.detectable for f in found]), rel=0.25)
    assert 0.65 <= np.mean([f.verdict == "better" for f in found]) <= 0.95


@given(st.lists(st.integers(-50, 50), min_size=5, max_size=30))
def test_the_jackknife_of_a_mean_is_the_t_interval(values):
    score = estimate(means(values), MEAN)["mean"]
    margin = stats.t.ppf(0.975, len(values) - 1) * stats.sem(values)
    assert (score.low, score.high) == pytest.approx(
        (np.mean(values) - margin, np.mean(values) + margin), abs=1e-9
    )


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), min_size=1, max_size=8))
def test_p_counts_every_swap_and_is_the_same_both_ways(pairs):
    a, b = (means(side) for side in zip(*pairs, strict=True))
    gaps = np.array([x - y for x, y in pairs])
    expected = np.mean(
        [abs(gaps @ s) >= abs(gaps.sum()) for s in product((1, -1), repeat=len(gaps))]
    )
    forward, backward = paired_difference(a, b, MEAN)["mean"], paired_difference(b, a, MEAN)["mean"]
    assert forward.p == backward.p == pytest.approx(expected)
    assert forward.difference == -backward.difference


def test_many_groups_get_a_sampled_p_that_is_repeatable_and_never_zero():
    a, b = means([1] * 30 + [0] * 20), means([0] * 30 + [1] * 20)
    found = paired_difference(a, b, MEAN)["mean"]
    assert found.p == pytest.approx(stats.binomtest(30, 50).pvalue, abs=0.02)
    assert paired_difference(a, b, MEAN)["mean"] == found
    assert paired_difference(means([1] * 50), means([0] * 50), MEAN)["mean"].p == 1 / 10_000


@pytest.mark.parametrize(
    ("groups", "has_interval", "verdict"),
    [(1, False, "undecided"), (4, False, "undecided"), (5, True, "undecided"), (6, True, "better")],
)
def test_few_groups_give_no_interval_and_no_verdict(groups, has_interval, verdict):
    a, b = means(10 + np.arange(groups)), means([0] * groups)
    assert (estimate(a, MEAN)["mean"].low is not None) == has_interval
    assert paired_difference(a, b, MEAN)["mean"].verdict == verdict


def test_the_verdict_follows_the_direction_of_the_measure():
    loss = {"loss": Measure(MEAN["mean"].of, 0, np.inf, higher_is_better=False)}
    assert paired_difference(means(range(10, 18)), means([0] * 8), loss)["loss"].verdict == "worse"


def test_the_interval_stays_inside_the_range():
    score = estimate(means([1, 1, 1, 1, 0]), {"share": Measure(MEAN["mean"].of)})["share"]
    assert score.low < 0.8 < score.high < 1


def test_groups_are_summed_before_any_ratio():
    tallies = [{"sum": 1, "n": 1}, {"n": 1}, {"n": 1}]
    totals = GroupTotals.each(tallies).summed_by(["a", "b", "b"])
    assert estimate(totals, MEAN)["mean"].value == pytest.approx(1 / 3)


def test_an_undefined_measure_is_left_out():
    never = {"never": Measure(lambda t: ratio(t["sum"], t["absent"], if_empty=np.nan))}
    assert estimate(means(range(8)), never) == {}
    assert paired_difference(means(range(8)), means(range(8)), never) == {}


def test_holm_corrects_p_and_takes_back_verdicts():
    found = [Difference(1, 0.5, 1.5, p, "better", None) for p in (0.04, 0.001, 0.03)]
    assert [(d.p, d.verdict, d.low, d.high) for d in holm(found)] == [
        (0.06, "undecided", 0, 1.5),
        (0.003, "better", 0.5, 1.5),
        (0.06, "undecided", 0, 1.5),
    ]


@pytest.mark.parametrize("seeds", [2, 3, 5])
def test_the_luck_of_a_seed_seldom_gets_a_verdict(seeds):
    """Two equal recipes, whose trainings vary three times as much as the examples' error."""
    chance, groups, error = np.random.default_rng(seeds), 30, 0.01
    alone = pooled = 0
    for _ in range(300):
        a, b = chance.normal(0.7, 3 * error, (2, seeds))
        gap = a.mean() - b.mean() + chance.normal(0, error)
        margin = 2.045 * error
        verdict = "better" if abs(gap) > margin else "undecided"
        found = Difference(gap, gap - margin, gap + margin, 0.0, verdict, None)
        alone += verdict != "undecided"
        pooled += across_seeds(found, groups, a, b).verdict != "undecided"
    assert (alone > 90, pooled <= 18) == (True, True), (alone, pooled)
