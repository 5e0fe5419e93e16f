"""What both tasks share: their splits, data and options."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import ClassVar, Self, TypeVar

from pydantic import PositiveInt

from harness import Example, Handles, Toolkit
from harness.metrics import SimilarityMetric
from harness.options import UserPath
from harness.tasks import TrainingHooks
from harness.util import Json
from harness_tasks import credits
from harness_tasks.benchmarks.fredsum.data import Debates
from harness_tasks.own_data import CUSTOM, OwnDataOptions, OwnDataTask

Input = TypeVar("Input")
Gold = TypeVar("Gold")


class FredSumOptions(OwnDataOptions):
    instruction: str | None = None
    transcript_tokens: PositiveInt | None = None
    answer_tokens: PositiveInt = 512
    train_data: UserPath | None = None


class FredSum(OwnDataTask[Input, Gold, str], TrainingHooks):
    options: FredSumOptions
    prompt_options = ("instruction", "context", "transcript_tokens", "answer_tokens", "train_data")
    language = "fr"
    licence, credit = credits.FREDSUM
    splits = ("test", "train", "sample", CUSTOM)
    metrics: ClassVar[tuple[str, ...]] = ("rouge", "bertscore")
    headline = "bertscore_f1"
    usual_instruction: ClassVar[str]

    def training_examples(self) -> Sequence[Example[Input, Gold]]:
        training = self.for_training()
        return training.select(training.examples())

    def for_training(self) -> Self:
        """The sample has no training split, so it trains on itself."""
        own = self.options.train_data
        self.refuse_data_for_training(allowed=own)
        split = CUSTOM if own else "sample" if self.split == "sample" else "train"
        return type(self)(self.options.model_copy(update={"data": own}), split)

    def trained_settings(self) -> dict[str, Json]:
        return {k: v for k, v in super().trained_settings().items() if k != "train_data"}

    def handles(self, classes: Sequence[str] = ()) -> Handles:
        return Handles(prompts={"instruction": [self.instruction]})

    @property
    def instruction(self) -> str:
        return self.options.instruction or self.usual_instruction

    def training_corpus(self) -> str | Path:
        training = self.for_training()
        return "fredsum" if training.split == "train" else training.debates.folder / "transcript"

    @cached_property
    def debates(self) -> Debates:
        return Debates(self.split, self.options.data)


def bertscore(toolkit: Toolkit) -> SimilarityMetric:
    metric = toolkit.metrics["bertscore"]
    assert isinstance(metric, SimilarityMetric)
    return metric
