"""A task as labels on words, which an encoder can learn."""

from abc import ABC, abstractmethod
from collections.abc import Generator, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, TypeAlias

from harness.data.example import Example, Gold, Input, Output, Prediction


@dataclass(frozen=True)
class Tag:
    """Ask for each word's label, which is "" for none."""

    stage: str
    words: tuple[str, ...]
    marked: frozenset[int] = frozenset()
    """The words that the question is about, such as a cue whose roles are sought."""


Labels: TypeAlias = Sequence[str]
TagSteps: TypeAlias = Generator[Sequence[Tag], Sequence[Labels], Output]


class Tagging(ABC, Generic[Input, Gold, Output]):
    labels: Mapping[str, Labels]
    """By stage."""

    @abstractmethod
    def solve(self, input: Input, /) -> TagSteps[Prediction[Output]]:
        """As `Task.solve`."""

    @abstractmethod
    def training_pairs(self, example: Example[Input, Gold]) -> Iterable[tuple[Tag, Labels]]: ...
