"""A pass's attention as a few dense blocks of queries and keys.

A long run of slots, such as the few-shot examples, is one block for all the tokens that see it,
and is read where it lies. What is left of each span is short, and is gathered into batches.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from harness_plugins.backends.hf.packed.schedule import Indices, Span

TILE = 128
"""A longer span is cut up, since half of a causal block is masked and computed all the same."""
LONG_RUN = 128
"""A run with this many slots times users is cheaper as its own block than gathered."""
SHORTEST_RUN = 16
GATHERED_SLOTS = 4096
# CUDA's kernel wants the rows of a mask aligned.
ALIGNMENT = 16
NONE = -1


class Block(NamedTuple):
    queries: Indices
    """Tokens of the pass, as (batch, queries). Rows are padded with `NONE`."""
    keys: slice | Indices
    """Slots, as a run or as (batch, keys)."""
    visible: NDArray[np.bool_] | None = None
    """As (batch, queries, keys). None if every query sees every key."""


class _Tile(NamedTuple):
    queries: range
    keys: Indices
    """The queries' own slots come last."""


def blocks_of(spans: Sequence[Span]) -> list[Block]:
    """Split a pass's attention so that each query meets each key up to its own in one block."""
    seen_by: dict[tuple[int, int], list[int]] = defaultdict(list)
    alike: dict[tuple[int, int], list[_Tile]] = defaultdict(list)
    offset = 0
    for span in spans:
        for start in range(span.start, len(span.slots), TILE):
            stop = min(start + TILE, len(span.slots))
            queries = range(offset, offset := offset + stop - start)
            is_left = np.ones(stop, dtype=bool)
            for run in _long_runs(span, start):
                seen_by[span.slots[run.start], span.slots[run.stop - 1] + 1] += queries
                is_left[run] = False
            tile = _Tile(queries, span.slots[:stop][is_left])
            alike[_size_class(len(queries)), _size_class(max(len(tile.keys), 64))].append(tile)
    in_place = [Block(np.array([queries]), slice(*run)) for run, queries in seen_by.items()]
    return in_place + [block for tiles in alike.values() for block in _gathered(tiles)]


def results_of_each_token(blocks: Sequence[Block]) -> Indices:
    """For each token, its rows in the blocks' concatenated results, padded with `NONE`."""
    queries = np.concatenate([block.queries.ravel() for block in blocks])
    rows = np.flatnonzero(queries != NONE)
    rows = rows[np.argsort(queries[rows], kind="stable")]
    counts = np.bincount(queries[rows])
    table = np.full((len(counts), counts.max()), NONE)
    table[np.arange(counts.max()) < counts[:, None]] = rows
    return table


def _long_runs(span: Span, stop: int) -> Iterator[slice]:
    """The long runs of adjacent slots, cut where jobs diverge so that all users agree on them."""
    slots, users = span.slots[:stop], span.users[:stop]
    cuts = np.flatnonzero((np.diff(slots) != 1) | (np.diff(users) != 0)) + 1
    for start, end in pairwise([0, *cuts.tolist(), stop]):
        if end - start >= SHORTEST_RUN and (end - start) * users[start] >= LONG_RUN:
            yield slice(start, end)


def _size_class(size: int) -> int:
    return (size - 1).bit_length()


def _gathered(tiles: Sequence[_Tile]) -> Iterator[Block]:
    width = -(-max(len(tile.keys) for tile in tiles) // ALIGNMENT) * ALIGNMENT
    height = max(len(tile.queries) for tile in tiles)
    at_once = max(1, GATHERED_SLOTS // width)
    for first in range(0, len(tiles), at_once):
        some = tiles[first : first + at_once]
        queries = np.full((len(some), height), NONE)
        keys = np.empty((len(some), width), dtype=np.int64)
        for row, tile in enumerate(some):
            queries[row, : len(tile.queries)] = tile.queries
            # Padded with a slot in use: a mask does not hide the NaN that an unused one may hold.
            keys[row] = tile.keys[0]
            keys[row, : len(tile.keys)] = tile.keys
        earlier = np.array([len(tile.keys) - len(tile.queries) for tile in some])
        last_visible = earlier[:, None] + np.arange(height)
        yield Block(queries, keys, np.arange(width) <= last_visible[:, :, None])
