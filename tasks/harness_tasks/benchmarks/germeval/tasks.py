"""The three GermEval tasks: finding cues, finding roles, and both."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import ClassVar, Literal, Self, cast

from pydantic import NonNegativeInt

from harness import Explanation, Handles, Prediction, Request, Steps, Toolkit, UserError
from harness.options import UserPath
from harness.tasks import FewShot, TrainingHooks
from harness.util import Json
from harness_tasks import credits
from harness_tasks.benchmarks.germeval import data, files, marking, repairs
from harness_tasks.benchmarks.germeval.annotations import (
    CUE,
    Annotation,
    Sentence,
    Tokens,
    check_positions,
    cues_only,
    home,
    speeches_of,
)
from harness_tasks.benchmarks.germeval.data import Predicted, SentenceExample
from harness_tasks.benchmarks.germeval.prompts import Prompts
from harness_tasks.benchmarks.germeval.shots import Shots
from harness_tasks.benchmarks.germeval.solver import Solver
from harness_tasks.benchmarks.germeval.tagging import SpanTagging
from harness_tasks.benchmarks.germeval.wording import WORDINGS, Wording
from harness_tasks.own_data import CUSTOM, OwnDataOptions, OwnDataTask

INSTRUCTIONS = {"cues": "cue_instruction", "roles": "role_instruction"}


class GermEvalOptions(OwnDataOptions):
    prompt_language: Literal["en", "de"] = "en"
    shots: NonNegativeInt = 5
    seed: int = 0
    cue_instruction: str | None = None
    role_instruction: str | None = None
    train_data: UserPath | None = None


class GermEval(OwnDataTask[Sentence, list[Annotation], list[Annotation]], TrainingHooks, FewShot):
    Options = GermEvalOptions
    options: GermEvalOptions
    prompt_options = ("prompt_language", "shots", "seed", *INSTRUCTIONS.values())
    language = "de"
    licence, credit = credits.GERMEVAL
    splits: ClassVar[tuple[str, ...]] = ("dev", "test", "train", "sample", CUSTOM)
    metrics: ClassVar[tuple[str, ...]] = ("attribution",)
    stages = ("cues", "roles")
    own_stages: ClassVar[tuple[str, ...]] = stages
    replaceable_splits = ("test",)
    family = "germeval"
    training_defaults: ClassVar[Mapping[str, Json]] = {"shots": 0}
    count_names = repairs.COUNT_NAMES
    input_type = Sentence
    gold_type = output_type = list[Annotation]

    def examples(self) -> Sequence[SentenceExample]:
        return self._examples

    def training_examples(self) -> Sequence[SentenceExample]:
        return self._training

    def for_training(self) -> Self:
        self.refuse_data_for_training()
        labels = _labels_in(self._training)
        if not labels or (labels == {CUE} and "roles" in self.own_stages):
            raise UserError(f"The training speeches have no gold {'roles' if labels else 'cues'}.")
        return self

    def right_answer(self, example: SentenceExample, request: Request) -> str | None:
        return self._prompts.right_answer(example, request)

    def few_shot_examples(self) -> Sequence[SentenceExample]:
        return self._shots.usual()

    def handles(self, classes: Sequence[str] = ()) -> Handles:
        settings = (INSTRUCTIONS[stage] for stage in self.own_stages)
        return Handles(prompts={name: [getattr(self._wording, name)] for name in settings})

    def deduplication_key(self, sentence: Sentence) -> Sentence:
        return Sentence("", 0, dict(enumerate(sentence.window.values())))

    def tagging(self) -> SpanTagging:
        return SpanTagging(self.own_stages)

    def read_output(self, example: SentenceExample, written: Json) -> list[Annotation]:
        output = cast(list[Annotation], super().read_output(example, written))
        for index, annotation in enumerate(output):
            check_positions(annotation, self._speeches[example.group], f"output[{index}]")
            if home(annotation) != example.input.number:
                raise ValueError(f"the cue of output[{index}] starts in another sentence")
        return output

    def read_predictions(self, folder: Path) -> tuple[Mapping[str, list[Annotation]], list[Path]]:
        return files.read_predictions(folder, self._speeches)

    def write_predictions(
        self, examples: Sequence[SentenceExample], outputs: Sequence[list[Annotation]]
    ) -> Mapping[str, str]:
        return files.write_predictions([example.input for example in examples], outputs)

    def explain(
        self, examples: Sequence[SentenceExample], predictions: Sequence[Predicted]
    ) -> list[Explanation]:
        return marking.explain(examples, [p.output for p in predictions])

    @cached_property
    def _examples(self) -> list[SentenceExample]:
        folder = self.options.data or data.split_folder(self.split)
        examples = data.read_examples(folder)
        labels = _labels_in(examples)
        if not labels:
            raise UserError(f"The speeches in {folder} have no gold annotations to score against.")
        if labels == {CUE} and not isinstance(self, Cues):
            raise UserError(
                f"The {self.split} split has gold cues, but no gold roles. "
                "Use --task germeval_cues, or --set data=FOLDER for speeches that have roles."
            )
        return examples

    @cached_property
    def _training(self) -> list[SentenceExample]:
        return data.read_examples(self.options.train_data or data.training_folder(self.split))

    @property
    def _wording(self) -> Wording:
        given = self.options.model_dump(include=set(INSTRUCTIONS.values()), exclude_none=True)
        return replace(WORDINGS[self.options.prompt_language], **given)

    @cached_property
    def _prompts(self) -> Prompts:
        return Prompts(self._wording)

    @cached_property
    def _speeches(self) -> Mapping[str, Tokens]:
        return speeches_of(example.input for example in self._examples)

    @cached_property
    def _shots(self) -> Shots:
        training = self.training_examples() if self.options.shots else []
        return Shots(training, self.options.shots, self.options.seed)

    def _solver(self, sentence: Sentence, toolkit: Toolkit) -> Solver:
        return Solver(sentence, self._prompts, self._shots, toolkit.fits)


class Full(GermEval):
    headline = "joint_f1"

    def solve(self, sentence: Sentence, toolkit: Toolkit) -> Steps[Predicted]:
        solver = self._solver(sentence, toolkit)
        cues = yield from solver.find_cues()
        annotations = yield from solver.find_roles(cues)
        return Prediction(annotations, solver.counts)


class Roles(GermEval):
    headline = "role_f1"
    own_stages = ("roles",)

    def examples(self) -> Sequence[SentenceExample]:
        return list(map(_with_cues_given, self._examples))

    def training_examples(self) -> Sequence[SentenceExample]:
        return list(map(_with_cues_given, self._training))

    def solve(self, sentence: Sentence, toolkit: Toolkit) -> Steps[Predicted]:
        solver = self._solver(sentence, toolkit)
        annotations = yield from solver.find_roles(sentence.given_cues or ())
        return Prediction(annotations, solver.counts)


class Cues(GermEval):
    splits = ("test", "dev", "train", "sample", CUSTOM)
    metrics = ("cues",)
    headline = "cue_f1"
    own_stages = ("cues",)

    def examples(self) -> Sequence[SentenceExample]:
        return [replace(e, gold=cues_only(e.gold)) for e in self._examples]

    def solve(self, sentence: Sentence, toolkit: Toolkit) -> Steps[Predicted]:
        solver = self._solver(sentence, toolkit)
        cues = yield from solver.find_cues()
        return Prediction([{CUE: cue} for cue in cues], solver.counts)

    def explain(
        self, examples: Sequence[SentenceExample], predictions: Sequence[Predicted]
    ) -> list[Explanation]:
        return marking.explain(examples, [cues_only(p.output) for p in predictions])


def _labels_in(examples: Sequence[SentenceExample]) -> set[str]:
    return {label for example in examples for spans in example.gold for label in spans}


def _with_cues_given(example: SentenceExample) -> SentenceExample:
    cues = tuple(spans[CUE] for spans in example.gold)
    return replace(example, input=replace(example.input, given_cues=cues))
