"""What a system is given, what it should answer, and what it did answer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeAlias, TypeVar

from harness.util.hashing import Json

Input = TypeVar("Input")
Gold = TypeVar("Gold")
Output = TypeVar("Output")


@dataclass(frozen=True)
class Example(Generic[Input, Gold]):
    """One item of a task: the input that a system is given, and the gold that it should answer."""

    id: str
    input: Input
    gold: Gold
    group: str
    """The unit that was sampled, such as a speech. Intervals treat it as one observation."""
    metadata: Mapping[str, Json] = field(default_factory=dict, hash=False)
    """Other facts, such as unused columns. Runs keep them, and they never change a score."""

    @property
    def references(self) -> Sequence[str]:
        """The gold as texts, for text metrics. It may be a text, a list, or have `references`."""
        texts: Any = getattr(self.gold, "references", self.gold)
        return [texts] if isinstance(texts, str) else list(texts)


@dataclass(frozen=True)
class Prediction(Generic[Output]):
    """A system's output for one example."""

    output: Output
    counts: Mapping[str, int] = field(default_factory=dict)
    """What happened on the way, such as `truncated` or `unparsed`."""
    details: Mapping[str, Json] = field(default_factory=dict)
    """Whatever else the run should keep, such as the context that was selected."""


AnyExample: TypeAlias = Example[Any, Any]
"""An example of any task."""

# Keys of `Prediction.details` that the core and the board understand.
EDITED = "edited"
"""The key of the detail that holds the edited fields, as the system saw them."""
PROBABILITIES = "probabilities"
"""The key of the detail that holds the probability of each label."""


class EditedInput(dict[str, Any]):
    """An input in which an editor has replaced one field. It remembers the original."""

    def __init__(self, input: dict[str, Any], field: str, text: str) -> None:
        super().__init__(input | {field: text})
        self.original: dict[str, Any] = unedited(input)


def unedited(input: dict[str, Any]) -> dict[str, Any]:
    """Return an input as it was before any editor changed it.

    A task needs this to recognise the input among its few-shot examples.
    """
    return input.original if isinstance(input, EditedInput) else input
