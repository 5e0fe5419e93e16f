"""The order in which examples go through a run that may stop early."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from harness.util.hashing import digest

FIRST_BATCH = 32


def growing_batches(groups: Sequence[str]) -> Iterator[list[int]]:
    """The positions of the examples, which have these groups, batch by batch.

    Groups stay whole, and come in a fixed random order, since the top of a sorted file misleads.
    Each batch adds half of what is done, so that scoring after every batch stays cheap.
    """
    members: dict[str, list[int]] = defaultdict(list)
    for position, group in enumerate(groups):
        members[group].append(position)
    batch: list[int] = []
    done = 0
    for group in sorted(members, key=digest):
        batch += members[group]
        if len(batch) >= max(FIRST_BATCH, done / 2):
            yield batch
            batch, done = [], done + len(batch)
    if batch:
        yield batch
