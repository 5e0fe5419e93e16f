"""What both tasks share: their splits, data and options."""

from functools import cached_property
from typing import ClassVar, Generic, TypeVar

from pydantic import PositiveInt

import harness
from harness import SimilarityMetric, Task, Toolkit, UserError, UserPath
from harness_tasks.fredsum.data import Debates

Input = TypeVar("Input")
Gold = TypeVar("Gold")


class FredSumOptions(harness.Options):
    transcript_tokens: PositiveInt | None = None
    answer_tokens: PositiveInt = 512
    data: UserPath | None = None


class FredSum(Task[Input, Gold, str], Generic[Input, Gold]):
    options: FredSumOptions
    prompt_options = ("context", "transcript_tokens", "answer_tokens")
    language = "fr"
    splits = ("test", "train", "sample", "custom")
    metrics: ClassVar[tuple[str, ...]] = ("rouge", "bertscore")
    headline = "bertscore_f1"

    def __init__(self, options: FredSumOptions, split: str | None = None) -> None:
        super().__init__(options, split or ("custom" if options.data else None))
        if (self.split == "custom") != (options.data is not None):
            raise UserError(
                "--set data=FOLDER and the custom split go together. Leave out --split."
            )

    @cached_property
    def debates(self) -> Debates:
        return Debates(self.split, self.options.data)


def bertscore(toolkit: Toolkit) -> SimilarityMetric:
    metric = toolkit.metrics["bertscore"]
    assert isinstance(metric, SimilarityMetric)
    return metric
