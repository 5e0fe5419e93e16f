"""`emotion`: which of Ekman's six emotions a comment expresses, if any."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

from harness.util import Json
from harness_tasks.benchmarks.emotion import data
from harness_tasks.kinds.options import Prompting
from harness_tasks.kinds.shots import RowExample
from harness_tasks.kinds.task import TemplateTask

HYPOTHESIS = "The text expresses {label}."


class EmotionOptions(Prompting):
    defaults: ClassVar[Mapping[str, Json]] = {
        "prompt": "Name the emotion of the comment. Choose from: {label_list}.\n"
        "Comment: {text}\nEmotion:",
        "labels": {label: label for label in (*data.EMOTIONS, data.NEUTRAL)},
        "hypothesis": HYPOTHESIS,
        "max_tokens": 16,
    }


class Emotion(TemplateTask):
    Options = EmotionOptions
    language = "en"
    splits = ("test", "dev", "train", "sample")
    metrics = ("classification",)
    headline = "macro_f1"
    columns = ("text",)

    def rows(self, split: str) -> Sequence[RowExample]:
        return data.comments(split).rows

    def data_counts(self) -> Mapping[str, int]:
        return {"left_out_for_several_labels": data.comments(self.split).with_several_labels}
