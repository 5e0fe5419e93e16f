"""`lora` and `qlora`: adapters that learn a task's right answers to its own prompts."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import ClassVar

from harness import Footprint, Job, Memory, Outcome, Toolkit, UserError
from harness.data import AnyExample
from harness.recipes import TrainingText
from harness.tasks import (
    examples_digest,
    for_training,
    trained_settings,
    training_examples,
    training_pairs,
)
from harness_plugins.backends.hf.footprint import bytes_per_weight
from harness_plugins.backends.hf.quantization import NF4
from harness_plugins.recipes.training.adapter_model import EVERY_STAGE, AdapterModel
from harness_plugins.recipes.training.adapter_recipe import AdapterRecipe
from harness_plugins.recipes.training.adapter_trainers import TrainingRow
from harness_plugins.recipes.training.options import LoraOptions
from harness_plugins.recipes.training.parent import parent_of
from harness_plugins.recipes.training.plan import TrainingPlan, split_examples

log = logging.getLogger("harness")


class Lora(AdapterRecipe):
    Options = LoraOptions
    quantize: ClassVar[bool] = False

    def __init__(self, job: Job, options: LoraOptions) -> None:
        super().__init__(job, options)
        self._task = for_training(job.task)
        self._examples = training_examples(job.task)
        self._stages = job.task.stages if len(job.task.stages) > 1 else ()
        self.trainable = AdapterModel(job, options, self._stages, quantize=self.quantize)
        self.counts = Counter()
        trained, held_out = map(self._rows, split_examples(self._examples, options))
        window = self.trainable.window
        if not trained:
            cause = f"fits the context of {window.size} tokens" * bool(self.counts["too_long"])
            raise UserError(f"No training example {cause or 'has a right answer to learn'}.")
        if too_long := self.counts["too_long"]:
            log.warning("Left out %d answers that overrun the %d tokens.", too_long, window.size)
        self.trainable.resolve_options(trained)
        self.options = self.trainable.options
        self.plans = [
            TrainingPlan.shuffled(stage, rows, held_out[stage], self.trainable.options)
            for stage, rows in trained.items()
        ]

    @classmethod
    def check(cls, job: Job, options: LoraOptions) -> None:
        super().check(job, options)
        parent_of(job)

    def data(self) -> str:
        return examples_digest(self._task, self._examples)

    def make(self, folder: Path, scratch: Path) -> Outcome:
        settings = trained_settings(self.job.task)
        return replace(self.train(folder, scratch), task_settings=settings, examples=self._examples)

    def training_text(self) -> Iterator[TrainingText]:
        decode = self.trainable.spec.tokenizer.decode
        for plan in self.plans:
            for held_out, rows in enumerate((plan.rows, plan.held_out)):
                for row in rows:
                    text = decode(list(row.prompt + row.answer))
                    yield TrainingText(plan.name, bool(held_out), text)

    def _rows(self, examples: Sequence[AnyExample]) -> defaultdict[str, list[TrainingRow]]:
        trainable = self.trainable
        toolkit = Toolkit(trainable.tokens.count, trainable.window.spare_tokens, self.job.metrics)
        rows = defaultdict(list)
        for pair in training_pairs(self._task, examples, toolkit, self.counts):
            row = trainable.training_row(*pair)
            if trainable.window.fits(len(row.prompt), len(row.answer)):
                rows[pair.request.stage if self._stages else EVERY_STAGE].append(row)
            else:
                self.counts["too_long"] += 1
        return rows


class QLora(Lora):
    quantize = True
    libraries = (*Lora.libraries, "bitsandbytes")

    @classmethod
    def memory(cls, parent: Footprint) -> Memory:
        return super().memory(
            parent._replace(bytes=parent.parameters * bytes_per_weight("auto", NF4))
        )
