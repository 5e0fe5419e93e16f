"""A benchmark: its examples, how to prompt for them, and how to show its errors."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, ClassVar, Generic, Self, TypeAlias, get_origin

from pydantic import TypeAdapter

from harness import options
from harness.backends.requests import Reply, Request, Steps
from harness.data.example import Example, Gold, Input, Output, Prediction
from harness.metrics.metric import Metric
from harness.tasks.explanation import Explanation
from harness.tasks.rubric import Question
from harness.tasks.tagging import Tagging
from harness.util.errors import UserError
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
        return self.spare_tokens(request) >= 0


@dataclass(frozen=True)
class Handles:
    """What recipes can change about a task while the model stays as it is."""

    prompts: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """Settings that can be reworded, each with its present text and then any others to try."""
    labels: Mapping[str, str] = field(default_factory=dict)
    """Each label's words, which the setting `labels.LABEL` changes."""
    fields: Sequence[str] = ()
    """The keys of an input whose texts can be edited."""
    main_field: str | None = None
    rewriting: str | None = None
    """What a model is told when it rewrites the main field."""
    objectives: Sequence[str] = ()
    """The scores that a search raises, if not the headline."""


class Task(ABC, Generic[Input, Gold, Output]):
    """One split of a benchmark. Creating it reads no data."""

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
    training_defaults: ClassVar[Mapping[str, Json]] = {}
    """Settings that differ when a model is trained, such as no examples in the prompt."""

    # Inputs, gold and outputs are stored as JSON, and read back as these types.
    input_type: ClassVar[Any] = str
    gold_type: ClassVar[Any] = str
    output_type: ClassVar[Any] = str

    def __init__(self, options: options.Options, split: str | None = None) -> None:
        self.options = options
        self.split = split or self.splits[0]

    @abstractmethod
    def examples(self) -> Sequence[Example[Input, Gold]]: ...

    @abstractmethod
    def solve(self, input: Input, toolkit: Toolkit, /) -> Steps[Prediction[Output]]:
        """Yield lists of requests, receive their replies, and return the prediction."""

    def blank_output(self) -> Output | None:
        """One that scores 0, for an example that a content filter stops. None if there is none."""
        blanks: dict[object, Any] = {str: "", list: []}
        return blanks.get(get_origin(self.output_type) or self.output_type)

    def training_examples(self) -> Sequence[Example[Input, Gold]]:
        raise UserError("This task has no training split.")

    def can_train(self) -> bool:
        """Whether it has training examples, without reading them."""
        return type(self).training_examples is not Task.training_examples

    def files(self) -> Sequence[Path]:
        """For a task that is made from a file: all that another machine needs to run it."""
        return ()

    def for_training(self) -> Self:
        """The task that can solve the training examples. Raise `UserError` if they do not suit."""
        return self

    def right_answer(self, example: Example[Input, Gold], request: Request) -> str | None:
        """What a model is trained to reply. None where the gold does not say."""
        return example.references[0]

    def trained_settings(self) -> dict[str, Json]:
        """Those with which a trained model is prompted as it was trained."""
        return self.options.model_dump(mode="json", include=set(self.prompt_options))

    def few_shot_examples(self) -> Sequence[Example[Input, Gold]]:
        """The training examples that prompts show. A search neither uses nor holds them out."""
        return ()

    def reads_training_data(self, toolkit: Toolkit) -> bool:
        """Whether a prompted run depends on the training examples."""
        return bool(self.few_shot_examples())

    def handles(self, classes: Sequence[str] = ()) -> Handles:
        """`classes` are the model's, if it is a classifier."""
        return Handles()

    def tagging(self) -> Tagging[Input, Gold, Output]:
        raise UserError("This task does not label words, so a tagger cannot do it.")

    def training_corpus(self) -> str | Path | None:
        """The name or path of the transcripts that `pretrain` reads by default."""
        return None

    def running_texts(self) -> Sequence[str]:
        """Documents whose likelihood is scored. A system that was trained on one is not ranked."""
        return ()

    def deduplication_key(self, input: Input) -> Input:
        """What the model sees of an input. Examples in which this is equal count as the same."""
        return input

    def data_settings(self) -> dict[str, Json]:
        return self.options.model_dump(mode="json", exclude=set(self.prompt_options))

    def data_counts(self) -> Mapping[str, int]:
        """For every run, such as the rows of the split that were left out."""
        return {}

    def dumped(self, example: Example[Input, Gold]) -> dict[str, Json]:
        return {
            "id": example.id,
            "group": example.group,
            "input": dump(self.input_type, example.input),
            "gold": dump(self.gold_type, example.gold),
        }

    def own_metrics(self) -> Mapping[str, Metric]:
        """Metrics that only the task can set up, under the names that their classes have."""
        return {}

    def check_metric(self, name: str, metric: Metric) -> None:
        """Where users choose the metrics: raise `UserError` if this one does not suit."""

    def can_solve(self, example: Example[Input, Gold]) -> bool:
        """False leaves out an example that the chosen options cannot serve."""
        return True

    def limited(
        self, examples: Sequence[Example[Input, Gold]], limit: int
    ) -> Sequence[Example[Input, Gold]]:
        """Those that `--limit` keeps."""
        return examples[:limit]

    def unranked(self) -> list[str]:
        """The reasons, if any, to keep runs with this split and these options out of rankings."""
        return [self.split] if self.split in ("sample", "train") else []

    def read_outputs(self, written: Sequence[Json]) -> Sequence[Json]:
        """What only a whole file's outputs can settle. Each then goes to `read_output`."""
        return written

    def read_output(
        self, example: Example[Input, Gold], written: Json
    ) -> Output | Prediction[Output]:
        """Someone else's output. Raises ValueError if it cannot be meant for this example.

        A `Prediction` brings counts with it, such as `unparsed`.
        """
        output: Output = load(self.output_type, written)
        return output

    def read_predictions(self, folder: Path) -> tuple[Mapping[str, Output], Sequence[Path]]:
        """From the benchmark's own format: outputs by example id, and files not in the split."""
        raise UserError(f"{folder} is a folder, but this task reads JSON Lines of id and output.")

    def write_predictions(
        self, examples: Sequence[Example[Input, Gold]], outputs: Sequence[Output]
    ) -> Mapping[str, str]:
        """The text of each file that `read_predictions` would read, by name. Else JSON Lines."""
        return {}

    def explain(
        self, examples: Sequence[Example[Input, Gold]], predictions: Sequence[Prediction[Output]]
    ) -> list[Explanation]:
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


def dump(kind: Any, value: object) -> Json:
    return _adapter(kind).dump_python(value, mode="json")


def load(kind: Any, value: Json) -> Any:
    return _adapter(kind).validate_python(value)
