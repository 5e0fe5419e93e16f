"""Which rows each optimiser step trains on, and how they are split into micro-batches."""

import math
import random
from collections.abc import Iterator, Sequence, Sized
from dataclasses import dataclass
from itertools import islice
from typing import Generic, TypeAlias, TypeVar

from harness.data import AnyExample
from harness.tasks import hold_out
from harness_plugins.backends.hf.padding import batched_by_length
from harness_plugins.recipes.training.options import TrainingOptions

EPOCHS, FEWEST_STEPS, MOST_STEPS = 3, 100, 2000
FEWEST_TO_HOLD_OUT_FROM = 100
CHECKPOINTS, MOST_STEPS_BETWEEN = 10, 100
# A pass without gradients costs about a third, so this keeps validation to a twentieth of the time.
VALIDATION_SHARE, FEWEST_VALIDATION_ROWS = 0.15, 16

Row = TypeVar("Row", bound=Sized)
Indices: TypeAlias = list[int]


@dataclass(frozen=True)
class TrainingPlan(Generic[Row]):
    """All that one adapter or tagger is trained on. A row's length is its number of tokens."""

    name: str
    rows: Sequence[Row]
    held_out: Sequence[Row]
    batches: Sequence[Indices]
    """For each optimiser step, the indices of its rows."""

    @classmethod
    def shuffled(
        cls, name: str, rows: Sequence[Row], held_out: Sequence[Row], options: TrainingOptions
    ) -> "TrainingPlan[Row]":
        order = shuffled_epochs(range(len(rows)), random.Random(options.training_seed))
        return cls(name, rows, held_out, batches_of(order, EPOCHS * len(rows), options))

    @property
    def tokens(self) -> int:
        return sum(len(self.rows[index]) for batch in self.batches for index in batch)

    @property
    def longest(self) -> int:
        return max(map(len, [*self.rows, *self.held_out]))

    @property
    def steps_between_checkpoints(self) -> int:
        return min(math.ceil(len(self.batches) / CHECKPOINTS), MOST_STEPS_BETWEEN)

    def validation_rows(self) -> list[Row]:
        """The held-out rows that each checkpoint is validated on, limited to save time."""
        left = VALIDATION_SHARE * self.tokens * self.steps_between_checkpoints / len(self.batches)
        chosen: list[Row] = []
        for row in random.Random(0).sample(self.held_out, len(self.held_out)):
            if (left := left - len(row)) < 0 and len(chosen) >= FEWEST_VALIDATION_ROWS:
                break
            chosen.append(row)
        return chosen


def split_examples(
    examples: Sequence[AnyExample], options: TrainingOptions
) -> tuple[list[AnyExample], list[AnyExample]]:
    """Hold out examples for validation, but none of a small set, where they would be missed."""
    share = options.held_out if len(examples) >= FEWEST_TO_HOLD_OUT_FROM else 0
    return hold_out(examples, share, options.training_seed)


def shuffled_epochs(indices: Sequence[int], rng: random.Random) -> Iterator[int]:
    while True:
        yield from rng.sample(indices, len(indices))


def batches_of(order: Iterator[int], usual_rows: int, options: TrainingOptions) -> list[Indices]:
    usual = min(max(math.ceil(usual_rows / options.batch_size), FEWEST_STEPS), MOST_STEPS)
    return [list(islice(order, options.batch_size)) for _ in range(options.steps or usual)]


def micro_batches(
    batches: Sequence[Indices], lengths: Sequence[int], limit: int, fewest: int, processes: int
) -> list[list[Indices]]:
    """Split each batch into the same number of forward passes, with rows of like length together.

    Sorting across batches would save more padding, but would make each step's rows alike.
    """
    steps = [batched_by_length(batch, lengths, limit) for batch in batches]
    needed = math.ceil(max(fewest, *map(len, steps)) / processes) * processes
    for passes in steps:
        while len(passes) < min(needed, len(batches[0])):
            _, which, at = max(
                ((lengths[rows[0]] - lengths[rows[at]]) * (len(rows) - at), which, at)
                for which, rows in enumerate(passes)
                for at in range(1, len(rows))
            )
            passes[which : which + 1] = passes[which][:at], passes[which][at:]
    return steps
