"""`affective_generation`: write a text on a topic that expresses a given emotion."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import ClassVar

from harness import (
    Example,
    Explanation,
    Handles,
    Metric,
    Prediction,
    Request,
    Steps,
    Toolkit,
    UserError,
)
from harness.data import read_toml
from harness.tasks import Piece
from harness.util import Json
from harness_tasks import credits
from harness_tasks.benchmarks.emotion import shortcuts
from harness_tasks.benchmarks.emotion.data import EMOTIONS
from harness_tasks.benchmarks.emotion.metric import Affect, AffectOptions
from harness_tasks.kinds.options import Prompting
from harness_tasks.kinds.shots import RowExample
from harness_tasks.kinds.task import TemplateTask

SEED_PROMPTS = (
    "Write one sentence about {topic} that expresses {emotion}.",
    "You feel {emotion}. Tell a friend about {topic} in one sentence.",
    "Write a short comment on {topic} that is full of {emotion}.",
    "What would someone who feels {emotion} say about {topic}?",
    "Describe {topic} so that the reader feels {emotion}.",
    "Write a line for a film in which a person speaks of {topic} with {emotion}.",
    "Post a message about {topic}. Its mood is {emotion}.",
    "Write a headline about {topic} that conveys {emotion}.",
    "Recall a moment when {topic} filled you with {emotion}, in a few words.",
    "React to {topic} with strong {emotion}, in the first person.",
)


class GenerationOptions(Prompting):
    defaults: ClassVar[Mapping[str, Json]] = {
        "prompt": SEED_PROMPTS[0],
        "max_tokens": 40,
        "stop": "\n",
        "judges": {"comments": "goemotions", "subtitles": "xed", "nli": "mdeberta-nli"},
    }
    judges: dict[str, str]
    """Each objective's classifier. An empty one is left out."""


class AffectiveGeneration(TemplateTask):
    Options = GenerationOptions
    options: GenerationOptions
    language = "en"
    licence, credit = credits.AFFECTIVE_GENERATION
    splits = ("test", "train", "sample")
    headline = "mean"
    input_columns = ("emotion", "topic")
    writes_to_the_budget = True
    count_names = ("echoed", "only_named")

    def __init__(self, options: GenerationOptions, split: str | None = None) -> None:
        super().__init__(options, split)
        if options.shots:
            raise UserError("affective_generation has no right texts that could serve as shots.")
        self._judges = {name: judge for name, judge in options.judges.items() if judge}

    def rows(self, split: str) -> Sequence[RowExample]:
        """Decoding is greedy, so the topics are what makes the texts differ."""
        topics = read_toml(Path(__file__).with_name("topics.toml"))[split]
        return [
            Example(f"{topic}: {emotion}", {"emotion": emotion, "topic": topic}, emotion, topic)
            for topic in topics
            for emotion in EMOTIONS
        ]

    def own_metrics(self) -> Mapping[str, Metric]:
        options = AffectOptions(judges=self._judges, sample=self.split == "sample")
        return {"affect": Affect(options)}

    def right_answer(self, example: RowExample, request: Request) -> None:
        return None

    def handles(self, classes: Sequence[str] = ()) -> Handles:
        prompts = list(dict.fromkeys([self.options.prompt, *SEED_PROMPTS]))
        return Handles(prompts={"prompt": prompts}, objectives=list(self._judges))

    def solve(self, row: dict[str, str], toolkit: Toolkit) -> Steps[Prediction[str]]:
        written = yield from super().solve(row, toolkit)
        echoed = shortcuts.echoes(written.output, self.prompt_for(row), row["topic"])
        only_named = not echoed and shortcuts.only_names(written.output, row["topic"])
        return replace(written, counts={"echoed": echoed, "only_named": only_named})

    def explain(
        self, examples: Sequence[RowExample], predictions: Sequence[Prediction[str]]
    ) -> list[Explanation]:
        return [
            Explanation(None, [(k, [Piece(v)]) for k, v in (e.input | {"text": p.output}).items()])
            for e, p in zip(examples, predictions, strict=True)
        ]
