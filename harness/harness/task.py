"""A benchmark: its examples, how to prompt for them, and how to show its errors."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, ClassVar, Generic, NamedTuple, TypeAlias, TypeVar

from pydantic import TypeAdapter

from harness import options
from harness.errors import UserError
from harness.requests import Reply, Request
from harness.serial import Json, to_json

Input = TypeVar("Input")
Gold = TypeVar("Gold")
Output = TypeVar("Output")


@dataclass(frozen=True)
class Example(Generic[Input, Gold]):
    id: str
    input: Input
    gold: Gold
    group: str
    """The unit that was sampled, such as a speech. Intervals treat it as one observation."""


@dataclass(frozen=True)
class Prediction(Generic[Output]):
    output: Output
    counts: Mapping[str, int] = field(default_factory=dict)
    """What happened on the way, such as `truncated` or `unparsed`."""


Steps: TypeAlias = Generator[Sequence[Request], Sequence[Reply], Output]
Fits: TypeAlias = Callable[[Request], bool]


class Piece(NamedTuple):
    """A stretch of text, with the name of the span that it belongs to."""

    text: str
    mark: str = ""


@dataclass(frozen=True)
class Explanation:
    """One example as `show` prints it: labelled lines of marked text."""

    correct: bool
    lines: Sequence[tuple[str, Sequence[Piece]]]


class Task(ABC, Generic[Input, Gold, Output]):
    """One split of a benchmark. Creating it reads no data."""

    Options: ClassVar[type[options.Options]] = options.Options
    prompt_options: ClassVar[tuple[str, ...]] = ()
    """The options that only shape prompts. Runs of unprompted systems do not record them."""
    version: ClassVar[int] = 1
    """Raise it when scores from before and after a change cannot be compared."""
    language: ClassVar[str]
    splits: ClassVar[tuple[str, ...]]
    """The first is the default. Runs on `sample` and `train` are never ranked."""
    metrics: ClassVar[tuple[str, ...]]
    headline: ClassVar[str]
    stages: ClassVar[tuple[str, ...]] = ()
    """The names that its requests give as their `stage`."""
    count_names: ClassVar[tuple[str, ...]] = ()
    """The counts that a prompted run reports even when they are zero."""

    # Inputs, gold and outputs are stored as JSON, and read back as these types.
    input_type: ClassVar[Any] = str
    gold_type: ClassVar[Any] = str
    output_type: ClassVar[Any] = str

    def __init__(self, options: options.Options, split: str | None = None) -> None:
        self.options = options
        self.split = split or self.splits[0]

    @abstractmethod
    def examples(self) -> Sequence[Example[Input, Gold]]: ...

    def training_examples(self) -> Sequence[Example[Input, Gold]]:
        raise UserError("This task has no training split.")

    @abstractmethod
    def solve(self, input: Input, fits: Fits, /) -> Steps[Prediction[Output]]:
        """Yield lists of requests, receive their replies, and return the prediction."""

    def check_output(self, example: Example[Input, Gold], output: Output) -> None:
        """Raise ValueError if someone else's output cannot be meant for this example."""

    def read_predictions(self, folder: Path) -> Mapping[str, Output]:
        """Outputs by example id, from a folder in the benchmark's own format."""
        raise UserError(f"{folder} is a folder, but this task reads JSON Lines of id and output.")

    def write_predictions(
        self, examples: Sequence[Example[Input, Gold]], outputs: Sequence[Output]
    ) -> Mapping[str, str]:
        """The text of each file that `read_predictions` would read, by file name."""
        raise UserError("This task has no format of its own. `harness show --json` gives outputs.")

    def explain(
        self, examples: Sequence[Example[Input, Gold]], outputs: Sequence[Output]
    ) -> list[Explanation]:
        def line(label: str, kind: Any, value: object) -> tuple[str, list[Piece]]:
            return label, [Piece(value if isinstance(value, str) else to_json(dump(kind, value)))]

        return [
            Explanation(
                correct=output == example.gold,
                lines=[
                    line("input", self.input_type, example.input),
                    line("gold", self.gold_type, example.gold),
                    line("predicted", self.output_type, output),
                ],
            )
            for example, output in zip(examples, outputs, strict=True)
        ]


AnyTask: TypeAlias = Task[Any, Any, Any]
AnyExample: TypeAlias = Example[Any, Any]

_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


def dump(kind: Any, value: object) -> Json:
    return _adapter(kind).dump_python(value, mode="json")


def load(kind: Any, value: Json) -> Any:
    return _adapter(kind).validate_python(value)
