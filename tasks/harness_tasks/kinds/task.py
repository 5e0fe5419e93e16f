"""A task whose prompt is a template for a row: generation, or classification if it has labels."""

import json
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import ClassVar
from weakref import WeakKeyDictionary

from harness import Exchange, Handles, Prediction, Request, Steps, Task, Toolkit, UserError, unknown
from harness.data import unedited
from harness.tasks import FewShot, TrainingHooks
from harness.util import Json
from harness_tasks.kinds import calibration, classifiers, template
from harness_tasks.kinds.labels import labels_named
from harness_tasks.kinds.methods import (
    LikeliestLabel,
    Method,
    WrittenLabel,
    WrittenText,
    likeliest,
)
from harness_tasks.kinds.options import LABEL_LIST, Prompting
from harness_tasks.kinds.replies import LabelReader
from harness_tasks.kinds.shots import RowExample, Shots

SAMPLE_TRAINING = "sample_train"
"""The rows that stand in for the training split when the `sample` split is scored."""


class TemplateTask(Task[dict[str, str], str | list[str], str], TrainingHooks, FewShot):
    Options: ClassVar[type[Prompting]]
    options: Prompting
    prompt_options = tuple(Prompting.model_fields)
    training_defaults: ClassVar[Mapping[str, Json]] = {"shots": 0}
    input_type, gold_type = dict[str, str], str | list[str]
    input_columns: ClassVar[tuple[str, ...]] = ()
    """The columns that a prompt can show, if they are known before the data is read."""
    group_column: ClassVar[str | None] = None
    version = 2

    def __init__(self, options: Prompting, split: str | None = None) -> None:
        super().__init__(options, split)
        self._methods: WeakKeyDictionary[Toolkit, Method] = WeakKeyDictionary()
        if not set(template.columns_in(options.prompt)) - {LABEL_LIST}:
            raise UserError("The prompt shows no data. Put a {column} in it.")
        if self.input_columns and (others := set(options.columns()) - set(self.input_columns)):
            raise unknown("column", min(others), self.input_columns)
        listed = self.Options.defaults.get("labels", {})
        if unlisted := options.labels.keys() - listed.keys():
            raise unknown("label", min(unlisted), listed)

    @abstractmethod
    def rows(self, split: str) -> Sequence[RowExample]: ...

    def examples(self) -> Sequence[RowExample]:
        return self.rows(self.split)

    @property
    def training_split(self) -> str:
        return SAMPLE_TRAINING if self.split == "sample" else "train"

    def training_examples(self) -> Sequence[RowExample]:
        return self.rows(self.training_split)

    def trained_settings(self) -> dict[str, Json]:
        kept = {"prompt", "shots"} | (self.options.model_fields_set & {"premise", "hypothesis"})
        labels = {f"labels.{label}": words for label, words in self.options.labels.items()}
        return self.options.model_dump(include=kept, exclude_none=True) | labels

    def deduplication_key(self, row: dict[str, str]) -> dict[str, str]:
        return {name: row[name] for name in self.options.columns()}

    def right_answer(self, example: RowExample, request: Request) -> str | None:
        return self._exchange(example).answer

    def few_shot_examples(self) -> list[RowExample]:
        return self._shots.first(self.options.shots)

    def reads_training_data(self, toolkit: Toolkit) -> bool:
        may_calibrate = self.options.labels and self.options.calibrate is not False
        return bool(self.options.shots or (may_calibrate and not toolkit.classes))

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
        options = self.options
        if toolkit.classes and options.labels:
            scores = yield from classifiers.label_scores(options, row, toolkit.classes)
            return likeliest(options.labels, scores, {"without_shots": options.shots > 0})
        if toolkit not in self._methods:
            self._methods[toolkit] = self._method_for(toolkit)
        shots = []
        if options.shots:
            original = unedited(row)
            shots = self._shots.take(options.shots, self.prompt_for(original), original)
        return (yield from self._methods[toolkit].solve(self.prompt_for(row), shots, toolkit))

    def prompt_for(self, row: Mapping[str, str]) -> str:
        return template.fill(self.options.prompt, self.options.with_label_list(row))

    def read_outputs(self, written: Sequence[Json]) -> Sequence[Json]:
        texts = [_as_text(output) for output in written]
        if not self.options.labels:
            return texts
        cells = [text for text in texts if isinstance(text, str)]
        named = labels_named(cells, self.options.labels, self.language)
        return [named.get(text, text) if isinstance(text, str) else text for text in texts]

    def read_output(self, example: RowExample, written: Json) -> str | Prediction[str]:
        if not isinstance(text := _as_text(written), str):
            raise ValueError("the output must be a text in quotes")
        if not self.options.labels or text in self.options.labels:
            return text
        label = self._reader.read(text)
        return Prediction(label, {"unparsed": bool(text.strip()) and not label})

    def _method_for(self, toolkit: Toolkit) -> Method:
        options = self.options
        if not options.labels:
            return WrittenText(options, self._references(), toolkit)
        if not toolkit.has_likelihoods():
            return WrittenLabel(options, self._reader, toolkit)
        method = LikeliestLabel(options)
        calibrate = not toolkit.is_trained if options.calibrate is None else options.calibrate
        if calibrate and toolkit.ask:
            shots = self.few_shot_examples()
            training = self.training_examples() if self.can_train() else []
            unshown = (example for example in training if example not in shots)
            found = calibration.probes(unshown, options.labels, options.columns())
            prompts = [(self.prompt_for(probe.row), probe.gold) for probe in found]
            method.calibrate(prompts, list(map(self._exchange, shots)), toolkit)
        return method

    def _references(self) -> set[str]:
        examples = [*self.examples(), *self.few_shot_examples()]
        return {text for example in examples for text in example.references}

    @cached_property
    def _reader(self) -> LabelReader:
        return LabelReader(
            self.options.labels, self.language, template.fixed_parts(self.options.prompt)[-1]
        )

    @cached_property
    def _shots(self) -> Shots:
        training = self.training_examples() if self.options.shots else []
        return Shots(training, self._exchange, self.group_column, self.options.seed)

    def _exchange(self, example: RowExample) -> Exchange:
        gold = example.gold
        answer = self.options.labels[gold] if isinstance(gold, str) else gold[0]
        return Exchange(self.prompt_for(example.input), answer)


def _as_text(output: Json) -> Json:
    """A label or an answer such as 1 or true often comes without its quotes."""
    return json.dumps(output) if isinstance(output, int | float) else output or ""
