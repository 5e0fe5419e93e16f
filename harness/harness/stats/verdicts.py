"""Whether one system is better than another, also among many comparisons and across seeds."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from harness.metrics.metric import Measure
from harness.stats.intervals import ALPHA, Gap, gap_between, t_quantile
from harness.stats.permutation import permutation_test
from harness.stats.totals import GroupTotals

POWER = 0.8
MIN_GROUPS_FOR_VERDICT = 6
SMALLEST_P = 1e-12


@dataclass(frozen=True)
class Difference:
    """A's score minus B's, with its 95% interval, its p-value and the verdict."""

    difference: float
    low: float | None
    high: float | None
    """The interval excludes zero only if p is below 0.05."""
    p: float | None
    """None for a score that cannot be split by example."""
    verdict: Literal["better", "worse", "undecided"]
    detectable: float | None
    """The true difference that would get a verdict four times in five, on data like this."""

    @property
    def is_clear(self) -> bool:
        """Whether p is below 0.05 and the interval excludes zero."""
        if self.p is None or self.low is None or self.high is None:
            return False
        return self.p < ALPHA and (self.low > 0 or self.high < 0)


def paired_difference(
    a: GroupTotals, b: GroupTotals, measures: Mapping[str, Measure]
) -> dict[str, Difference]:
    """Return A minus B in each measure, for two systems on the same groups."""
    observed = {name: a.value(measure) - b.value(measure) for name, measure in measures.items()}
    observed = {
        name: value
        for name, value in observed.items()
        if np.isfinite(value) and _same_unit(a, b, measures[name])
    }
    p_values = permutation_test(a, b, measures, observed)
    differences = {}
    for name, difference in observed.items():
        measure = measures[name]
        found = Difference(difference, None, None, None, "undecided", None)
        if gap := gap_between(a, b, measure):
            found = replace(found, low=gap.low, high=gap.high)
            if len(a.rows) >= MIN_GROUPS_FOR_VERDICT and not are_tied(a, b, measure):
                found = replace(found, detectable=_detectable(difference, gap, measure))
        if measure.higher_is_better is not None:
            is_better = (difference > 0) == measure.higher_is_better
            found = replace(found, verdict="better" if is_better else "worse")
        differences[name] = _tested(found, p_values[name])
    return differences


def holm(differences: Sequence[Difference]) -> list[Difference]:
    """Return the differences with p-values, verdicts and intervals corrected by Holm's method."""
    corrected = list(differences)
    tested = sorted((found.p, at) for at, found in enumerate(differences) if found.p is not None)
    p = 0.0
    for rank, (alone, index) in enumerate(tested):
        p = min(1.0, max(p, (len(tested) - rank) * alone))
        corrected[index] = _tested(differences[index], p)
    return corrected


def across_seeds(found: Difference, groups: int, *sides: Sequence[float]) -> Difference:
    """The difference, widened for the spread of each side's scores over its seeds.

    The margins of examples and seeds add as squares, each with its own t quantile (Banerjee).
    Welch's single quantile would be too small whenever two seeds happen to be close.
    """
    from scipy.optimize import brentq

    parts = [(np.var(side, ddof=1) / len(side), len(side) - 1) for side in sides if len(side) > 1]
    variance = sum(part for part, _ in parts)
    if found.low is None or found.high is None or found.p is None or not variance:
        return found
    seeds = 1 + variance**2 / sum(part**2 / freedom for part, freedom in parts)

    def margin(of_examples: float, alpha: float = ALPHA) -> float:
        of_examples *= t_quantile(groups, 1 - alpha / 2) / t_quantile(groups)
        return math.hypot(of_examples, t_quantile(seeds, 1 - alpha / 2) * math.sqrt(variance))

    below, above = found.difference - found.low, found.high - found.difference

    def beyond_zero(alpha: float) -> float:
        return margin(below if found.difference > 0 else above, alpha) - abs(found.difference)

    p = brentq(beyond_zero, SMALLEST_P, 1) if beyond_zero(SMALLEST_P) > 0 else SMALLEST_P
    low, high = found.difference - margin(below), found.difference + margin(above)
    return _tested(replace(found, low=low, high=high, detectable=None), max(found.p, p))


def _tested(found: Difference, p: float) -> Difference:
    """Sets p. A difference that is not clear has no verdict, and its interval reaches zero."""
    found = replace(found, p=p)
    if found.is_clear:
        return found
    if found.low is not None and found.high is not None:
        found = replace(found, low=min(found.low, 0.0), high=max(found.high, 0.0))
    return replace(found, verdict="undecided")


def _detectable(difference: float, gap: Gap, measure: Measure) -> float | None:
    from scipy.special import betaincinv

    margin = max(gap.high - difference, difference - gap.low)
    by_spread = margin * (1 + t_quantile(gap.groups, POWER) / t_quantile(gap.groups))
    # Where most groups tie, enough of them must first differ for any verdict.
    others = max(gap.groups - MIN_GROUPS_FOR_VERDICT, 0)
    by_ties = gap.unseen * float(betaincinv(MIN_GROUPS_FOR_VERDICT, others + 1, POWER))
    size = max(by_spread, by_ties)
    return size if 0 < size <= measure.highest - measure.lowest else None


def are_tied(a: GroupTotals, b: GroupTotals, measure: Measure) -> bool:
    """Whether every group adds the same to the measure on both sides."""
    return not ((a.rows != b.rows) @ a.read_by(measure)).any()


def _same_unit(a: GroupTotals, b: GroupTotals, measure: Measure) -> bool:
    if measure.per not in a.names:
        return True
    column = a.names.index(measure.per)
    return np.array_equal(a.rows[:, column], b.rows[:, column])
