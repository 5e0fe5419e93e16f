"""A task as labels on words, which an encoder can learn."""

from abc import ABC, abstractmethod
from collections.abc import Generator, Iterable, Mapping, Sequence
from typing import Any, Generic, Protocol, TypeAlias, runtime_checkable

from harness.backends.requests import Tag
from harness.data.example import Example, Gold, Input, Output, Prediction
from harness.tasks.task import AnyTask
from harness.util.errors import UserError

Labels: TypeAlias = Sequence[str]
TagSteps: TypeAlias = Generator[Sequence[Tag], Sequence[Labels], Output]


class Tagging(ABC, Generic[Input, Gold, Output]):
    """How a task is put as labels on words."""

    labels: Mapping[str, Labels]
    """By stage."""

    @abstractmethod
    def solve(self, input: Input, /) -> TagSteps[Prediction[Output]]:
        """Yield lists of `Tag` requests, receive the labels of each, and return a prediction."""

    @abstractmethod
    def lessons(self, example: Example[Input, Gold]) -> Iterable[tuple[Tag, Labels]]:
        """The requests that a training example leads to, each with its right labels."""


@runtime_checkable
class Taggable(Protocol):
    """A task that the recipe `tagger` can train an encoder on."""

    def tagging(self) -> Tagging[Any, Any, Any]:
        """The task as labels on words."""


def tagging_of(task: AnyTask) -> Tagging[Any, Any, Any]:
    """The task as labels on words. Raises `UserError` unless it is `Taggable`."""
    if not isinstance(task, Taggable):
        raise UserError("This task does not label words, so a tagger cannot do it.")
    return task.tagging()
