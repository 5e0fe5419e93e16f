"""Which labels a run took for which."""

from dataclasses import dataclass
from heapq import nlargest

import numpy as np

from harness.metrics.metric import Array
from harness.records.run import Run
from harness.stats.totals import GroupTotals
from harness.store.store import Store

NO_ANSWER = "(no answer)"


@dataclass(frozen=True)
class Confusion:
    """A confusion matrix, with a row for each gold label."""

    predicted: list[str]
    rows: dict[str, list[int]]
    """For each gold label, how often each of `predicted` was the answer."""

    def commonest(self, count: int) -> list[tuple[str, str, int]]:
        """Return the most frequent mistakes: the gold label, the answer, and how often."""
        mistakes = (
            (gold, answer, times)
            for gold, row in self.rows.items()
            for answer, times in zip(self.predicted, row, strict=True)
            if times and answer != gold
        )
        return nlargest(count, mistakes, key=lambda mistake: mistake[2])


def confusion(run: Run | str) -> Confusion | None:
    """Return a run's confusion matrix, or None if its task has no labels.

    It is made from tallies that are named `gold:LABEL` and `predicted:LABEL`.
    """
    store = Store()
    [found] = store.find(run)
    for tallies in store.tallies(found).by_metric.values():
        if gold := _columns(tallies, "gold:"):
            predicted, never = _columns(tallies, "predicted:"), np.zeros(len(tallies.rows))
            columns = {label: predicted.get(label, never) for label in sorted({*gold, *predicted})}
            if (unanswered := 1 - sum(predicted.values(), never)).any():
                columns[NO_ANSWER] = unanswered
            answers = np.array(list(columns.values()))
            rows = {label: (answers @ gold[label]).astype(int).tolist() for label in sorted(gold)}
            return Confusion(list(columns), rows)
    return None


def _columns(tallies: GroupTotals, prefix: str) -> dict[str, Array]:
    return {
        name.removeprefix(prefix): column
        for name, column in zip(tallies.names, tallies.rows.T, strict=True)
        if name.startswith(prefix)
    }
