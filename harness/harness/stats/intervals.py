"""95% intervals for a score, and for the difference between two systems on the same groups.

scipy is imported where it is used, since that is slow and `harness list` does without.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from harness.metrics.metric import Array, Measure
from harness.stats.totals import GroupTotals

INTERVAL_METHOD = 2
ALPHA = 0.05
Z = 1.959963984540054
"""The normal quantile of 1 - ALPHA / 2."""
EXACT_TAIL = 0.035
"""With this, accuracy's interval covers every truth at least 93% of the time. With 0.05, 92%."""
MIN_GROUPS_FOR_INTERVAL = 5
ROUNDING = 1e-6
"""Scores that are closer than this share of their range are alike, as float32 would leave them."""


@dataclass(frozen=True)
class Score:
    """A score with its 95% interval. The bounds are None where there is no interval."""

    value: float
    low: float | None
    high: float | None


class Range(NamedTuple):
    lowest: float
    highest: float

    @property
    def span(self) -> float:
        return self.highest - self.lowest

    def share(self, value: float) -> float:
        """Return the value on a scale of 0 to 1."""
        return min(max((value - self.lowest) / self.span, 0.0), 1.0)

    def around(self, value: float, below: float, above: float) -> tuple[float, float]:
        low, high = max(value - below, self.lowest), min(value + above, self.highest)
        return min(low, value), max(high, value)


class Jackknife(NamedTuple):
    value: float
    left_out: Array
    """The value without each group in turn."""

    @property
    def is_enough(self) -> bool:
        enough = len(self.left_out) >= MIN_GROUPS_FOR_INTERVAL
        return enough and bool(np.isfinite(self.left_out).all())

    @property
    def pseudo_values(self) -> Array:
        """The jackknife's pseudo-values. For a mean, these are the groups' own scores."""
        return self.value + (len(self.left_out) - 1) * (self.value - self.left_out)

    @property
    def error(self) -> float:
        return math.sqrt((len(self.left_out) - 1) * self.left_out.var())

    @property
    def bias(self) -> float:
        return self.value - float(self.pseudo_values.mean())

    def is_alike(self, within: Range) -> bool:
        return bool(np.ptp(self.pseudo_values) < ROUNDING * within.span)

    def effective_size(self, within: Range) -> float:
        """The number of right-or-wrong examples that would give this value with this error."""
        groups, share = len(self.left_out), within.share(self.value)
        variance = (self.error / within.span) ** 2 * (groups - 1) / groups
        return max(1.0, share * (1 - share) / variance)


class Gap(NamedTuple):
    """The interval of a difference, with what it rests on."""

    low: float
    high: float
    groups: float
    """Their effective number."""
    unseen: float
    """How much a group adds to the difference, on average, if it ceases to tie."""


def estimate(totals: GroupTotals, measures: Mapping[str, Measure]) -> dict[str, Score]:
    """Return each measure that is defined on this data, with its interval."""
    scores = {}
    for name, measure in measures.items():
        if np.isfinite(value := totals.value(measure)):
            found = Jackknife(value, totals.without_each_group(measure))
            ends = _interval(found, totals, measure) if found.is_enough else (None, None)
            scores[name] = Score(value, *ends)
    return scores


def gap_between(a: GroupTotals, b: GroupTotals, measure: Measure) -> Gap | None:
    """The interval of A minus B. None where the groups are too few for an interval."""
    of_a, of_b = (Jackknife(x.value(measure), x.without_each_group(measure)) for x in (a, b))
    if not (of_a.is_enough and of_b.is_enough):
        return None
    found = Jackknife(of_a.value - of_b.value, of_a.left_out - of_b.left_out)
    of_scores = max(_range(a, measure), _range(b, measure), key=lambda one: one.span)
    span = of_scores.span
    within = Range(-span, span)
    groups = min(a.effective_groups(measure), b.effective_groups(measure))
    if math.isinf(span):
        margin = t_quantile(groups) * found.error
        return Gap(*within.around(found.value, margin, margin), groups, 0.0)

    # Two scores of one group could be as far apart as any two that were seen.
    reach = min(span, float(np.ptp([of_a.pseudo_values, of_b.pseudo_values])))
    reach = span if reach < ROUNDING * span else reach
    if found.is_alike(within):
        below, above, unseen = 0.0, 0.0, reach
    else:
        share = within.share(found.value)
        low, high = _wilson(share, found.effective_size(within), t_quantile(groups))
        lower_tail, upper_tail = _tails_of_gap(of_a, of_b, of_scores, groups)
        below = (share - low) * within.span * lower_tail
        above = (high - share) * within.span * upper_tail
        unseen = reach * _share_of_ties(a, b, measure)
    # Ties show no spread, though this share of groups could differ and yet have been missed.
    missed = (1 - ALPHA ** (1 / groups)) * unseen * (1 + abs(found.value) / reach)
    hidden = math.hypot(missed, max(_step_margin(of_a, a, measure), _step_margin(of_b, b, measure)))
    return Gap(*_widened(found, within, below, above, hidden), groups, unseen)


def t_quantile(groups: float, probability: float = 1 - ALPHA / 2) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(max(groups - 1, 1), probability))


def _interval(found: Jackknife, totals: GroupTotals, measure: Measure) -> tuple[float, float]:
    within, groups = _range(totals, measure), totals.effective_groups(measure)
    if math.isinf(within.span):
        margin = t_quantile(groups) * found.error
        return within.around(found.value, margin, margin)
    share = within.share(found.value)
    if found.is_alike(within):
        low, high = _wilson(share, groups, Z)
    else:
        # Wilson's interval on the effective sample size, as Korn and Graubard have it.
        size, t = found.effective_size(within), t_quantile(groups)
        lower_tail, upper_tail = _tails(found, within, groups)
        low, high = _wilson(share, size / lower_tail, t)[0], _wilson(share, size / upper_tail, t)[1]
    below, above = (share - low) * within.span, (high - share) * within.span
    return _widened(found, within, below, above, _step_margin(found, totals, measure))


def _tails(found: Jackknife, within: Range, groups: float) -> tuple[float, float]:
    """Return the factors by which the variance grows at the interval's lower and upper ends.

    Scores near a bound have a long tail, which few groups tend to miss. So the spread is taken to
    grow with the distance from the bound, up to that of groups that score only 0 or 1.
    """
    share, size = within.share(found.value), found.effective_size(within)
    low, high = (
        max(1.0, min(end * (1 - end) / max(share * (1 - share), ROUNDING), size / groups))
        for end in _wilson(share, size, t_quantile(groups))
    )
    return low, high


def _tails_of_gap(a: Jackknife, b: Jackknife, within: Range, groups: float) -> tuple[float, float]:
    """A difference has the tails of the side that varies more, so far as that side dominates."""
    lead = (a.error**2 - b.error**2) / (a.error**2 + b.error**2)
    if (side := a if lead > 0 else b).is_alike(within):
        return 1.0, 1.0
    low, high = (1 + abs(lead) * (tail - 1) for tail in _tails(side, within, groups))
    return (low, high) if lead > 0 else (high, low)


def _wilson(share: float, size: float, quantile: float) -> tuple[float, float]:
    return _lower_end(share, size, quantile), 1 - _lower_end(1 - share, size, quantile)


def _lower_end(share: float, size: float, quantile: float) -> float:
    """Wilson's, which with few successes is too high. The exact binomial bound then takes over."""
    from scipy.special import betaincinv

    if not share:
        return 0.0
    pull = quantile**2 / size
    wilson = (share + pull / 2 - math.sqrt(pull * share * (1 - share) + pull**2 / 4)) / (1 + pull)
    return min(wilson, float(betaincinv(size * share, size * (1 - share) + 1, EXACT_TAIL)))


def _widened(
    found: Jackknife, within: Range, below: float, above: float, hidden: float
) -> tuple[float, float]:
    """Return the interval, widened by the `hidden` margin and by the jackknife's bias."""
    bias = found.bias if abs(found.bias) > ROUNDING * within.span else 0.0
    below, above = math.hypot(below, hidden), math.hypot(above, hidden)
    return within.around(found.value, below + max(bias, 0), above - min(bias, 0))


def _step_margin(found: Jackknife, totals: GroupTotals, measure: Measure) -> float:
    """Wilson's interval already allows for the step of a label that half of its sample has."""
    if not measure.step:
        return 0.0
    within, size = Range(measure.lowest, measure.highest), float(len(totals.rows))
    if not found.is_alike(within):
        size = max(size, found.effective_size(within))
    step, allowed = totals.value(Measure(measure.step)), within.span / (size / 2 + 1)
    return Z * math.sqrt(max(0.0, step**2 - allowed**2))


def _share_of_ties(a: GroupTotals, b: GroupTotals, measure: Measure) -> float:
    """Among the groups that bear on the measure."""
    read = a.read_by(measure)
    differ, bear = (a.rows != b.rows) @ read, ((a.rows != 0) | (b.rows != 0)) @ read
    return 1 - int(differ.sum()) / max(1, int(bear.sum()))


def _range(totals: GroupTotals, measure: Measure) -> Range:
    declared = Range(measure.lowest, measure.highest)
    if measure.may_be_share:
        own = totals.measured(measure, totals.rows)
        least, most = np.nanmin(own), np.nanmax(own)
        if least >= 0 and (most <= 1 + ROUNDING or math.isclose(most, 100)):
            return Range(0, max(1, round(most)))
    # A score can leave its usual range, as BERTScore does below 0.
    slack = ROUNDING * declared.span
    is_inside = measure.lowest - slack <= totals.value(measure) <= measure.highest + slack
    return declared if is_inside else Range(-math.inf, math.inf)
