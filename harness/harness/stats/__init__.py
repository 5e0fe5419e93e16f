"""Intervals and paired tests, from tallies that are summed by group."""

from harness.stats.intervals import Score, estimate
from harness.stats.totals import GroupTotals
from harness.stats.verdicts import Difference, holm, paired_difference

__all__ = ["Difference", "GroupTotals", "Score", "estimate", "holm", "paired_difference"]
