"""The examples on which two runs differ most."""

from typing import NamedTuple

import numpy as np

from harness.analysis.pairing import pair, stored_measures
from harness.records.run import Run
from harness.store.store import Store


class Disagreement(NamedTuple):
    """One example, with the score that each of two runs has on it."""

    id: str
    group: str
    a: float | None
    b: float | None
    """The score of this example alone, where it has one."""
    differs: bool
    """Whether the outputs do."""


def disagreements(a: Run, b: Run, score: str) -> list[Disagreement]:
    """Return the examples that two runs share, those that most decide `score` first.

    An example's weight is how far the difference would move if the runs swapped it. For a mean,
    that is the gap between its scores. For F1, a long example counts more.
    """
    paired, store = pair(a, b, shared=True), Store()
    weight = np.zeros(len(paired.ids))
    alone = [weight + np.nan] * 2
    for metric, measures in stored_measures(a).items():
        if measure := measures.get(score):
            left, right = paired.tallies[metric]
            moved = right.rows - left.rows
            swapped = left.measured(measure, left.rows.sum(axis=0) + moved)
            swapped = swapped - right.measured(measure, right.rows.sum(axis=0) - moved)
            weight = np.nan_to_num(abs(swapped - (left.value(measure) - right.value(measure))))
            alone = [side.measured(measure, side.rows) for side in (left, right)]
    of_a, of_b = store.outputs(a), store.outputs(b)
    differs = [of_a[x] != of_b[y] for x, y in zip(paired.ids, paired.ids_in_b, strict=True)]
    own_a, own_b = ([v if np.isfinite(v) else None for v in side.tolist()] for side in alone)
    return [
        Disagreement(paired.ids[row], paired.groups[row], own_a[row], own_b[row], differs[row])
        for row in np.lexsort((np.logical_not(differs), -weight.round(12)))
    ]
