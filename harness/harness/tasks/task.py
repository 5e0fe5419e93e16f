"""The class that every task extends."""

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
    """What a task knows about the model, and can use, while it writes prompts."""

    count_tokens: Callable[[str], int]
    """Returns the number of tokens that a text has for this model."""
    spare_tokens: Callable[[Request], int]
    """Returns the tokens left in the context after a request and its answer. It can be negative."""
    metrics: Mapping[str, Metric]
    """The task's metrics by name. A task can use a `SimilarityMetric` to select context."""
    has_likelihoods: Callable[[], bool] = lambda: True
    """Returns whether the model answers `LogProbability` requests."""
    classes: Sequence[str] = ()
    """The model's classes, if it is a classifier. It then answers only `Classify` requests."""
    is_trained: bool = False
    """Whether a recipe has trained the model on this task."""
    uses_chat: Callable[[Request], bool | None] = lambda _: None
    """Returns whether a request goes through a chat template, or None if that has no meaning."""
    ask: Callable[[Sequence[Request]], Sequence[Reply]] | None = None
    """Sends requests that belong to no one example, as calibration does. It is None in training."""

    def fits(self, request: Request) -> bool:
        """Return whether the prompt and its answer fit in the model's context."""
        return self.spare_tokens(request) >= 0


class Task(ABC, Generic[Input, Gold, Output]):
    """One split of a data set, with the way to prompt a model for its examples.

    A subclass sets `language`, `splits` and `metrics`, and defines `examples` and `solve`. Creating
    a task must not read any data.

    A task can also be `Trainable`, `Searchable` or `Taggable`, or have `NativeFiles`. It gains such
    a capability by defining its methods.
    """

    Options: ClassVar[type[options.Options]] = options.Options
    """The task's options for `--set`. Their values are in `self.options`."""
    prompt_options: ClassVar[tuple[str, ...]] = ()
    """The options that only shape prompts. A baseline's or a tagger's run does not record them."""
    version: ClassVar[int] = 1
    """Raise this number when scores from before and after a change cannot be compared."""
    name: ClassVar[str] = ""
    """The name of a task that is made from a file. Other tasks are named by their `Entry`."""
    language: str
    """The code of the data's language, such as `de`."""
    splits: ClassVar[tuple[str, ...]]
    """The names of the splits, of which the first is the default.

    `self.split` is the chosen one.
    """
    metrics: ClassVar[tuple[str, ...]] = ()
    """The names of the metrics that score the task."""
    headline: ClassVar[str] = ""
    """The score that verdicts are about. By default, it is the first score of the first metric."""
    licence: ClassVar[str] = ""
    """The licence of the data, as an SPDX identifier where it has one."""
    credit: ClassVar[str] = ""
    """Who made the data, as a paper would cite them."""
    stages: ClassVar[tuple[str, ...]] = ()
    """The names of the steps, if the task asks in several. Each request names its `stage`."""
    count_names: ClassVar[tuple[str, ...]] = ()
    """The counts that a prompted run reports even when they are zero."""
    writes_to_the_budget: ClassVar[bool] = False
    """Whether replies are meant to use up `max_tokens`. A cut-off reply is then no failure."""
    questions: ClassVar[tuple[Question, ...]] = ()
    """The questions that `harness rate` asks people about each output."""
    family: ClassVar[str] = ""
    """A name shared by tasks with the same prompts.

    A system that was adapted to one of these tasks keeps its settings on all of them.
    """

    input_type: ClassVar[Any] = str
    """The type of the inputs.

    They are stored as JSON, and pydantic reads them back as this type.
    """
    gold_type: ClassVar[Any] = str
    """The type of the gold answers."""
    output_type: ClassVar[Any] = str
    """The type of the predictions' outputs."""

    def __init__(self, options: options.Options, split: str | None = None) -> None:
        self.options = options
        self.split = split or self.splits[0]

    @property
    def info(self) -> TaskInfo:
        """The task's facts, from its attributes of the same names."""
        return TaskInfo.model_validate(self, from_attributes=True)

    @abstractmethod
    def examples(self) -> Sequence[Example[Input, Gold]]:
        """Return all examples of the split, in the same order every time."""

    @abstractmethod
    def solve(self, input: Input, toolkit: Toolkit, /) -> Steps[Prediction[Output]]:
        """Prompt the model for one input.

        This is a generator. It yields lists of requests, receives the list of replies to each, and
        returns the prediction.
        """

    def right_answer(self, example: Example[Input, Gold], request: Request) -> str | None:
        """Return the reply that a model is trained to give, or None if the gold does not say.

        By default, this is the example's first reference.
        """
        return example.references[0]

    def deduplication_key(self, input: Input) -> Input:
        """Return the part of an input that the model sees.

        Examples that share it are duplicates.
        """
        return input

    def data_counts(self) -> Mapping[str, int]:
        """Return counts about the data for every run, such as the rows that were left out."""
        return {}

    def own_metrics(self) -> Mapping[str, Metric]:
        """Return further metrics that the task builds itself, each under its class's `name`."""
        return {}

    def select(
        self, examples: Sequence[Example[Input, Gold]], limit: int | None = None
    ) -> Sequence[Example[Input, Gold]]:
        """Return the examples that suit the chosen options, and at most `limit` of them."""
        return examples[:limit]

    def unranked(self) -> list[str]:
        """Return the reasons, if any, why a run with this split and these options is not ranked."""
        return [self.split] if self.split in ("sample", "train") else []

    def read_output(
        self, example: Example[Input, Gold], written: Json
    ) -> Output | Prediction[Output]:
        """Read an output that was given to `harness score`.

        Raise `ValueError` if it cannot be meant for this example. Return a `Prediction` to add
        counts, such as `unparsed`.
        """
        output: Output = load(self.output_type, written)
        return output

    def explain(
        self, examples: Sequence[Example[Input, Gold]], predictions: Sequence[Prediction[Output]]
    ) -> list[Explanation]:
        """Return what `harness show` and the leaderboard display for each example."""
        return [
            Explanation.plain(
                dump(self.input_type, example.input),
                dump(self.gold_type, example.gold),
                dump(self.output_type, prediction.output),
            )
            for example, prediction in zip(examples, predictions, strict=True)
        ]


AnyTask: TypeAlias = Task[Any, Any, Any]
"""A task with any types of input, gold and output."""

_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


def data_settings(task: AnyTask) -> dict[str, Json]:
    """Return the settings that choose the task's data, without those that shape its prompts."""
    return task.options.model_dump(mode="json", exclude=set(task.prompt_options))


def dump_example(task: AnyTask, example: AnyExample) -> dict[str, Json]:
    """Return the JSON that identifies an example. Its metadata is no part of that."""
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
