"""Intervals and paired comparisons, from tallies that are summed by group."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal

import numpy as np

from harness.metric import Array, Measure

INTERVAL_METHOD = 2
ALPHA = 0.05
POWER = 0.8
MIN_GROUPS_FOR_INTERVAL = 5
MIN_GROUPS_FOR_VERDICT = 6
MAX_GROUPS_TO_ENUMERATE = 18
RANDOM_SWAPS = 9_999
# Sizes that keep the work within the processor's caches.
GROUPS_AT_ONCE = 12
GROUPS_IN_A_BLOCK = 128


@dataclass(frozen=True)
class Score:
    value: float
    low: float | None
    high: float | None


@dataclass(frozen=True)
class Difference:
    difference: float
    low: float | None
    high: float | None
    p: float | None
    """None for a score that cannot be split by example."""
    verdict: Literal["better", "worse", "undecided"]
    detectable: float | None
    """The true difference that would get a verdict four times in five, on data like this."""

    @property
    def is_clear(self) -> bool:
        if self.p is None or self.low is None or self.high is None:
            return False
        return self.p < ALPHA and (self.low > 0 or self.high < 0)


@dataclass(frozen=True)
class GroupTotals:
    """A row for each group, and a column for each tally."""

    names: Sequence[str]
    rows: Array

    @classmethod
    def each(cls, tallies: Sequence[Mapping[str, float]]) -> "GroupTotals":
        """With a row for each example."""
        names = sorted({name for example in tallies for name in example})
        return cls(names, np.array([[one.get(n, 0) for n in names] for one in tallies], float))

    def summed_by(self, groups: Sequence[str]) -> "GroupTotals":
        """`groups` names one for each row."""
        row_of = {group: row for row, group in enumerate(sorted(set(groups)))}
        rows = np.zeros((len(row_of), len(self.names)))
        np.add.at(rows, [row_of[group] for group in groups], self.rows)
        return GroupTotals(self.names, rows)

    def with_columns(self, names: Sequence[str]) -> "GroupTotals":
        rows = np.zeros((len(self.rows), len(names)))
        rows[:, [names.index(name) for name in self.names]] = self.rows
        return GroupTotals(names, rows)

    def measured(self, measure: Measure, totals: Array) -> Array:
        """The measure for each row of `totals`."""
        zero = np.zeros(len(totals))
        # An overflow or 0/0 gives a value that is not finite, and that measure is left out.
        with np.errstate(all="ignore"):
            return measure.of(defaultdict(lambda: zero, zip(self.names, totals.T, strict=True)))

    def value(self, measure: Measure) -> float:
        return float(self.measured(measure, self.rows.sum(axis=0, keepdims=True))[0])

    def without_each_group(self, measure: Measure) -> Array:
        return self.measured(measure, self.rows.sum(axis=0) - self.rows)


def estimate(totals: GroupTotals, measures: Mapping[str, Measure]) -> dict[str, Score]:
    """Each measure that is defined on this data, with its jackknife interval."""
    scores = {}
    for name, measure in measures.items():
        if np.isfinite(value := totals.value(measure)):
            left_out = totals.without_each_group(measure)
            scores[name] = Score(
                value, *_interval(value, left_out, measure.lowest, measure.highest)
            )
    return scores


def contrast(
    a: GroupTotals, b: GroupTotals, measures: Mapping[str, Measure]
) -> dict[str, Difference]:
    """A minus B, for two systems on the same groups."""
    observed = {name: a.value(measure) - b.value(measure) for name, measure in measures.items()}
    observed = {
        name: value
        for name, value in observed.items()
        if np.isfinite(value) and _same_unit(a, b, measures[name])
    }
    p_values = _swap_test(a, b, measures, observed)
    differences = {}
    for name, difference in observed.items():
        measure, p = measures[name], p_values[name]
        left_out = a.without_each_group(measure) - b.without_each_group(measure)
        span = measure.highest - measure.lowest
        low, high = _interval(difference, left_out, -span, span)
        found = Difference(difference, low, high, p, "undecided", _detectable(left_out))
        if found.is_clear and measure.higher_is_better is not None:
            is_better = (difference > 0) == measure.higher_is_better
            found = replace(found, verdict="better" if is_better else "worse")
        differences[name] = found
    return differences


def holm(differences: Sequence[Difference]) -> list[Difference]:
    """With p-values, and so verdicts, corrected for looking at all of them."""
    corrected = list(differences)
    tested = sorted((found.p, at) for at, found in enumerate(differences) if found.p is not None)
    p = 0.0
    for rank, (alone, index) in enumerate(tested):
        found = differences[index]
        p = min(1.0, max(p, (len(tested) - rank) * alone))
        corrected[index] = replace(found, p=p, verdict=found.verdict if p < ALPHA else "undecided")
    return corrected


def across_seeds(found: Difference, groups: int, *sides: Sequence[float]) -> Difference:
    """Widened by Welch's method for the spread of each side's scores over its seeds."""
    from scipy.special import stdtr, stdtrit

    parts = [(np.var(side, ddof=1) / len(side), len(side) - 1) for side in sides if len(side) > 1]
    if found.low is None or found.high is None or found.p is None or not any(v for v, _ in parts):
        return found
    margin = max(found.high - found.difference, found.difference - found.low)
    parts.append(((margin / stdtrit(groups - 1, 1 - ALPHA / 2)) ** 2, groups - 1))
    variance = sum(part for part, _ in parts)
    freedom = variance**2 / sum(part**2 / its_freedom for part, its_freedom in parts)
    margin = max(margin, float(stdtrit(freedom, 1 - ALPHA / 2) * variance**0.5))
    p = max(found.p, float(2 * stdtr(freedom, -abs(found.difference) / variance**0.5)))
    low, high = found.difference - margin, found.difference + margin
    verdict = found.verdict if p < ALPHA else "undecided"
    return Difference(found.difference, low, high, p, verdict, None)


def _same_unit(a: GroupTotals, b: GroupTotals, measure: Measure) -> bool:
    if measure.per not in a.names:
        return True
    column = a.names.index(measure.per)
    return np.array_equal(a.rows[:, column], b.rows[:, column])


def _interval(
    value: float, left_out: Array, lowest: float, highest: float
) -> tuple[float, float] | tuple[None, None]:
    if len(left_out) < MIN_GROUPS_FOR_INTERVAL or not np.isfinite(left_out).all():
        return None, None
    margin = _errors_up_to(1 - ALPHA / 2, left_out)
    return max(value - margin, lowest), min(value + margin, highest)


def _detectable(left_out: Array) -> float | None:
    if len(left_out) < MIN_GROUPS_FOR_VERDICT or not np.isfinite(left_out).all():
        return None
    return (_errors_up_to(1 - ALPHA / 2, left_out) + _errors_up_to(POWER, left_out)) or None


def _errors_up_to(probability: float, left_out: Array) -> float:
    """The jackknife's standard error, times the t quantile of `probability`."""
    from scipy.special import stdtrit  # Slow to import, and `harness list` does without.

    freedom = len(left_out) - 1
    return float(stdtrit(freedom, probability) * np.sqrt(freedom * left_out.var()))


def _swap_test(
    a: GroupTotals, b: GroupTotals, measures: Mapping[str, Measure], observed: Mapping[str, float]
) -> dict[str, float]:
    """How often swapping whole groups between A and B gives a difference as large as observed."""
    gaps = b.rows - a.rows
    total_a, total_b = a.rows.sum(axis=0)[:, None], b.rows.sum(axis=0)[:, None]
    gaps = gaps[gaps.any(axis=1)]
    as_large = dict.fromkeys(observed, 0)
    tried = 0
    for moved in _every_swap(gaps) if len(gaps) <= MAX_GROUPS_TO_ENUMERATE else _some_swaps(gaps):
        tried += moved.shape[1]
        swapped_a, swapped_b = (total_a + moved).T, (total_b - moved).T
        for name, difference in observed.items():
            swapped = a.measured(measures[name], swapped_a) - b.measured(measures[name], swapped_b)
            # Ties, lost to rounding or not, and undefined values count against a verdict.
            as_large[name] += len(swapped) - int((abs(swapped) < abs(difference) - 1e-12).sum())
    return {name: count / tried for name, count in as_large.items()}


def _every_swap(gaps: Array) -> Iterator[Array]:
    """What changes sides, with a row for each tally and a column for each swap.

    The last group stays, since swapping all the others instead only changes the sign.
    """
    within, across = gaps[:-1][:GROUPS_AT_ONCE], gaps[:-1][GROUPS_AT_ONCE:]
    moved = _subset_sums(within)
    for more in _subset_sums(across).T:
        yield moved + more[:, None]


def _subset_sums(gaps: Array) -> Array:
    sums = np.zeros((gaps.shape[1], 1))
    for gap in gaps:
        sums = np.hstack([sums, sums + gap[:, None]])
    return sums


def _some_swaps(gaps: Array) -> Iterator[Array]:
    moved = np.zeros((gaps.shape[1], 1 + RANDOM_SWAPS))
    for block, start in enumerate(range(0, len(gaps), GROUPS_IN_A_BLOCK)):
        some = gaps[start : start + GROUPS_IN_A_BLOCK]
        moved += some.T @ _random_sides(block)[: len(some)]
    yield moved


@lru_cache(maxsize=8)
def _random_sides(block: int) -> Array:
    """For each group and swap, 1 if it changes sides. The first swap moves none."""
    shape = (GROUPS_IN_A_BLOCK, 1 + RANDOM_SWAPS)
    sides = np.random.default_rng(block).integers(2, size=shape, dtype=bool).astype(float)
    sides[:, 0] = 0
    return sides
