"""The p-value of a paired difference, from swapping whole groups between two systems."""

from collections.abc import Iterator, Mapping
from functools import lru_cache

import numpy as np

from harness.metrics.metric import Array, Measure
from harness.stats.totals import GroupTotals

MAX_GROUPS_TO_ENUMERATE = 18
RANDOM_SWAPS = 9_999
# Sizes that keep the work within the processor's caches.
GROUPS_AT_ONCE = 12
GROUPS_IN_A_BLOCK = 128


def permutation_test(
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
