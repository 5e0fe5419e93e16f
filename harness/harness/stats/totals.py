"""A metric's tallies as a table, and what a measure makes of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from harness.metrics.metric import Array, Measure, ratio


@dataclass(frozen=True)
class GroupTotals:
    """A metric's tallies, with a row for each group and a column for each tally."""

    names: Sequence[str]
    rows: Array

    @classmethod
    def each(cls, tallies: Sequence[Mapping[str, float]]) -> "GroupTotals":
        """Return a table with a row for each example's tallies."""
        names = sorted({name for example in tallies for name in example})
        return cls(names, np.array([[one.get(n, 0) for n in names] for one in tallies], float))

    def summed_by(self, groups: Sequence[str]) -> "GroupTotals":
        """Return the rows summed by group. `groups` names the group of each row."""
        row_of = {group: row for row, group in enumerate(sorted(set(groups)))}
        rows = np.zeros((len(row_of), len(self.names)))
        np.add.at(rows, [row_of[group] for group in groups], self.rows)
        return GroupTotals(self.names, rows)

    def with_columns(self, names: Sequence[str]) -> "GroupTotals":
        """Return the table with these columns, of which any new ones are zero."""
        rows = np.zeros((len(self.rows), len(names)))
        rows[:, [names.index(name) for name in self.names]] = self.rows
        return GroupTotals(names, rows)

    def measured(self, measure: Measure, totals: Array) -> Array:
        """Return the measure for each row of `totals`."""
        # An overflow or 0/0 gives a value that is not finite, and that measure is left out.
        with np.errstate(all="ignore"):
            return measure.of(_Columns(self.names, totals))

    def value(self, measure: Measure) -> float:
        """Return the measure on all groups together."""
        return float(self.measured(measure, self.rows.sum(axis=0, keepdims=True))[0])

    def without_each_group(self, measure: Measure) -> Array:
        """Return the measure with each group left out in turn, for the jackknife."""
        return self.measured(measure, self.rows.sum(axis=0) - self.rows)

    def read_by(self, measure: Measure) -> NDArray[np.bool_]:
        """Return, for each column, whether the measure reads it."""
        columns = _Columns(self.names, self.rows[:1])
        with np.errstate(all="ignore"):
            measure.of(columns)
        return np.array([name in columns.read for name in self.names], bool)

    def effective_groups(self, measure: Measure) -> float:
        """How many groups of equal size these are worth to a measure, by Kish's formula.

        A group's size is the most evenly spread of the tallies that the measure reads, or their
        sum. So the groups in which a rare label does not occur add nothing to that label's F1.
        """
        read = self.read_by(measure)
        together = self.rows @ read.astype(float)
        sums = np.append(self.rows.sum(axis=0)[read], together.sum())
        squares = np.append(np.einsum("gt,gt->t", self.rows, self.rows)[read], together @ together)
        return max(1.0, float(ratio(sums**2, squares).max()))


class _Columns(dict[str, Array]):
    """Totals by name, which note the names that are read. A tally that is left out is zero."""

    def __init__(self, names: Sequence[str], totals: Array) -> None:
        super().__init__(zip(names, totals.T, strict=True))
        self._zero = np.zeros(len(totals))
        self.read: set[str] = set()

    def __getitem__(self, name: str) -> Array:
        self.read.add(name)
        return self.get(name, self._zero)
