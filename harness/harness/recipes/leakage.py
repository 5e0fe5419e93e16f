"""Keeping a task's test examples out of what a recipe learns from."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import suppress
from copy import copy
from functools import cached_property

from harness.data.example import AnyExample
from harness.tasks.duplicates import input_key
from harness.tasks.task import AnyTask
from harness.tasks.training import Trainable, training_examples
from harness.util.errors import UserError

log = logging.getLogger("harness")


class TrainingData:
    """A task's training examples, without those whose input is in one of its test splits."""

    def __init__(self, task: AnyTask) -> None:
        self._task = task
        self.counts: dict[str, int] = {}
        """Empty until the examples are read, which not every recipe does."""

    @cached_property
    def examples(self) -> list[AnyExample]:
        task = self._task
        training = training_examples(task)
        tested = {input_key(task, one.input) for one in _test_examples(task, training)}
        kept = [one for one in training if input_key(task, one.input) not in tested]
        if left_out := len(training) - len(kept):
            if not kept:
                raise UserError(
                    f"All {left_out:,} training examples are also test examples, so nothing is "
                    "left to train on. Give the task training data that it is not scored on."
                )
            log.warning("Left out %d training examples that are also test examples.", left_out)
            self.counts["also_in_test"] = left_out
        return kept

    def task(self) -> AnyTask:
        """The task as a recipe gets it: a copy that has only these training examples."""
        given = copy(self._task)
        if isinstance(given, Trainable):
            vars(given)["training_examples"] = lambda: self.examples
        return given


def _test_examples(task: AnyTask, training: Sequence[AnyExample]) -> Iterator[AnyExample]:
    """Yield the examples of every ranked split. Training on the sample is checked against none."""
    if task.split == "sample":
        return
    for split in task.splits:
        # A split that cannot be read cannot be scored. If that changes, its run is marked.
        with suppress(UserError):
            other = task if split == task.split else type(task)(task.options, split)
            if {"train", "sample"}.isdisjoint(other.unranked()):
                examples = other.examples()
                # A plugin's training split can have any name.
                if split == task.splits[0] or list(examples) != list(training):
                    yield from examples
