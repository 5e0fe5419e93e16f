"""Keeping a task's test examples out of what a recipe learns from."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, cast

from harness.data.example import AnyExample
from harness.tasks.duplicates import input_key
from harness.tasks.task import AnyTask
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
        training = task.training_examples()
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
        """The task as a recipe gets it."""
        return cast(AnyTask, _WithTrainingData(self._task, self))


class _WithTrainingData:
    """A wrapper and no subclass, so that the task still draws its shots from all its examples."""

    def __init__(self, task: AnyTask, data: TrainingData) -> None:
        self._wrapped, self._data = task, data

    def training_examples(self) -> Sequence[AnyExample]:
        return self._data.examples

    def for_training(self) -> "_WithTrainingData":
        return _WithTrainingData(self._wrapped.for_training(), self._data)

    def __getattribute__(self, name: str) -> Any:
        """This passes on `__class__` too, so a recipe can ask which task it has."""
        if name in ("training_examples", "for_training", "_wrapped", "_data"):
            return super().__getattribute__(name)
        return getattr(self._wrapped, name)


def _test_examples(task: AnyTask, training: Sequence[AnyExample]) -> Iterator[AnyExample]:
    """Of every split on which a run is ranked. The sample is a world of its own."""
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
