"""The task that a task file describes: generation, or classification if it has labels."""

import json
from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from typing import ClassVar, Self

import numpy as np

from harness import (
    Exchange,
    Generate,
    Json,
    LogProbability,
    Metric,
    Prediction,
    Request,
    Steps,
    Task,
    Toolkit,
    UserError,
    unknown,
    user_path,
)
from harness_tasks.taskfile import template
from harness_tasks.taskfile.examples import RowExample, label_named, read_examples
from harness_tasks.taskfile.labels import label_in
from harness_tasks.taskfile.shots import Shots
from harness_tasks.taskfile.spec import Prompting, Spec, read_spec
from harness_tasks.taskfile.tables import column_name


class FileTask(Task[dict[str, str], str | list[str], str]):
    spec: ClassVar[Spec]
    options: Prompting
    prompt_options = tuple(Prompting.model_fields)
    training_defaults: ClassVar[Mapping[str, Json]] = {"shots": 0}
    input_type, gold_type = dict[str, str], str | list[str]

    def __init__(self, options: Prompting, split: str | None = None) -> None:
        super().__init__(options, split)
        self._shown = template.columns_in(options.prompt)
        if not self._shown:
            raise UserError(f"The prompt of {self.name} shows no data. Put a {{column}} in it.")
        if given_away := set(self._shown) & set(map(column_name, self.spec.target)):
            raise UserError(f"The prompt of {self.name} shows the target {{{given_away.pop()}}}.")
        if options.shots and "train" not in self.spec.data:
            raise UserError(
                f'shots needs training rows: add train = "FILE" to the data of {self.name}.'
            )
        if unlisted := options.labels.keys() - self.spec.prompting.labels.keys():
            raise unknown("label", min(unlisted), self.spec.prompting.labels)

    def check_metric(self, name: str, metric: Metric) -> None:
        if not (metric.for_task_files or (self.options.labels and name == "classification")):
            raise UserError(f"{self.name} asks for the metric {name}, which does not score text.")

    def examples(self) -> list[RowExample]:
        return read_examples(self.spec, self.split, self._shown)

    def training_examples(self) -> Sequence[RowExample]:
        if "train" not in self.spec.data:
            raise UserError(f'{self.name} has no training split. Add train = "FILE" to its data.')
        return read_examples(self.spec, "train", self._shown)

    def trained_settings(self) -> dict[str, Json]:
        labels = {f"labels.{label}": words for label, words in self.options.labels.items()}
        return self.options.model_dump(include={"prompt", "shots"}) | labels

    def right_answer(self, example: RowExample, request: Request) -> str:
        return self._exchange(example).answer

    def solve(self, row: dict[str, str], toolkit: Toolkit) -> Steps[Prediction[str]]:
        prompt = template.fill(self.options.prompt, row)
        shots = self._shots.take(self.options.shots, prompt, row)
        by_likelihood = bool(self.options.labels) and toolkit.has_likelihoods()
        ask = partial(self._scoring if by_likelihood else self._writing, prompt)
        requests = ask(tuple(shots))
        while shots and not all(map(toolkit.fits, requests)):
            shots.pop()
            requests = ask(tuple(shots))
        replies = yield requests
        counts = {"truncated": len(shots) < self.options.shots}
        if by_likelihood:
            likelihoods = np.array([reply.log_probability for reply in replies], dtype=float)
            assert not np.isnan(likelihoods).any()
            return Prediction(list(self.options.labels)[likelihoods.argmax()], counts)
        text = replies[0].text
        if not self.options.labels:
            return Prediction(text, counts)
        label = label_in(text, self.options.labels)
        counts |= {"label_from_generated_text": True, "unparsed": bool(text) and not label}
        return Prediction(label, counts)

    def read_output(self, example: RowExample, written: Json) -> str:
        if isinstance(written, float | list | dict):
            raise ValueError("the output must be a text in quotes")
        # A label such as 1 or true often comes without its quotes.
        text = json.dumps(written) if isinstance(written, int) else written or ""
        if not self.options.labels:
            return text
        return label_named(text, self.options.labels) if text.strip() else ""

    def _writing(self, prompt: str, history: tuple[Exchange, ...]) -> Sequence[Request]:
        return [Generate(prompt, history, max_tokens=self.options.max_tokens, stop=self._stop)]

    def _scoring(self, prompt: str, history: tuple[Exchange, ...]) -> Sequence[Request]:
        space = "" if prompt[-1:].isspace() else " "
        return [
            LogProbability(prompt, history, continuation=space + words)
            for words in self.options.labels.values()
        ]

    @cached_property
    def _stop(self) -> tuple[str, ...]:
        """After examples, a base model goes on to make up the next prompt."""
        opening = self.options.prompt.partition("{")[0].strip().partition("\n")[0]
        return self.options.stop or ((f"\n\n{opening}",) if self.options.shots else ())

    @cached_property
    def _shots(self) -> Shots:
        training = self.training_examples() if self.options.shots else []
        group = self.spec.group and column_name(self.spec.group)
        return Shots(training, self._exchange, group, self.options.seed)

    def _exchange(self, example: RowExample) -> Exchange:
        gold = example.gold
        answer = self.options.labels[gold] if isinstance(gold, str) else gold[0]
        return Exchange(template.fill(self.options.prompt, example.input), answer)


def task_from_file(target: str) -> list[type[FileTask]]:
    described = read_spec(user_path(target))
    defaults = described.prompting.model_dump(exclude={"labels"})
    defaults |= {f"labels.{key}": words for key, words in described.prompting.labels.items()}

    class WithDefaults(Prompting):
        @classmethod
        def from_settings(cls, settings: Mapping[str, object], prefix: str = "") -> Self:
            # A line break is hard to type on a command line.
            typed = {
                key: value.replace("\\n", "\n")
                for key in ("prompt", "stop")
                if isinstance(value := settings.get(key), str) and value != defaults[key]
            }
            return super().from_settings({**defaults, **settings, **typed}, prefix)

    class Described(FileTask):
        spec = described
        Options = WithDefaults
        name = described.name
        language = described.language
        splits = tuple(
            sorted(described.data, key=lambda split: (split != "test", split == "train"))
        )
        metrics = described.metrics

    return [Described]
