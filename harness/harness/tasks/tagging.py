"""A task as labels on words, which an encoder can learn."""

from abc import ABC, abstractmethod
from collections.abc import Generator, Iterable, Mapping, Sequence
from typing import Any, Generic, Protocol, TypeAlias, runtime_checkable

from harness.backends.requests import Tag
from harness.data.example import Example, Gold, Input, Output, Prediction
from harness.tasks.task import AnyTask
from harness.util.errors import UserError

Labels: TypeAlias = Sequence[str]
"""A list of labels, such as one for each word of a sentence."""
TagSteps: TypeAlias = Generator[Sequence[Tag], Sequence[Labels], Output]
"""A generator that yields lists of `Tag` requests, is sent their labels, and returns its result."""


class Tagging(ABC, Generic[Input, Gold, Output]):
    """A task expressed as token classification, so that an encoder can be trained on it."""

    labels: Mapping[str, Labels]
    """The possible labels in each stage, by the stage's name."""

    @abstractmethod
    def solve(self, input: Input, /) -> TagSteps[Prediction[Output]]:
        """Yield lists of `Tag` requests, receive the labels of each, and return a prediction."""

    @abstractmethod
    def lessons(self, example: Example[Input, Gold]) -> Iterable[tuple[Tag, Labels]]:
        """Return the training rows for one example: each `Tag` request with its right labels."""


@runtime_checkable
class Taggable(Protocol):
    """A task that the recipe `tagger` can train an encoder on."""

    def tagging(self) -> Tagging[Any, Any, Any]:
        """Return the task expressed as token classification."""


def tagging_of(task: AnyTask) -> Tagging[Any, Any, Any]:
    """Return a task's `Tagging`. Raises `UserError` unless the task is `Taggable`."""
    if not isinstance(task, Taggable):
        raise UserError("This task does not label words, so a tagger cannot do it.")
    return task.tagging()
