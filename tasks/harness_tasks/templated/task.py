"""A task whose prompt is a template for a row: generation, or classification if it has labels."""

import json
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from typing import ClassVar

import numpy as np

from harness import (
    PROBABILITIES,
    Exchange,
    Generate,
    Handles,
    Json,
    LogProbability,
    Prediction,
    Request,
    Steps,
    Task,
    Toolkit,
    UserError,
    unedited,
    unknown,
)
from harness_tasks.templated import classifiers, template
from harness_tasks.templated.labels import label_in, label_named
from harness_tasks.templated.options import LABEL_LIST, Prompting
from harness_tasks.templated.shots import RowExample, Shots


class TemplateTask(Task[dict[str, str], str | list[str], str]):
    Options: ClassVar[type[Prompting]]
    options: Prompting
    prompt_options = tuple(Prompting.model_fields)
    training_defaults: ClassVar[Mapping[str, Json]] = {"shots": 0}
    input_type, gold_type = dict[str, str], str | list[str]
    columns: ClassVar[tuple[str, ...]] = ()
    """Those of a row, where they are known before the data is read."""
    group_column: ClassVar[str | None] = None
    training_split: ClassVar[str] = "train"

    def __init__(self, options: Prompting, split: str | None = None) -> None:
        super().__init__(options, split)
        if not set(template.columns_in(options.prompt)) - {LABEL_LIST}:
            raise UserError("The prompt shows no data. Put a {column} in it.")
        if self.columns and (others := set(options.columns()) - set(self.columns)):
            raise unknown("column", min(others), self.columns)
        listed = self.Options.defaults.get("labels", {})
        if unlisted := options.labels.keys() - listed.keys():
            raise unknown("label", min(unlisted), listed)

    @abstractmethod
    def rows(self, split: str) -> Sequence[RowExample]: ...

    def examples(self) -> Sequence[RowExample]:
        return self.rows(self.split)

    def training_examples(self) -> Sequence[RowExample]:
        return self.rows("sample_train" if self.split == "sample" else self.training_split)

    def trained_settings(self) -> dict[str, Json]:
        kept = {"prompt", "shots"} | (self.options.model_fields_set & {"premise", "hypothesis"})
        labels = {f"labels.{label}": words for label, words in self.options.labels.items()}
        return self.options.model_dump(include=kept, exclude_none=True) | labels

    def essence(self, row: dict[str, str]) -> dict[str, str]:
        return {name: row[name] for name in self.options.columns()}

    def right_answer(self, example: RowExample, request: Request) -> str | None:
        return self._exchange(example).answer

    def usual_shots(self) -> list[RowExample]:
        return self._shots.first(self.options.shots)

    def handles(self, classes: Sequence[str] = ()) -> Handles:
        options, fields = self.options, self.options.columns()
        setting = "hypothesis" if classes else "prompt"
        for_each_label = classifiers.hypothesis_of(options, classes) if classes else options.prompt
        text = for_each_label or (options.hypothesis if options.classes else None)
        return Handles(
            prompts={setting: [text]} if text else {},
            labels=options.labels if for_each_label else {},
            fields=fields,
            main_field=fields[0] if len(fields) == 1 else None,
        )

    def solve(self, row: dict[str, str], toolkit: Toolkit) -> Steps[Prediction[str]]:
        if toolkit.classes and self.options.labels:
            scores = yield from classifiers.label_scores(self.options, row, toolkit.classes)
            return self._likeliest(scores, {"without_shots": self.options.shots > 0})
        prompt = self.prompt_for(row)
        shots = self._shots.take(self.options.shots, self.prompt_for(unedited(row)), unedited(row))
        by_likelihood = bool(self.options.labels) and toolkit.has_likelihoods()
        ask = partial(self._scoring if by_likelihood else self._writing, prompt)
        requests = ask(tuple(shots))
        while shots and not all(map(toolkit.fits, requests)):
            shots.pop()
            requests = ask(tuple(shots))
        replies = yield requests
        counts = {"truncated": len(shots) < self.options.shots}
        if by_likelihood:
            return self._likeliest([reply.log_probability for reply in replies], counts)
        text = replies[0].text
        if not self.options.labels:
            return Prediction(text, counts)
        label = label_in(text, self.options.labels)
        counts |= {"label_from_generated_text": True, "unparsed": bool(text) and not label}
        return Prediction(label, counts)

    def prompt_for(self, row: Mapping[str, str]) -> str:
        return template.fill(self.options.prompt, self.options.with_label_list(row))

    def read_output(self, example: RowExample, written: Json) -> str:
        if isinstance(written, float | list | dict):
            raise ValueError("the output must be a text in quotes")
        # A label such as 1 or true often comes without its quotes.
        text = json.dumps(written) if isinstance(written, int) else written or ""
        if not self.options.labels:
            return text
        return label_named(text, self.options.labels) if text.strip() else ""

    def _likeliest(
        self, log_probabilities: Sequence[float | None], counts: Mapping[str, int]
    ) -> Prediction[str]:
        scores = np.array(log_probabilities, dtype=float)
        assert not np.isnan(scores).any()
        shares = np.exp(np.nan_to_num(scores) - np.nan_to_num(scores).max())
        probabilities = dict(
            zip(self.options.labels, (shares / shares.sum()).tolist(), strict=True)
        )
        label = list(self.options.labels)[scores.argmax()]
        return Prediction(label, counts, {PROBABILITIES: probabilities})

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
        return Shots(training, self._exchange, self.group_column, self.options.seed)

    def _exchange(self, example: RowExample) -> Exchange:
        gold = example.gold
        answer = self.options.labels[gold] if isinstance(gold, str) else gold[0]
        return Exchange(self.prompt_for(example.input), answer)
