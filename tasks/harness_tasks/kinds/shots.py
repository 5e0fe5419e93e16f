"""Few-shot examples from a task's training rows."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from itertools import islice
from typing import TypeAlias

from harness import Example, Exchange, UserError, folded
from harness.util import digest

RowExample: TypeAlias = Example[dict[str, str], str | list[str]]
"""The gold is a label, or a list of references."""


class Shots:
    def __init__(
        self,
        training: Sequence[RowExample],
        exchange: Callable[[RowExample], Exchange],
        group_column: str | None,
        seed: int,
    ) -> None:
        self._group_column = group_column
        shuffled = sorted(training, key=lambda example: digest(seed, example.id))
        # Labels take turns, so that a few examples show all of them.
        seen: Counter[str] = Counter()
        turn = {}
        for example in shuffled:
            label = example.gold if isinstance(example.gold, str) else ""
            turn[example.id] = seen[label] = seen[label] + 1
        self._pool = sorted(shuffled, key=lambda example: turn[example.id])
        self._exchange = exchange

    def first(self, count: int) -> list[RowExample]:
        if count > len(self._pool):
            raise _too_few(count, len(self._pool))
        return self._pool[:count]

    def take(self, count: int, prompt: str, row: Mapping[str, str]) -> list[Exchange]:
        """Return shots for a row, passing over those with its own prompt or from its group."""
        column, own = self._group_column, folded(prompt)
        group = column and folded(row[column])
        others = (one for one in self._pool if not column or folded(one.input[column]) != group)
        unrelated = (shot for shot in map(self._exchange, others) if folded(shot.question) != own)
        if len(taken := list(islice(unrelated, count))) < count:
            raise _too_few(count, len(taken))
        return taken


def _too_few(count: int, serving: int) -> UserError:
    return UserError(f"shots is {count}, but only {serving} training rows can serve.")
