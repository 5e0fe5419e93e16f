"""Few-shot examples from a task file's training rows."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from itertools import islice

from harness import Exchange, UserError, digest
from harness_tasks.taskfile.examples import RowExample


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
        self._pool = [(e, exchange(e)) for e in sorted(shuffled, key=lambda e: turn[e.id])]

    def take(self, count: int, prompt: str, row: Mapping[str, str]) -> list[Exchange]:
        """None has the row's own prompt, or comes from its group."""
        group = row[self._group_column].strip() if self._group_column else None
        unrelated = (
            exchange
            for example, exchange in self._pool
            if exchange.question.split() != prompt.split() and example.group != group
        )
        if len(taken := list(islice(unrelated, count))) < count:
            raise UserError(f"shots is {count}, but only {len(taken)} training rows can serve.")
        return taken
