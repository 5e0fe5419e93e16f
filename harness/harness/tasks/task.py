"""A benchmark: its examples, how to prompt for them, and how to show its errors."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, ClassVar, Generic, TypeAlias

from pydantic import TypeAdapter

from harness import options
from harness.backends.requests import Reply, Request, Steps
from harness.data.example import AnyExample, Example, Gold, Input, Output, Prediction
from harness.metrics.metric import Metric
from harness.tasks.explanation import Explanation
from harness.tasks.info import TaskInfo
from harness.tasks.rubric import Question
from harness.util.hashing import Json


@dataclass(frozen=True, eq=False)
class Toolkit:
    """What a task can use while it writes prompts."""

    count_tokens: Callable[[str], int]
    spare_tokens: Callable[[Request], int]
    """What the model's context has left after the prompt and its answer. Negative if too little."""
    metrics: Mapping[str, Metric]
    has_likelihoods: Callable[[], bool] = lambda: True
    """Whether the model answers `LogProbability` requests."""
    classes: Sequence[str] = ()
    """Those of a classifier, which answers only `Classify` requests."""
    is_trained: bool = False
    """Whether the model has learnt this task's answers."""
    uses_chat: Callable[[Request], bool | None] = lambda _: None
    ask: Callable[[Sequence[Request]], Sequence[Reply]] | None = None
    """For requests that belong to no one example, as in calibration. None during training."""

    def fits(self, request: Request) -> bool:
        """Whether the prompt and its answer fit in the model's context."""
        return self.spare_tokens(request) >= 0


class Task(ABC, Generic[Input, Gold, Output]):
    """One split of a benchmark: its examples, how to prompt for them, and how to explain errors.

    Creating a task reads no data. A task can also be `Trainable`, `Searchable` or `Taggable`, or
    have `NativeFiles`. It gains such a capability by defining its methods.
    """

    Options: ClassVar[type[options.Options]] = options.Options
    prompt_options: ClassVar[tuple[str, ...]] = ()
    """The options that only shape prompts. Runs of unprompted systems do not record them."""
    version: ClassVar[int] = 1
    """Raise it when scores from before and after a change cannot be compared."""
    name: ClassVar[str] = ""
    """Only for a task that is made from a file. The others are named by their `Entry`."""
    language: str
    splits: ClassVar[tuple[str, ...]]
    """The first is the default."""
    metrics: ClassVar[tuple[str, ...]] = ()
    headline: ClassVar[str] = ""
    """The measure that verdicts are about. By default, the first metric's first."""
    licence: ClassVar[str] = ""
    """The licence of the data, as an SPDX identifier where it has one."""
    credit: ClassVar[str] = ""
    """Who made the data, as a paper would cite them."""
    stages: ClassVar[tuple[str, ...]] = ()
    """The names that its requests give as their `stage`."""
    count_names: ClassVar[tuple[str, ...]] = ()
    """The counts that a prompted run reports even when they are zero."""
    writes_to_the_budget: ClassVar[bool] = False
    """Whether replies are meant to go on until their tokens run out, so that none fails by it."""
    questions: ClassVar[tuple[Question, ...]] = ()
    """For `harness rate`, which shows raters an example's input and output."""
    family: ClassVar[str] = ""
    """Shared by tasks with the same prompts. A system trained on one keeps its settings on all."""

    # Inputs, gold and outputs are stored as JSON, and read back as these types.
    input_type: ClassVar[Any] = str
    gold_type: ClassVar[Any] = str
    output_type: ClassVar[Any] = str

    def __init__(self, options: options.Options, split: str | None = None) -> None:
        self.options = options
        self.split = split or self.splits[0]

    @property
    def info(self) -> TaskInfo:
        """The task's facts, from its attributes of the same names."""
        return TaskInfo.model_validate(self, from_attributes=True)

    @abstractmethod
    def examples(self) -> Sequence[Example[Input, Gold]]:
        """All examples of the split, in the same order every time."""

    @abstractmethod
    def solve(self, input: Input, toolkit: Toolkit, /) -> Steps[Prediction[Output]]:
        """Yield lists of requests, receive their replies, and return the prediction."""

    def right_answer(self, example: Example[Input, Gold], request: Request) -> str | None:
        """What a model is trained to reply. None where the gold does not say."""
        return example.references[0]

    def deduplication_key(self, input: Input) -> Input:
        """What the model sees of an input. Examples in which this is equal count as the same."""
        return input

    def data_counts(self) -> Mapping[str, int]:
        """Counts that every run reports, such as the rows of the split that were left out."""
        return {}

    def own_metrics(self) -> Mapping[str, Metric]:
        """Metrics that only the task can set up, under the names that their classes have."""
        return {}

    def select(
        self, examples: Sequence[Example[Input, Gold]], limit: int | None = None
    ) -> Sequence[Example[Input, Gold]]:
        """The examples to run: those that the chosen options can serve, cut to `--limit`."""
        return examples[:limit]

    def unranked(self) -> list[str]:
        """The reasons, if any, to keep runs with this split and these options out of rankings."""
        return [self.split] if self.split in ("sample", "train") else []

    def read_output(
        self, example: Example[Input, Gold], written: Json
    ) -> Output | Prediction[Output]:
        """Someone else's output. Raises ValueError if it cannot be meant for this example.

        A `Prediction` brings counts with it, such as `unparsed`.
        """
        output: Output = load(self.output_type, written)
        return output

    def explain(
        self, examples: Sequence[Example[Input, Gold]], predictions: Sequence[Prediction[Output]]
    ) -> list[Explanation]:
        """For each example, what `harness show` and the leaderboard display of it."""
        return [
            Explanation.plain(
                dump(self.input_type, example.input),
                dump(self.gold_type, example.gold),
                dump(self.output_type, prediction.output),
            )
            for example, prediction in zip(examples, predictions, strict=True)
        ]


AnyTask: TypeAlias = Task[Any, Any, Any]

_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


def data_settings(task: AnyTask) -> dict[str, Json]:
    """The settings that choose the task's data, and not its prompts."""
    return task.options.model_dump(mode="json", exclude=set(task.prompt_options))


def dump_example(task: AnyTask, example: AnyExample) -> dict[str, Json]:
    """What identifies an example. Its metadata is no part of that."""
    return {
        "id": example.id,
        "group": example.group,
        "input": dump(task.input_type, example.input),
        "gold": dump(task.gold_type, example.gold),
    }


def dump(kind: Any, value: object) -> Json:
    return _adapter(kind).dump_python(value, mode="json")


def load(kind: Any, value: Json) -> Any:
    return _adapter(kind).validate_python(value)
