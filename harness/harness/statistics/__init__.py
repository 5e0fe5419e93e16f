"""Intervals and paired comparisons, from tallies that are summed by group."""

from harness.statistics.intervals import (
    ALPHA,
    INTERVAL_METHOD,
    MIN_GROUPS_FOR_INTERVAL,
    Score,
    estimate,
)
from harness.statistics.totals import GroupTotals
from harness.statistics.verdicts import (
    MIN_GROUPS_FOR_VERDICT,
    Difference,
    across_seeds,
    contrast,
    holm,
)

__all__ = [
    "ALPHA",
    "INTERVAL_METHOD",
    "MIN_GROUPS_FOR_INTERVAL",
    "MIN_GROUPS_FOR_VERDICT",
    "Difference",
    "GroupTotals",
    "Score",
    "across_seeds",
    "contrast",
    "estimate",
    "holm",
]
